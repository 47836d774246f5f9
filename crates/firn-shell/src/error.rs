//! Why a script or a profile stopped.

use std::sync::Arc;
use std::{fmt, io};

use firn_grant::Refusal;
use firn_grant::internal::messages::escaped;
use firn_lang::{Builtin, Diagnostic, Source, Span};
use firn_sandbox::LaunchError;
use firn_sandbox::internal::Overrun;
use rustix::process::Signal;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

const NOTHING_RAN: u8 = 2;
/// How many lines of a message are shown under its first.
const MOST_LINES: usize = 1000;

/// A failure, with the exit status that it stands for and the place that raised it.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: Cause,
    status: u8,
    message: String,
    help: Option<String>,
    command: String,
    site: Option<CallSite>,
}

#[derive(Clone, Debug)]
enum Cause {
    /// Something that firn itself tried failed, or the script raised a failure.
    Failure,
    /// A program ran and failed.
    Program,
    /// No script may recover from this.
    Fatal,
    /// A limit was passed, which nothing under that limit may recover from.
    Overrun,
    Exit,
    /// The script's own death by a signal, or by writing to a pipe that nobody reads.
    Signal,
    Rejected(Box<Diagnostic>),
}

/// A place in a source.
#[derive(Clone, Debug)]
pub(crate) struct CallSite {
    pub(crate) source: Arc<Source>,
    pub(crate) span: Span,
}

impl Error {
    /// An ordinary failure, with status 1.
    pub fn new(message: impl Into<String>) -> Self {
        Self::because(Cause::Failure, 1, message)
    }

    fn because(cause: Cause, status: u8, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            cause,
            status,
            message,
            help: None,
            command: String::new(),
            site: None,
        }))
    }

    pub(crate) fn of_program(status: u8, message: String) -> Self {
        Self::because(Cause::Program, status, message)
    }

    pub(crate) fn refusal(refusal: &Refusal) -> Self {
        Self::new(refusal.to_string())
    }

    pub(crate) fn fatal(message: impl Into<String>) -> Self {
        Self::because(Cause::Fatal, 1, message)
    }

    pub(crate) fn exit(status: u8) -> Self {
        Self::because(Cause::Exit, status, format!("exit {status}"))
    }

    pub(crate) fn interrupted(signal: Signal) -> Self {
        Self::because(Cause::Signal, status_of(signal), "interrupted")
    }

    pub(crate) fn overrun(overrun: &Overrun) -> Self {
        Self::because(Cause::Overrun, overrun.status(), overrun.to_string())
    }

    /// For work that the limit, if one caused this, does not cover.
    pub(crate) fn outside_limit(mut self) -> Self {
        if self.is_overrun() {
            self.0.cause = Cause::Failure;
        }
        self
    }

    pub(crate) fn is_overrun(&self) -> bool {
        matches!(self.0.cause, Cause::Overrun)
    }

    pub(crate) fn with_status(mut self, status: u8) -> Self {
        self.0.status = status;
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Names the command that failed, unless one inside it has been named.
    pub(crate) fn in_command(mut self, command: &str) -> Self {
        if self.0.command.is_empty() {
            command.clone_into(&mut self.0.command);
        }
        self
    }

    /// Says where it happened, unless that is known.
    pub(crate) fn at(mut self, source: &Arc<Source>, span: Span) -> Self {
        self.0.site.get_or_insert_with(|| CallSite {
            source: source.clone(),
            span,
        });
        self
    }

    pub(crate) fn before_running(self) -> Self {
        self.with_status(NOTHING_RAN)
    }

    /// Whether `try` and `?` catch it.
    pub(crate) fn is_recoverable(&self) -> bool {
        matches!(self.0.cause, Cause::Failure | Cause::Program)
    }

    /// Whether a program ran and failed.
    pub fn is_of_program(&self) -> bool {
        matches!(self.0.cause, Cause::Program)
    }

    pub(crate) fn is_interruption(&self) -> bool {
        matches!(self.0.cause, Cause::Signal)
    }

    /// The signal that stopped the script, if one did.
    pub fn signal(&self) -> Option<i32> {
        self.is_interruption()
            .then(|| i32::from(self.0.status) - 128)
    }

    pub(crate) fn is_broken_pipe(&self) -> bool {
        (self.is_of_program() || self.is_interruption()) && self.0.status == status_of(Signal::PIPE)
    }

    /// The command that failed, if one was named.
    pub(crate) fn command(&self) -> &str {
        &self.0.command
    }

    /// The exit status of a script that ends with it.
    pub fn status(&self) -> u8 {
        self.0.status
    }

    /// What went wrong, without the source line or advice.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The first line of the message, escaped for a terminal.
    pub(crate) fn headline(&self) -> String {
        escaped(self.message().lines().next().unwrap_or_default())
    }

    /// Without the other errors that the same check found.
    #[must_use]
    pub fn first_alone(mut self) -> Self {
        if let Cause::Rejected(diagnostic) = self.0.cause {
            self.0.cause = Cause::Rejected(Box::new(diagnostic.without_later()));
        }
        self
    }

    /// Whether the script called `exit`.
    pub fn is_exit(&self) -> bool {
        matches!(self.0.cause, Cause::Exit)
    }

    /// Whether a shell would say nothing: after `exit`, an interruption or a broken pipe.
    pub fn is_quiet(&self) -> bool {
        self.is_exit() || self.is_interruption() || self.is_broken_pipe()
    }

    /// The message, the source line and the advice.
    pub fn render(&self, colour: bool) -> String {
        self.to_diagnostic().render(colour)
    }

    pub fn to_diagnostic(&self) -> Diagnostic {
        if let Cause::Rejected(diagnostic) = &self.0.cause {
            return (**diagnostic).clone();
        }
        let mut lines = self.0.message.lines();
        let headline = Diagnostic::new(lines.next().unwrap_or_default());
        let shown = lines.by_ref().take(MOST_LINES).map(str::trim_start);
        let mut diagnostic = shown.fold(headline, Diagnostic::note);
        if let more @ 1.. = lines.count() {
            diagnostic = diagnostic.note(format!("and {more} more lines"));
        }
        if let Some(site) = &self.0.site {
            diagnostic = diagnostic.at(&site.source, site.span);
        }
        if let Some(help) = &self.0.help {
            diagnostic = diagnostic.help(help.clone());
        }
        diagnostic
    }
}

pub(crate) fn no_authority(deed: &str) -> Error {
    Error::fatal(format!("a profile cannot {deed}")).with_help(
        "a profile only computes: it may read the environment, test paths and `use` other profiles",
    )
}

/// For a builtin that was dispatched wrongly, which no script can cause.
pub(crate) fn misdirected(builtin: Builtin) -> ! {
    unreachable!(
        "`{}` reached a family or an arity that is not its own",
        builtin.name()
    )
}

fn status_of(signal: Signal) -> u8 {
    128 | signal.as_raw() as u8
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Error {}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        let message = diagnostic.message().to_owned();
        Self::because(Cause::Rejected(Box::new(diagnostic)), NOTHING_RAN, message)
    }
}

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        Self::new(error.to_string()).with_status(error.exit_code())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::interrupted(Signal::PIPE),
            // Reads and writes wait instead, so this comes from starting a thread.
            io::ErrorKind::WouldBlock => Self::new("the system allows no more threads").with_help(
                "each stage and worker takes one; use `par`, or raise `ulimit -u` or `ulimit -v`",
            ),
            _ => Self::new(error.to_string()),
        }
    }
}
