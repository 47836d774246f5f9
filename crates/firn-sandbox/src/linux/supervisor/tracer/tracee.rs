//! The kernel's side of tracing. Only the thread that has seized a tracee may use it.

use std::ffi::c_uint;

use rustix::io::Result;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::registers::Registers;
use crate::linux::paths::checked;
use crate::linux::supervisor::caller::write_memory;
use crate::linux::syscalls::{CALL_NUMBER, GENERAL_REGISTERS, RawCall};

/// The requests. C libraries differ on the type of their constants.
const PEEK_DATA: c_uint = 2;
const CONTINUE: c_uint = 7;
const DETACH: c_uint = 17;
const UNTIL_CALL: c_uint = 24;
const UNTIL_SKIPPED_CALL: c_uint = 31;
const GET_EVENT_MESSAGE: c_uint = 0x4201;
const GET_REGISTERS: c_uint = 0x4204;
const SET_REGISTERS: c_uint = 0x4205;
const SEIZE: c_uint = 0x4206;
const INTERRUPT: c_uint = 0x4207;
const LISTEN: c_uint = 0x4208;
const GET_SIGNAL_MASK: c_uint = 0x420a;
const SET_SIGNAL_MASK: c_uint = 0x420b;

/// A thread's id.
#[derive(Clone, Copy)]
pub(super) struct Tracee(pub(super) i32);

impl Tracee {
    /// It goes on running, and what it starts is traced too.
    pub(super) fn seize(self) -> Result<()> {
        let options = libc::PTRACE_O_TRACEFORK
            | libc::PTRACE_O_TRACEVFORK
            | libc::PTRACE_O_TRACECLONE
            | libc::PTRACE_O_TRACEEXEC
            | libc::PTRACE_O_TRACESYSGOOD;
        self.order(SEIZE, options)
    }

    /// Has it stop before it runs any more of its own code.
    pub(super) fn interrupt(self) -> Result<()> {
        self.order(INTERRUPT, 0)
    }

    /// `signal` is zero if it is to get none.
    pub(super) fn resume(self, signal: i32) -> Result<()> {
        self.order(CONTINUE, signal)
    }

    /// It stops again on entering or leaving a system call.
    pub(super) fn resume_until_call(self) -> Result<()> {
        self.order(UNTIL_CALL, 0)
    }

    /// It stops again on entering a system call, which the kernel then does not make.
    pub(super) fn resume_until_skipped_call(self, signal: i32) -> Result<()> {
        self.order(UNTIL_SKIPPED_CALL, signal)
    }

    /// Leaves it stopped until `SIGCONT`, as if it were not traced.
    pub(super) fn stay_stopped(self) -> Result<()> {
        self.order(LISTEN, 0)
    }

    pub(super) fn detach(self, signal: i32) -> Result<()> {
        self.order(DETACH, signal)
    }

    /// The new thread that it has just made, or the id that it had before its `exec`.
    pub(super) fn subject_of_event(self) -> Result<i32> {
        let mut id = 0u64;
        // SAFETY: this request fills one word.
        unsafe { self.request(GET_EVENT_MESSAGE, 0, (&raw mut id).expose_provenance()) }?;
        Ok(id as i32)
    }

    /// A new thread may have run another program, or ended, before its maker's stop is heard.
    pub(super) fn is_still_ours(self) -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Pid::from_raw(self.0).is_some_and(|id| waitid(WaitId::Pid(id), peek).is_ok())
    }

    pub(super) fn word_at(self, address: u64) -> Result<u64> {
        let mut word = 0u64;
        // SAFETY: this request fills one word, and the kernel checks the tracee's address.
        unsafe {
            self.request(
                PEEK_DATA,
                address as usize,
                (&raw mut word).expose_provenance(),
            )
        }?;
        Ok(word)
    }

    pub(super) fn signal_mask(self) -> Result<u64> {
        let mut mask = 0u64;
        let at = (&raw mut mask).expose_provenance();
        // SAFETY: this request fills one word.
        unsafe { self.request(GET_SIGNAL_MASK, size_of_val(&mask), at) }?;
        Ok(mask)
    }

    pub(super) fn set_signal_mask(self, mask: u64) -> Result<()> {
        let at = (&raw const mask).expose_provenance();
        // SAFETY: this request reads one word.
        unsafe { self.request(SET_SIGNAL_MASK, size_of_val(&mask), at) }
    }

    pub(super) fn write(self, address: u64, bytes: &[u8]) -> Result<()> {
        write_memory(self.0, address, bytes)
    }

    pub(super) fn registers(self) -> Result<Registers> {
        // SAFETY: the registers are plain numbers, for which zero is valid.
        let mut registers = unsafe { std::mem::zeroed() };
        self.transfer(GET_REGISTERS, GENERAL_REGISTERS, &mut registers)?;
        Ok(Registers(registers))
    }

    pub(super) fn set_registers(self, Registers(mut registers): Registers) -> Result<()> {
        self.transfer(SET_REGISTERS, GENERAL_REGISTERS, &mut registers)
    }

    /// Has it make `call` in place of the one that it is entering with `registers`.
    pub(super) fn substitute(self, registers: Registers, call: RawCall) -> Result<()> {
        self.set_call_number(call.number as i32)?;
        self.set_registers(registers.with_call(call))
    }

    /// Puts it just before the call that it entered with `registers`.
    pub(super) fn rewind(self, registers: Registers) -> Result<()> {
        self.set_call_number(-1)?;
        self.set_registers(registers.rewound())
    }

    /// x86-64 keeps the number among the general registers.
    fn set_call_number(self, mut number: i32) -> Result<()> {
        match cfg!(target_arch = "aarch64") {
            true => self.transfer(SET_REGISTERS, CALL_NUMBER, &mut number),
            false => Ok(()),
        }
    }

    /// `T` is made of numbers alone.
    fn transfer<T: Copy>(self, request: c_uint, set: i32, values: &mut T) -> Result<()> {
        let mut span = libc::iovec {
            iov_base: std::ptr::from_mut(values).cast(),
            iov_len: size_of::<T>(),
        };
        // SAFETY: these requests read or fill no more than the span, which is `values`.
        unsafe { self.request(request, set as usize, (&raw mut span).expose_provenance()) }
    }

    fn order(self, request: c_uint, number: i32) -> Result<()> {
        // SAFETY: these requests take a number, and no pointer.
        unsafe { self.request(request, 0, number as usize) }
    }

    /// # Safety
    /// `data` must point to what `request` reads or fills, if it takes a pointer.
    unsafe fn request(self, request: c_uint, address: usize, data: usize) -> Result<()> {
        // SAFETY: the caller vouches for the only pointer into this process.
        checked(unsafe { libc::syscall(libc::SYS_ptrace, request, self.0, address, data) })
            .map(drop)
    }
}
