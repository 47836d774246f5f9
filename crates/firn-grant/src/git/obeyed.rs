//! The files outside its own fixed places that git obeys in one repository.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::config::{self, Setting};
use super::keys::Naming;
use super::layout::{common_of, configuration_of};
use super::scripts::scripts_in;
use super::settings::{Settings, without_marks};
use crate::path::{Files, Found};

/// A hook manager says what it is within this much of a hook.
const LONGEST_HOOK: usize = 64 << 10;

/// A program that installs hooks which run whatever a file in the work tree says.
struct Manager {
    /// What its hooks contain.
    marks: &'static [&'static str],
    /// Each stem with each ending is a name of that file.
    stems: &'static [&'static str],
    endings: &'static [&'static str],
    others: &'static [&'static str],
}

const MANAGERS: [Manager; 2] = [
    Manager {
        marks: &[
            "pre-commit.com",
            "hook-impl",
            "pre-commit run",
            "pre_commit",
            "prek run",
        ],
        stems: &[".pre-commit-config"],
        endings: &[".yaml", ".yml"],
        others: &["prek.toml"],
    },
    Manager {
        marks: &["lefthook"],
        stems: &[
            "lefthook",
            ".lefthook",
            ".config/lefthook",
            "lefthook-local",
            ".lefthook-local",
            ".config/lefthook-local",
        ],
        endings: &[".yml", ".yaml", ".toml", ".json", ".jsonc"],
        others: &[
            ".lefthook",
            ".lefthook-local",
            ".config/lefthook",
            ".config/lefthook-local",
            ".lefthookrc",
        ],
    },
];

/// The option with which a hook tells its manager of another file.
const CONFIGURATION_OPTION: &str = "--config=";

/// Absolute paths, which may pass links and may not exist.
#[derive(Default)]
pub(crate) struct Obeyed {
    /// What the configuration includes or runs, and the links among the hooks.
    pub named: Vec<PathBuf>,
    /// What the installed hook managers read.
    pub managed: Vec<PathBuf>,
    /// The repository's own, from which these came.
    pub settings: Settings,
}

impl Obeyed {
    /// `user` holds the system's and the user's settings.
    pub(crate) fn of(
        files: &dyn Files,
        user: &Settings,
        gitdir: &Path,
        tree: Option<&Path>,
    ) -> Self {
        Self::read_with(|file| config::read(files, file), files, user, gitdir, tree)
    }

    /// `read` gives one file's settings, and may leave out those that name nothing.
    pub(super) fn read_with(
        read: impl FnMut(&Path) -> Vec<Setting>,
        files: &dyn Files,
        user: &Settings,
        gitdir: &Path,
        tree: Option<&Path>,
    ) -> Self {
        let common = common_of(files, gitdir);
        let own = Settings::load_with(read, files, configuration_of(gitdir, &common), user.home());
        let is_link = |path: &&PathBuf| matches!(files.find(path), Found::Link(_));
        let mut hooks = vec![common.join("hooks")];
        let (fixed, included) = own.files.split_at(configuration_of(gitdir, &common).len());
        let linked = fixed.iter().chain(&hooks).filter(is_link);
        let mut obeyed = Self::default();
        obeyed.named.extend(linked.chain(included).cloned());
        for setting in user.all.iter().chain(&own.all) {
            // A push, and any command in a bare repository, runs in the git directory.
            for base in tree.into_iter().chain([gitdir]) {
                let named = named_by(setting, &own, base, files);
                if setting.naming() == Some(Naming::Hooks) {
                    hooks.extend(named.iter().cloned());
                }
                obeyed.named.extend(named);
            }
        }
        for directory in hooks {
            obeyed.add_hooks(files, &files.real(&directory), tree);
        }
        for list in [&mut obeyed.named, &mut obeyed.managed] {
            list.sort();
            list.dedup();
        }
        Self {
            settings: own,
            ..obeyed
        }
    }

    /// A hook is often a link to a script in the tree, which is then the thing that runs.
    fn add_hooks(&mut self, files: &dyn Files, directory: &Path, tree: Option<&Path>) {
        let hooks = files.children(directory).into_iter();
        for (hook, found) in hooks.filter(|(hook, _)| !is_sample(hook)) {
            if let (Some(tree), Some(text)) = (tree, files.contents(&hook, LONGEST_HOOK)) {
                let names = managers_files(&text.to_str_lossy()).into_iter();
                self.managed.extend(names.map(|name| tree.join(name)));
            }
            if let Found::Link(_) = found {
                self.named.push(hook);
            }
        }
    }
}

/// git never runs one, nor the hidden file through which rsync copies it.
pub(crate) fn is_sample(hook: &Path) -> bool {
    let name = hook.file_name().unwrap_or_default().as_encoded_bytes();
    name.ends_with(b".sample") || (name.starts_with(b".") && name.contains_str(".sample."))
}

/// The paths that one setting names, for a git that works in `base`.
pub(crate) fn named_by(
    setting: &Setting,
    settings: &Settings,
    base: &Path,
    files: &dyn Files,
) -> Vec<PathBuf> {
    let value = without_marks(setting.text());
    let expand = |path: &[u8]| settings.expand(path.as_bstr(), Some(base));
    let line = match (setting.naming(), value.strip_prefix(b"!")) {
        (Some(Naming::Hooks | Naming::Include), _) => return Vec::from_iter(expand(value)),
        (Some(Naming::Program), _) if value.contains(&b'/') => {
            return Vec::from_iter(expand(value));
        }
        (Some(Naming::Command | Naming::CommandAfterBang), Some(line)) => line,
        (Some(Naming::Command), None) => value,
        _ => return Vec::new(),
    };
    let scripts = scripts_in(&line.to_str_lossy()).into_iter();
    let paths = scripts.filter_map(|script| {
        let path = expand(script.path.as_bytes())?;
        match files.find(&path) {
            Found::Directory => None,
            Found::Missing if script.is_doubtful => None,
            _ => Some(path),
        }
    });
    paths.collect()
}

fn managers_files(hook: &str) -> Vec<String> {
    let is_installed = |manager: &&Manager| manager.marks.iter().any(|mark| hook.contains(mark));
    let mut names = Vec::new();
    for manager in MANAGERS.iter().filter(is_installed) {
        for stem in manager.stems {
            names.extend(
                manager
                    .endings
                    .iter()
                    .map(|ending| format!("{stem}{ending}")),
            );
        }
        names.extend(manager.others.iter().map(|name| (*name).to_owned()));
        let chosen = hook.split(CONFIGURATION_OPTION).skip(1);
        let chosen = chosen.filter_map(|rest| shlex::Shlex::new(rest).next());
        names.extend(chosen.map(|name| name.trim_end_matches(')').to_owned()));
    }
    names.retain(|name| !name.is_empty());
    names
}
