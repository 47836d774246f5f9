//! Making, binding and connecting sockets for a caller.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, PoisonError};

use firn_grant::internal::enforcer::{Access, Network};
use rustix::fs::{fchmod, fstat};
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, Protocol, SocketFlags, SocketType, sockopt};
use rustix::process::fchdir;

use super::abstract_names::AbstractNames;
use super::address::{Address, Destination};
use super::call::{Spelled, permissions};
use super::custody::Custody;
use super::listener::Reply;
use super::resolve::Found;
use super::{Case, Supervisor};
use crate::linux::paths::name_for;

/// The size of `sun_path`.
const LONGEST_NAME: usize = 108;

pub(super) enum SocketCall {
    Make {
        family: i32,
        kind: i32,
        protocol: i32,
    },
    /// A pair of local datagram sockets, and where the caller wants their numbers.
    Pair {
        kind: i32,
        numbers: u64,
    },
    Bind(i32, Address),
    Connect(i32, Address),
    Listen(i32, i32),
    /// Trapped only to be observed.
    Send(Address),
}

#[derive(Default)]
pub(super) struct Sockets {
    custody: Custody,
    abstract_names: AbstractNames,
}

impl Case<'_> {
    pub(super) fn socket_call(&self, call: &SocketCall) -> Result<Reply> {
        match *call {
            SocketCall::Make {
                family,
                kind,
                protocol,
            } => self.make_socket(family, kind, protocol),
            SocketCall::Pair { kind, numbers } => self.make_pair(kind, numbers),
            SocketCall::Bind(number, ref address) => self.bind(number, address),
            SocketCall::Connect(number, ref address) => self.connect(number, address),
            SocketCall::Listen(number, backlog) => self.listen(number, backlog),
            SocketCall::Send(_) => Ok(Reply::HandBack),
        }
    }

    /// Whether the kernel would let through some connection that the policy refuses.
    fn guards_connections(&self) -> bool {
        self.traps.named_sockets || self.traps.ports
    }

    pub(super) fn refuses_family(&self, family: i32) -> bool {
        let blueprint = &self.supervisor.setting.blueprint;
        [libc::AF_INET, libc::AF_INET6].contains(&family)
            && !blueprint.has_namespaces()
            && blueprint.projection.network() == Network::Offline
    }

    /// The caller's socket. `None` if it is one that the supervisor did not make or has let go.
    fn socket(&self, number: i32) -> Result<Option<Arc<OwnedFd>>> {
        match self.traps.custody {
            true => self.supervisor.sockets.custody.find(&self.caller, number),
            false => self
                .caller
                .borrow(number)
                .map(|socket| Some(Arc::new(socket))),
        }
    }

    fn make_socket(&self, family: i32, kind: i32, protocol: i32) -> Result<Reply> {
        if self.refuses_family(family) {
            return Err(Errno::ACCESS);
        }
        if !self.traps.custody || (family != libc::AF_UNIX && !self.guards_connections()) {
            return Ok(Reply::HandBack);
        }
        let family = AddressFamily::from_raw(family.try_into().map_err(|_| Errno::AFNOSUPPORT)?);
        let protocol = std::num::NonZero::new(protocol.cast_unsigned()).map(Protocol::from_raw);
        let socket = rustix::net::socket_with(
            family,
            SocketType::from_raw(kind.cast_unsigned()),
            SocketFlags::CLOEXEC,
            protocol,
        )?;
        let custody = &self.supervisor.sockets.custody;
        custody.sweep(&self.supervisor.procfs);
        let number = self.install(&socket, kind)?;
        custody
            .keep(socket, &self.caller, number)
            .map(|()| Reply::Value(number))
    }

    /// These keep messages apart as datagram sockets do, but cannot send to a named one.
    fn make_pair(&self, kind: i32, numbers: u64) -> Result<Reply> {
        let flags = SocketFlags::CLOEXEC
            | SocketFlags::from_bits_retain((kind & libc::SOCK_NONBLOCK).cast_unsigned());
        let (one, other) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)?;
        let installed = [self.install(&one, kind)?, self.install(&other, kind)?];
        self.caller
            .write(numbers, installed.map(i32::to_ne_bytes).as_flattened())
            .map(|()| Reply::Done)
    }

    fn install(&self, socket: &OwnedFd, kind: i32) -> Result<i32> {
        self.supervisor.listener.install(
            self.caller.id,
            socket.as_fd(),
            kind & libc::SOCK_CLOEXEC != 0,
        )
    }

    /// Safe to hand back: Landlock judges new names, and `listen` is judged on its own.
    fn bind(&self, number: i32, address: &Address) -> Result<Reply> {
        let destination = address.destination();
        let is_ours = match &destination {
            Destination::Named(_) => self.traps.writes,
            Destination::Abstract(_) => self.traps.named_sockets,
            Destination::Internet(at) => {
                self.traps.ports && at.ip().is_unspecified() && self.is_published(at.port())
            }
            Destination::Other => false,
        };
        let socket = if is_ours { self.socket(number)? } else { None };
        let Sockets {
            custody,
            abstract_names,
        } = &self.supervisor.sockets;
        custody.sweep(&self.supervisor.procfs);
        match (socket, destination) {
            (Some(socket), Destination::Named(path)) => self.bind_name(&socket, &path, address),
            (Some(socket), Destination::Abstract(name)) => self.perform(|| {
                address.bind(&socket)?;
                abstract_names.record(&socket, name)
            }),
            // A published port is reachable from the host's loopback and from nowhere else.
            (Some(socket), Destination::Internet(at)) => {
                self.perform(|| rustix::net::bind(&socket, &on_loopback(&socket, at)))
            }
            _ => Ok(Reply::HandBack),
        }
    }

    /// `bind` takes no directory, so the working directory stands in for one, under the lock.
    fn bind_name(&self, socket: &OwnedFd, path: &Spelled, address: &Address) -> Result<Reply> {
        let _alone = self
            .supervisor
            .tree
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        let start = self.caller.object(libc::AT_FDCWD)?;
        let named = self.name(path)?;
        if self.bounds.kernel_holds_writes(&named.path) {
            return Ok(Reply::HandBack);
        }
        self.judge_new(&named, false).map_err(|errno| {
            if errno == Errno::EXIST {
                Errno::ADDRINUSE
            } else {
                errno
            }
        })?;
        fchmod(
            socket,
            self.masked(permissions(fstat(socket)?.st_mode.into()), None)?,
        )?;
        // The socket reports its address as it was spelled, so that is kept if it leads to the same
        // name from here. A relative one does only if the caller has stayed where it was.
        let spelling = std::path::Path::new(&path.text);
        let stayed = || {
            self.supervisor
                .procfs
                .path_of(start.as_fd())
                .is_ok_and(|start| start.join(spelling) == named.path)
        };
        self.perform(|| match (named.literal, spelling.is_absolute()) {
            (true, true) => address.bind(socket),
            (true, false) if stayed() => fchdir(&start).and_then(|()| address.bind(socket)),
            _ if named.path.as_os_str().len() < LONGEST_NAME && !named.has_slash() => {
                Address::named(&named.path).bind(socket)
            }
            _ => fchdir(&named.parent).and_then(|()| Address::named(&named.name).bind(socket)),
        })
    }

    fn connect(&self, number: i32, address: &Address) -> Result<Reply> {
        let destination = address.destination();
        if !self.guards_connections() && !self.needs_help_to_reach(&destination) {
            return Ok(Reply::HandBack);
        }
        let socket = match self.socket(number)? {
            Some(socket) => socket,
            None if self.guards_connections() => return Err(Errno::ISCONN),
            None => return Ok(Reply::HandBack),
        };
        let listener = self.judge_destination(&socket, &destination)?;
        let pinned = listener
            .as_ref()
            .map(|listener| Address::named(name_for(listener)));
        self.caller.confirm()?;
        let outcome = self.post.interruptibly(&self.caller, || {
            pinned
                .as_ref()
                .unwrap_or(address)
                .connect(&socket)
                .map(|()| Reply::Done)
        });
        if matches!(outcome, Ok(Reply::Done) | Err(Errno::INPROGRESS))
            && sockopt::socket_type(&socket) != Ok(SocketType::DGRAM)
        {
            self.supervisor.sockets.custody.release(&socket);
        }
        outcome
    }

    /// Whether Landlock may withhold a socket that the policy permits, or a copy must be let go.
    fn needs_help_to_reach(&self, destination: &Destination<'_>) -> bool {
        match destination {
            Destination::Named(_) | Destination::Abstract(_) if self.traps.custody => true,
            Destination::Named(path) if self.traps.writes => {
                let found = self.look_up(path, true);
                let held = |found: Found| {
                    found
                        .path()
                        .map(|path| self.bounds.kernel_holds_writes(path))
                };
                found.ok().and_then(held) == Some(false)
            }
            _ => false,
        }
    }

    /// Returns a handle on a named socket, so that the one judged is the one reached.
    fn judge_destination(
        &self,
        socket: &OwnedFd,
        destination: &Destination<'_>,
    ) -> Result<Option<OwnedFd>> {
        let blueprint = &self.supervisor.setting.blueprint;
        match destination {
            Destination::Named(path) => {
                let found = self.look_up(path, true)?;
                let listener = found.pin()?;
                self.permits(Access::Write, &found)
                    .then_some(Some(listener))
                    .ok_or(Errno::ACCESS)
            }
            Destination::Abstract(name) if !blueprint.abi.scopes() => {
                let Supervisor {
                    sockets, procfs, ..
                } = self.supervisor;
                let is_held = sockets.abstract_names.is_held(socket, name, procfs)?;
                is_held.then_some(None).ok_or(Errno::PERM)
            }
            Destination::Internet(address)
                if self.traps.ports && !blueprint.ports.opens(*address) =>
            {
                Err(Errno::NETUNREACH)
            }
            _ => Ok(None),
        }
    }

    fn listen(&self, number: i32, backlog: i32) -> Result<Reply> {
        let socket = match self.socket(number)? {
            Some(socket) => socket,
            // It is listening already.
            None if self.traps.ports => return Ok(Reply::Done),
            None => return Ok(Reply::HandBack),
        };
        if self.traps.ports
            && let Ok(address) = SocketAddr::try_from(rustix::net::getsockname(&socket)?)
            && !(address.ip().to_canonical().is_loopback() && self.is_published(address.port()))
        {
            return Err(Errno::ACCESS);
        }
        let outcome = self.perform(|| rustix::net::listen(&socket, backlog))?;
        self.supervisor.sockets.custody.release(&socket);
        Ok(outcome)
    }

    fn is_published(&self, port: u16) -> bool {
        self.supervisor
            .setting
            .blueprint
            .ports
            .published
            .contains(&port)
    }
}

fn on_loopback(socket: &OwnedFd, address: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match address {
        SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
        _ if sockopt::ipv6_v6only(socket) == Ok(false) => {
            Ipv4Addr::LOCALHOST.to_ipv6_mapped().into()
        }
        _ => Ipv6Addr::LOCALHOST.into(),
    };
    SocketAddr::new(ip, address.port())
}
