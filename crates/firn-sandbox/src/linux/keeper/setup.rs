//! The first message to a keeper, which starts out knowing nothing of its caller.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::io::Errno;

use crate::linux::blueprint::Blueprint;
use crate::linux::channel::Channel;
use crate::linux::failure::{Context, Failure};

/// The descriptors that go with the blueprint.
pub(in crate::linux) struct Lines<Fd> {
    pub(in crate::linux) errands: Fd,
    /// In a recorded run, the pipes to its witness, and the file that shows it to be live.
    pub(in crate::linux) recorder: Option<[Fd; 3]>,
    /// For an inner sandbox, the scratch mounts, and then what holds a loopback that is shared.
    pub(in crate::linux) inherited: Vec<Fd>,
    /// For an inner sandbox, the file by which its family takes turns.
    pub(in crate::linux) family: Option<Fd>,
    /// For an inner sandbox, the line to the outer one's holder, if it has one.
    pub(in crate::linux) outer_holder: Option<Fd>,
    /// Where the caller will ask for sockets on a Managed network's loopback.
    pub(in crate::linux) socket_requests: Option<Fd>,
}

pub(in crate::linux) fn send(
    blueprint: &Blueprint,
    lines: Lines<BorrowedFd<'_>>,
    control: &Channel,
) -> io::Result<()> {
    let mut attached = vec![lines.errands];
    attached.extend(lines.recorder.into_iter().flatten());
    attached.extend(lines.inherited);
    attached.extend(lines.family);
    attached.extend(lines.outer_holder);
    attached.extend(lines.socket_requests);
    control.send(blueprint, &attached)
}

pub(super) fn receive(control: &Channel) -> Result<(Blueprint, Lines<OwnedFd>), Failure> {
    const STEP: &str = "receive the sandbox's blueprint";
    let (blueprint, attached) = control.receive::<Blueprint>().to(STEP)?;
    let outer = blueprint.inherited.as_ref();
    let inherited = outer.map_or(0, |it| {
        it.scratch.mounts().len() + usize::from(it.shares_loopback)
    });
    let mut attached = attached.into_iter();
    let mut next = || attached.next().ok_or(Errno::MFILE).to(STEP);
    let lines = Lines {
        errands: next()?,
        recorder: match blueprint.recorded.is_empty() {
            true => None,
            false => Some([next()?, next()?, next()?]),
        },
        inherited: (0..inherited).map(|_| next()).collect::<Result<_, _>>()?,
        family: outer.map(|_| next()).transpose()?,
        outer_holder: outer
            .filter(|it| it.has_holder)
            .map(|_| next())
            .transpose()?,
        socket_requests: attached.next(),
    };
    Ok((blueprint, lines))
}
