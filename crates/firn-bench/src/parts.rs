//! What the command line can name: groups, and the parts that they are made of.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::lab::Lab;
use crate::{
    authoring, builds, editor, files, git, glob, launch, live, mcp, peers, policy, proxy, record,
    secrets, shell, work,
};

/// A few rows with a set-up of their own, so that they can run alone.
pub(crate) struct Part {
    name: &'static str,
    pub(crate) print_rows: fn(&Lab) -> Result<()>,
}

const fn part(name: &'static str, print_rows: fn(&Lab) -> Result<()>) -> Part {
    Part { name, print_rows }
}

const BUBBLEWRAP: Part = part("bubblewrap", launch::beside_bubblewrap);
const ONE_GRANT: Part = part("one-grant", launch::within_one_grant);
const GREP: Part = part("grep", files::search);
const UNPACK: Part = part("unpack", files::unpack);
const WORKTREES: Part = part("worktrees", git::launches_among_worktrees);
const GLOB: Part = part("glob", glob::beside_find);
const WRITERS: Part = part("writers", files::make_at_once);
const PATTERN_LAUNCH: Part = part("pattern-launch", policy::launches_with_a_pattern);
const REWRITE: Part = part("rewrite", record::rewrites);

const GROUPS: &[(&str, &[Part])] = &[
    (
        "targets",
        &[
            BUBBLEWRAP,
            ONE_GRANT,
            GREP,
            UNPACK,
            WORKTREES,
            GLOB,
            WRITERS,
            PATTERN_LAUNCH,
            REWRITE,
        ],
    ),
    (
        "work",
        &[
            part("npm", work::npm::clean_install),
            part("checkout", work::git::checkout),
            part("status", work::git::status),
            part("pytest", work::pytest::test_suite),
            part("make", work::make::parallel_build),
        ],
    ),
    (
        "launch",
        &[
            BUBBLEWRAP,
            part("supervised-launch", launch::without_namespaces),
            part("launch-memory", launch::memory),
            ONE_GRANT,
            part("sizes", launch::by_size),
        ],
    ),
    (
        "peers",
        &[
            part("agent-peers", peers::with_namespaces),
            part("landlock-peers", peers::without_namespaces),
        ],
    ),
    ("files", &[GREP, UNPACK, GLOB, WRITERS]),
    (
        "policy",
        &[
            PATTERN_LAUNCH,
            part("pattern-opens", policy::opens_under_patterns),
            part("hosts", policy::requests_among_hosts),
            part("limits-and-trust", policy::launches_with_limits_or_trust),
        ],
    ),
    (
        "git",
        &[
            part("tracked", git::launches_among_tracked_files),
            WORKTREES,
            part("git-commands", git::commands),
        ],
    ),
    (
        "record",
        &[
            REWRITE,
            part("large-file", record::remove_a_large_file),
            part("large-tree", record::in_a_large_tree),
        ],
    ),
    ("live", &[part("live", live::run)]),
    ("builds", &[part("builds", builds::run)]),
    ("shell", &[part("shell", shell::run)]),
    ("authoring", &[part("authoring", authoring::run)]),
    ("proxy", &[part("proxy", proxy::run)]),
    ("secrets", &[part("secrets", secrets::run)]),
    ("mcp", &[part("mcp", mcp::run)]),
    ("editor", &[part("editor", editor::run)]),
];

fn memberships() -> impl Iterator<Item = (&'static str, &'static Part)> {
    GROUPS
        .iter()
        .flat_map(|(group, parts)| parts.iter().map(|part| (*group, part)))
}

pub(crate) fn names() -> BTreeSet<&'static str> {
    memberships()
        .flat_map(|(group, part)| [group, part.name])
        .collect()
}

/// In the order of `names`, or all if there are none. A part in two groups comes once.
pub(crate) fn select(names: &[String]) -> Vec<&'static Part> {
    let mut selected: Vec<_> = match names {
        [] => memberships().map(|(_, part)| part).collect(),
        names => names.iter().flat_map(|name| named(name)).collect(),
    };
    let mut seen = BTreeSet::new();
    selected.retain(|part| seen.insert(part.name));
    selected
}

fn named(name: &str) -> impl Iterator<Item = &'static Part> {
    memberships()
        .filter(move |(group, part)| name == *group || name == part.name)
        .map(|(_, part)| part)
}

/// For `--help`.
pub(crate) fn listing() -> String {
    let lines = GROUPS.iter().map(|(group, parts)| {
        let parts: Vec<_> = parts.iter().map(|part| part.name).collect();
        format!("\n  {group:10} {}", parts.join(" "))
    });
    format!("Groups and their parts:{}", lines.collect::<String>())
}
