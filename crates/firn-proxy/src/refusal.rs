//! Why a destination is closed or a secret was not used, and what would open it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::IpAddr;

use firn_grant::internal::authoring::Obstacle;
use firn_grant::internal::messages::escaped;
use firn_grant::internal::network::{Destination, Host, inward_kind};
use firn_grant::internal::secrets::SecretUse;
use firn_grant::{GrantStack, Refusal, Request};

use crate::advice::Advice;

/// A refused connection, or use of a secret. Its text holds no character that a terminal acts on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NetRefusal {
    request: Request,
    cause: Cause,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Cause {
    Name(Refusal, Asking),
    /// The program has only asked for the name's address, so its port is a guess.
    Lookup(Host, Refusal, Asking),
    /// The name is allowed, and the address behind it is denied.
    DeniedAddress(IpAddr, Refusal),
    /// The name is allowed, and leads to this machine or its neighbours.
    Inward(Host, IpAddr),
    /// A layer withholds this use of a secret.
    Unlisted(Refusal),
    /// No rule speaks against it, and yet it cannot be done safely. This says why, and what to do.
    Unsafe(String),
}

/// Whether the run takes approvals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Asking {
    Yes,
    No,
}

impl Asking {
    fn under(stack: &GrantStack) -> Self {
        if stack.takes_approvals() {
            Self::Yes
        } else {
            Self::No
        }
    }
}

impl NetRefusal {
    /// `None` if `stack` permits it.
    pub(super) fn by(stack: &GrantStack, destination: &Destination) -> Option<Self> {
        let request = Request::Connect(destination.clone());
        let cause = Cause::Name(stack.judge(request.clone()).err()?, Asking::under(stack));
        Some(Self { request, cause })
    }

    pub(super) fn of_lookup(stack: &GrantStack, name: &Host) -> Option<Self> {
        let request = Request::Connect(Destination {
            host: name.clone(),
            port: 443,
        });
        let cause = Cause::Lookup(
            name.clone(),
            stack.judge(request.clone()).err()?,
            Asking::under(stack),
        );
        Some(Self { request, cause })
    }

    /// For an allowed name that may not lead to `address`.
    pub(super) fn at(stack: &GrantStack, destination: &Destination, address: IpAddr) -> Self {
        let behind = Destination {
            host: address.into(),
            port: destination.port,
        };
        let cause = match stack.judge(Request::Connect(behind)) {
            Err(refusal) if refusal.is_exclusion() => Cause::DeniedAddress(address, refusal),
            _ => Cause::Inward(destination.host.clone(), address),
        };
        let request = Request::Connect(destination.clone());
        Self { request, cause }
    }

    /// `why` must hold no unescaped text of a program's or a host's.
    pub fn of_secret(request: Request, why: &str) -> Self {
        let cause = Cause::Unsafe(why.to_owned());
        Self { request, cause }
    }

    /// In the stack's words, if it has an objection.
    pub fn of_secret_under(stack: &GrantStack, request: Request, otherwise: &str) -> Self {
        match stack.judge(request.clone()).map_err(Cause::Unlisted) {
            Err(cause) => Self { request, cause },
            Ok(()) => Self::of_secret(request, otherwise),
        }
    }

    pub(super) fn can_be_asked_for(&self) -> bool {
        matches!(&self.cause, Cause::Name(refusal, Asking::Yes) | Cause::Lookup(_, refusal, Asking::Yes) if refusal.sole_addition().is_some())
    }

    pub fn destination(&self) -> Option<&Destination> {
        match &self.request {
            Request::Connect(destination) => Some(destination),
            _ => None,
        }
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    /// What the grants say against it, if they are the cause.
    pub fn by_grant(&self) -> Option<&Refusal> {
        match &self.cause {
            Cause::Name(refusal, _)
            | Cause::Lookup(_, refusal, _)
            | Cause::DeniedAddress(_, refusal)
            | Cause::Unlisted(refusal) => Some(refusal),
            Cause::Inward(..) | Cause::Unsafe(_) => None,
        }
    }

    /// Each thing in the way, with the change that would remove it.
    pub fn reasons(&self) -> Vec<String> {
        let each = |refusal: &Refusal, start: &str| {
            let reason = |obstacle: &Obstacle| format!("{start}{obstacle}");
            refusal.obstacles().iter().map(reason).collect()
        };
        match &self.cause {
            Cause::Name(refusal, _) | Cause::Lookup(_, refusal, _) => {
                let mut reasons: Vec<_> = each(refusal, "the network is managed, and ");
                let question = || Advice::Ask(self.request.to_string()).to_string();
                reasons.extend(self.can_be_asked_for().then(question));
                reasons
            }
            Cause::DeniedAddress(address, refusal) => {
                each(refusal, &format!("it leads to {address}, and "))
            }
            Cause::Inward(host, address) => {
                let (kind, pin) = (
                    inward_kind(*address).unwrap_or("private"),
                    pin(host, *address),
                );
                vec![format!(
                    "it resolves to the {kind} address {address}, which the policy does not name; to permit it, pass {pin}"
                )]
            }
            Cause::Unlisted(refusal) => each(refusal, ""),
            Cause::Unsafe(why) => vec![why.clone()],
        }
    }

    /// The flag that would be enough to permit it.
    pub fn remedy(&self) -> Option<String> {
        match &self.cause {
            Cause::Name(refusal, _) | Cause::Lookup(_, refusal, _) | Cause::Unlisted(refusal) => {
                refusal.sole_addition().map(ToString::to_string)
            }
            Cause::DeniedAddress(..) | Cause::Unsafe(_) => None,
            Cause::Inward(host, address) => Some(pin(host, *address).to_string()),
        }
    }
}

fn pin(host: &Host, address: IpAddr) -> Advice {
    Advice::Pin(format!("{host}={address}"))
}

impl Hash for NetRefusal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.request.hash(state);
        self.reasons().hash(state);
    }
}

impl fmt::Display for NetRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reasons = self.reasons().join("; ");
        match (&self.cause, &self.request) {
            (Cause::Lookup(name, ..), _) => write!(f, "refused to look up {name}"),
            (_, Request::Connect(to)) => write!(f, "refused to connect to {to}"),
            (_, Request::Secret(SecretUse::Sealed(name, to))) => {
                write!(f, "refused to send {} to {to}", escaped(name))
            }
            (_, Request::Secret(SecretUse::GitLogin(to))) => {
                write!(f, "gave git no login for {to}")
            }
            _ => f.write_str("refused a request to the ssh agent"),
        }?;
        write!(f, ": {reasons}")
    }
}
