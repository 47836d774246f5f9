//! A project's own place, where its commands keep what the user's own must never run.
//!
//! Each directory that a tool must write, and that the policy withholds, gets a stand-in there. A
//! stand-in has a link to each part of the real directory that the policy grants.

mod furnish;
mod members;
mod stand_in;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use firn_grant::internal::authoring::{Anchor, List, Place};
use firn_grant::internal::enforcer::Access;
use firn_grant::internal::guard::Guard;
use firn_grant::{FreezeCtx, GrantStack};
use rustix::fs::{self, access};
use rustix::io::Errno;
use sha2::{Digest, Sha256};

use self::furnish::Furniture;
use self::stand_in::Arranger;
use crate::account::Account;

/// Where the projects' places are. The second serves where the first is not sound.
const PARENTS: [(Anchor, &str); 2] = [(Anchor::XdgCache, "firn/own"), (Anchor::Home, ".firn/own")];

/// Paths in it end up in the names of sockets and in `#!` lines, which are short.
const LONGEST_LABEL: usize = 16;

pub(crate) fn of_every_project() -> [Place; 2] {
    PARENTS.map(|(anchor, path)| Place::new(anchor, path))
}

pub(crate) fn of_project(account: &Account) -> Place {
    if let Some(outer) = of_outer_run(account) {
        return Place::new(Anchor::Absolute, outer);
    }
    let root = account.project_root();
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let plain = name
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '-');
    let label: String = plain.take(LONGEST_LABEL).collect();
    let digest = hex_digest(root.as_os_str(), 10);
    let [usual, spare] =
        PARENTS.map(|(anchor, path)| Place::new(anchor, format!("{path}/{label}-{digest}")));
    match is_sound(&usual, account) {
        true => usual,
        false => spare,
    }
}

/// The place into which the firn around this one has moved the cache directory. The tools are
/// arranged for it already, so an inner run uses it as it is.
fn of_outer_run<'a>(account: &'a Account) -> Option<&'a str> {
    let place = Path::new(account.ctx.var(Anchor::XdgCache.xdg()?.0)?).parent()?;
    let parent = place.parent()?;
    let is_one = PARENTS.iter().any(|(_, path)| parent.ends_with(path));
    place.to_str().filter(|_| is_one && place.is_absolute())
}

/// A built-in base grants nothing in a cache directory outside home. One in the project, or a link
/// that a command with leave to write it has left there, could lead the allowance anywhere.
fn is_sound(own: &Place, account: &Account) -> bool {
    let Some(frozen) = account.ctx.frozen(own) else {
        return false;
    };
    let is_direct = frozen.links().is_empty() || {
        let cache = account.ctx.frozen(&Place::new(own.anchor, "."));
        cache.is_some_and(|it| it.real().join(&own.path) == frozen.real())
    };
    is_direct && !account.project_holds_anchor(own.anchor)
}

/// Whether the host lets it be written, or made. Home may be read-only, or missing.
fn can_be_kept(directory: &Path) -> bool {
    let mut answers = directory
        .ancestors()
        .map(|it| access(it, fs::Access::WRITE_OK));
    answers.find(|it| *it != Err(Errno::NOENT)) == Some(Ok(()))
}

fn hex_digest(text: &OsStr, bytes: usize) -> String {
    let digest = Sha256::digest(text.as_encoded_bytes());
    let digits = digest.iter().take(bytes).map(|byte| format!("{byte:02x}"));
    digits.collect()
}

/// How the programs of one stack are to use the project's own place.
pub struct OwnPlace {
    directory: PathBuf,
    stack: GrantStack,
    variables: Vec<(&'static str, OsString)>,
    furniture: Vec<Furniture>,
}

impl OwnPlace {
    /// `None` unless the stack restricts files, and both it and the host let such a place be
    /// written. `ctx` holds the variables that a program would otherwise get. Nothing is changed
    /// on the disk.
    pub fn under(stack: &GrantStack, ctx: &FreezeCtx) -> Option<Self> {
        let layers = stack.layers().iter().rev();
        let entries = layers.flat_map(|layer| layer.policy.entries(List::Write));
        let is_own = |place: &Place| {
            let parent = place.path.rsplit_once('/');
            parent.is_some_and(|(parent, _)| PARENTS.contains(&(place.anchor, parent)))
        };
        let named = entries.filter(|(entry, _)| entry.target().place().is_some_and(is_own));
        let mut directories = named
            .flat_map(|(entry, _)| entry.frozen())
            .map(|it| it.real());
        let directory = directories.find(|it| stack.projection().permits(Access::Write, it))?;
        let account = Account::new(ctx, stack);
        (stack.restricts_fs() && can_be_kept(directory))
            .then(|| Arranger::new(directory, stack, &account).arrange())
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// What a launch sets, in place of any value that the variable had.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, &OsStr)> {
        self.variables
            .iter()
            .map(|(name, value)| (*name, value.as_os_str()))
    }

    /// Brings the links and copies up to date. It makes nothing for a tool that the user has not
    /// used. What cannot be made is left to the tool, which says so in its own words.
    pub fn furnish(&self) {
        let guard = Guard::new(&self.stack, &self.directory);
        furnish::furnish(&self.directory, &self.furniture, &guard);
    }
}
