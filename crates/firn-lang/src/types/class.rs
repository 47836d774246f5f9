//! The sets of types that a variable may be confined to.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Class(u8);

impl Class {
    pub(crate) const BOOL: Self = Self(1);
    pub(crate) const INT: Self = Self(2);
    pub(crate) const FLOAT: Self = Self(4);
    pub(crate) const STRING: Self = Self(8);
    pub(crate) const COLLECTION: Self = Self(16);
    pub(super) const BYTES: Self = Self(32);
    pub(super) const OTHER: Self = Self(64);

    pub(crate) const NUMBER: Self = Self::INT.or(Self::FLOAT);
    pub(crate) const ORDERED: Self = Self::NUMBER.or(Self::STRING);
    pub(crate) const SCALAR: Self = Self::ORDERED.or(Self::BOOL);
    pub(crate) const SIZED: Self = Self::STRING.or(Self::COLLECTION).or(Self::BYTES);
    pub(crate) const KEY: Self = Self::INT.or(Self::STRING);
    pub(crate) const ANY: Self = Self::SCALAR.or(Self::SIZED).or(Self::OTHER);

    /// The classes that signatures and messages call by name.
    pub(crate) const NAMED: [(&str, Self); 5] = [
        ("number", Self::NUMBER),
        ("ordered", Self::ORDERED),
        ("scalar", Self::SCALAR),
        ("sized", Self::SIZED),
        ("key", Self::KEY),
    ];

    const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The types in both, if there are any.
    pub(crate) fn meet(self, other: Self) -> Option<Self> {
        Some(Self(self.0 & other.0)).filter(|both| both.0 != 0)
    }

    /// "Int or Float".
    pub(crate) fn members(self) -> String {
        let names = [
            (Self::STRING, "String"),
            (Self::INT, "Int"),
            (Self::FLOAT, "Float"),
            (Self::BOOL, "Bool"),
            (Self::BYTES, "Bytes"),
            (Self::COLLECTION, "a list"),
            (Self::COLLECTION, "a map"),
        ];
        let members = names
            .iter()
            .filter(|(class, _)| self.meet(*class).is_some());
        let mut members: Vec<_> = members.map(|(_, name)| *name).collect();
        let last = members.pop().unwrap_or_default();
        if members.is_empty() {
            last.to_owned()
        } else {
            format!("{} or {last}", members.join(", "))
        }
    }
}
