//! Deciding on calls that make, bind and connect sockets.

use std::net::SocketAddr;

use firn_grant::internal::enforcer::{Access, Network};
use rustix::io::Errno;

use super::action::{Action, LookStep};
use super::facts::{Lookup, Peer, Place, Socket};
use super::internet::{InternetStep, closed_by};
use super::judge::{Findings, Judgment, judge};
use super::names::{is_left_to_kernel, judge_pinnable, note_new};
use super::socket_step::SocketStep;
use crate::decision::{Attempt, FileUse, Permission, Rule};
use crate::linux::plan::{Guarantee, Plan, is_local};
use crate::linux::syscalls::Address;

pub(super) fn make<'a, H>(plan: &Plan, family: i32, kind: i32, protocol: i32) -> Action<'a, H> {
    let is_internet = [libc::AF_INET, libc::AF_INET6].contains(&family);
    let is_datagram = kind & !(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC) == libc::SOCK_DGRAM;
    let is_needed = family == libc::AF_UNIX || plan.guards_connections() || plan.has_proxy();
    if plan.shares_loopback() && is_internet && is_datagram {
        InternetStep::MakeUdpSocket {
            family,
            kind,
            is_muted: plan.mutes_datagrams(),
        }
        .perform()
    } else if plan.keeps_sockets() && is_needed {
        SocketStep::MakeSocket {
            family,
            kind,
            protocol,
        }
        .perform()
    } else {
        Action::HandBack
    }
}

/// Safe to hand back: Landlock judges new names and UDP ports, and `listen` is judged on its own.
/// Where Landlock does not know UDP, the caller could put such a socket in this one's place.
pub(super) fn bind<'a, H>(
    found: &mut Findings,
    socket: &'a Socket<H>,
    address: &'a Address,
    own: &'a Peer<H>,
) -> Action<'a, H> {
    let plan = found.plan;
    let must_perform = plan.mutes_datagrams();
    let let_go = match must_perform {
        true => Action::Fail(Errno::INVAL),
        false => Action::HandBack,
    };
    match own {
        Peer::Named(name) => {
            let judgment = name.inside.as_ref().ok().map(|n| judge_pinnable(plan, n));
            note_new(found, FileUse::Make, name, judgment.as_ref());
            if !plan.supervises(Guarantee::Writes) && !must_perform {
                return Action::HandBack;
            }
            with_socket(socket, let_go, |socket| match &name.inside {
                Err(errno) => Action::Fail(*errno),
                Ok(name) if is_left_to_kernel(plan, name) && !must_perform => Action::HandBack,
                Ok(name) if matches!(judgment, Some(Ok(_))) => {
                    SocketStep::BindName(socket, address, name).perform()
                }
                Ok(name) => Action::Fail(name.found.map_or(Errno::ACCESS, |_| Errno::ADDRINUSE)),
            })
        }
        Peer::Abstract { .. } if plan.guards_local_sockets() => {
            with_socket(socket, let_go, |socket| {
                SocketStep::BindAbstract(socket, address).perform()
            })
        }
        _ if must_perform => with_socket(socket, let_go, |socket| {
            SocketStep::Bind(socket, address).perform()
        }),
        Peer::Internet(at) if at.port() != 0 => {
            found.note(Attempt::Serve(*at), Ok(Permission::Policy));
            Action::HandBack
        }
        _ => Action::HandBack,
    }
}

pub(super) fn connect<'a, H>(
    found: &mut Findings,
    socket: &'a Socket<H>,
    address: &'a Address,
    peer: &'a Peer<H>,
) -> Action<'a, H> {
    let plan = found.plan;
    let is_permitted = judge_peer(found, peer);
    let let_go = match plan.guards_connections() {
        true => Action::Fail(Errno::ISCONN),
        false if needs_help_to_reach(plan, peer) => Action::HandBack,
        false => return Action::HandBack,
    };
    with_socket(socket, let_go, |socket| match peer {
        Peer::Named(name) => match name.object() {
            Err(errno) => Action::Fail(errno),
            // Then the server learns who its client is.
            Ok(listener) if has_rule(plan, listener) && !plan.guards_connections() => {
                SocketStep::LetGo(socket).perform()
            }
            Ok(listener) if is_permitted => {
                SocketStep::ConnectNamed(socket, address, listener).perform()
            }
            Ok(_) => Action::Fail(Errno::ACCESS),
        },
        Peer::Abstract { .. } if !is_permitted => Action::Fail(Errno::PERM),
        // The socket is no Internet socket.
        Peer::Internet(_) if plan.shares_loopback() => Action::Fail(Errno::INVAL),
        _ => SocketStep::Connect(socket, address).perform(),
    })
}

/// Without namespaces, Landlock lets a command reach the sockets in its private directory.
fn has_rule<H>(plan: &Plan, socket: &Place<H>) -> bool {
    !plan.has_namespaces() && plan.is_scratch(&socket.path) && !socket.is_diverted
}

/// Whether Landlock may withhold a socket that the policy permits, or a copy must be let go.
fn needs_help_to_reach<H>(plan: &Plan, peer: &Peer<H>) -> bool {
    match peer {
        Peer::Named(_) | Peer::Abstract { .. } if plan.keeps_sockets() => true,
        Peer::Named(Lookup {
            inside: Ok(name), ..
        }) => !is_left_to_kernel(plan, name),
        _ => false,
    }
}

pub(super) fn send<'a, H>(found: &mut Findings, peer: &'a Peer<H>) -> Action<'a, H> {
    judge_peer(found, peer);
    match peer {
        Peer::Named(Lookup {
            inside: Ok(name), ..
        }) if name.is_diverted => match name.found {
            Ok(_) => LookStep::SendTo(name).perform(),
            Err(errno) => Action::Fail(errno),
        },
        _ => Action::HandBack,
    }
}

/// Notes the verdict on reaching `peer`, and returns whether it is permitted.
fn judge_peer<H>(found: &mut Findings, peer: &Peer<H>) -> bool {
    let plan = found.plan;
    let (attempt, judgment) = match peer {
        Peer::Named(name) => {
            let place = name.inside.as_ref().ok();
            let judgment = place.map(|place| judge(plan, Access::Write, place));
            found.on_object(FileUse::Connect, name, judgment.as_ref());
            return matches!(judgment, Some(Ok(_)));
        }
        Peer::Abstract { is_outside: true } => (Attempt::AbstractSocket, Err(Rule::Outsider)),
        // It is judged with its socket, and no other kind of socket uses it.
        Peer::Internet(_) if plan.shares_loopback() => return true,
        Peer::Internet(address) => (Attempt::Connect(*address), judge_address(plan, *address)),
        // Only the kernel knows whose these are.
        Peer::Abstract { .. } | Peer::Other => return true,
    };
    let is_permitted = judgment.is_ok();
    found.note(attempt, judgment);
    is_permitted
}

/// On an open network, or on an envelope's own.
fn judge_address(plan: &Plan, address: SocketAddr) -> Judgment {
    let is_resolver = plan.ports().resolver == Some(address);
    match plan.projection().network() {
        Network::Open => Ok(Permission::Policy),
        _ if plan.ports().opens(address) => Ok(Permission::Policy),
        _ if is_resolver
            || plan.ports().published.contains(&address.port()) && is_local(address) =>
        {
            Ok(Permission::Own)
        }
        _ if is_local(address) => Ok(Permission::OwnLoopback),
        _ => Err(closed_by(plan)),
    }
}

pub(super) fn listen<'a, H>(plan: &Plan, socket: &'a Socket<H>, backlog: i32) -> Action<'a, H> {
    let let_go = match plan.shares_loopback() {
        true => SocketStep::KeepListening.perform(),
        false => Action::HandBack,
    };
    with_socket(socket, let_go, |socket| {
        SocketStep::Listen(socket, backlog).perform()
    })
}

/// `let_go` is the action where the supervisor has no copy of the socket.
fn with_socket<'a, H>(
    socket: &'a Socket<H>,
    let_go: Action<'a, H>,
    act: impl FnOnce(&'a H) -> Action<'a, H>,
) -> Action<'a, H> {
    match socket {
        Ok(Some(socket)) => act(socket),
        Ok(None) => let_go,
        Err(errno) => Action::Fail(*errno),
    }
}
