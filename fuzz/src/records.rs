//! Records that mostly follow the grant's schema, so that they get past its first check.

use firn_grant::Data;
use firn_grant::internal::schema::{Basic, GRANT, Holds, Payload, Scalar, Table, Vocabulary};
use libfuzzer_sys::arbitrary::{Result, Unstructured};

/// The names in the scratch tree, and what means something in a path.
const PIECES: &[&str] = &[
    "/", "/", "/", ".", "..", "~", "*", "$HOME", "\\", " ", "home", "project", "src", "file",
    "out", "loop", "dangling", ".git", "bin", "tool", "**", "[", "]", "!", "?",
];

pub struct Records<'a> {
    pub bytes: Unstructured<'a>,
    /// Where every absolute path starts.
    pub root: &'a str,
}

impl Records<'_> {
    pub fn grant(&mut self) -> Result<Data> {
        self.value(Holds::Table(&GRANT))
    }

    pub fn path(&mut self) -> Result<String> {
        let mut path = String::new();
        for _ in 0..self.bytes.int_in_range(0..=6)? {
            path += match self.strays()? {
                true => self.bytes.arbitrary()?,
                false => *self.bytes.choose(PIECES)?,
            };
        }
        let root = if path.starts_with('/') { self.root } else { "" };
        Ok(format!("{root}{path}"))
    }

    fn strays(&mut self) -> Result<bool> {
        Ok(self.bytes.arbitrary::<u8>()? >= 240)
    }

    fn value(&mut self, holds: Holds) -> Result<Data> {
        match holds {
            _ if self.strays()? => self.anything(3),
            Holds::Table(table) => self.table(table),
            Holds::One(vocabulary) => self.tag(vocabulary),
            Holds::Scalar(kind) => self.scalar(kind),
            Holds::Scalars(kind) => self.list(|this| this.value(Holds::Scalar(kind))),
            Holds::List(vocabulary) => self.list(|this| this.value(Holds::One(vocabulary))),
        }
    }

    fn table(&mut self, table: &Table) -> Result<Data> {
        let mut fields = Vec::new();
        for field in table.fields {
            if self.bytes.arbitrary()? {
                fields.push((self.name(field.key)?, self.value(field.holds)?));
            }
        }
        Ok(Data::record(fields))
    }

    fn tag(&mut self, vocabulary: Vocabulary) -> Result<Data> {
        let (name, payload) = *self.bytes.choose(&vocabulary.tags())?;
        let payload = match payload {
            _ if self.strays()? => Some(self.anything(1)?),
            Payload::None => None,
            Payload::Scalar(kind) => Some(self.scalar(kind)?),
            Payload::Record(table) => Some(self.table(table)?),
            Payload::Tag(inner) => Some(self.tag(inner)?),
        };
        Ok(Data::Tag(self.name(name)?, payload.map(Box::new)))
    }

    fn scalar(&mut self, kind: Scalar) -> Result<Data> {
        Ok(match (kind, kind.basic()) {
            (Scalar::Path(_) | Scalar::ProgramName | Scalar::Pattern, _) => self.path()?.into(),
            _ if self.bytes.arbitrary()? => kind.example(),
            (_, Basic::String) => Data::String(self.bytes.arbitrary()?),
            (_, Basic::Int | Basic::Number) => Data::Int(self.bytes.arbitrary::<i32>()?.into()),
        })
    }

    fn name(&mut self, right: &str) -> Result<String> {
        match self.strays()? {
            true => self.bytes.arbitrary(),
            false => Ok(right.to_owned()),
        }
    }

    fn list(&mut self, item: impl Fn(&mut Self) -> Result<Data>) -> Result<Data> {
        let length = self.bytes.int_in_range(0..=4)?;
        let items: Result<_> = (0..length).map(|_| item(self)).collect();
        items.map(Data::List)
    }

    fn anything(&mut self, depth: u8) -> Result<Data> {
        let inner = |this: &mut Self| this.anything(depth - 1);
        Ok(
            match self.bytes.choose_index(if depth == 0 { 6 } else { 9 })? {
                0 => Data::Unit,
                1 => Data::Bool(self.bytes.arbitrary()?),
                2 => Data::Int(self.bytes.arbitrary()?),
                3 => Data::Float(self.bytes.arbitrary()?),
                4 => self.path()?.into(),
                5 => Data::tag(self.bytes.arbitrary()?),
                6 => self.list(inner)?,
                7 => Data::record([(self.name("fs")?, inner(self)?)]),
                _ => Data::tagged(&self.name("cwd")?, inner(self)?),
            },
        )
    }
}
