//! Serving one connection to the sandbox's agent socket.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::SystemTime;

use firn_grant::internal::messages::{Addition, Slot};
use firn_grant::internal::secrets::{AGENT_VARIABLE, SecretUse};
use firn_grant::{GrantStack, Request};
use firn_proxy::NetRefusal;

use super::known_hosts::{IN_HOME, KnownHost, OF_SYSTEM};
use super::request::{AgentRequest, Session};
use super::wire;
use crate::error::LoanError;
use crate::files::text_of;
use crate::lender::StackLender;

/// OpenSSH's own limit.
const LONGEST_MESSAGE: usize = 256 * 1024;

const FAILURE: [u8; 1] = [5];
const SUCCESS: [u8; 1] = [6];
const NO_KEYS: [u8; 5] = [12, 0, 0, 0, 0];

pub(crate) struct Agent {
    lender: StackLender,
    real: PathBuf,
    hosts: Vec<KnownHost>,
}

/// The session that a connection serves. It can be named once.
enum Binding {
    None,
    Listed { id: Vec<u8>, host_key: Vec<u8> },
    Unlisted,
    Forwarded,
}

impl Agent {
    pub(crate) fn new(lender: &StackLender) -> Result<Self, LoanError> {
        let (ctx, logins) = (&lender.holder.ctx, &lender.credentials.ssh_logins);
        let named = ctx.var(AGENT_VARIABLE).filter(|it| !it.is_empty());
        let real = ctx.cwd().join(named.ok_or(LoanError::NoAgent)?);
        UnixStream::connect(&real).map_err(|error| LoanError::DeadAgent(real.clone(), error))?;
        let own = ctx
            .home()
            .into_iter()
            .flat_map(|home| IN_HOME.map(|it| home.join(it)));
        let files = own
            .chain(OF_SYSTEM.map(PathBuf::from))
            .filter(|_| !logins.is_empty());
        let texts: Vec<_> = files
            .filter_map(|it| text_of(&it, &GrantStack::root()))
            .collect();
        let text = texts.join("\n");
        let hosts = logins
            .iter()
            .map(|login| match KnownHost::find(&text, login) {
                host if host.can_be_checked() => Ok(host),
                host if host.is_known() => Err(LoanError::UncheckedKey(host.destination)),
                host => Err(LoanError::UnknownHost(host.destination)),
            });
        Ok(Self {
            hosts: hosts.collect::<Result<_, _>>()?,
            lender: lender.clone(),
            real,
        })
    }

    pub(crate) fn known_hosts(&self) -> String {
        self.hosts.iter().map(KnownHost::lines).collect()
    }

    pub(crate) fn answer(&self, client: UnixStream) -> io::Result<()> {
        let real = UnixStream::connect(&self.real).inspect_err(|error| {
            self.report(&LoanError::DeadAgent(self.real.clone(), error.kind().into()).to_string())
        })?;
        let mut binding = Binding::None;
        loop {
            let message = receive(&client)?;
            let pass_on = || send(&real, &message).and_then(|()| receive(&real));
            let reply = match AgentRequest::parse(&message) {
                AgentRequest::ListKeys => pass_on().inspect(|keys| {
                    if *keys == NO_KEYS {
                        self.report(
                            "your ssh agent has no key; give it one with `ssh-add`, outside firn",
                        );
                    }
                })?,
                AgentRequest::Bind(session) if matches!(binding, Binding::None) => {
                    binding = self.binding_to(&session);
                    // The user may have tied a key to hosts too. An agent that cannot do so fails.
                    pass_on().map(|_| SUCCESS.into())?
                }
                AgentRequest::Bind(_) | AgentRequest::Forward => {
                    binding = Binding::Forwarded;
                    // The user's agent then lists no key that is tied to other hosts.
                    pass_on().map(|_| FAILURE.into())?
                }
                AgentRequest::OtherExtension => FAILURE.into(),
                request => match self.objection(&request, &binding) {
                    None => pass_on()?,
                    Some(refusal) => {
                        (self.lender.report)(&refusal);
                        FAILURE.into()
                    }
                },
            };
            send(&client, &reply)?;
        }
    }

    fn binding_to(&self, Session { host_key, id }: &Session<'_>) -> Binding {
        let now = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_secs();
        match self.hosts.iter().any(|host| host.owns(host_key, now)) {
            true => Binding::Listed {
                id: id.to_vec(),
                host_key: host_key.to_vec(),
            },
            false => Binding::Unlisted,
        }
    }

    fn objection(&self, request: &AgentRequest<'_>, binding: &Binding) -> Option<NetRefusal> {
        let StackLender {
            credentials, stack, ..
        } = &self.lender;
        let why = match (request, binding) {
            (AgentRequest::LogIn { .. } | AgentRequest::Sign { .. }, Binding::Forwarded) => {
                "it signs nothing for another machine; use ProxyJump in the place of forwarding"
                    .into()
            }
            (AgentRequest::Sign { namespace: b"git" }, _) => {
                let request = Request::Secret(SecretUse::GitSigning);
                let refusal = || NetRefusal::of_secret_under(stack, request, "no layer lists it");
                return (!credentials.signs_commits).then(refusal);
            }
            (
                AgentRequest::LogIn {
                    session,
                    host_key: named,
                },
                Binding::Listed { id, host_key },
            ) if session == id && named.is_none_or(|named| named == host_key) => {
                return None;
            }
            (AgentRequest::LogIn { .. }, Binding::Unlisted) => {
                let flag = Addition {
                    slot: Slot::Ssh,
                    argument: "HOST".into(),
                };
                format!(
                    "that host's key is not the known key of any host that the policy lists; to permit the login, pass {flag}"
                )
            }
            (AgentRequest::LogIn { .. }, _) => {
                "the client did not prove which host it logs in to; use OpenSSH 8.9 or later".into()
            }
            _ => {
                let flag = Addition::new(Slot::Secret, AGENT_VARIABLE);
                format!(
                    "it only lists keys, and signs the logins and commits that the policy names; for more, drop those secrets, pass {flag}, and let programs write that socket"
                )
            }
        };
        Some(refusal_of_agent(&why))
    }

    fn report(&self, why: &str) {
        (self.lender.report)(&refusal_of_agent(why));
    }
}

/// What was asked for is a part of the user's whole agent.
fn refusal_of_agent(why: &str) -> NetRefusal {
    NetRefusal::of_secret(Request::Variable(AGENT_VARIABLE.into()), why)
}

fn receive(mut from: &UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > LONGEST_MESSAGE {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut message = vec![0; length];
    from.read_exact(&mut message).map(|()| message)
}

fn send(mut to: &UnixStream, message: &[u8]) -> io::Result<()> {
    to.write_all(&wire::string(message))
}
