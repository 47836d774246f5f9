//! How a call names a file.

use std::ffi::OsString;

/// A path, and the descriptor that it starts from if it is relative.
#[derive(Clone)]
pub(in crate::linux) struct Spelled {
    pub(in crate::linux) base: i32,
    pub(in crate::linux) text: OsString,
}

impl Spelled {
    /// A path that is absolute, or starts from the working directory.
    pub(in crate::linux) fn plain(text: impl Into<OsString>) -> Self {
        Self {
            base: libc::AT_FDCWD,
            text: text.into(),
        }
    }
}

/// An existing object.
pub(in crate::linux) enum Target {
    Path {
        path: Spelled,
        follow: bool,
    },
    /// Any descriptor, given with an empty path.
    Descriptor(i32),
    /// One that was not opened with `O_PATH`.
    OpenFile(i32),
}
