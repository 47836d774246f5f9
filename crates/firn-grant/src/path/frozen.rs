//! A path as a grant holds it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Link, Node, Resolver, fold};

/// An absolute path, both as its author spelled it and as the disk stood when it froze.
///
/// Only decoding mints one, and nothing changes it:
///
/// ```compile_fail,E0616
/// fn widen(entry: &firn_grant::internal::authoring::Entry) {
///     entry.frozen()[0].clone().real = "/".into();
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrozenPath {
    #[serde(deserialize_with = "resolved")]
    surface: PathBuf,
    #[serde(deserialize_with = "resolved")]
    real: PathBuf,
    links: Vec<Link>,
}

impl FrozenPath {
    /// Folds and resolves the absolute `spelled`, and says what is there. A real path that is not
    /// Unicode is the error, since its lossy form would name a sibling.
    pub(crate) fn from_surface(
        spelled: &Path,
        disk: &mut Resolver,
    ) -> Result<(Self, Node), PathBuf> {
        let surface = fold(spelled);
        let walk = disk.resolve(&surface);
        if walk.real.to_str().is_none() {
            return Err(walk.real);
        }
        let links = walk.hops.into_iter().map(|hop| hop.link).collect();
        Ok((
            Self {
                surface,
                real: walk.real,
                links,
            },
            walk.node,
        ))
    }

    /// The name, which an exclusion follows.
    pub fn surface(&self) -> &Path {
        &self.surface
    }

    /// Where the name led, which an allowance keeps.
    pub fn real(&self) -> &Path {
        &self.real
    }

    pub(crate) fn links(&self) -> &[Link] {
        &self.links
    }

    pub(crate) fn is_root(&self) -> bool {
        self.real == Path::new("/")
    }
}

fn resolved<'de, D: Deserializer<'de>>(wire: D) -> Result<PathBuf, D::Error> {
    let path = PathBuf::deserialize(wire)?;
    if path.is_absolute() && fold(&path).as_os_str() == path.as_os_str() {
        return Ok(path);
    }
    Err(de::Error::custom(format!(
        "{path:?} is not an absolute, folded path"
    )))
}
