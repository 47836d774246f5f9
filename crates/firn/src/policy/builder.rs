//! What a caller asks of a policy, before any file is read.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use firn_grant::internal::authoring::List;
use firn_grant::internal::enforcer::Limit;
use firn_grant::internal::messages::escaped;
use firn_grant::internal::network::{Endpoint, HostRule, Port};
use firn_grant::internal::secrets::Secret;
use firn_host::{BaseRequest, Foundation, PolicyRequest, Quick, Setting};
use firn_proxy::Pin;

use super::{Extras, Policy, Profile, freeze};
use crate::record::RecordPlan;
use crate::{Enforcer, Error};

/// Describes a [`Policy`]. A call that sets something replaces an earlier one, and the others add
/// up. A bad argument is reported by [`build`](Self::build).
///
/// The path of an allowance or an exclusion may be absolute, start with `~/`, or start from the
/// policy's [directory](Self::current_dir). A file that is itself named `~` is `./~`.
#[derive(Clone, Default)]
pub struct PolicyBuilder {
    pub(super) request: PolicyRequest,
    pub(super) directory: Option<PathBuf>,
    pub(super) values: BTreeMap<String, OsString>,
    pub(super) enforcer: Option<Enforcer>,
    pub(super) is_recorded: bool,
    pub(super) record: RecordPlan,
    pub(super) first_fault: Option<String>,
}

impl PolicyBuilder {
    /// Sets the most that commands may do, before fragments add to it. The built-in bases are
    /// `reasonable`, `confined`, `read-only`, `trusting` and `dangerous`.
    ///
    /// Without this call, the base is the project's own profile if the user has trusted that, and
    /// otherwise `reasonable`. A profile that you name here is obeyed without any question of trust.
    pub fn base(&mut self, base: impl Into<Profile>) -> &mut Self {
        self.amend_base(|it| it.base = Some(base.into().0))
    }

    /// Joins a fragment to the base, such as the built-in `registries`.
    pub fn extend(&mut self, fragment: impl Into<Profile>) -> &mut Self {
        self.amend_base(|it| it.extend.push(fragment.into().0))
    }

    /// Adds a layer on top, which can only narrow. A name is that of a base.
    pub fn restrict(&mut self, layer: impl Into<Profile>) -> &mut Self {
        self.request.restrict.push(layer.into().0);
        self
    }

    /// Sets the directory that the policy is about, and that its commands start in. The default is
    /// this process's working directory.
    pub fn current_dir(&mut self, directory: impl AsRef<Path>) -> &mut Self {
        self.directory = Some(directory.as_ref().into());
        self
    }

    /// Permits reading a path and everything beneath it.
    pub fn read(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.entry(List::Read, path.as_ref())
    }

    /// Permits reading and writing a path and everything beneath it.
    pub fn write(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.entry(List::Write, path.as_ref())
    }

    /// Forbids reading and writing a path, which may be a pattern such as `*.pem`.
    pub fn deny(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.entry(List::Deny, path.as_ref())
    }

    /// Forbids the network.
    pub fn offline(&mut self) -> &mut Self {
        self.amend_base(|it| it.quick.push(Quick::Offline))
    }

    /// Closes the network but for this `HOST[:PORT]` and the others that are allowed. `*.NAME`
    /// covers subdomains, and no port means 80 and 443.
    pub fn allow_host(&mut self, host: impl AsRef<str>) -> &mut Self {
        self.setting(host_rule(host).map(|it| Setting::Allow(Endpoint::Host(it))))
    }

    /// Forbids this `HOST[:PORT]`. On an open network, only ports 80 and 443 of public hosts then
    /// stay open.
    pub fn deny_host(&mut self, host: impl AsRef<str>) -> &mut Self {
        self.setting(host_rule(host).map(Setting::Deny))
    }

    /// Closes the network but for this port of this machine's loopback, and whatever else is allowed.
    pub fn allow_port(&mut self, port: u16) -> &mut Self {
        let port = Port::try_from(i64::from(port)).map_err(fault("port", port.to_string()));
        self.setting(port.map(|it| Setting::Allow(Endpoint::Ports(it.into()))))
    }

    /// Says where a name leads. An allowed name may lead to a private address only in this way.
    pub fn resolve(&mut self, host: impl AsRef<str>, address: impl Into<IpAddr>) -> &mut Self {
        let pin = Pin::new(host.as_ref(), address.into()).map_err(fault("name", host.as_ref()));
        let pin = self.checked(pin);
        self.request.pins.extend(pin);
        self
    }

    /// Gives commands a stand-in for a variable. firn puts the value in its place in the headers of
    /// requests to these hosts, so no command ever holds it.
    ///
    /// The value comes from [`sealed_value`](Self::sealed_value), or else from this process's
    /// environment.
    pub fn seal(
        &mut self,
        name: impl Into<String>,
        hosts: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> &mut Self {
        let hosts: Result<Vec<_>, _> = hosts.into_iter().map(host_rule).collect();
        let name = name.into();
        // A name with `=` in it may have the value too, so no message repeats it.
        let secret = hosts.and_then(|hosts| match hosts.is_empty() {
            true => Err("cannot seal a variable for no host; name those that may get it".into()),
            false => (Secret::Sealed { name, hosts }.checked())
                .map_err(|why| format!("cannot seal a variable: {why}")),
        });
        self.setting(secret.map(Setting::Secret))
    }

    /// Gives the value of a variable that [`seal`](Self::seal) or a profile seals, so that it need
    /// not be in this process's environment. It is an error if nothing seals that variable.
    pub fn sealed_value(&mut self, name: impl Into<String>, value: impl AsRef<OsStr>) -> &mut Self {
        self.values.insert(name.into(), value.as_ref().into());
        self
    }

    /// Ends each command after this time, with status 124. A profile's shorter limit still holds.
    pub fn timeout(&mut self, time: Duration) -> &mut Self {
        (self.request.settings).retain(|it| !matches!(it, Setting::Limit(Limit::Time(_))));
        let limit = Limit::time(time.as_secs_f64());
        let limit = limit.map_err(fault("time limit", format!("{time:?}")));
        self.setting(limit.map(Setting::Limit))
    }

    /// Forces one enforcer. The default is the first that works.
    pub fn enforcer(&mut self, enforcer: Enforcer) -> &mut Self {
        self.enforcer = Some(enforcer);
        self
    }

    /// Keeps a [`Record`](crate::Record) of what each command changes in the project, which is the
    /// repository around the policy's directory or else that directory. It needs Linux.
    pub fn record(&mut self) -> &mut Self {
        self.is_recorded = true;
        self
    }

    /// Keeps records, and has them cover this directory as well as the project.
    pub fn record_dir(&mut self, directory: impl AsRef<Path>) -> &mut Self {
        self.record.directories.push(directory.as_ref().into());
        self.record()
    }

    /// Keeps records, and lets each take this many bytes instead of 4 GiB. A change that would not
    /// fit is refused.
    pub fn record_limit(&mut self, bytes: u64) -> &mut Self {
        self.record.limit = bytes;
        self.record()
    }

    /// Reads the profiles, binds their places to real paths, and takes hold of the sealed values.
    pub fn build(&self) -> Result<Policy, Error> {
        let policy = freeze(self, Extras::default())?;
        policy.launcher()?;
        Ok(policy)
    }

    fn entry(&mut self, list: List, path: &Path) -> &mut Self {
        let word = match path.to_str() {
            Some("") => Err("it is empty; write . for the policy's directory"),
            word => word.ok_or("it is not Unicode; name a directory above it"),
        };
        let word = self.checked(word.map_err(fault("path", path)));
        let entry = word.map(|word| Quick::Entry(list, word.into()));
        self.amend_base(|it| it.quick.extend(entry))
    }

    fn amend_base(&mut self, amend: impl FnOnce(&mut BaseRequest)) -> &mut Self {
        match &mut self.request.foundation {
            Foundation::Base(base) => amend(base),
            Foundation::Capabilities(_) => {
                self.first_fault = Some("a whole stack of layers has no base to change".into());
            }
        }
        self
    }

    fn setting(&mut self, setting: Result<Setting, String>) -> &mut Self {
        let setting = self.checked(setting);
        self.request.settings.extend(setting);
        self
    }

    fn checked<T>(&mut self, argument: Result<T, String>) -> Option<T> {
        let keep = |fault| _ = self.first_fault.get_or_insert(fault);
        argument.map_err(keep).ok()
    }
}

fn host_rule(host: impl AsRef<str>) -> Result<HostRule, String> {
    host.as_ref().parse().map_err(fault("host", host.as_ref()))
}

fn fault<Why: fmt::Display>(
    what: &'static str,
    argument: impl AsRef<OsStr>,
) -> impl FnOnce(Why) -> String {
    move |why| format!("cannot use the {what} `{}`: {why}", escaped(argument))
}

/// The sealed values are left out.
impl fmt::Debug for PolicyBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PolicyBuilder")
            .field("request", &self.request)
            .field("directory", &self.directory)
            .finish_non_exhaustive()
    }
}
