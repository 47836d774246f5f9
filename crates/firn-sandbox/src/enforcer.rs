//! The back ends that a caller can choose between.

/// A way to hold a grant. Linux has two, and macOS one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Enforcer {
    /// Namespaces, mounts, Landlock and seccomp.
    Envelope,
    /// Landlock and a supervising process, for hosts without user namespaces.
    Supervised,
    /// The sandbox built into macOS.
    #[cfg(target_os = "macos")]
    Seatbelt,
}
