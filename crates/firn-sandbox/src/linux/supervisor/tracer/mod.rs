//! The tracer, which does the two things to a trapped call that seccomp cannot.
//!
//! A trapped call waits until the supervisor has received it, and a signal ends that wait with
//! `EINTR` if its handler lacks `SA_RESTART`. So a process is traced from the moment that it sets
//! such a handler until it runs another program, and the tracer has those calls made again. It also
//! changes the arguments of a call that only the kernel can make, such as `chdir`.
//!
//! Nothing that a policy promises depends on it: a changed call is trapped and judged like any.

mod deferral;
mod redirect;
mod registers;
mod requests;
mod restart;
mod stops;
mod tracee;

pub(in crate::linux::supervisor) use redirect::{Argument, Replacement};
pub(in crate::linux) use requests::Tracing;
pub(in crate::linux) use stops::{ChildEvent, Tracer};
