//! A ceiling as a person takes it in: a short list entry by entry, a long one as a few lines.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use firn_grant::Origin;
use firn_grant::internal::authoring::{Entry, Layer, List, Target, VerbAxis};
use firn_grant::internal::enforcer::{Limit, Network, within};
use firn_grant::internal::messages::{escaped, shell_word};
use firn_host::{Ceiling, Remark};
use strum::VariantArray;

use crate::output::{BOLD, CAUTION, DIM};
use crate::settings::{self, Entries};

const WIDTH: usize = 100;
const INDENT: usize = 12;
/// A list of at most this many entries gets a line for each.
const SHORT: usize = 8;

const LISTS: [(List, &str); 6] = [
    (List::Write, "write"),
    (List::Read, "read"),
    (List::AllowExec, "run"),
    (List::Readonly, "readonly"),
    (List::Deny, "deny"),
    (List::DenyExec, "deny run"),
];

pub(crate) fn network(ceiling: &Ceiling) -> &'static str {
    match ceiling.stack.network() {
        Network::Offline => "offline",
        Network::Managed => "managed",
        Network::Open => "open",
    }
}

/// Where a program can make another and run it, which an `exec` list then does not limit.
pub(crate) fn writable_and_runnable(ceiling: &Ceiling) -> Vec<PathBuf> {
    let both = ceiling.stack.projection().writable_and_runnable();
    both.iter().map(|tree| tree.path().to_owned()).collect()
}

pub(crate) fn remarks(ceiling: &Ceiling) -> impl Iterator<Item = Remark> {
    ceiling.remarks.iter().cloned().chain(ceiling.idle_pins())
}

pub(crate) struct Summary<'a>(pub(crate) &'a Ceiling);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(ceiling) = self;
        if ceiling.stack.is_restrictive() {
            for layer in ceiling.stack.layers() {
                self.layer(f, layer)?;
            }
            self.overall(f)?;
        } else {
            writeln!(
                f,
                "Nothing is restricted: every program, path, verb and network call is permitted."
            )?;
        }
        for remark in remarks(ceiling) {
            writeln!(f, "{CAUTION}warning:{CAUTION:#} {}", remark.text)?;
        }
        Ok(())
    }
}

impl Summary<'_> {
    fn layer(&self, f: &mut fmt::Formatter, layer: &Layer) -> fmt::Result {
        let Layer { policy, origin } = layer;
        writeln!(f, "{BOLD}{origin}{BOLD:#}")?;
        if !policy.is_restrictive() {
            return writeln!(f, "  restricts nothing");
        }
        for (list, label) in LISTS {
            let is_open = match list {
                List::Read => policy.omits(list) || is_everything(layer, List::Write),
                List::Write | List::AllowExec => policy.omits(list),
                _ => policy.entries(list).next().is_none(),
            };
            if !is_open && (list.excludes() || !is_everything(layer, list)) {
                row(f, label, &self.list(policy.entries(list).collect()))?;
            }
        }
        if policy.is_offline() {
            row(f, "net", &["offline".into()])?;
        }
        for settings in settings::rows(layer) {
            if let Some(entries) = settings
                .entries
                .filter(|it| settings.allows || !it.is_empty())
            {
                row(f, settings.label, &by_origin(entries))?;
            }
        }
        let limits = policy
            .each_limits()
            .flat_map(|(limits, added)| limits.each().map(move |it| (limit(it), added)));
        if !policy.limits().is_unlimited() {
            row(f, "limits", &by_origin(limits.collect()))?;
        }
        for axis in VerbAxis::VARIANTS {
            if let Some(verbs) = policy.verbs(*axis) {
                row(
                    f,
                    &axis.to_string(),
                    &flow(verbs.iter().map(ToString::to_string)),
                )?;
            }
        }
        Ok(())
    }

    /// What fragments added is always told entry by entry, since the user asked for it.
    fn list(&self, entries: Vec<(&Entry, Option<&Origin>)>) -> Vec<String> {
        let is_long = entries.iter().filter(|(_, added)| added.is_none()).count() > SHORT;
        let (brief, full): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .partition(|(entry, added)| is_long && added.is_none() && entry.target().is_plain());
        let mut lines = self.briefly(brief.into_iter().map(|(entry, _)| entry));
        lines.extend(full.into_iter().map(|(entry, added)| in_full(entry, added)));
        lines
    }

    fn briefly<'a>(&self, entries: impl Iterator<Item = &'a Entry>) -> Vec<String> {
        let (mut words, mut absent) = (Vec::new(), 0);
        for entry in entries {
            let path = entry.frozen().first().map(|path| path.real());
            match (entry.target(), path) {
                (Target::Selector(selector), _) if !entry.is_void() => {
                    words.push(format!("`{selector}"));
                }
                (Target::Name(name), _) => words.push(shell_word(name)),
                (_, Some(path)) if path.exists() || within(self.0.ctx.cwd(), path) => {
                    words.push(self.short(path));
                }
                _ => absent += 1,
            }
        }
        let mut seen = HashSet::new();
        words.retain(|word| seen.insert(word.clone()));
        words.extend((absent > 0).then(|| format!("(+{absent} absent)")));
        flow(words)
    }

    fn overall(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(ceiling) = self;
        writeln!(
            f,
            "{BOLD}in all{BOLD:#} {DIM}(. is {}){DIM:#}",
            escaped(ceiling.ctx.cwd())
        )?;
        let mut net = vec![network(ceiling).to_owned()];
        if ceiling.stack.network() == Network::Managed {
            net.extend(ceiling.pins.iter().map(|pin| format!("--resolve {pin}")));
        }
        row(f, "network", &flow(net))?;
        let limits = ceiling.stack.limits();
        if !limits.is_unlimited() {
            row(f, "limits", &flow(limits.each().map(limit)))?;
        }
        let mut dropped: Vec<_> = ceiling.dropped_variables().map(escaped).collect();
        dropped.sort();
        if !dropped.is_empty() {
            row(
                f,
                "drops",
                &flow(dropped.iter().map(|name| format!("${name}"))),
            )?;
        }
        let sealed = ceiling.sealed_variables();
        if !sealed.is_empty() {
            let is_set = |name: &str| ceiling.ctx.var(name).is_some();
            let word = |name: &str| {
                format!(
                    "${}{}",
                    escaped(name),
                    if is_set(name) { "" } else { " (not set)" }
                )
            };
            row(f, "seals", &flow(sealed.into_iter().map(word)))?;
        }
        if let Some(own) = ceiling.own_place() {
            row(f, "own place", &[self.short(own.directory())])?;
            row(
                f,
                "sets",
                &flow(own.variables().map(|(name, _)| format!("${name}"))),
            )?;
        }
        let both = writable_and_runnable(ceiling);
        if !both.is_empty() {
            let mut lines = flow(both.iter().map(|path| self.short(path)));
            lines.insert(0, format!("{CAUTION}both writable and runnable{CAUTION:#}, so a program can run what it writes there:"));
            row(f, "caution", &lines)?;
        }
        Ok(())
    }

    /// From the working directory or from home, whichever is closer.
    fn short(&self, path: &Path) -> String {
        let ctx = &self.0.ctx;
        let anchors = [(".", Some(ctx.cwd())), ("~", ctx.home())];
        let spellings = anchors.into_iter().filter_map(|(sign, anchor)| {
            let rest = path
                .strip_prefix(anchor.filter(|dir| dir.parent().is_some())?)
                .ok()?;
            Some(match rest.as_os_str().is_empty() {
                true => sign.to_owned(),
                false => format!("{sign}/{}", shell_word(rest)),
            })
        });
        spellings
            .min_by_key(String::len)
            .unwrap_or_else(|| shell_word(path))
    }
}

fn is_everything(layer: &Layer, list: List) -> bool {
    let mut paths = layer
        .policy
        .entries(list)
        .flat_map(|(entry, _)| entry.frozen());
    paths.any(|path| path.real().parent().is_none())
}

fn in_full(entry: &Entry, added: Option<&Origin>) -> String {
    let target = match entry.project() {
        Some(_) => "`triggers".to_owned(),
        None => entry.target().to_string(),
    };
    let paths: Vec<_> = entry.real_paths().iter().map(shell_word).collect();
    let frozen = match paths.join(" ") {
        root if let Some((_, project)) = entry.project() => {
            let names = project.held_names().len();
            format!("  {root}  (.git/hooks, .git/config and {names} names)")
        }
        _ if entry.is_void() => "  (nothing on this host)".to_owned(),
        paths if paths.is_empty() || target.ends_with(&format!(" {paths}")) => String::new(),
        paths => format!("  {paths}"),
    };
    let added = added.map(|origin| format!("  ({origin})"));
    format!("{target}{DIM}{frozen}{}{DIM:#}", added.unwrap_or_default())
}

fn limit(limit: Limit) -> String {
    format!("{}: {}", limit.key(), limit.value())
}

/// Entries in a row, with each fragment's name after those that it added.
fn by_origin(entries: Entries<'_>) -> Vec<String> {
    let groups = entries.chunk_by(|(_, a), (_, b)| a == b);
    let lines = groups.flat_map(|group| {
        let mut lines = flow(group.iter().map(|(text, _)| text.clone()));
        if let (Some(last), [(_, Some(origin)), ..]) = (lines.last_mut(), group) {
            *last += &format!("{DIM}  ({origin}){DIM:#}");
        }
        lines
    });
    lines.collect()
}

/// Fills lines with words.
fn flow(words: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if INDENT + line.len() + word.len() + 2 <= WIDTH => {
                line.extend(["  ", &word]);
            }
            _ => lines.push(word),
        }
    }
    lines
}

fn row(f: &mut fmt::Formatter, label: &str, lines: &[String]) -> fmt::Result {
    let text = match lines {
        [] => "(none)".to_owned(),
        lines => lines.join(&format!("\n{:INDENT$}", "")),
    };
    writeln!(f, "  {label:0$}{text}", INDENT - 2)
}
