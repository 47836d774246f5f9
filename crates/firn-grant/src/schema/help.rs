//! One line on each tag, for editors. A key's line is in its table.

use super::Vocabulary;
use crate::place::Anchor;
use crate::selector::Selector;
use crate::verb::Verb;

impl Vocabulary {
    /// What `tag` means, if it is one of these tags.
    pub fn help(self, tag: &str) -> Option<&'static str> {
        self.payload(tag)?;
        let derived = match self {
            Self::EditorVerb | Self::ShellVerb => tag.parse().ok().map(of_verb),
            _ => (tag.parse().ok().map(of_anchor)).or(tag.parse().ok().map(of_selector)),
        };
        derived.or(of_own_tag(tag))
    }
}

fn of_own_tag(tag: &str) -> Option<&'static str> {
    Some(match tag {
        "offline" => "No network",
        "name" => "The program of this name that firn's own PATH finds",
        "dir" => "Every program beneath a place, or in a selector's directories",
        "matching" => "The names under a place that match patterns, as in .gitignore",
        "triggers" => "The files in a project that git, editors and agents run later",
        "host" => "A host's name or address, on ports 80 and 443 unless it names another",
        "port" => "One port of the host's loopback",
        "ports" => "A range of ports of the host's loopback",
        "plain" => "A variable whose value programs get as it is",
        "sealed" => "A variable whose value is added only to requests for some hosts",
        "git-login" => "A sealed password that git may use for this host",
        "ssh" => "An ssh agent that signs only a login to this host",
        "git-signing" => "An ssh agent that signs only commits and tags",
        _ => return None,
    })
}

fn of_anchor(anchor: Anchor) -> &'static str {
    match anchor {
        Anchor::Absolute => "An absolute path",
        Anchor::Cwd => "A path from the working directory, as it is when the grant is loaded",
        Anchor::Project => "A path from the project's root, or else from the working directory",
        Anchor::Home => "A path from the home directory",
        Anchor::Tempdir => "A path from the host's shared temporary directory",
        Anchor::Gitdir => "A path from the git directory of the nearest repository",
        Anchor::Gitcommon => "A path from the git directory that linked worktrees share",
        Anchor::XdgConfig => "A path from $XDG_CONFIG_HOME, or else from ~/.config",
        Anchor::XdgData => "A path from $XDG_DATA_HOME, or else from ~/.local/share",
        Anchor::XdgCache => "A path from $XDG_CACHE_HOME, or else from ~/.cache",
        Anchor::XdgState => "A path from $XDG_STATE_HOME, or else from ~/.local/state",
        Anchor::XdgBin => "A path from $XDG_BIN_HOME, or else from ~/.local/bin",
    }
}

fn of_selector(selector: Selector) -> &'static str {
    match selector {
        Selector::System => "The system's directories of programs and libraries",
        Selector::Path => "The absolute entries of PATH",
        Selector::Scratch => "The launch's private temporary directory",
        _ => "The directories where this toolchain or package manager keeps its programs",
    }
}

fn of_verb(verb: Verb) -> &'static str {
    match verb {
        Verb::Read => "A key's block may read the line being edited, and the history",
        Verb::Write => "A key's block may change or enter the line being edited",
        Verb::Tui => "A key's block may take over the terminal",
        Verb::Chdir => "The script may change its working directory with cd",
        Verb::Detach => "The script may start a program that outlives it",
    }
}
