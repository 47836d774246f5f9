//! What firn's other crates need, by the job that needs it. It may change in any release.

/// A stack as real paths, for whatever holds children to it or watches them: `firn-sandbox`,
/// `firn-proxy`, and `firn-host`'s reports. It has no layers, entries or origins.
pub mod enforcer {
    pub use crate::exclusion::{Excluded, Exclusion};
    pub use crate::interpreter::{has_byte_order_mark, interpreters_of, missing_interpreter};
    pub use crate::limits::{Limit, Limits, size_in_bytes};
    pub use crate::network::Network;
    pub use crate::path::{Allowance, Link, tree_order, within};
    pub use crate::pattern::PatternTree;
    pub use crate::projection::Projection;
    pub use crate::request::Access;
    pub use crate::sent::SentStack;
    pub use crate::variables::Variables;

    /// Holding what a project's tools run later.
    pub mod triggers {
        pub use crate::git::index::LONGEST;
        pub use crate::path::{Files, Found};
        pub use crate::triggers::{
            Accepted, Arrival, Author, Change, Closing, Holder, Judging, Notice, Project, Rewrite,
            Ruling, Sandbox, Surroundings,
        };
    }

    /// What stays usable under any `fs` table.
    pub mod floor {
        pub use crate::floor::*;
    }

    /// For `#[serde(with)]` on paths that may not be Unicode.
    pub mod lossless {
        pub use crate::path::lossless::{deserialize, serialize};
    }
}

/// The changes of a recorded run, from the enforcers to `firn-journal`, and what that must know of
/// git.
pub mod recording {
    pub use crate::git::index::staged;
    pub use crate::witness::{Change, Identity, Move, Outcome, Target, Witness};
}

/// Hosts and ports as `connect` states them, for the proxy and the flags.
pub mod network {
    pub use crate::network::{
        Destination, Destinations, Endpoint, Host, HostError, HostRule, LOOPBACK, Port, PortRange,
        inward_kind,
    };
}

/// Credentials, for the flags that name them and for the crates that hold them for programs.
pub mod secrets {
    pub use crate::git::git_user_configuration;
    pub use crate::secrets::{
        AGENT_VARIABLE, Credentials, HTTPS_PORT, LiveSeal, SSH_PORT, Seal, SealError, Secret,
        SecretUse, has_known_prefix,
    };
    pub use crate::variables::looks_like_credential;
}

/// The shape of a grant's record, for whatever reads one before it is decoded: the type checker,
/// and completion at the prompt.
pub mod schema {
    pub use crate::complaint::Complaint;
    pub use crate::schema::{
        Basic, EXEC, FS, Field, Found, GRANT, Holds, LATER_WORDS, Payload, Scalar, Table,
        Vocabulary, later_word, later_words_in,
    };
}

/// Files as a stack lets a script see them, for the shell and its line editor.
#[cfg(unix)]
pub mod guard {
    pub use crate::guard::{Browser, Guard, GuardError, Info, Kind, Listed, Listing, Replacement};
}

/// Entries as their authors spell them, for the tools that write, show, compare and explain
/// profiles: `firn-host`, `firn-cli`, and the builtins that profiles call.
pub mod authoring {
    pub use crate::admit::find_program;
    pub use crate::capabilities::{Connect, Env};
    pub use crate::diff::{Acknowledged, Comparison, Difference, compare, gains};
    pub use crate::doubts::{Authorship, Doubter};
    pub use crate::entry::{Entry, List, Target, Triggers};
    pub use crate::git::{
        git_certificates, git_directories, git_trigger_paths, git_triggers, git_user_files,
        main_worktree, project_root, repository_root,
    };
    pub use crate::judge::{Obstacle, Remedy};
    pub use crate::layers::Layer;
    pub use crate::pattern::Names;
    pub use crate::place::{Anchor, Place};
    pub use crate::selector::Selector;
    pub use crate::triggers::ToolName;
    pub use crate::variables::Wildcard;
    pub use crate::verb::VerbAxis;
}

/// Users' text and advice in messages, for every crate.
pub mod messages {
    pub use crate::advice::{Addition, Advice, Slot, WORDING};
    pub use crate::text::{escaped, nearest, nearest_cost, shell_word, word};
    pub use crate::wording::Wording;
}
