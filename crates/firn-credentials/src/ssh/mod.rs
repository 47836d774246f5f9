//! An ssh agent that passes only some signatures on to the user's own.

mod agent;
pub(crate) mod host_key;
pub(crate) mod known_hosts;
pub(crate) mod request;
pub(crate) mod wire;

use std::path::Path;

use firn_grant::GrantStack;

pub(crate) use self::agent::Agent;
pub(crate) use self::known_hosts::PublicKeyLine;
use crate::files::text_of;
use crate::loan::Directory;

pub(crate) const KNOWN_HOSTS: &str = "known_hosts";

const CLIENT_SETTINGS: &str = "/etc/ssh/ssh_config";

/// The system's settings for `ssh`, after a line that adds the loan's known keys. So they serve
/// every program that runs `ssh`.
pub(crate) fn client_settings(directory: &Directory, stack: &GrantStack) -> (String, String) {
    let (own, others) = (
        directory.path_of(KNOWN_HOSTS),
        known_hosts::OF_SYSTEM.join(" "),
    );
    let rest = text_of(Path::new(CLIENT_SETTINGS), stack).unwrap_or_default();
    (
        CLIENT_SETTINGS.into(),
        format!("GlobalKnownHostsFile \"{own}\" {others}\n{rest}"),
    )
}
