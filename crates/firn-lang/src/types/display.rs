//! Types as text, in the notation of the builtins' signatures.

use super::{Class, Node, RowKind, Ty, Types};

/// A type is cut short at about this many bytes.
const WIDTH: usize = 160;

struct Printer<'a> {
    types: &'a Types,
    variables: Vec<Ty>,
    text: String,
}

impl Types {
    pub(crate) fn show(&self, ty: Ty) -> String {
        let mut printer = Printer {
            types: self,
            variables: Vec::new(),
            text: String::new(),
        };
        printer.write(ty);
        if printer.text.len() > WIDTH {
            printer
                .text
                .truncate(printer.text.floor_char_boundary(WIDTH));
            printer.text.push('…');
        }
        printer.text
    }

    /// As [`show`](Self::show), with a word for what the notation alone may not make plain.
    pub(crate) fn describe(&self, ty: Ty) -> String {
        let (noun, vague) = match *self.node(ty) {
            Node::Variable(variable) if variable.class != Class::ANY => {
                return variable.class.members();
            }
            Node::Collection { key, element } => match self.node(key).class() {
                Class::INT => ("a list", self.is_unknown(element)),
                Class::STRING => ("a map", self.is_unknown(element)),
                _ => ("a list or a map", true),
            },
            Node::Block(result) => ("a block", self.is_unknown(result)),
            Node::Function(param, result) => (
                "a function",
                self.is_unknown(param) && self.is_unknown(result),
            ),
            Node::Handle(result) => ("a worker's handle", self.is_unknown(result)),
            Node::Row(ref row) if row.kind == RowKind::Record => ("a record", false),
            Node::Row(_) => ("a tag", false),
            _ => return self.show(ty),
        };
        if vague {
            noun.to_owned()
        } else {
            format!("{noun} ({})", self.show(ty))
        }
    }

    fn is_unknown(&self, ty: Ty) -> bool {
        self.node(ty).class() == Class::ANY
    }
}

impl Printer<'_> {
    fn write(&mut self, ty: Ty) {
        if self.text.len() > WIDTH {
            return;
        }
        match *self.types.node(ty) {
            Node::Link(_) | Node::Variable(_) => self.variable(self.types.resolve(ty)),
            Node::Unit => self.text += "()",
            Node::Bool => self.text += "Bool",
            Node::Int => self.text += "Int",
            Node::Float => self.text += "Float",
            Node::String => self.text += "String",
            Node::Bytes => self.text += "Bytes",
            Node::Collection { key, element } => match self.types.node(key).class() {
                Class::INT => self.between("[", element, "]"),
                Class::STRING => self.operand("Map ", element),
                _ => self.operand("ListOrMap ", element),
            },
            Node::Block(result) => self.between("{", result, "}"),
            Node::Handle(result) => self.operand("Handle ", result),
            Node::Function(param, result) => {
                self.operand("", param);
                self.between(" -> ", result, "");
            }
            Node::Row(ref row) => self.row(row.kind, ty),
        }
    }

    fn between(&mut self, before: &str, ty: Ty, after: &str) {
        self.text += before;
        self.write(ty);
        self.text += after;
    }

    fn operand(&mut self, before: &str, ty: Ty) {
        self.text += before;
        match self.types.node(ty) {
            Node::Function(..) => self.between("(", ty, ")"),
            _ => self.write(ty),
        }
    }

    fn variable(&mut self, ty: Ty) {
        let class = self.types.node(ty).class();
        if class != Class::ANY {
            let named = Class::NAMED.iter().find(|(_, named)| *named == class);
            self.text += &named.map_or_else(|| class.members(), |(name, _)| (*name).to_owned());
            return;
        }
        let index = self
            .variables
            .iter()
            .position(|&seen| seen == ty)
            .unwrap_or_else(|| {
                self.variables.push(ty);
                self.variables.len() - 1
            });
        self.text.extend(('a'..='z').cycle().nth(index));
        self.text += &"'".repeat(index / 26);
    }

    fn row(&mut self, kind: RowKind, ty: Ty) {
        let row = self.types.flatten(ty);
        let is_record = kind == RowKind::Record;
        self.text += if is_record { "[" } else { "<" };
        let mut separator = "";
        for (label, field) in row.fields.iter().take(WIDTH) {
            self.text.extend([separator, label]);
            if is_record || self.types.resolve(*field) != Ty::UNIT {
                self.between(": ", *field, "");
            }
            separator = ", ";
        }
        if row.rest.is_some() {
            self.text.extend([separator, ".."]);
        }
        self.text += if is_record { "]" } else { ">" };
    }
}
