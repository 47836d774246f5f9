//! Reads the notation of [`Builtin::signature`](crate::Builtin::signature).

use super::{Class, Node, RowKind, Ty, Types, Variable};

struct Reader<'a> {
    types: &'a mut Types,
    rest: &'static str,
    variables: Vec<(&'static str, Ty)>,
    /// It gives a Bool. What only sorts or picks by order hands its numerals on, maybe as text.
    is_test: bool,
}

impl Types {
    /// The type that `signature` spells, with fresh variables.
    pub(crate) fn read(&mut self, signature: &'static str) -> Ty {
        let mut reader = Reader {
            types: self,
            rest: signature,
            variables: Vec::new(),
            is_test: signature.ends_with("Bool"),
        };
        let ty = reader.function();
        debug_assert_eq!(reader.rest, "", "in {signature}");
        ty
    }
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest
            .trim_start()
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn peek_word(&self) -> (&'static str, &'static str) {
        let rest = self.rest.trim_start();
        rest.split_at(
            rest.find(|c: char| !c.is_alphabetic())
                .unwrap_or(rest.len()),
        )
    }

    fn word(&mut self) -> &'static str {
        let word;
        (word, self.rest) = self.peek_word();
        word
    }

    fn function(&mut self) -> Ty {
        let param = self.operand();
        if !self.eat("->") {
            return param;
        }
        let result = self.function();
        self.types.add(Node::Function(param, result))
    }

    fn until(&mut self, closer: &str) -> Ty {
        let ty = self.function();
        self.eat(closer);
        ty
    }

    fn operand(&mut self) -> Ty {
        let node = if self.eat("(") {
            return self.until(")");
        } else if self.eat("{") {
            Node::Block(self.until("}"))
        } else if self.eat("<") {
            return self.row(RowKind::Variant, ">");
        } else if self.eat("[") {
            if self.peek_word().1.starts_with(':') {
                return self.row(RowKind::Record, "]");
            }
            Node::Collection {
                key: Ty::INT,
                element: self.until("]"),
            }
        } else {
            match self.word() {
                "Map" => Node::Collection {
                    key: Ty::STRING,
                    element: self.operand(),
                },
                "Handle" => Node::Handle(self.operand()),
                name => return self.named(name),
            }
        };
        self.types.add(node)
    }

    fn named(&mut self, name: &'static str) -> Ty {
        match name {
            "Bool" => Ty::BOOL,
            "Int" => Ty::INT,
            "Float" => Ty::FLOAT,
            "String" => Ty::STRING,
            "Output" => Ty::OUTPUT,
            "Bytes" => Ty::BYTES,
            _ => self.variable(name),
        }
    }

    fn variable(&mut self, name: &'static str) -> Ty {
        debug_assert!(name.starts_with(char::is_lowercase), "{name:?} is no type");
        if let Some((_, known)) = self.variables.iter().find(|(known, _)| *known == name) {
            return *known;
        }
        let named = Class::NAMED.iter().find(|(class, _)| *class == name);
        let class = named.map_or(Class::ANY, |(_, class)| *class);
        let mut variable = Variable::of(class);
        variable.data = name == "data";
        variable.numeric &= class != Class::ORDERED || self.is_test;
        let ty = self.types.add(Node::Variable(variable));
        self.variables.push((name, ty));
        ty
    }

    fn row(&mut self, kind: RowKind, closer: &str) -> Ty {
        let (mut fields, mut rest) = (Vec::new(), None);
        loop {
            if self.eat("..") {
                rest = Some(self.types.fresh());
            } else {
                let label = self.word();
                self.eat(":");
                fields.push((label.into(), self.function()));
            }
            if !self.eat(",") {
                self.eat(closer);
                return self.types.row(kind, fields, rest);
            }
        }
    }
}
