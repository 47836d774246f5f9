//! Deciding on TCP and UDP, where the loopback is the host's or a connection is for the proxy.

use std::net::{Ipv4Addr, SocketAddr};

use rustix::io::{Errno, Result};

use super::action::{Action, Step};
use super::judge::Findings;
use crate::decision::{Attempt, Permission, Rule};
use crate::leading::{Pass, RESOLVER};
use crate::linux::plan::{Plan, is_local};
use crate::linux::syscalls::{AddressRoom, Message, Room};

/// A call on one of the caller's Internet sockets.
pub(in crate::linux) enum InternetCall<H> {
    Bind(H, Transport, SocketAddr),
    Listen(H, i32),
    Connect(H, Transport, Aim),
    /// On a TCP socket that has a peer, as programs do to learn how the first call went.
    ConnectAgain(H),
    Disconnect(H, Transport),
    /// With their flags. A message has no aim if the socket's own peer is to get it.
    Send(H, Vec<(Message, Option<Aim>)>, i32),
    /// On a socket that has asked the resolver.
    Receive(H, Room, i32),
    /// On a socket that was connected elsewhere than to this address, which it asked for.
    PeerName(SocketAddr, AddressRoom),
    /// The kernel would fail it so.
    Faulty(Errno),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::linux) enum Transport {
    Tcp,
    Udp,
}

#[derive(Clone, Copy)]
pub(in crate::linux) struct Aim {
    /// Never the unspecified address.
    pub(in crate::linux) to: SocketAddr,
    pub(in crate::linux) holder: Holder,
}

/// Whose socket would get what is sent to an address of the loopback.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::linux) enum Holder {
    Run,
    /// A socket from outside might, even if the run has one there too.
    Stranger,
    Nobody,
}

#[cfg_attr(test, derive(strum::IntoStaticStr))]
pub(in crate::linux) enum InternetStep<'a, H> {
    MakeUdpSocket {
        family: i32,
        kind: i32,
        is_muted: bool,
    },
    BindOnLoopback(&'a H, Transport, SocketAddr),
    ListenOnLoopback(&'a H, i32),
    /// To the proxy, to a port that the policy opens, or on an envelope's loopback.
    ConnectFreely(&'a H, SocketAddr),
    /// To a listener of the run's, for as long as it is that.
    ConnectToOwn(&'a H, SocketAddr),
    Lead {
        socket: &'a H,
        to: SocketAddr,
        proxy: SocketAddr,
        pass: Pass,
    },
    SetPeer(&'a H, Route),
    Disconnect(&'a H, Transport),
    Send {
        socket: &'a H,
        messages: Vec<(&'a Message, Route)>,
        flags: i32,
        is_muted: bool,
    },
    /// With its flags, and the resolver's real address.
    Receive(&'a H, &'a Room, i32, Option<SocketAddr>),
    NamePeer(SocketAddr, AddressRoom),
}

/// Where a UDP socket's datagrams go.
#[derive(Clone, Copy, Debug)]
pub(in crate::linux) enum Route {
    /// To the peer that the socket has.
    Peer,
    /// To a socket of the run's, or to a port that nobody holds.
    Local(SocketAddr),
    /// To the resolver, whose real address this is.
    Resolver(SocketAddr),
    /// Nowhere, as if nobody listened.
    Lost,
}

impl<'a, H> InternetStep<'a, H> {
    pub(super) fn perform(self) -> Action<'a, H> {
        Action::Perform(Step::Internet(self))
    }
}

pub(super) fn decide<'a, H>(found: &mut Findings, call: &'a InternetCall<H>) -> Action<'a, H> {
    let step = match call {
        InternetCall::Bind(socket, transport, at) => bind(found, socket, *transport, *at),
        InternetCall::Listen(socket, backlog) => {
            Ok(InternetStep::ListenOnLoopback(socket, *backlog))
        }
        InternetCall::Connect(socket, Transport::Tcp, aim) => connect(found, socket, *aim),
        InternetCall::Connect(socket, Transport::Udp, aim) => match route(found, *aim) {
            Ok(Route::Lost) => Err(Errno::CONNREFUSED),
            route => route.map(|route| InternetStep::SetPeer(socket, route)),
        },
        // The kernel ignores the address, unless the connection has just been undone. Nothing
        // listens at this one.
        InternetCall::ConnectAgain(socket) => Ok(InternetStep::ConnectFreely(
            socket,
            (Ipv4Addr::LOCALHOST, 0).into(),
        )),
        InternetCall::Disconnect(socket, transport) => {
            Ok(InternetStep::Disconnect(socket, *transport))
        }
        InternetCall::Send(socket, messages, flags) => {
            return send(found, socket, messages, *flags);
        }
        InternetCall::Receive(socket, room, flags) => Ok(InternetStep::Receive(
            socket,
            room,
            *flags,
            found.plan.ports().resolver,
        )),
        InternetCall::PeerName(peer, room) => Ok(InternetStep::NamePeer(*peer, *room)),
        InternetCall::Faulty(errno) => Err(*errno),
    };
    step.map_or_else(Action::Fail, InternetStep::perform)
}

fn bind<'a, H>(
    found: &mut Findings,
    socket: &'a H,
    transport: Transport,
    at: SocketAddr,
) -> Result<InternetStep<'a, H>> {
    // An envelope has no other address either.
    if !is_local(at) {
        return Err(Errno::ADDRNOTAVAIL);
    }
    if at.port() != 0 {
        found.note(Attempt::Serve(at), Ok(Permission::Policy));
    }
    Ok(InternetStep::BindOnLoopback(socket, transport, at))
}

fn connect<'a, H>(found: &mut Findings, socket: &'a H, aim: Aim) -> Result<InternetStep<'a, H>> {
    let (plan, Aim { to, holder }) = (found.plan, aim);
    if plan.ports().opens(to) && !plan.ports().diverts(to) {
        found.note(Attempt::Connect(to), Ok(Permission::Policy));
        return Ok(InternetStep::ConnectFreely(socket, to));
    }
    // The proxy tells of its own verdicts.
    if let Some(proxy) = plan
        .ports()
        .proxy
        .filter(|_| plan.leads(to) && holder != Holder::Run)
    {
        let pass = plan.ports().pass;
        return Ok(InternetStep::Lead {
            socket,
            to,
            proxy,
            pass,
        });
    }
    match judge(found, aim)? {
        Holder::Run if plan.has_namespaces() => Ok(InternetStep::ConnectFreely(socket, to)),
        Holder::Run => Ok(InternetStep::ConnectToOwn(socket, to)),
        Holder::Stranger | Holder::Nobody => Err(Errno::CONNREFUSED),
    }
}

/// Never handed back: Landlock does not see the control data, which can choose another device.
fn send<'a, H>(
    found: &mut Findings,
    socket: &'a H,
    messages: &'a [(Message, Option<Aim>)],
    flags: i32,
) -> Action<'a, H> {
    // The rest of such a datagram could be sent when the port is another's.
    if flags & libc::MSG_MORE != 0 {
        return Action::Fail(Errno::OPNOTSUPP);
    }
    let mut routed = Vec::new();
    for (message, aim) in messages {
        match aim.map_or(Ok(Route::Peer), |aim| route(found, aim)) {
            Ok(route) => routed.push((message, route)),
            Err(errno) if routed.is_empty() => return Action::Fail(errno),
            Err(_) => break,
        }
    }
    let step = InternetStep::Send {
        socket,
        messages: routed,
        flags,
        is_muted: found.plan.mutes_datagrams(),
    };
    step.perform()
}

fn route(found: &mut Findings, aim: Aim) -> Result<Route> {
    if let Some(real) = found.plan.ports().resolver.filter(|_| aim.to == RESOLVER) {
        return Ok(Route::Resolver(real));
    }
    Ok(match judge(found, aim)? {
        Holder::Stranger => Route::Lost,
        Holder::Run | Holder::Nobody => Route::Local(aim.to),
    })
}

/// Notes the verdict on an address that the policy does not open. It fails off the loopback.
fn judge(found: &mut Findings, Aim { to, holder }: Aim) -> Result<Holder> {
    // A firewall may lead this port to a real resolver, with no socket there to show it. Docker's does.
    let may_be_diverted = found.plan.shares_loopback() && to.port() == RESOLVER.port();
    let holder = if may_be_diverted {
        Holder::Stranger
    } else {
        holder
    };
    let verdict = match is_local(to) && holder != Holder::Stranger {
        true => Ok(Permission::Own),
        false => Err(closed_by(found.plan)),
    };
    found.note(Attempt::Connect(to), verdict);
    is_local(to).then_some(holder).ok_or(Errno::NETUNREACH)
}

pub(super) fn closed_by(plan: &Plan) -> Rule {
    match plan.is_managed() {
        true => Rule::Unproxied,
        false => Rule::Offline,
    }
}
