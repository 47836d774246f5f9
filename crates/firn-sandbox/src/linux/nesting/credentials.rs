//! Which process wrote to a socket, as the kernel tells it.

use std::os::fd::{AsFd, AsRawFd};

use rustix::process::Pid;

/// Room for the credentials, which come first, and for no descriptor after them.
#[repr(C)]
struct Control {
    header: libc::cmsghdr,
    sender: libc::ucred,
}

/// The sender of the next byte, which has arrived and stays where it is. A hostile peer can make
/// the kernel give an id of zero, which rustix's type for this cannot hold.
pub(super) fn sender_on(socket: impl AsFd) -> Option<Pid> {
    // Otherwise descriptors would take the room.
    rustix::net::sockopt::set_socket_passcred(&socket, true).ok()?;
    let mut byte = 0_u8;
    let mut data = libc::iovec {
        iov_base: (&raw mut byte).cast(),
        iov_len: 1,
    };
    // SAFETY: zeroes are valid for both structures. The kernel writes at most the lengths that it
    // is given, to places that outlive the call.
    let (received, Control { header, sender }) = unsafe {
        let (mut control, mut message) = std::mem::zeroed::<(Control, libc::msghdr)>();
        (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
        message.msg_control = (&raw mut control).cast();
        message.msg_controllen = size_of::<Control>() as _;
        let flags = libc::MSG_PEEK | libc::MSG_DONTWAIT | libc::MSG_CMSG_CLOEXEC;
        let received = libc::recvmsg(socket.as_fd().as_raw_fd(), &raw mut message, flags);
        (received, control)
    };
    rustix::net::sockopt::set_socket_passcred(&socket, false).ok()?;
    let is_told =
        (header.cmsg_level, header.cmsg_type) == (libc::SOL_SOCKET, libc::SCM_CREDENTIALS);
    Pid::from_raw(sender.pid.max(0)).filter(|_| received == 1 && is_told)
}
