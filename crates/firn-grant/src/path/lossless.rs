//! For `#[serde(with)]`: paths that need not be Unicode, which serde's own form refuses.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Link;

pub fn serialize<S: Serializer>(value: &impl Lossless, wire: S) -> Result<S::Ok, S::Error> {
    value.to_wire().serialize(wire)
}

pub fn deserialize<'de, T: Lossless, D: Deserializer<'de>>(wire: D) -> Result<T, D::Error> {
    T::Wire::deserialize(wire).map(T::from_wire)
}

/// Something made of paths.
pub trait Lossless {
    type Wire: Serialize + for<'de> Deserialize<'de>;
    fn to_wire(&self) -> Self::Wire;
    fn from_wire(wire: Self::Wire) -> Self;
}

impl Lossless for PathBuf {
    type Wire = OsString;
    fn to_wire(&self) -> OsString {
        self.into()
    }
    fn from_wire(wire: OsString) -> Self {
        wire.into()
    }
}

impl Lossless for Arc<Path> {
    type Wire = OsString;
    fn to_wire(&self) -> OsString {
        self.as_os_str().into()
    }
    fn from_wire(wire: OsString) -> Self {
        Path::new(&wire).into()
    }
}

impl Lossless for Link {
    type Wire = (OsString, OsString);
    fn to_wire(&self) -> Self::Wire {
        (self.path.to_wire(), self.target.to_wire())
    }
    fn from_wire((path, target): Self::Wire) -> Self {
        let (path, target) = (path.into(), target.into());
        Self { path, target }
    }
}

impl<T: Lossless> Lossless for Option<T> {
    type Wire = Option<T::Wire>;
    fn to_wire(&self) -> Self::Wire {
        self.as_ref().map(T::to_wire)
    }
    fn from_wire(wire: Self::Wire) -> Self {
        wire.map(T::from_wire)
    }
}

impl<T: Lossless> Lossless for Vec<T> {
    type Wire = Vec<T::Wire>;
    fn to_wire(&self) -> Self::Wire {
        self.iter().map(T::to_wire).collect()
    }
    fn from_wire(wire: Self::Wire) -> Self {
        wire.into_iter().map(T::from_wire).collect()
    }
}
