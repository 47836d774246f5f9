//! The few files that start an agent and narrow its commands. They lie outside the sandbox, which
//! may only run them, so that no command can free the next one.

use std::fs::{self, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::Anchor;
use firn_grant::internal::messages::escaped;

use super::dry_run::quoted;
use super::knowledge::Agent;

pub(super) const NOTES: &str = include_str!("notes.md");
const PLAIN_PATH: &str = include_str!("path.sh");

/// `PATH`, `BASH_ENV` or an agent's settings would give each of these a meaning.
const AWKWARD: [&str; 6] = [":", "$", "`", "\\", "\"", " -"];

#[derive(Hash)]
enum Entry {
    /// For `sh`, with the kit's directory in `$kit`.
    Script(String),
    Text(String),
    Link(PathBuf),
}

pub(super) struct Kit {
    /// Named after its entries, so that runs which differ never share one.
    pub(super) directory: String,
    entries: Vec<(String, Entry)>,
}

impl Kit {
    /// Commands do not get the variables that are `withheld`.
    pub(super) fn new(
        agent: &Agent,
        withheld: &[&str],
        firn: &Path,
        ctx: &FreezeCtx,
    ) -> Result<Self, String> {
        let entries = entries(agent, withheld, firn);
        let mut digest = DefaultHasher::new();
        entries.hash(&mut digest);
        let name = format!("firn/agents/{}-{:016x}", agent.name, digest.finish());
        let cache = ctx.xdg(Anchor::XdgCache).unwrap_or_default();
        let is_fit = |it: &&str| !AWKWARD.iter().any(|text| it.contains(text));
        match cache.join(name).to_str().filter(is_fit) {
            Some(directory) if cache.is_absolute() => Ok(Self {
                directory: directory.into(),
                entries,
            }),
            _ => Err(format!(
                "{} cannot be given files in {}; set XDG_CACHE_HOME to a directory with a plainer name",
                agent.title,
                escaped(cache)
            )),
        }
    }

    pub(super) fn starter(&self) -> String {
        format!("{}/start", self.directory)
    }

    /// Replaces each file in one step, as another run may be using it.
    pub(super) fn write(&self) -> Result<(), String> {
        self.entries.iter().try_for_each(|(name, entry)| {
            let path = Path::new(&self.directory).join(name);
            self.write_entry(&path, entry).map_err(|error| {
                let advice = "set XDG_CACHE_HOME to a directory that you may write";
                format!("cannot write {}: {error}; {advice}", escaped(path))
            })
        })
    }

    fn write_entry(&self, path: &Path, entry: &Entry) -> io::Result<()> {
        let parent = path.parent().unwrap_or(path);
        fs::create_dir_all(parent)?;
        let mut drafts = tempfile::Builder::new();
        let (text, mode) = match entry {
            Entry::Link(target) => {
                let draft = drafts.make_in(parent, |draft| symlink(target, draft))?;
                return Ok(draft.persist(path)?);
            }
            Entry::Script(body) => {
                let kit = quoted(self.directory.as_ref());
                (
                    format!("#!/bin/sh\nkit={kit}\n{}", body.trim_start()),
                    0o700,
                )
            }
            Entry::Text(text) => (text.clone(), 0o600),
        };
        let mut draft = (drafts.permissions(Permissions::from_mode(mode))).tempfile_in(parent)?;
        draft.write_all(text.as_bytes())?;
        Ok(draft.into_temp_path().persist(path)?)
    }
}

fn entries(agent: &Agent, withheld: &[&str], firn: &Path) -> Vec<(String, Entry)> {
    let start = [
        include_str!("start.sh"),
        &agent.prelude,
        "exec env \"$@\"\n",
    ];
    let unset = withheld.iter().map(|name| format!("unset {name}\n"));
    let narrow = [
        &String::from_iter(unset),
        PLAIN_PATH,
        include_str!("narrow.sh"),
    ];
    let narrowing = format!(
        "let state = {}\nlet private = {}\n\n{}",
        agent.state,
        agent.private,
        include_str!("narrow.ral")
    );
    let shell = || Entry::Script([PLAIN_PATH, include_str!("shell.sh")].concat());
    let shells = (agent.shells.iter()).map(|name| (format!("shells/{name}"), shell()));
    let scripts = (agent.scripts.iter().cloned()).map(|(name, text)| (name, Entry::Script(text)));
    let always = [
        ("start".into(), Entry::Script(start.concat())),
        ("narrow".into(), Entry::Script(narrow.concat())),
        ("narrow.ral".into(), Entry::Text(narrowing)),
        ("bin/firn".into(), Entry::Link(firn.into())),
        (format!("notes/{}", agent.notes), Entry::Text(NOTES.into())),
    ];
    always.into_iter().chain(shells).chain(scripts).collect()
}
