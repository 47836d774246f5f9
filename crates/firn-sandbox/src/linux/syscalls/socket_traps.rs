//! When the filter refuses a call on a socket, or sends it to the supervisor.

use libc::{EACCES, ENODEV, ENOPROTOOPT, EOPNOTSUPP, EPERM, IPPROTO_IP, IPPROTO_IPV6, SOL_SOCKET};

use super::bpf::{Cases, Refusals, Test};
use super::traps::sees;
use crate::linux::accommodations::Accommodation;
use crate::linux::plan::{Guarantee, Mechanism, Plan};

/// The options that would take a socket past the supervisor, by level and name, with their errors.
#[rustfmt::skip]
const CLOSED_OPTIONS: [(i32, i32, i32); 17] = [
    // They put off a connection, or a datagram, until the port may be another's.
    (libc::IPPROTO_TCP, libc::TCP_FASTOPEN_CONNECT, EOPNOTSUPP),
    (libc::IPPROTO_UDP, UDP_CORK, ENOPROTOOPT),
    (libc::IPPROTO_UDPLITE, UDP_CORK, ENOPROTOOPT),
    // They choose another device, or another first hop.
    (SOL_SOCKET, libc::SO_BINDTODEVICE, EPERM),
    (SOL_SOCKET, libc::SO_BINDTOIFINDEX, EPERM),
    (IPPROTO_IP, libc::IP_OPTIONS, EPERM),
    (IPPROTO_IPV6, libc::IPV6_RTHDR, EPERM),
    (IPPROTO_IPV6, libc::IPV6_2292PKTOPTIONS, EPERM),
    // Joining a group is announced to the network.
    (IPPROTO_IP, libc::IP_ADD_MEMBERSHIP, ENODEV),
    (IPPROTO_IP, libc::IP_ADD_SOURCE_MEMBERSHIP, ENODEV),
    (IPPROTO_IP, libc::MCAST_JOIN_GROUP, ENODEV),
    (IPPROTO_IP, libc::MCAST_JOIN_SOURCE_GROUP, ENODEV),
    (IPPROTO_IPV6, libc::IPV6_ADD_MEMBERSHIP, ENODEV),
    (IPPROTO_IPV6, libc::IPV6_JOIN_ANYCAST, ENODEV),
    (IPPROTO_IPV6, libc::MCAST_JOIN_GROUP, ENODEV),
    (IPPROTO_IPV6, libc::MCAST_JOIN_SOURCE_GROUP, ENODEV),
    // A socket that changed its family would be addressed otherwise than it was judged.
    (IPPROTO_IPV6, libc::IPV6_ADDRFORM, ENOPROTOOPT),
];

pub(in crate::linux) const UDP_CORK: i32 = 1;

/// The socket type without `SOCK_NONBLOCK` and `SOCK_CLOEXEC`.
const SOCKET_TYPE: i32 = 0xf;

pub(super) fn socket(plan: &Plan, call: &mut Cases) {
    if plan.guards_local_sockets() {
        // Each datagram can name its own destination, in memory that a filter cannot read.
        for tests in local_datagrams() {
            call.fail(&tests, EACCES);
        }
    }
    if plan.holds(Guarantee::Network, Mechanism::Seccomp) {
        restrict_families(plan, call);
    } else {
        call.trap_if(plan.keeps_sockets());
    }
}

/// A network namespace does not hold every family: `AF_VSOCK` reaches the hypervisor from any.
fn restrict_families(plan: &Plan, call: &mut Cases) {
    let permit = |call: &mut Cases, tests: &[Test]| match plan.keeps_sockets() {
        true => call.trap(tests),
        false => call.allow(tests),
    };
    let netlink = Test::is(0, libc::AF_NETLINK);
    permit(call, &[Test::is(0, libc::AF_UNIX)]);
    match plan.has_namespaces() {
        true => permit(call, &[netlink]),
        false => permit(call, &[netlink, Test::is(2, libc::NETLINK_ROUTE)]),
    }
    for family in [libc::AF_INET, libc::AF_INET6].map(|family| Test::is(0, family)) {
        if plan.has_namespaces() {
            permit(call, &[family]);
        } else {
            let stream = Test::masked(1, SOCKET_TYPE, libc::SOCK_STREAM);
            for protocol in [0, libc::IPPROTO_TCP] {
                permit(call, &[family, stream, Test::is(2, protocol)]);
            }
            let datagrams = Test::masked(1, SOCKET_TYPE, libc::SOCK_DGRAM);
            for protocol in [0, libc::IPPROTO_UDP] {
                call.trap(&[family, datagrams, Test::is(2, protocol)]);
            }
        }
    }
    call.fail(&[], EACCES);
}

pub(super) fn socket_pair(plan: &Plan, call: &mut Cases) {
    if plan.holds(Guarantee::Network, Mechanism::Seccomp) {
        // TIPC makes pairs too, and the kernel loads the module of any family that is named.
        call.fail(&[Test::is_not(0, libc::AF_UNIX)], EOPNOTSUPP);
    }
    if plan.accommodates(Accommodation::DatagramPair) {
        local_datagrams().iter().for_each(|tests| call.trap(tests));
    }
}

fn local_datagrams() -> [[Test; 2]; 2] {
    let local = Test::is(0, libc::AF_UNIX);
    [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| [local, Test::masked(1, SOCKET_TYPE, kind)])
}

pub(super) fn addressing(plan: &Plan, call: &mut Cases) {
    call.trap_if(
        plan.guards_connections() || plan.keeps_sockets() || sees(plan, Guarantee::Writes),
    );
}

pub(super) fn connect(plan: &Plan, call: &mut Cases) {
    call.trap_if(plan.has_proxy());
    addressing(plan, call);
}

pub(super) fn listen(plan: &Plan, call: &mut Cases) {
    call.trap_if(plan.shares_loopback() || plan.keeps_sockets());
}

pub(super) fn send_to(plan: &Plan, call: &mut Cases) {
    refuse_fast_open::<3>(plan, call);
    call.trap_if(plan.mutes_datagrams());
    if plan.is_observed() || plan.shares_loopback() || plan.rewrites_names() {
        call.trap(&[Test::is_not(5, 0)]);
    }
}

pub(super) fn send_headers<const FLAGS: u32>(plan: &Plan, call: &mut Cases) {
    refuse_fast_open::<FLAGS>(plan, call);
    call.trap_if(plan.shares_loopback());
}

/// TCP Fast Open connects without calling `connect`. Clients fall back from this error.
fn refuse_fast_open<const FLAGS: u32>(plan: &Plan, call: &mut Cases) {
    if plan.shares_loopback() || plan.has_proxy() {
        call.fail(&[Test::has_any(FLAGS, libc::MSG_FASTOPEN)], EOPNOTSUPP);
    }
}

pub(super) fn receive_from(plan: &Plan, call: &mut Cases) {
    if plan.relays_lookups() {
        call.allow(&Test::is_null(4));
        call.trap(&[]);
    }
}

pub(super) fn receive_header(plan: &Plan, call: &mut Cases) {
    call.trap_if(plan.relays_lookups());
}

pub(super) fn peer_name(plan: &Plan, call: &mut Cases) {
    call.trap_if(plan.has_proxy() || plan.rewrites_names());
}

pub(super) fn options(plan: &Plan, call: &mut Refusals) {
    if plan.shares_loopback() {
        for (level, name, errno) in CLOSED_OPTIONS {
            call.fail(&[Test::is(1, level), Test::is(2, name)], errno);
        }
    }
}
