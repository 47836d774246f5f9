//! The keys of git's configuration that firn knows. Any other may run something.

use super::config::Setting;

/// What a changeable key may be set to.
#[derive(Clone, Copy)]
pub(crate) enum Values {
    Any,
    OneOf(&'static [&'static str]),
    /// An ordinary URL, or a path where no hook can be planted.
    Address,
    /// The name of a remote that the repository has, or `.`.
    RemoteName,
    WorkTree,
}

/// Keys that run nothing and redirect nothing. `docs/git.md` lists them too.
#[rustfmt::skip]
const CHANGEABLE: &[(&str, Values)] = &[
    // Identity.
    ("user.name", Values::Any), ("user.email", Values::Any),
    ("author.name", Values::Any), ("author.email", Values::Any),
    ("committer.name", Values::Any), ("committer.email", Values::Any),
    // A branch. Editors and `gh` leave the notes, which go with it when it is renamed or deleted.
    ("branch.*.remote", Values::RemoteName), ("branch.*.merge", Values::Any),
    ("branch.*.rebase", Values::Any), ("branch.*.description", Values::Any),
    ("branch.*.vscode-merge-base", Values::Any), ("branch.*.gh-merge-base", Values::Any),
    ("branch.*.github-pr-base-branch", Values::Any), ("branch.*.github-pr-owner-number", Values::Any),
    // What git's own hints tell people to set.
    ("pull.rebase", Values::Any), ("pull.ff", Values::Any), ("push.autosetupremote", Values::Any),
    // A new remote or submodule.
    ("remote.*.url", Values::Address), ("remote.*.fetch", Values::Any),
    ("remote.*.tagopt", Values::Any), ("remote.*.mirror", Values::Any),
    ("remote.*.promisor", Values::Any), ("remote.*.partialclonefilter", Values::Any),
    ("submodule.*.url", Values::Address), ("submodule.*.active", Values::Any),
    ("submodule.*.update", Values::OneOf(&["checkout", "rebase", "merge", "none"])),
    ("submodule.active", Values::Any),
    // Sparse checkout.
    ("core.sparsecheckout", Values::Any), ("core.sparsecheckoutcone", Values::Any),
    ("index.sparse", Values::Any),
    // What `init`, `clone` and `worktree` write.
    ("core.repositoryformatversion", Values::Any), ("core.filemode", Values::Any),
    ("core.bare", Values::Any), ("core.logallrefupdates", Values::Any),
    ("core.symlinks", Values::Any), ("core.ignorecase", Values::Any),
    ("core.precomposeunicode", Values::Any), ("core.worktree", Values::WorkTree),
    ("core.sharedrepository", Values::OneOf(&["1", "group", "true"])),
    ("receive.denynonfastforwards", Values::OneOf(&["true"])),
    ("extensions.objectformat", Values::Any), ("extensions.worktreeconfig", Values::Any),
    ("extensions.refstorage", Values::OneOf(&["files", "reftable"])),
    ("extensions.relativeworktrees", Values::Any), ("extensions.partialclone", Values::RemoteName),
    // What git-lfs writes.
    ("lfs.repositoryformatversion", Values::Any), ("lfs.*.access", Values::Any),
    ("lfs.locksverify", Values::Any), ("lfs.*.locksverify", Values::Any),
    ("filter.lfs.required", Values::Any),
    ("filter.lfs.clean", Values::OneOf(&["git-lfs clean -- %f"])),
    ("filter.lfs.smudge", Values::OneOf(&["git-lfs smudge -- %f", "git-lfs smudge --skip -- %f"])),
    ("filter.lfs.process", Values::OneOf(&["git-lfs filter-process", "git-lfs filter-process --skip"])),
];

/// Those that may change only for a remote or submodule that the run itself has added.
const OF_A_NEW_SOURCE: [&str; 2] = ["remote.*", "submodule.*.url"];

/// How a key names what git runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    /// A line for the shell.
    Command,
    /// The same, after a `!`.
    CommandAfterBang,
    /// A path if it has a slash, and otherwise a name on `PATH`.
    Program,
    Hooks,
    Include,
}

#[rustfmt::skip]
const RUNNING: &[(Naming, &[&str])] = &[
    (Naming::Hooks, &["core.hookspath"]),
    (Naming::Include, &["include.path", "includeif.*.path"]),
    (Naming::CommandAfterBang, &["alias.*", "submodule.*.update"]),
    (Naming::Command, &[
        "core.fsmonitor", "hook.*.command", "core.editor", "sequence.editor", "core.pager",
        "pager.*", "core.sshcommand", "core.gitproxy", "core.alternaterefscommand",
        "interactive.difffilter", "diff.external", "diff.*.command", "diff.*.textconv",
        "filter.*.clean", "filter.*.smudge", "filter.*.process", "merge.*.driver",
        "difftool.*.cmd", "mergetool.*.cmd", "credential.helper", "credential.*.helper",
        "remote.*.uploadpack", "remote.*.receivepack", "uploadpack.packobjectshook",
        "gc.recentobjectshook", "gpg.ssh.defaultkeycommand", "trailer.*.cmd", "trailer.*.command",
        "tar.*.command", "browser.*.cmd", "man.*.cmd", "guitool.*.cmd", "imap.tunnel",
        "sendemail.*cmd", "lfs.extension.*.clean", "lfs.extension.*.smudge", "instaweb.httpd",
    ]),
    (Naming::Program, &[
        "core.askpass", "gpg.program", "gpg.*.program", "difftool.*.path", "mergetool.*.path",
        "browser.*.path", "man.*.path", "sendemail.smtpserver", "sendemail.*.smtpserver",
        "lfs.customtransfer.*.path", "svn.authorsprog",
    ]),
];

impl Setting {
    /// `None` unless a confined command may change it.
    pub(crate) fn changeable_to(&self) -> Option<Values> {
        let mut rows = CHANGEABLE.iter();
        rows.find_map(|(key, values)| self.is(key).then_some(*values))
    }

    /// Whether it says where a remote or a submodule is.
    pub(crate) fn says_where(&self) -> bool {
        matches!(self.changeable_to(), Some(Values::Address)) || self.is("remote.*.pushurl")
    }

    pub(crate) fn needs_a_new_source(&self) -> bool {
        OF_A_NEW_SOURCE.iter().any(|key| self.is(key))
    }

    pub(super) fn naming(&self) -> Option<Naming> {
        let mut rows = RUNNING.iter();
        rows.find_map(|(naming, keys)| keys.iter().any(|key| self.is(key)).then_some(*naming))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_each_changeable_key() {
        let manual = include_str!("../../../../docs/git.md").to_lowercase();
        for (key, _) in super::CHANGEABLE {
            let (section, name) = key.rsplit_once('.').unwrap();
            let mut rows = manual
                .lines()
                .filter(|it| it.starts_with(&format!("| `{section}` ")));
            assert!(rows.any(|row| row.contains(&format!("`{name}`"))), "{key}");
        }
    }
}
