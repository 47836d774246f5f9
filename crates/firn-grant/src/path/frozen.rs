//! A path as a grant holds it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::walk::{Disk, walk_from};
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

    pub(crate) fn without_links(absolute: &Path) -> Self {
        Self {
            surface: fold(absolute),
            real: fold(absolute),
            links: Vec::new(),
        }
    }

    /// The name, which an exclusion follows.
    pub fn surface(&self) -> &Path {
        &self.surface
    }

    /// Where the name led, which an allowance keeps.
    pub fn real(&self) -> &Path {
        &self.real
    }

    /// Those that the name led through.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Whether its links are those that lead from its name to its real path. Off Linux, the disk
    /// has a further say in how a real path is spelled.
    pub(crate) fn follows_its_links(&self) -> bool {
        let walk = walk_from(
            &mut Recorded(&self.links),
            Path::new(""),
            &self.surface,
            true,
        );
        walk.links().eq(&self.links) && (walk.real == self.real || !cfg!(target_os = "linux"))
    }

    pub(crate) fn is_root(&self) -> bool {
        self.real == Path::new("/")
    }
}

/// A disk that has these links, and otherwise only directories.
struct Recorded<'a>(&'a [Link]);

impl Disk for Recorded<'_> {
    fn enter(&mut self, path: &Path, _: &OsStr, _: bool) -> Node {
        let link = self.0.iter().find(|link| link.path == path);
        link.map_or(Node::Directory, |link| Node::Link(link.target.clone()))
    }
}

fn resolved<'de, D: Deserializer<'de>>(wire: D) -> Result<PathBuf, D::Error> {
    let path = PathBuf::deserialize(wire)?;
    let has_nul = path.as_os_str().as_encoded_bytes().contains(&0);
    if path.is_absolute() && !has_nul && fold(&path).as_os_str() == path.as_os_str() {
        return Ok(path);
    }
    Err(de::Error::custom(format!(
        "{path:?} is not an absolute, folded path"
    )))
}
