//! Naming a base, a fragment or a restriction.

use std::path::{Path, PathBuf};

use firn_host::ProfileRef;

/// A profile, by its name, its file or its text.
///
/// A path converts to a file. A string converts to a file if it has a dot or a slash, and
/// otherwise to the name of a built-in profile or of one in firn's configuration directory.
#[derive(Clone, Debug)]
pub struct Profile(pub(super) ProfileRef);

impl Profile {
    /// A relative path starts from this process's working directory, and not from the policy's.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(ProfileRef::File(path.into()))
    }

    /// `text` is what a file would hold, such as `return [limits: [memory: 2G]]`, and `name` is
    /// what refusals call it. It has no directory, so it may not `use` a module by a relative path.
    ///
    /// The text is code. Give a stranger's path or host to a method of the builder instead.
    pub fn text(name: impl Into<String>, text: impl Into<String>) -> Self {
        let (name, text) = (name.into(), text.into());
        Self(ProfileRef::Text { name, text })
    }
}

impl From<&str> for Profile {
    fn from(word: &str) -> Self {
        Self(PathBuf::from(word).into())
    }
}

impl From<String> for Profile {
    fn from(word: String) -> Self {
        word.as_str().into()
    }
}

impl From<&String> for Profile {
    fn from(word: &String) -> Self {
        word.as_str().into()
    }
}

impl From<&Path> for Profile {
    fn from(path: &Path) -> Self {
        Self::file(path)
    }
}

impl From<PathBuf> for Profile {
    fn from(path: PathBuf) -> Self {
        Self::file(path)
    }
}

impl From<&PathBuf> for Profile {
    fn from(path: &PathBuf) -> Self {
        Self::file(path)
    }
}
