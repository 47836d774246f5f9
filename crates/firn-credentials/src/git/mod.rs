//! git's login for HTTPS, and its key for signing.

mod helper;
pub(crate) mod message;

use std::io;

use firn_grant::internal::network::{Destination, HostRule};
use firn_grant::internal::secrets::HTTPS_PORT;
use firn_grant::{GrantStack, Request};

pub(crate) use self::helper::Helper;
use crate::files::text_of;
use crate::lender::StackLender;
use crate::loan::{Directory, Furnishing};
use crate::ssh::PublicKeyLine;

/// As `git -c` passes a setting on, so that it counts last and adds to any others.
fn setting(key: &str, value: &str) -> Furnishing {
    let quoted = format!("{key}={value}").replace('\'', r"'\''");
    Furnishing::Append("GIT_CONFIG_PARAMETERS", format!("'{quoted}'"))
}

/// git's own client for its credential cache speaks to `socket`, so no other program is needed inside.
pub(crate) fn helper_settings(hosts: &[Destination], socket: &str) -> Vec<Furnishing> {
    let for_host = |host| {
        let key = format!(
            "credential.https://{}.helper",
            HostRule::naming(host, HTTPS_PORT)
        );
        // An empty one drops those before it, which would fail, or store the stand-in.
        [
            setting(&key, ""),
            setting(&key, &format!("cache --socket='{socket}'")),
        ]
    };
    hosts.iter().flat_map(for_host).collect()
}

/// The key's file is usually in `~/.ssh`, out of reach. git then gets a copy of the public half.
pub(crate) fn signing_key(
    lender: &StackLender,
    directory: &Directory,
) -> io::Result<Option<Furnishing>> {
    const KEY: &str = "user.signingkey";
    let named = lender.outside().project_path(KEY);
    let Some(named) = named.filter(|it| lender.stack.judge(Request::Read(it.clone())).is_err())
    else {
        return Ok(None);
    };
    let beside = named.with_added_extension("pub");
    let public = [beside, named].into_iter().find_map(|file| {
        PublicKeyLine::parse(&text_of(&file, &GrantStack::root())?).map(|it| it.to_string())
    });
    let copy = public.map(|line| directory.write("signing-key.pub", line + "\n"));
    Ok(copy.transpose()?.map(|path| setting(KEY, &path)))
}
