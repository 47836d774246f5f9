//! The texts and numbers that a grant holds, and what each may be on any host.

use super::Found;
use crate::complaint::Complaint;
use crate::data::Data;
use crate::limits::Limit;
use crate::network::{HostError, HostRule, Port};
use crate::pattern::Line;
use crate::payload::{self, Platform};
use crate::place::Anchor;
use crate::secrets::{check_sealed_host, check_server};
use crate::triggers::ToolName;
use crate::variables::check_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Path(Anchor),
    ProgramName,
    Pattern,
    ToolName,
    Host,
    /// Not every host.
    SealedHost,
    /// One host.
    Server,
    Port,
    Variable,
    Seconds,
    Size,
    Count,
}

/// The type that a script gives to a [`Scalar`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basic {
    String,
    Int,
    /// An Int or a Float.
    Number,
}

impl Scalar {
    pub fn basic(self) -> Basic {
        match self {
            Self::Port | Self::Count => Basic::Int,
            Self::Seconds => Basic::Number,
            _ => Basic::String,
        }
    }

    /// With its article.
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Path(_) => "a path",
            Self::ProgramName => "a program's name",
            Self::Pattern => "a pattern",
            Self::ToolName => "the name of a tool's file",
            Self::Host | Self::SealedHost | Self::Server => "a host",
            Self::Port => "a port's number",
            Self::Variable => "a variable's name",
            Self::Seconds => "a number of seconds",
            Self::Size => "a size with its unit",
            Self::Count => "a whole number",
        }
    }

    pub fn example(self) -> Data {
        match self {
            Self::Path(Anchor::Absolute) => "/opt/tool".into(),
            Self::Path(_) => "sub/path".into(),
            Self::ProgramName => "git".into(),
            Self::Pattern => "*.pem".into(),
            Self::ToolName => ".mcp.json".into(),
            Self::Host | Self::SealedHost | Self::Server => "example.org".into(),
            Self::Port => Data::Int(3000),
            Self::Variable => "NAME".into(),
            Self::Seconds => Data::Int(600),
            Self::Size => "4G".into(),
            Self::Count => Data::Int(512),
        }
    }

    /// Whether a value of this kind is of the right type.
    pub fn takes(self, found: Found<'_>) -> bool {
        matches!(
            (self.basic(), found),
            (Basic::String, Found::String(_)) | (Basic::Int | Basic::Number, Found::Number)
        )
    }

    pub fn takes_absolute_path(self) -> bool {
        self == Self::Path(Anchor::Absolute)
    }

    /// Refuses a value of the right type that could never load.
    pub fn check(self, value: &Data) -> Result<(), Complaint> {
        match (self, value) {
            (Self::Path(Anchor::Absolute), Data::String(path)) => {
                payload::absolute(path, Platform::HOST).map(drop)
            }
            (Self::Path(anchor), Data::String(path)) => payload::subpath(anchor, path),
            (Self::ProgramName, Data::String(name)) => payload::bare_name(name),
            (Self::Pattern, Data::String(line)) => {
                payload::unexpanded(line).and(Line::parse(line).map(drop))
            }
            (Self::ToolName, Data::String(name)) => ToolName::try_from(name.clone()).map(drop),
            (Self::Host, Data::String(host)) => Ok(host.parse::<HostRule>().map(drop)?),
            (Self::SealedHost, Data::String(host)) => check_sealed_host(&host.parse()?),
            (Self::Server, Data::String(host)) => check_server(&host.parse()?),
            (Self::Port, Data::Int(number)) => Ok(Port::try_from(*number).map(drop)?),
            (Self::Variable, Data::String(name)) => check_name(name),
            _ => self.limit(value).map(drop),
        }
    }

    pub(crate) fn limit(self, value: &Data) -> Result<Limit, Complaint> {
        match (self, value) {
            (Self::Seconds, Data::Int(seconds)) => Limit::time(*seconds as f64),
            (Self::Seconds, Data::Float(seconds)) => Limit::time(*seconds),
            (Self::Size, Data::String(size)) => Limit::memory(size),
            (Self::Count, Data::Int(count)) => Limit::processes(*count),
            _ => Err(Complaint::new(
                format!("that is not {}", self.noun()),
                format!("write, for example, {}", self.example()),
            )),
        }
    }
}

impl From<HostError> for Complaint {
    fn from(error: HostError) -> Self {
        let text = error.to_string();
        let usual = (
            &*text,
            "write, for example, `host example.org or `port 5432",
        );
        let (message, hint) = text.split_once("; ").unwrap_or(usual);
        Self::new(message, hint)
    }
}
