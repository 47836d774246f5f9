//! Why a sandbox cannot be given its credentials.

use std::io;
use std::path::PathBuf;

use firn_grant::internal::messages::{escaped, shell_word};
use firn_grant::internal::network::Destination;

#[derive(Debug, thiserror::Error)]
pub(crate) enum LoanError {
    #[error(
        "no ssh agent is running, as SSH_AUTH_SOCK is not set; start one with `eval \"$(ssh-agent)\"`, and give it your key with `ssh-add`"
    )]
    NoAgent,
    #[error("no ssh agent answers at {}, which SSH_AUTH_SOCK names: {}; start one with `eval \"$(ssh-agent)\"`, and give it your key with `ssh-add`", escaped(.0), .1)]
    DeadAgent(PathBuf, io::Error),
    #[error("{} has no known host key in ~/.ssh/known_hosts or /etc/ssh/ssh_known_hosts; log in once outside firn with `{}`, and check its fingerprint", .0, ssh_to(.0))]
    UnknownHost(Destination),
    #[error("the only known host key of {} is of a kind that firn cannot check; add its Ed25519 key by logging in outside firn with `{} -o HostKeyAlgorithms=ssh-ed25519`", .0, ssh_to(.0))]
    UncheckedKey(Destination),
    #[error("the policy lets programs change {}, and so choose the credential helper that git runs outside; make that file read-only", escaped(.0))]
    WritableSettings(PathBuf),
    #[error("cannot keep the files for its secrets in {}: {}; set TMPDIR to another directory", escaped(.0), .1)]
    Directory(PathBuf, io::Error),
}

fn ssh_to(Destination { host, port }: &Destination) -> String {
    format!("ssh -p {port} {}", shell_word(host.unbracketed()))
}

impl From<LoanError> for io::Error {
    fn from(error: LoanError) -> Self {
        Self::other(error)
    }
}
