//! The syntax tree, with the meaning of each node.
//!
//! Only checked trees leave this crate. No tree is deeper than a small multiple of
//! [`MAX_NESTING`](crate::MAX_NESTING): chains of any length are vectors.
//!
//! # Capturing and streaming
//!
//! A [`Command`] runs in one of two modes. It **captures** where its value is needed: on the right
//! of `let`, under [`ExprKind::Force`], and as the function of `filter` or `fold`. It **streams**
//! as a statement of a script, and as any statement of a block but the last.
//!
//! The mode is dynamic. It passes to whichever command supplies the value: a block's last
//! statement, the body of a called function, the arms of `if`, `case`, `try` and `?`, the body of
//! `guard`, `grant`, `within` and `audit`, the function of `map` and `par`, and a pipeline's last
//! stage.
//!
//! Only **writers** look at the mode. They are programs (or the handlers that stand in for them),
//! `if` without `else`, and the builtins for which [`Builtin::is_writer`] holds. A writer's type is
//! String. Capturing, its value is all that it writes to standard output, less one final newline.
//! Streaming, the output goes where standard output goes, and the value is `''`. Blocks that a
//! writer runs, such as the body of `for`, stream into the writer's output. Every other command
//! gives the same value in both modes.
//!
//! So `if $c { ls } else { cd x }` is well typed. Where arms still disagree and one of them has no
//! value to speak of, as in `try { await $h } { |e| echo lost }`, the checker sets
//! [`Command::discards`].
//!
//! The body of `spawn` captures, and what is captured for its value is in the worker's `stdout`
//! as well.
//!
//! # Blocks and calls
//!
//! A block without parameters is *forced*; one with parameters is *applied*. Application takes one
//! argument at a time. Too few give a function that waits for the rest, for builtins too. With too
//! many, the body runs capturing and its value, a function, takes the rest.
//!
//! # What the checker cannot see
//!
//! Decoded data is checked against the uses known where it arrives, and again where a named block
//! returns it ([`Call::shape`]). Data that leaves such a block inside another value, or crosses
//! from one line at the prompt to the next, has later uses. The evaluator must therefore answer a
//! value of the wrong kind with an ordinary failure.

use std::sync::{Arc, OnceLock};

use firn_grant::internal::authoring::Anchor;

use crate::{Builtin, Shape, Source, Span};

pub use crate::name::Name;

/// A fact that the checker adds to the tree.
pub type Note<T> = OnceLock<T>;

/// A whole source. Its value is its last statement's, or `()`.
#[derive(Debug)]
pub struct Script {
    pub source: Arc<Source>,
    pub statements: Vec<Statement>,
    pub(crate) warnings: Note<Vec<crate::Diagnostic>>,
}

/// `{ … }` or `{ |a b| … }`. Its value is its last statement's; `()` if that is a `let` or absent.
#[derive(Debug)]
pub struct Block {
    pub params: Vec<Pattern>,
    pub statements: Vec<Statement>,
    /// The source that every span inside refers to.
    pub source: Arc<Source>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Statement {
    /// The command captures, and does not see the names that the pattern binds.
    Let(Pattern, Command),
    /// `let name = { … }`. Each block sees every name of the group. A group has several members
    /// only when they call each other; a run of such statements is sorted so that callees come first.
    Functions(Arc<[Function]>),
    Run(Command),
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub name_span: Span,
    pub block: Arc<Block>,
}

#[derive(Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum PatternKind {
    Ignore,
    Bind(Name),
    /// `[a, b]` or `[a, ...rest]`. A list of another length is a failure.
    List {
        items: Vec<Pattern>,
        rest: Option<Box<Pattern>>,
    },
    /// `[key: p]`, on a record that may have more fields, or on a map, which may lack the key.
    Record(Vec<(Name, Pattern)>),
}

#[derive(Debug)]
pub struct Command {
    pub kind: CommandKind,
    pub span: Span,
    pub(crate) discards: Note<()>,
}

impl Command {
    /// Whether to run this command streaming, whatever the mode, and give `()` for its value.
    pub fn discards(&self) -> bool {
        self.discards.get().is_some()
    }
}

/// A `body` or `cleanup` is an expression that gives a block to force; most often a literal one.
#[derive(Debug)]
pub enum CommandKind {
    /// `return V`, or a lone atom: `$x`, `'text'`, `12`, `[a]`, `{ |x| … }`. Nothing is forced.
    Value(Expr),
    /// A lone `true` or `false`, which is that Bool. If the command [discards](Command::discards),
    /// it acts as the program of that name does: `false` fails with status 1.
    Truth(bool),
    /// `!$b`, `!{ … }`, or a lone `{ … }` anywhere but as the whole right side of `let`.
    /// The block runs in this command's mode.
    Force(Expr),
    Call(Call),
    /// Two or more stages. All but the last stream, and their values are dropped.
    Pipeline(Vec<Command>),
    /// `A ? B ? C`: two or more, each tried if the one before it fails. Looser than `|`.
    Fallback(Vec<Command>),
    /// Redirects apply from left to right. If one sends standard output to a file, the command
    /// streams. Otherwise it inherits the mode, and `2>&1` joins the capture made for its value.
    Redirected(Box<Command>, Vec<Redirect>),
    /// Each arm is a Bool condition and a body. Without `otherwise` this is a writer.
    If {
        arms: Vec<(Expr, Expr)>,
        otherwise: Option<Expr>,
    },
    /// An arm is applied to the tag's payload, or to `()` if it has none. `otherwise`, written
    /// `_: { |v| … }`, is applied to the whole value.
    Case {
        subject: Expr,
        arms: Vec<Field>,
        otherwise: Option<Expr>,
    },
    /// `handler` is applied to `[status: Int, message: String, cmd: String]`.
    Try {
        body: Expr,
        handler: Expr,
    },
    /// `cleanup` streams, and its value is dropped.
    Guard {
        body: Expr,
        cleanup: Expr,
    },
    /// `policy` gives the record to decode. If it is a copy, as in `[...$p, net: $n]`,
    /// each of its fields [is added](Field::is_added).
    Grant {
        policy: Expr,
        body: Expr,
    },
    Within(Box<Within>),
    /// Gives `[pid: Int, desc: String]`. `label` and `program` are scalars.
    Detach {
        label: Expr,
        program: Expr,
        args: Vec<Item>,
    },
    /// Gives a record of the top-level bindings of `module`, which runs in an empty scope.
    /// Two uses of one source in one check share the `Arc`.
    Use {
        path: Name,
        module: Arc<Note<Arc<Script>>>,
    },
}

/// A head and its arguments, which are evaluated from left to right.
///
/// Only programs and [variadic](crate::Arity::Variadic) builtins have [`Item::Splice`] arguments.
/// A program's arguments are scalars; see [`Expr::spelling`].
#[derive(Debug)]
pub struct Call {
    pub head: Head,
    pub head_span: Span,
    pub args: Vec<Item>,
    /// The shape of the result, on every call of `from-json`, `from-jsonl` and `from-csv`, and of
    /// `sum`, where it says which zero an empty list gives. Also on a call of a named block that
    /// returns decoded data, whose callers may each expect another shape.
    pub shape: Arc<Note<Shape>>,
}

#[derive(Debug)]
pub enum Head {
    /// A bare word: the innermost binding of that name, else the [`Builtin`] of that name, else a
    /// handler, a bundled tool or a program. Without arguments, a binding to a block is forced,
    /// and one to a function gives that function.
    Name(Name, Option<Builtin>),
    /// `^name`, `^$path`, `~/bin/tool`, or a quoted word with arguments: a scalar that names a
    /// bundled tool or a program. Bindings, builtins and handlers are skipped.
    Program(Expr),
    /// `$f a`, `$lib[f] a` or `{ |x| … } a`: a function, applied to at least one argument.
    Value(Expr),
}

/// A handler stands in for a program: it streams into that writer's output. If it gives a String
/// other than `''`, that is written as one more line. Any other value is dropped.
#[derive(Debug)]
pub struct Within {
    /// A scalar.
    pub dir: Option<Expr>,
    /// A record or map of scalars, or `[]`.
    pub env: Option<Expr>,
    /// A record or map of functions, each of a list of Strings, or `[]`.
    pub handlers: Option<Expr>,
    /// A function of a program's name and a list of Strings.
    pub handler: Option<Expr>,
    /// An Int: how many elements `par` may run at once.
    pub jobs: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Redirect {
    pub kind: RedirectKind,
    pub span: Span,
}

/// Every operand is a scalar.
#[derive(Debug)]
pub enum RedirectKind {
    /// `< f`
    Input(Expr),
    /// `<< 'text'`
    Text(Expr),
    /// `> f`, `>> f`, `>~ f`, and `>&2`, whose file is `/dev/stderr`
    Output(WriteMode, Expr),
    /// `2> f`, which streams, and `2>> f`
    Error(WriteMode, Expr),
    /// `2>&1`
    ErrorToOutput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    /// A regular file appears whole or not at all.
    Replace,
    Append,
    /// Truncates, then writes as output comes.
    Stream,
}

/// An element of a list, or an argument.
#[derive(Debug)]
pub enum Item {
    One(Expr),
    /// `...$list`
    Splice(Expr),
}

impl Item {
    pub fn expr(&self) -> &Expr {
        let (Self::One(expr) | Self::Splice(expr)) = self;
        expr
    }
}

/// `name: value`. No name is written twice in one pair of brackets.
#[derive(Debug)]
pub struct Field {
    pub name: Name,
    pub name_span: Span,
    pub value: Expr,
    pub(crate) added: Note<()>,
}

impl Field {
    pub(crate) fn new(name: Name, name_span: Span, value: Expr) -> Field {
        Field {
            name,
            name_span,
            value,
            added: Note::new(),
        }
    }

    /// Whether the record that is copied lacks this field, as a profile's may lack an axis.
    pub fn is_added(&self) -> bool {
        self.added.get().is_some()
    }
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

impl Expr {
    /// How a numeral was written. Wherever a scalar expression becomes text (an argument of a
    /// program or `echo`, an element of a literal list spliced there, a redirect's operand, a
    /// literal `env` value), this is that text: `3.10`, `007`.
    pub fn spelling(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Numeral(_, spelling) => Some(spelling),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub enum ExprKind {
    Unit,
    Bool(bool),
    Numeral(Number, Name),
    /// A bare or quoted word, with its escapes resolved.
    String(Name),
    /// Home or an XDG directory, followed by this text: empty for `~`, `/x` for `xdg:data/x`.
    Anchored(Anchor, Name),
    /// `"a $b"`: scalars to join into a String.
    Interpolation(Vec<Expr>),
    /// `$name`: the innermost binding, else the builtin as a value. A builtin of no arguments is
    /// a block; one that is variadic or has an optional argument is a function of one.
    Variable(Name, Option<Builtin>),
    List(Vec<Item>),
    /// With `base`, `[...$r, port: 2]`: a copy of that record with these fields replaced.
    Record {
        base: Option<Box<Expr>>,
        fields: Vec<Field>,
    },
    /// Later entries replace earlier ones.
    Map(Vec<MapEntry>),
    Tag(Name, Option<Box<Expr>>),
    Block(Arc<Block>),
    /// `!{ … }` or `!$b`: forces the block, capturing.
    Force(Box<Expr>),
    /// `$x[a][0][$k]`: one or more keys. An Int indexes a list; a String, a record or a map.
    Index(Box<Expr>, Vec<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    /// Operators of one precedence, applied from left to right. `&&` and `||` short-circuit.
    Operation(Box<Expr>, Vec<(Operator, Expr)>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
    /// Past the range of its type. The checker lets it stand only where its spelling is used, so
    /// it evaluates to that String.
    Oversized,
}

#[derive(Debug)]
pub enum MapEntry {
    /// A String key and its value.
    Pair(Expr, Expr),
    /// `...$map`
    Splice(Expr),
}

/// Both operands have one type. Arithmetic takes Ints or Floats, ordering also Strings, and
/// equality anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}
