//! Where the host's executable, run again, becomes a keeper before its `main` begins.

use std::os::fd::AsFd;

use firn_process::KEEPER_NAME;
use rustix::process::{Pid, WaitOptions, getpid, waitpid};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::blank::{MAKE_NAMESPACES, Role};
use crate::linux::channel::{Channel, KeeperNews};
use crate::linux::envelope::{NAMESPACES, Owner};
use crate::linux::failure::{Context, Failure};
use crate::linux::{fork, keeper};

/// Names the role. The control socket is standard input.
pub(super) const VARIABLE: &str = "FIRN_KEEPER_ROLE";

/// Its priority puts it after the standard library's constructor, and before the host's own.
#[used]
#[unsafe(link_section = ".init_array.00100")]
static CONSTRUCTOR: extern "C" fn() = enter;

impl Role {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Envelope => "envelope",
            Self::InnerEnvelope => "inner",
            Self::Sweeper => "sweeper",
        }
    }
}

/// An address in the file that holds the constructor. Using it makes every linker keep that.
pub(super) fn address() -> usize {
    std::hint::black_box(&raw const CONSTRUCTOR).addr()
}

extern "C" fn enter() {
    let Some(role) = asked_role() else {
        return;
    };
    let _ = rustix::thread::set_name(KEEPER_NAME);
    // SAFETY: `main` never runs in this process, so nothing else uses standard input.
    let control = Channel::from(unsafe { rustix::stdio::take_stdin() });
    fork::finish_with(|| match role {
        Role::Sweeper => {
            announce(Ok(getpid()), &control);
            keeper::sweep_after(&control);
        }
        // SAFETY: the process has one thread, and only that thread could start another.
        _ if fork::has_one_thread() => unsafe { clone_keeper(role, &control) },
        // A shared library's constructor has started a thread. The keeper will be an orphan.
        Role::Envelope | Role::InnerEnvelope => {
            // SAFETY: a forked process has one thread.
            match fork::fork(|| unsafe { clone_keeper(role, &control) }).to("start the sandbox") {
                Ok(alone) => drop(waitpid(Some(alone), WaitOptions::empty())),
                Err(failure) => announce(Err(failure), &control),
            }
        }
    })
}

/// Whoever runs a set-uid host chooses its environment. Under `no_new_privs` the `exec` gained
/// nothing, so the keeper can do only what its starter could.
fn asked_role() -> Option<Role> {
    let word = std::env::var_os(VARIABLE)?;
    let role = [Role::Envelope, Role::InnerEnvelope, Role::Sweeper]
        .into_iter()
        .find(|role| word == role.word());
    role.filter(|_| rustix::thread::no_new_privs() == Ok(true))
}

/// An `exec` inside the namespaces would lose their capabilities, so they are made after it. The
/// keeper is a sibling of this process, which then ends.
///
/// # Safety
/// The calling process must have one thread.
unsafe fn clone_keeper(role: Role, control: &Channel) {
    let (owner, namespaces) = match role {
        Role::InnerEnvelope => match join_users(control) {
            Ok(()) => (None, NAMESPACES & !libc::CLONE_NEWUSER),
            Err(failure) => return announce(Err(failure), control),
        },
        _ => (Some(Owner::current()), NAMESPACES),
    };
    let keep = || keeper::keep_envelope(owner, control);
    // SAFETY: the caller vouches for the one thread.
    let keeper = unsafe { fork::clone(namespaces | libc::CLONE_PARENT, keep) };
    let keeper = keeper.to(MAKE_NAMESPACES);
    announce(keeper.map_err(Failure::rules_out_envelope), control);
}

fn join_users(control: &Channel) -> Result<(), Failure> {
    const STEP: &str = "join the outer sandbox's user namespace";
    let ((), attached) = control.receive().to(STEP)?;
    let users = attached.first().ok_or(rustix::io::Errno::MFILE).to(STEP)?;
    move_into_link_name_space(users.as_fd(), Some(LinkNameSpaceType::User)).to(STEP)
}

fn announce(child: Result<Pid, Failure>, control: &Channel) {
    let notice = child.map_or_else(KeeperNews::Failed, |child| {
        KeeperNews::Forked(child.as_raw_pid())
    });
    let _ = control.send(&notice, &[]);
}
