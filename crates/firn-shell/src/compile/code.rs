//! The instructions of the stack machine.

use std::sync::Arc;

use firn_grant::internal::authoring::Anchor;
use firn_lang::ast::{Name, Operator, Script, WriteMode};
use firn_lang::{Shape, Source, Span};

use crate::value::Value;

/// One block. Its arguments arrive in the first slots. Every jump leads forward.
pub(crate) struct Code {
    pub(crate) parameters: usize,
    pub(crate) slots: usize,
    pub(crate) ops: Vec<Op>,
    /// Where each instruction came from.
    pub(crate) spans: Vec<Span>,
    pub(crate) source: Arc<Source>,
}

/// Blocks that see each other, and share what they capture.
pub(crate) type Group = Arc<[Code]>;

pub(crate) enum Op {
    Constant(Value),
    Local(usize),
    /// The last use of a slot: moving the value out lets a list grow in place.
    Take(usize),
    Captured(usize),
    Sibling(usize),
    Store(usize),
    Pop,
    /// Makes the first block of a group from the values on top.
    Close {
        group: Group,
        captures: usize,
    },
    /// Replaces the block on top by this member of its group.
    SiblingOf(usize),

    Directory(Anchor),
    Join(usize),
    List(usize),
    Append,
    Extend,
    /// Puts a key and its value into the table beneath them.
    Insert,
    /// As `Insert`, for a field that must be there.
    Replace,
    Merge,
    Tag(Name),
    Index,
    /// Spreads a list: its rest, if wanted, then its first items in reverse.
    Unpack {
        items: usize,
        rest: bool,
    },
    Not,
    Negate,
    Binary(Operator),

    Jump(usize),
    JumpUnless(usize),
    /// Jumps if the top is this Bool, and otherwise drops it.
    ShortCircuit(bool, usize),
    /// Replaces a tag of this name by its payload, and otherwise jumps.
    Match(Name, usize),
    NoMatch,

    /// The rest of the block streams, and the block's value is `()`.
    Discard,
    /// The rest of the block is a writer.
    Write,
    Act {
        action: Action,
        operands: usize,
        mode: Mode,
    },
    Return,
}

/// What a command's value is needed for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Stream,
    Capture,
    /// It is the block's value: the block's frame ends first.
    Tail,
}

/// Work that may run other blocks. The comments list the operands, the last on top.
pub(crate) enum Action {
    /// Arguments, then a function. With no arguments, a block is forced.
    Call,
    /// As `Call`, of a block that gives decoded data, which must have this shape.
    CallFor(Arc<Shape>),
    /// A name, then a list of arguments.
    Program {
        handled: bool,
    },
    /// A block for each stage.
    Pipeline,
    /// A block for each alternative.
    Fallback,
    /// An operand for each redirect, then the body.
    Redirect(Box<[Redirect]>),
    /// The body, then the handler.
    Try,
    /// The body, then the clean-up.
    Guard,
    /// The record, then the body.
    Grant {
        /// Whether the record is not written out after `grant`.
        is_computed: bool,
    },
    /// `dir`, `env`, `handlers`, `handler`, `jobs`, each `()` if left out, then the body.
    Within,
    /// A label, a name, then a list of arguments.
    Detach,
    Use(Arc<Script>),
    /// `false`, as a command.
    False,
}

#[derive(Clone, Copy)]
pub(crate) enum Redirect {
    Input,
    Text,
    Output(WriteMode),
    Error(WriteMode),
    ErrorToOutput,
}

impl Redirect {
    /// How it is written, if it names a file.
    pub(crate) fn sign(self) -> Option<&'static str> {
        Some(match self {
            Self::Input => "<",
            Self::Output(WriteMode::Replace) => ">",
            Self::Output(WriteMode::Append) => ">>",
            Self::Output(WriteMode::Stream) => ">~",
            Self::Error(WriteMode::Append) => "2>>",
            Self::Error(_) => "2>",
            Self::Text | Self::ErrorToOutput => return None,
        })
    }
}

impl Op {
    pub(super) fn target_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::Jump(target)
            | Self::JumpUnless(target)
            | Self::ShortCircuit(_, target)
            | Self::Match(_, target) => Some(target),
            _ => None,
        }
    }

    pub(super) fn ends_frame(&self) -> bool {
        matches!(
            self,
            Self::Return
                | Self::Act {
                    mode: Mode::Tail,
                    ..
                }
        )
    }
}
