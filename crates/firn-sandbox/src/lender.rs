//! The seam between a sandbox and the credentials that firn holds for it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;

use firn_grant::internal::secrets::Credentials;
use firn_process::Pid;

/// Holds the credentials of one stack.
pub trait Lender: Send + Sync {
    /// A projection does not say which, so launches share a sandbox only if these are equal too.
    fn credentials(&self) -> &Credentials;
    /// Readies what one sandbox needs. An error is shown as it is.
    fn open(&self) -> io::Result<Box<dyn Loan>>;
}

/// What one sandbox has of a lender. It ends when this is dropped.
pub trait Loan: Send + Sync {
    /// A real directory of the host's, which this sandbox alone is given.
    fn directory(&self) -> &Path;
    /// Files under `/etc`, and the text that the sandbox is to find in them.
    fn settings(&self) -> Vec<(String, String)>;
    /// Fills the directory, and serves `keeper` and its descendants.
    fn serve(&mut self, keeper: Pid) -> io::Result<()>;
    /// Points a program at the directory.
    fn furnish(&self, variables: &mut BTreeMap<OsString, OsString>);
}
