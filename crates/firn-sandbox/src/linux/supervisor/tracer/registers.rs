//! Where each architecture keeps a system call.

use std::ffi::c_long;

use super::tracee::Tracee;
use crate::linux::syscalls::RawCall;

#[derive(Clone, Copy)]
pub(super) struct Registers(pub(super) libc::user_regs_struct);

/// What a thread that has stopped for a signal shows of its call.
#[expect(dead_code, reason = "each architecture shows one of these")]
pub(super) enum Interrupted {
    /// It has just left the call, and the result decides whether that is made again.
    Left(RawCall),
    /// The kernel has rewound the call, and keeps the result to itself.
    Before(RawCall),
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    /// The call that a thread is entering.
    pub(super) fn call(&self) -> RawCall {
        let it = &self.0;
        RawCall {
            number: it.orig_rax as c_long,
            arguments: [it.rdi, it.rsi, it.rdx, it.r10, it.r8, it.r9],
        }
    }

    pub(super) fn interrupted_call(&self, _: Tracee) -> Option<Interrupted> {
        (self.call().number >= 0).then(|| Interrupted::Left(self.call()))
    }

    pub(super) fn with_call(mut self, call: RawCall) -> Self {
        let it = &mut self.0;
        it.orig_rax = call.number as u64;
        [it.rdi, it.rsi, it.rdx, it.r10, it.r8, it.r9] = call.arguments;
        self
    }

    pub(super) fn result(&self) -> i64 {
        self.0.rax.cast_signed()
    }

    pub(super) fn with_result(mut self, result: i64) -> Self {
        self.0.rax = result.cast_unsigned();
        self
    }

    /// Just before the call that a thread is entering.
    pub(super) fn rewound(mut self) -> Self {
        let it = &mut self.0;
        (it.rax, it.orig_rax, it.rip) = (it.orig_rax, u64::MAX, it.rip - 2);
        self
    }

    /// The lowest address of the stack that its code may be using.
    pub(super) fn end_of_stack(&self) -> u64 {
        const RED_ZONE: u64 = 128;
        self.0.rsp.wrapping_sub(RED_ZONE)
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    pub(super) fn call(&self) -> RawCall {
        RawCall {
            number: c_long::from(self.0.regs[8] as i32),
            arguments: std::array::from_fn(|index| self.0.regs[index]),
        }
    }

    /// A call that has ended with `EINTR` has lost its first argument, and is not shown.
    pub(super) fn interrupted_call(&self, thread: Tracee) -> Option<Interrupted> {
        const SVC_0: u32 = 0xd400_0001;
        // An aligned word cannot cross the end of a mapping.
        let pair = thread.word_at(self.0.pc & !7).ok()?;
        let next = (pair >> (8 * (self.0.pc & 4))) as u32;
        (next == SVC_0).then(|| Interrupted::Before(self.call()))
    }

    pub(super) fn with_call(mut self, call: RawCall) -> Self {
        self.0.regs[8] = call.number as u64;
        self.0.regs[..6].copy_from_slice(&call.arguments);
        self
    }

    pub(super) fn result(&self) -> i64 {
        self.0.regs[0].cast_signed()
    }

    pub(super) fn with_result(mut self, result: i64) -> Self {
        self.0.regs[0] = result.cast_unsigned();
        self
    }

    pub(super) fn rewound(mut self) -> Self {
        self.0.pc -= 4;
        self
    }

    /// Go keeps its frame pointer just below the stack pointer.
    pub(super) fn end_of_stack(&self) -> u64 {
        self.0.sp.wrapping_sub(16)
    }
}
