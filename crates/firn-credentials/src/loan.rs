//! One sandbox's directory, what is in it, and the variables that lead there.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use firn_grant::internal::enforcer::{Access, Network};
use firn_grant::internal::secrets::AGENT_VARIABLE;
use firn_process::Pid;
use firn_sandbox::internal::{Loan, remove_scratch, temp_dir};

use crate::error::LoanError;
use crate::lender::StackLender;
use crate::outside::Running;
use crate::socket::ServedSocket;
use crate::{git, ssh};

/// A change to a program's variables.
pub(crate) enum Furnishing {
    Set(&'static str, String),
    /// After what the program would have got, and a space.
    Append(&'static str, String),
}

/// A directory whose path is text that needs no more than plain quotes.
pub(crate) struct Directory(String);

impl Directory {
    fn make(parent: &Path) -> io::Result<Self> {
        let made = tempfile::Builder::new()
            .prefix("firn-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(fs::canonicalize(parent)?)?;
        let is_odd = |it: char| it.is_control() || "\"'\\%$".contains(it);
        let text = made.path().to_str().filter(|it| !it.contains(is_odd));
        let text =
            text.ok_or_else(|| io::Error::other("tools would misread a character of that path"))?;
        let directory = Self(text.to_owned());
        let _removed_on_drop = made.keep();
        Ok(directory)
    }

    pub(crate) fn path_of(&self, name: &str) -> String {
        format!("{}/{name}", self.0)
    }

    /// Gives the file's path.
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> io::Result<String> {
        let path = self.path_of(name);
        // No program runs in the sandbox yet, but another's could have planted a link.
        io::Write::write_all(&mut fs::File::create_new(&path)?, contents.as_ref()).map(|()| path)
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        remove_scratch(self.0.as_ref());
    }
}

pub(crate) struct SandboxLoan {
    lender: StackLender,
    agent: Option<ssh::Agent>,
    furnishings: Vec<Furnishing>,
    sockets: Vec<ServedSocket>,
    directory: Directory,
}

impl SandboxLoan {
    pub(crate) fn open(mut lender: StackLender) -> Result<Self, LoanError> {
        lender.running = Running::default();
        let (credentials, projection) = (&lender.credentials, lender.stack.projection());
        let agent = credentials.needs_agent().then(|| ssh::Agent::new(&lender));
        let agent = agent.transpose()?;
        let asks_helper = !credentials.git_logins.is_empty();
        if let Some(file) = asks_helper
            .then(|| lender.outside().writable_settings())
            .flatten()
        {
            return Err(LoanError::WritableSettings(file));
        }
        let parent = temp_dir();
        let unfit = |error| LoanError::Directory(parent.clone(), error);
        let directory = Directory::make(&parent).map_err(unfit)?;
        // Only a socket needs more than reading.
        let access = if asks_helper || agent.is_some() {
            Access::Write
        } else {
            Access::Read
        };
        let path = directory.0.as_ref();
        if !projection
            .with_loan(path)
            .permits_object(access, path, true)
        {
            return Err(unfit(io::Error::other("the policy excludes it")));
        }
        Ok(Self {
            agent,
            lender,
            furnishings: Vec::new(),
            sockets: Vec::new(),
            directory,
        })
    }

    fn fill(&mut self, keeper: Pid) -> io::Result<()> {
        let Self {
            lender,
            directory,
            furnishings,
            sockets,
            ..
        } = self;
        let StackLender {
            credentials, stack, ..
        } = &*lender;
        if credentials.opens_tls() && stack.network() != Network::Offline {
            furnishings.extend(
                lender
                    .holder
                    .trust()?
                    .write(directory, &stack.projection())?,
            );
        }
        if !credentials.git_logins.is_empty() {
            let (path, helper) = (directory.path_of("git"), git::Helper::new(lender.clone()));
            sockets.push(ServedSocket::new(path.as_ref(), keeper, move |it| {
                helper.answer(it)
            })?);
            furnishings.extend(git::helper_settings(&credentials.git_logins, &path));
        }
        if let Some(agent) = self.agent.take() {
            directory.write(ssh::KNOWN_HOSTS, agent.known_hosts())?;
            let path = directory.path_of("agent");
            sockets.push(ServedSocket::new(path.as_ref(), keeper, move |it| {
                agent.answer(it)
            })?);
            furnishings.push(Furnishing::Set(AGENT_VARIABLE, path));
        }
        if credentials.signs_commits {
            furnishings.extend(git::signing_key(lender, directory)?);
        }
        Ok(())
    }
}

impl Drop for SandboxLoan {
    fn drop(&mut self) {
        self.lender.running.end();
    }
}

impl Loan for SandboxLoan {
    fn directory(&self) -> &Path {
        self.directory.0.as_ref()
    }

    fn settings(&self) -> Vec<(String, String)> {
        let logs_in = !self.lender.credentials.ssh_logins.is_empty();
        Vec::from_iter(logs_in.then(|| ssh::client_settings(&self.directory, &self.lender.stack)))
    }

    fn serve(&mut self, keeper: Pid) -> io::Result<()> {
        Ok(self
            .fill(keeper)
            .map_err(|error| LoanError::Directory(temp_dir(), error))?)
    }

    fn furnish(&self, variables: &mut BTreeMap<OsString, OsString>) {
        let rules = self.lender.stack.variables();
        for furnishing in &self.furnishings {
            match furnishing {
                Furnishing::Set(name, _) | Furnishing::Append(name, _) if rules.denies(name) => {}
                Furnishing::Set(name, value) => _ = variables.insert(name.into(), value.into()),
                Furnishing::Append(name, more) => {
                    let value = variables.entry(name.into()).or_default();
                    value.push(if value.is_empty() { "" } else { " " });
                    value.push(more);
                }
            }
        }
    }
}
