//! The answer to `firn why`.

use std::ffi::OsString;
use std::fmt;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use firn_grant::internal::authoring::{Obstacle, find_program};
use firn_grant::internal::enforcer::{Access, Limit, Network, floor};
use firn_grant::internal::messages::escaped;
use firn_grant::internal::network::{Destination, HostError};
use firn_grant::internal::secrets::SecretUse;
use firn_grant::{AdmitError, Refusal, Request, Verb};
use firn_proxy::NetRefusal;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::Ceiling;

#[derive(Clone, Debug)]
pub enum Question {
    Request(Request),
    /// A program as a shell would be given it.
    Run(OsString),
    Connect(Destination),
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Permitted {
        request: String,
        reasons: Vec<String>,
    },
    Refused(Denial),
}

/// A refusal, by whichever part of firn made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    Grant(Refusal),
    Proxy(NetRefusal),
    /// A connection that did not go through the Managed network's proxy.
    Unproxied(SocketAddr),
}

impl Question {
    /// Reads a request that was written as one text, such as `read my notes.txt`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (kind, object) = text.split_once(' ').unwrap_or((text, ""));
        let unknown = || {
            format!(
                "the verbs are {}",
                Verb::VARIANTS
                    .iter()
                    .map(<&str>::from)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        };
        Ok(match (kind, object.is_empty()) {
            ("read", false) => Self::Request(Request::Read(object.into())),
            ("write", false) => Self::Request(Request::Write(object.into())),
            ("run", false) => Self::Run(object.into()),
            ("net", true) => Self::Request(Request::Net),
            ("net", false) => Self::Connect(
                object
                    .parse()
                    .map_err(|error: HostError| error.to_string())?,
            ),
            ("publish", false) => Self::Request(Request::Publish(
                object
                    .parse()
                    .map_err(|error: HostError| error.to_string())?,
            )),
            ("env", false) => Self::Request(Request::Variable(object.into())),
            ("seal" | "git-login" | "ssh", false) | ("git-signing", true) => {
                let usage = SecretUse::read(kind, object).map_err(|error| error.to_string())?;
                Self::Request(Request::Secret(usage))
            }
            ("seconds" | "memory" | "processes", false) => Self::Request(Request::Use(
                Limit::read(kind, object).map_err(|error| error.to_string())?,
            )),
            ("verb", false) => Self::Request(Request::Verb(object.parse().map_err(|_| unknown())?)),
            _ => return Err(format!("a request is {}", Self::FORMS)),
        })
    }

    /// Reads a leading `~` as the flags do.
    pub fn with_home(self, home: Option<&Path>) -> Self {
        let expand = |path: PathBuf| match path.strip_prefix("~").ok().zip(home) {
            Some((rest, home)) => home.join(rest),
            None => path,
        };
        match self {
            Self::Request(Request::Read(path)) => Self::Request(Request::Read(expand(path))),
            Self::Request(Request::Write(path)) => Self::Request(Request::Write(expand(path))),
            Self::Run(name) => Self::Run(expand(name.into()).into()),
            other => other,
        }
    }

    pub const FORMS: &str = "`read PATH`, `write PATH`, `run PROGRAM`, `net`, `net HOST[:PORT]`, `publish PORT`, `env NAME`, `seal NAME=HOST[:PORT]`, `git-login HOST[:PORT]`, `ssh HOST[:PORT]`, `git-signing`, `seconds N`, `memory SIZE`, `processes N` or `verb NAME`";
}

impl Ceiling {
    /// The error is a bare program name that `PATH` does not have.
    pub fn why(&self, question: Question) -> Result<Verdict, AdmitError> {
        let cwd = self.ctx.cwd();
        Ok(match question.with_home(self.ctx.home()) {
            Question::Request(request) => self
                .set_by_firn(&request)
                .unwrap_or_else(|| self.verdict(request)),
            Question::Run(name) if name.as_encoded_bytes().contains(&b'/') => {
                self.verdict(Request::Run(cwd.join(name)))
            }
            Question::Run(name) => {
                self.verdict(Request::Run(find_program(name, cwd, self.ctx.var("PATH"))?))
            }
            Question::Connect(destination) if self.stack.network() == Network::Managed => {
                self.verdict(Request::Connect(destination))
            }
            Question::Connect(_) => self.verdict(Request::Net),
        })
    }

    fn set_by_firn(&self, request: &Request) -> Option<Verdict> {
        let Request::Variable(asked) = request else {
            return None;
        };
        let own = self.own_place()?;
        let (_, value) = own.variables().find(|(name, _)| asked == name)?;
        Some(Verdict::Permitted {
            request: request.to_string(),
            reasons: vec![format!(
                "firn sets it to {}, so that the tool works with the project's own place",
                escaped(value)
            )],
        })
    }

    fn verdict(&self, request: Request) -> Verdict {
        match self.stack.explain(request) {
            Ok(permit) => Verdict::Permitted {
                request: permit.request.to_string(),
                reasons: permit.reasons,
            },
            Err(refusal) => match open_to_programs(&refusal) {
                Some(reason) => Verdict::Permitted {
                    request: refusal.request().to_string(),
                    reasons: vec![reason.into()],
                },
                None => Verdict::Refused(Denial::Grant(refusal)),
            },
        }
    }
}

/// Why a program may do what the guard refuses to a script, whose files firn opens itself.
fn open_to_programs(refusal: &Refusal) -> Option<&'static str> {
    let (access, path) = refusal.request().access()?;
    let is_open = !refusal.is_exclusion() && floor::program_may_use_proc(access, path);
    is_open.then_some(match access {
        Access::Write => {
            "a program may change its own part of /proc, though a script's redirect may not"
        }
        _ => "it is part of the floor for a program, though a script's redirect may not read it",
    })
}

impl Verdict {
    pub fn is_permitted(&self) -> bool {
        matches!(self, Self::Permitted { .. })
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::Permitted { request, reasons } => {
                json!({"permitted": true, "request": request, "reasons": reasons})
            }
            Self::Refused(denial) => denial.to_json(),
        }
    }
}

impl Denial {
    /// As `firn why` takes it.
    pub fn request(&self) -> String {
        match self {
            Self::Grant(refusal) => refusal.request().to_string(),
            Self::Proxy(refusal) => refusal.request().to_string(),
            Self::Unproxied(address) => format!("net {address}"),
        }
    }

    /// What the grants say against it, if they are the cause.
    pub fn by_grant(&self) -> Option<&Refusal> {
        match self {
            Self::Grant(refusal) => Some(refusal),
            Self::Proxy(refusal) => refusal.by_grant(),
            Self::Unproxied(_) => None,
        }
    }

    /// Each thing in the way, with the change that would remove it.
    pub fn reasons(&self) -> Vec<String> {
        match self {
            Self::Grant(refusal) => refusal.obstacles().iter().map(Obstacle::to_string).collect(),
            Self::Proxy(refusal) => refusal.reasons(),
            Self::Unproxied(_) => vec![
                "the network is managed, and only TCP leaves it; make the program use TCP, or leave the network open".into(),
            ],
        }
    }

    /// The flag that would be enough to permit it.
    pub(crate) fn flag(&self) -> Option<String> {
        match self {
            Self::Grant(refusal) => refusal.sole_addition().map(ToString::to_string),
            Self::Proxy(refusal) => refusal.remedy(),
            Self::Unproxied(_) => None,
        }
    }

    pub fn to_json(&self) -> Value {
        json!({
            "permitted": false,
            "request": self.request(),
            "reasons": self.reasons(),
            "flag": self.flag(),
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Permitted { request, reasons } => {
                write!(f, "permitted: {request}\n  {}", reasons.join("\n  "))
            }
            Self::Refused(Denial::Grant(refusal)) => refusal.fmt(f),
            Self::Refused(denial) => {
                write!(
                    f,
                    "refused: {}\n  {}",
                    denial.request(),
                    denial.reasons().join("\n  ")
                )
            }
        }
    }
}
