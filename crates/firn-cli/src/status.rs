//! firn's own exit statuses, and the failures that lead to them.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use firn::internal::Cause;
use firn_engine::EngineError;
use firn_grant::AdmitError;
use firn_host::ComposeError;
use firn_proxy::NetError;
use firn_sandbox::LaunchError;

use crate::output;

pub(crate) const SUCCESS: u8 = 0;
/// The answer to a question is no.
pub(crate) const NO: u8 = 1;
/// Bad input: nothing ran.
pub(crate) const ERROR: u8 = 2;
/// The same, where the status would otherwise be the confined program's.
pub(crate) const NOT_LAUNCHED: u8 = 125;

/// A subcommand's exit status, or why it could not do its work.
pub(crate) type Outcome = Result<u8, Failure>;

pub(crate) fn answer(yes: bool) -> u8 {
    if yes { SUCCESS } else { NO }
}

/// A program's status as a shell would give it.
pub(crate) fn of_program(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| code.try_into().ok())
        .unwrap_or(u8::MAX)
}

pub(crate) struct Failure {
    message: String,
    /// `None` leaves it to the subcommand: [`ERROR`] or [`NOT_LAUNCHED`].
    status: Option<u8>,
}

impl Failure {
    #[cfg(any(target_os = "linux", test))]
    pub(crate) fn into_message(self) -> String {
        self.message
    }

    /// Prints it, and gives the exit status.
    pub(crate) fn report(&self, fallback: u8) -> u8 {
        output::error(&self.message);
        self.status.unwrap_or(fallback)
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        let status = None;
        Self { message, status }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        error.to_string().into()
    }
}

impl From<NetError> for Failure {
    fn from(error: NetError) -> Self {
        error.to_string().into()
    }
}

impl From<EngineError> for Failure {
    fn from(error: EngineError) -> Self {
        error.to_string().into()
    }
}

impl From<ComposeError> for Failure {
    fn from(error: ComposeError) -> Self {
        error.render(output::messages_are_coloured()).into()
    }
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::Compose(error) | Cause::Seal(error, _) => error.into(),
            Cause::Network(error) => error.into(),
            Cause::Admit(error) => error.into(),
            Cause::Launch(error) => error.into(),
            Cause::Other(_, message) => message.into(),
        }
    }
}

impl From<AdmitError> for Failure {
    fn from(error: AdmitError) -> Self {
        let (message, status) = (error.to_string(), Some(error.exit_code()));
        Self { message, status }
    }
}

impl From<LaunchError> for Failure {
    fn from(error: LaunchError) -> Self {
        let (message, status) = (error.to_string(), Some(error.exit_code()));
        Self { message, status }
    }
}
