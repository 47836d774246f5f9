//! Having a thread make another call in place of a trapped one, and hiding that from it.

use std::ffi::{OsString, c_long};

use rustix::io::{Errno, Result};

use super::registers::Registers;
use super::restart::RESTART_CODES;
use super::tracee::Tracee;
use crate::linux::syscalls::RawCall;

/// Go's small stacks have about this much to spare during a call. More gets a mapping of its own.
const MOST_BELOW_STACK: usize = 384;
const WORD: usize = size_of::<u64>();

pub(in crate::linux::supervisor) struct Replacement {
    pub(in crate::linux::supervisor) number: c_long,
    pub(in crate::linux::supervisor) arguments: Vec<Argument>,
}

pub(in crate::linux::supervisor) enum Argument {
    Word(u64),
    Text(OsString),
    /// It ends in a null pointer.
    List(Vec<Argument>),
}

pub(super) struct Redirect {
    original: RawCall,
    replacement: Replacement,
    stage: Stage,
}

/// The registers are those with which the thread entered its own call.
#[derive(Clone, Copy)]
enum Stage {
    /// The thread is about to make its call again.
    Awaited {
        mapping: Option<u64>,
    },
    Mapping(Registers),
    Running(Registers, RawCall),
}

impl Redirect {
    pub(super) fn new(original: RawCall, replacement: Replacement) -> Self {
        Self {
            original,
            replacement,
            stage: Stage::Awaited { mapping: None },
        }
    }

    /// For a thread that is entering or leaving a call. `None` once it is over.
    pub(super) fn advance(self, thread: Tracee) -> Result<Option<Self>> {
        let now = thread.registers()?;
        let next = match self.stage {
            Stage::Awaited { .. } if now.call() != self.original => None,
            Stage::Awaited { mapping } => Some(self.begin(thread, now, mapping)?),
            Stage::Mapping(entered) if now.result() >= 0 => {
                thread.rewind(entered)?;
                let mapping = Some(now.result().cast_unsigned());
                Some(Stage::Awaited { mapping })
            }
            Stage::Mapping(entered) | Stage::Running(entered, _) => {
                match RESTART_CODES.contains(&now.result()) {
                    true => thread.rewind(entered)?,
                    false => thread.set_registers(entered.with_result(now.result()))?,
                }
                None
            }
        };
        Ok(next.map(|stage| Self { stage, ..self }))
    }

    /// The call that the thread is making in place of its own.
    pub(super) fn running(&self) -> Option<RawCall> {
        match self.stage {
            Stage::Running(_, call) => Some(call),
            Stage::Awaited { .. } | Stage::Mapping(_) => None,
        }
    }

    fn begin(&self, thread: Tracee, entered: Registers, mapping: Option<u64>) -> Result<Stage> {
        let length = self.replacement.laid_out(0).1.len();
        let below_stack = (length <= MOST_BELOW_STACK)
            .then(|| entered.end_of_stack().wrapping_sub(length as u64) & !(WORD as u64 - 1));
        let written = mapping.or(below_stack).ok_or(Errno::NOMEM).and_then(|at| {
            let (call, bytes) = self.replacement.laid_out(at);
            thread.write(at, &bytes).map(|()| call)
        });
        match written {
            Ok(call) => thread
                .substitute(entered, call)
                .and(Ok(Stage::Running(entered, call))),
            Err(_) if mapping.is_none() => thread
                .substitute(entered, map(length))
                .and(Ok(Stage::Mapping(entered))),
            Err(errno) => Err(errno),
        }
    }
}

fn map(length: usize) -> RawCall {
    let access = (libc::PROT_READ | libc::PROT_WRITE) as u64;
    let kind = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as u64;
    RawCall {
        number: libc::SYS_mmap,
        arguments: [0, length as u64, access, kind, u64::MAX, 0],
    }
}

impl Replacement {
    /// The call, and the bytes that must be at `address` for it.
    fn laid_out(&self, address: u64) -> (RawCall, Vec<u8>) {
        let (mut arguments, mut bytes) = ([0; 6], Vec::new());
        for (word, argument) in arguments.iter_mut().zip(&self.arguments) {
            *word = argument.append_to(&mut bytes, address);
        }
        let number = self.number;
        (RawCall { number, arguments }, bytes)
    }
}

impl Argument {
    /// Returns the word that stands for it, given that `bytes` will start at `address`.
    fn append_to(&self, bytes: &mut Vec<u8>, address: u64) -> u64 {
        let own: Vec<u8> = match self {
            Self::Word(word) => return *word,
            Self::Text(text) => [text.as_encoded_bytes(), &[0]].concat(),
            Self::List(items) => {
                let words = items.iter().map(|item| item.append_to(bytes, address));
                words.chain([0]).flat_map(u64::to_ne_bytes).collect()
            }
        };
        let start = bytes.len().next_multiple_of(WORD);
        bytes.resize(start, 0);
        bytes.extend(own);
        address.wrapping_add(start as u64)
    }
}
