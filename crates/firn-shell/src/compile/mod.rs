//! Turns a checked tree into instructions, with every name resolved to a slot.

pub(crate) mod code;
mod command;
mod comments;
mod expression;
mod names;

use std::sync::Arc;

use firn_lang::ast::{Block, Function as Named, Name, Pattern, PatternKind, Statement};
use firn_lang::{Source, Span};
use foldhash::HashSet;

use self::code::{Action, Code, Group, Mode, Op};
use self::names::{Location, Names};
use crate::error::Result;
use crate::meter::Meter;
use crate::value::{Closure, Fields, Function, Value};

/// What an instruction or a captured name costs a profile, for the memory that it takes.
const STEPS_PER_OP: usize = 4;

/// What running a whole source gives.
#[derive(Clone, Copy)]
pub(crate) enum Product {
    /// Its last statement's value.
    Value,
    /// A record of its top-level bindings.
    Bindings,
    /// A list of the two.
    ValueAndBindings,
}

/// A block that runs `statements`, in which `globals` are bound.
pub(crate) fn compile(
    source: &Arc<Source>,
    statements: &[Statement],
    globals: &Fields,
    product: Product,
    meter: &mut Meter,
) -> Result<Value> {
    meter.charge_bytes(source.text().len())?;
    let mut compiler = Compiler {
        source,
        globals,
        names: Names::default(),
        draft: Draft::default(),
        opening_comment: None,
        meter,
        paid: Ok(()),
    };
    compiler.names.enter_function();
    let span = Span::default();
    let mode = if matches!(product, Product::Value) {
        Mode::Capture
    } else {
        Mode::Stream
    };
    compiler.statements(statements, mode, span);
    match product {
        Product::Value => {}
        Product::Bindings => compiler.record_of_bindings(),
        Product::ValueAndBindings => {
            compiler.record_of_bindings();
            compiler.emit(Op::List(2), span);
        }
    }
    compiler.emit(Op::Return, span);
    compiler.paid?;
    let group = [compiler.draft.finish(0, source)].into();
    Ok(Function::Closure(Closure::new(group, 0, Vec::new())).into())
}

struct Compiler<'a> {
    source: &'a Arc<Source>,
    globals: &'a Fields,
    names: Names,
    draft: Draft,
    /// Read once, however often `options` is called.
    opening_comment: Option<Value>,
    meter: &'a mut Meter,
    /// Once this has failed, the rest of the tree is skipped and the code is never run.
    paid: Result<()>,
}

/// The block being compiled.
#[derive(Default)]
struct Draft {
    slots: usize,
    ops: Vec<Op>,
    spans: Vec<Span>,
}

impl Draft {
    fn finish(mut self, parameters: usize, source: &Arc<Source>) -> Code {
        self.mark_last_uses();
        self.ops.shrink_to_fit();
        let Self { slots, ops, spans } = self;
        Code {
            parameters,
            slots,
            ops,
            spans,
            source: source.clone(),
        }
    }

    /// Looks only at the straight runs that end the frame, which is where loops pass their state on.
    fn mark_last_uses(&mut self) {
        let mut needed = None;
        for op in self.ops.iter_mut().rev() {
            if op.ends_frame() {
                needed = Some(HashSet::default());
            } else if op.target_mut().is_some() {
                needed = None;
            } else if let (Op::Local(slot), Some(needed)) = (&op, &mut needed)
                && needed.insert(*slot)
            {
                *op = Op::Take(*slot);
            }
        }
    }
}

impl Compiler<'_> {
    fn pay(&mut self, steps: usize) {
        if self.paid.is_ok() {
            self.paid = self.meter.charge(steps);
        }
    }

    fn emit(&mut self, op: Op, span: Span) -> usize {
        self.pay(STEPS_PER_OP);
        self.draft.ops.push(op);
        self.draft.spans.push(span);
        self.draft.ops.len() - 1
    }

    fn constant(&mut self, value: impl Into<Value>, span: Span) {
        self.emit(Op::Constant(value.into()), span);
    }

    fn act(&mut self, action: Action, operands: usize, mode: Mode, span: Span) {
        self.emit(
            Op::Act {
                action,
                operands,
                mode,
            },
            span,
        );
    }

    /// Makes the value on top the command's.
    fn give(&mut self, mode: Mode, span: Span) {
        if mode == Mode::Tail {
            self.emit(Op::Return, span);
        }
    }

    /// Points these jumps at the next instruction.
    fn land(&mut self, jumps: impl IntoIterator<Item = usize>) {
        let here = self.draft.ops.len();
        for jump in jumps {
            if let Some(target) = self.draft.ops[jump].target_mut() {
                *target = here;
            }
        }
    }

    fn statements(&mut self, statements: &[Statement], mode: Mode, span: Span) {
        for (index, statement) in statements.iter().enumerate() {
            match statement {
                Statement::Run(command) if index + 1 == statements.len() => {
                    return self.command(command, mode);
                }
                Statement::Run(command) => {
                    self.command(command, Mode::Stream);
                    self.emit(Op::Pop, command.span);
                }
                Statement::Let(pattern, command) => {
                    self.command(command, Mode::Capture);
                    self.bind(pattern);
                }
                Statement::Functions(group) => self.functions(group),
            }
        }
        self.constant(Value::Unit, span);
        self.give(mode, span);
    }

    /// Takes the value on top apart.
    fn bind(&mut self, pattern: &Pattern) {
        let span = pattern.span;
        match &pattern.kind {
            PatternKind::Ignore => drop(self.emit(Op::Pop, span)),
            PatternKind::Bind(name) => {
                let slot = self.store(span);
                self.names.bind(name, Location::Slot(slot));
            }
            PatternKind::List { items, rest } => {
                self.emit(
                    Op::Unpack {
                        items: items.len(),
                        rest: rest.is_some(),
                    },
                    span,
                );
                items
                    .iter()
                    .chain(rest.as_deref())
                    .for_each(|item| self.bind(item));
            }
            PatternKind::Record(fields) => {
                let whole = self.store(span);
                for (key, field) in fields {
                    self.emit(Op::Local(whole), span);
                    self.constant(Value::String(key.clone()), span);
                    self.emit(Op::Index, span);
                    self.bind(field);
                }
            }
        }
    }

    fn store(&mut self, span: Span) -> usize {
        let slot = self.draft.slots;
        self.draft.slots += 1;
        self.emit(Op::Store(slot), span);
        slot
    }

    /// Pushes the value of a binding, if there is one of this name.
    fn load(&mut self, name: &Name, span: Span) -> bool {
        self.pay(STEPS_PER_OP * self.names.distance_to(name));
        let op = match (self.names.find(name), self.globals.get(name)) {
            (Some(location), _) => location.load(),
            (None, Some(value)) => Op::Constant(value.clone()),
            (None, None) => return false,
        };
        self.emit(op, span);
        true
    }

    fn is_bound(&self, name: &Name) -> bool {
        self.names.has(name) || self.globals.contains_key(name)
    }

    fn functions(&mut self, members: &[Named]) {
        self.names.enter_function();
        for (index, member) in members.iter().enumerate() {
            self.names.bind(&member.name, Location::Sibling(index));
        }
        let group: Group = members
            .iter()
            .map(|member| self.block_code(&member.block))
            .collect();
        let captures = self.names.leave_function();
        // Only the first lists the captures, or the code would grow with their product.
        let first = self.draft.slots;
        for (index, member) in members.iter().enumerate() {
            if index == 0 {
                self.close(group.clone(), &captures, member.name_span);
            } else {
                self.emit(Op::Local(first), member.name_span);
                self.emit(Op::SiblingOf(index), member.name_span);
            }
            let slot = self.store(member.name_span);
            self.names.bind(&member.name, Location::Slot(slot));
        }
    }

    /// Pushes a block whose code `build` makes.
    fn closure(&mut self, span: Span, build: impl FnOnce(&mut Self) -> Code) {
        self.names.enter_function();
        let group = [build(self)].into();
        let captures = self.names.leave_function();
        self.close(group, &captures, span);
    }

    fn close(&mut self, group: Group, captures: &[Location], span: Span) {
        for location in captures {
            self.emit(location.load(), span);
        }
        self.emit(
            Op::Close {
                group,
                captures: captures.len(),
            },
            span,
        );
    }

    fn block_code(&mut self, block: &Block) -> Code {
        self.code(block.params.len(), |this| {
            for (slot, pattern) in block.params.iter().enumerate() {
                if let PatternKind::Bind(name) = &pattern.kind {
                    this.names.bind(name, Location::Slot(slot));
                } else {
                    this.emit(Op::Take(slot), pattern.span);
                    this.bind(pattern);
                }
            }
            this.statements(&block.statements, Mode::Tail, block.span);
        })
    }

    fn code(&mut self, parameters: usize, body: impl FnOnce(&mut Self)) -> Code {
        let outer = std::mem::replace(
            &mut self.draft,
            Draft {
                slots: parameters,
                ..Draft::default()
            },
        );
        self.scoped(body);
        std::mem::replace(&mut self.draft, outer).finish(parameters, self.source)
    }

    fn scoped(&mut self, body: impl FnOnce(&mut Self)) {
        let mark = self.names.mark();
        body(self);
        self.names.forget_since(mark);
    }

    fn record_of_bindings(&mut self) {
        let span = Span::default();
        self.constant(Value::empty_table(), span);
        for name in self.names.in_scope().to_vec() {
            self.constant(Value::String(name.clone()), span);
            self.load(&name, span);
            self.emit(Op::Insert, span);
        }
    }
}
