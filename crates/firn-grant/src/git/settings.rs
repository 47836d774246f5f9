//! Git's configuration across files, with includes followed whatever their conditions.

use std::path::{Path, PathBuf};

use super::config::{self, Setting};
use super::repository::worktree_pointers;
use crate::freeze::FreezeCtx;
use crate::path::{Resolver, beneath, fold};
use crate::place::{Anchor, Place};

/// Includes may form a cycle that spells each file anew.
const MAX_FILES: usize = 256;

/// Some configuration files, those that they include, and all their settings.
pub(super) struct Settings<'a> {
    ctx: &'a FreezeCtx,
    pub files: Vec<PathBuf>,
    settings: Vec<Setting>,
}

impl<'a> Settings<'a> {
    pub(super) fn load(mut files: Vec<PathBuf>, ctx: &'a FreezeCtx) -> Self {
        let mut settings = Vec::new();
        let mut next = 0;
        while let Some(file) = files.get(next).filter(|_| next < MAX_FILES).cloned() {
            for setting in config::read(&file) {
                if matches!(&*setting.key, "include.path" | "includeif.path") {
                    let included = expand(&setting.value, file.parent(), ctx);
                    files.extend(included.filter(|included| !files.contains(included)));
                } else {
                    settings.push(setting);
                }
            }
            next += 1;
        }
        Self {
            ctx,
            files,
            settings,
        }
    }

    pub(super) fn of_user(ctx: &'a FreezeCtx) -> Self {
        let files = [
            ctx.absolute_var("GIT_CONFIG_GLOBAL").map(Path::to_owned),
            ctx.xdg(Anchor::XdgConfig)
                .map(|config| config.join("git/config")),
            ctx.home().map(|home| home.join(".gitconfig")),
        ];
        Self::load(files.into_iter().flatten().collect(), ctx)
    }

    /// Every path given to `key`. Relative ones start from `base`, or are left out.
    pub(super) fn paths(&self, key: &str, base: Option<&Path>) -> Vec<PathBuf> {
        let settings = self.settings.iter().filter(|setting| setting.key == key);
        let paths = settings.filter_map(|setting| expand(&setting.value, base, self.ctx));
        // `/dev/null` is the usual way to say "none".
        paths
            .filter(|path| beneath(Path::new("/dev"), path).is_none())
            .collect()
    }
}

fn expand(value: &str, base: Option<&Path>, ctx: &FreezeCtx) -> Option<PathBuf> {
    let path = match value.strip_prefix("~/") {
        _ if value.is_empty() || value.contains('\0') => return None,
        Some(rest) => ctx.home()?.join(rest),
        None if Path::new(value).is_absolute() => PathBuf::from(value),
        None => base?.join(value),
    };
    Some(fold(&path))
}

/// What git reads outside the repository: the user's configuration with its includes, the ignore
/// and attributes files, templates and hooks, and the pointers of the other worktrees. A
/// repository's own configuration has no say, as confined code may have written it.
pub fn git_user_files(ctx: &FreezeCtx) -> Vec<Place> {
    let user = Settings::of_user(ctx);
    let named = [
        "core.excludesfile",
        "core.attributesfile",
        "commit.template",
    ];
    let named = named.into_iter().flat_map(|key| user.paths(key, None));
    let defaults = ["git/ignore", "git/attributes"].into_iter();
    let defaults = defaults.filter_map(|file| Some(ctx.xdg(Anchor::XdgConfig)?.join(file)));
    let files = user.files.iter().cloned().chain(named).chain(defaults);
    let anchors: Vec<_> = ctx
        .home()
        .map(|home| (Anchor::Home, home))
        .into_iter()
        .collect();
    let mut disk = Resolver::default();
    let pointers = worktree_pointers(ctx, &mut disk);
    let directories = ["core.hookspath", "init.templatedir"]
        .into_iter()
        .flat_map(|key| user.paths(key, None))
        .filter(|path| path.is_dir() && !ctx.holds_home(&disk.real(path), &mut disk));
    files
        .filter(|file| file.is_file())
        .chain(directories)
        .chain(pointers)
        .filter_map(|file| place(&file, &anchors))
        .collect()
}

/// Spells `path` under the first anchor that holds it, without resolving it.
pub(super) fn place(path: &Path, anchors: &[(Anchor, &Path)]) -> Option<Place> {
    let path = fold(path);
    let mut anchored = anchors
        .iter()
        .filter_map(|(anchor, root)| Some((*anchor, beneath(root, &path)?)));
    Some(match anchored.next() {
        Some((anchor, rest)) => Place::beneath(anchor, rest.to_str()?),
        None => Place::new(Anchor::Absolute, path.to_str()?),
    })
}
