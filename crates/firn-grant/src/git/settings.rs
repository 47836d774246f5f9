//! Git's configuration across files, with includes followed whatever their conditions.

use std::path::{Component, Path, PathBuf};

use bstr::{BStr, ByteSlice};
use serde::{Deserialize, Serialize};

use super::config::{self, Setting};
use super::keys::Naming;
use super::layout::configuration_of;
use super::repository::worktree_pointers;
use crate::freeze::FreezeCtx;
use crate::path::{Files, OwnFiles, Resolver, beneath, fold, lossless, peek};
use crate::place::{Anchor, Place};

/// Includes may form a cycle that spells each file anew.
const MAX_FILES: usize = 256;

/// Where git's installers put the template of a new repository.
const TEMPLATES: [&str; 3] = [
    "/usr/share/git-core/templates",
    "/usr/local/share/git-core/templates",
    "/opt/homebrew/share/git-core/templates",
];

/// The keys that name a file which git reads, and which holds no secret. Without most of them, some
/// command fails.
const FILES_TO_READ: [&str; 8] = [
    "core.excludesfile",
    "core.attributesfile",
    "commit.template",
    "blame.ignorerevsfile",
    "diff.orderfile",
    "format.signaturefile",
    "fsck.skiplist",
    "mailmap.file",
];

/// Where the settings are that hold in each of the user's repositories.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct User {
    #[serde(with = "lossless")]
    pub home: Option<PathBuf>,
    #[serde(with = "lossless")]
    files: Vec<PathBuf>,
    #[serde(with = "lossless")]
    template: Option<PathBuf>,
}

impl User {
    pub(crate) fn of(ctx: &FreezeCtx) -> Self {
        let system = ctx.absolute_var("GIT_CONFIG_SYSTEM");
        let mut files = vec![system.unwrap_or(Path::new("/etc/gitconfig")).to_owned()];
        files.extend(own_files(ctx));
        Self {
            home: ctx.home().map(Path::to_owned),
            files,
            template: ctx.absolute_var("GIT_TEMPLATE_DIR").map(Path::to_owned),
        }
    }

    pub(crate) fn settings(&self, files: &dyn Files) -> Settings {
        Settings::load(files, self.files.clone(), self.home.as_deref())
    }

    /// The user's own templates, given those settings.
    pub(crate) fn templates(&self, settings: &Settings) -> Vec<PathBuf> {
        let mut templates = settings.paths("init.templatedir", None);
        templates.extend(self.template.clone());
        templates
    }

    pub(crate) fn every_template(&self, settings: &Settings) -> impl Iterator<Item = PathBuf> {
        let installed = TEMPLATES.map(PathBuf::from);
        self.templates(settings).into_iter().chain(installed)
    }
}

fn own_files(ctx: &FreezeCtx) -> Vec<PathBuf> {
    let files = [
        ctx.absolute_var("GIT_CONFIG_GLOBAL").map(Path::to_owned),
        ctx.xdg(Anchor::XdgConfig)
            .map(|config| config.join("git/config")),
        ctx.home().map(|home| home.join(".gitconfig")),
    ];
    files.into_iter().flatten().collect()
}

/// Some configuration files, then those that they include, and all their settings.
#[derive(Default)]
pub(crate) struct Settings {
    home: Option<PathBuf>,
    pub files: Vec<PathBuf>,
    pub all: Vec<Setting>,
}

impl Settings {
    pub(crate) fn load(disk: &dyn Files, files: Vec<PathBuf>, home: Option<&Path>) -> Self {
        Self::load_with(|file| config::read(disk, file), disk, files, home)
    }

    /// `read` gives one file's settings.
    pub(super) fn load_with(
        mut read: impl FnMut(&Path) -> Vec<Setting>,
        disk: &dyn Files,
        files: Vec<PathBuf>,
        home: Option<&Path>,
    ) -> Self {
        let mut loaded = Self {
            home: home.map(Path::to_owned),
            files,
            all: Vec::new(),
        };
        let mut next = 0;
        while let Some(file) = loaded.files.get(next).filter(|_| next < MAX_FILES).cloned() {
            for setting in read(&file) {
                if setting.naming() == Some(Naming::Include) {
                    let included = loaded.spell_out(setting.text(), file.parent());
                    let included = included.map(|it| without_steps_up(disk, &it));
                    let included = included.filter(|it| !loaded.files.contains(it));
                    loaded.files.extend(included);
                } else {
                    loaded.all.push(setting);
                }
            }
            next += 1;
        }
        loaded
    }

    /// Those of one git directory, whose configuration is in `common`.
    pub(crate) fn of_repository(
        disk: &dyn Files,
        gitdir: &Path,
        common: &Path,
        user: &Self,
    ) -> Self {
        Self::load(disk, configuration_of(gitdir, common), user.home.as_deref())
    }

    pub(crate) fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    /// Every path given to `key`. Relative ones start from `base`, or are left out.
    fn paths(&self, key: &str, base: Option<&Path>) -> Vec<PathBuf> {
        let settings = self.all.iter().filter(|setting| setting.is(key));
        let paths = settings.filter_map(|setting| self.expand(setting.text(), base));
        paths.collect()
    }

    pub(crate) fn expand(&self, value: &BStr, base: Option<&Path>) -> Option<PathBuf> {
        self.spell_out(value, base).map(|path| fold(&path))
    }

    fn spell_out(&self, value: &BStr, base: Option<&Path>) -> Option<PathBuf> {
        let value = without_marks(value).to_path_lossy();
        let mut names = value.iter();
        let path = match names.next()?.as_encoded_bytes().strip_prefix(b"~") {
            Some([]) => self.home.as_ref()?.join(names.as_path()),
            Some(user) if let Some(home) = self.home_of(user) => home.join(names.as_path()),
            _ if value.is_absolute() => value.to_path_buf(),
            _ => base?.join(&value),
        };
        // `/dev/null` is the usual way to say "none".
        Some(path).filter(|path| path != Path::new("/dev/null"))
    }

    /// What `~user` stands for. An account that no file lists is taken to be named as its home is.
    fn home_of(&self, user: &[u8]) -> Option<PathBuf> {
        let accounts = peek(Path::new("/etc/passwd"), config::LONGEST).unwrap_or_default();
        let listed = accounts.lines().find_map(|line| {
            let mut fields = line.split_str(":");
            fields.next().filter(|name| *name == user)?;
            Some(fields.nth(4)?.to_path_lossy().into_owned())
        });
        listed.or_else(|| {
            self.home
                .clone()
                .filter(|it| it.ends_with(user.to_path_lossy()))
        })
    }
}

/// After a link, as to a directory of dotfiles, `..` goes up from the link's target.
fn without_steps_up(disk: &dyn Files, path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for name in path.components() {
        if name != Component::ParentDir {
            result.push(name);
            continue;
        }
        let above = disk.real(&result.join(name));
        result.pop();
        // Otherwise the user's own spelling stays.
        if disk.real(&result) != above {
            result = above;
        }
    }
    result
}

/// A path may be marked as one that need not exist.
pub(super) fn without_marks(value: &[u8]) -> &[u8] {
    value.strip_prefix(b":(optional)").unwrap_or(value)
}

/// What git reads outside the repository: the user's configuration with its includes and the
/// files that it names, templates and hooks, and the pointers of the other worktrees. A
/// repository's own configuration has no say, as confined code may have written it.
pub fn git_user_files(ctx: &FreezeCtx) -> Vec<Place> {
    let user = Settings::load(&OwnFiles, own_files(ctx), ctx.home());
    let named = FILES_TO_READ.iter().flat_map(|key| user.paths(key, None));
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

/// The authorities' certificates that the system's and the user's configuration name.
pub fn git_certificates(ctx: &FreezeCtx) -> Vec<PathBuf> {
    const KEYS: [&str; 6] = [
        "http.sslcainfo",
        "http.*.sslcainfo",
        "http.sslcapath",
        "http.*.sslcapath",
        "http.proxysslcainfo",
        "http.*.proxysslcainfo",
    ];
    let user = User::of(ctx).settings(&OwnFiles);
    KEYS.iter().flat_map(|key| user.paths(key, None)).collect()
}

/// The files of the system's and the user's configuration, whether or not they exist.
pub fn git_user_configuration(ctx: &FreezeCtx) -> Vec<PathBuf> {
    User::of(ctx).settings(&OwnFiles).files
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
