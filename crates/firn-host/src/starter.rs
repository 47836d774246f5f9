//! The profile that `firn init` writes.

use std::path::Path;

use firn_grant::FreezeCtx;
use firn_grant::internal::{project_root, shell_word};

/// A kind of project, known by its manifest.
#[derive(Debug, PartialEq, Eq)]
pub struct Toolchain {
    pub name: &'static str,
    manifests: &'static [&'static str],
    /// The binding of `firn:reasonable` that lists its caches.
    caches: &'static str,
    example: &'static str,
}

const TOOLCHAINS: &[Toolchain] = &[
    Toolchain {
        name: "Cargo",
        manifests: &["Cargo.toml"],
        caches: "cargo-caches",
        example: "cargo test",
    },
    Toolchain {
        name: "npm",
        manifests: &["package.json"],
        caches: "node-caches",
        example: "npm test",
    },
    Toolchain {
        name: "Python",
        manifests: &["pyproject.toml", "setup.py", "requirements.txt", "Pipfile"],
        caches: "python-caches",
        example: "python3 -m pytest",
    },
    Toolchain {
        name: "Go",
        manifests: &["go.mod", "go.work"],
        caches: "go-caches",
        example: "go test ./...",
    },
];

/// A first profile for one project.
pub struct Starter {
    pub toolchains: Vec<&'static Toolchain>,
}

impl Starter {
    /// Looks for manifests in the working directory and above it, as far as the project's root.
    pub fn detect(ctx: &FreezeCtx) -> Self {
        let (cwd, root) = (ctx.cwd(), &project_root(ctx));
        let in_use = |toolchain: &&Toolchain| {
            let mut directories = cwd.ancestors().take_while(|dir| dir.starts_with(root));
            directories.any(|dir| toolchain.manifests.iter().any(|m| dir.join(m).is_file()))
        };
        let toolchains = TOOLCHAINS.iter().filter(in_use).collect();
        Self { toolchains }
    }

    /// A command that uses the profile once it is saved as `file`.
    pub fn example(&self, file: &Path) -> String {
        let command = self.toolchains.first().map_or("make", |t| t.example);
        let base = shell_word(crate::request::as_file_argument(file));
        format!("firn run --base {base} -- {command}")
    }

    pub fn text(&self, file: &Path) -> String {
        let (example, caches) = (self.example(file), self.caches());
        format!(
            "\
# What commands in this project may do. firn loads it only when asked:
#
#     {example}
#
# `firn show --base FILE` prints the result; `firn run --explain` lists what a command lacked.

let base = use 'firn:reasonable'

return [
    exec: [
        allow: $base[run],  # the system, PATH, toolchains, and what the project builds
        # deny: [`name curl],
    ],
    fs: [
        read: [
            ...$base[read],  # the repository, /etc, toolchains and their settings
            # `home datasets,
        ],
        write: [
            ...$base[project],  # the working directory and git's directories
{caches}        ],
        readonly: [
            ...$base[readonly],  # git's hooks, and whatever else runs later outside
            # `cwd .github,
        ],
        deny: [
            ...$base[deny],  # the usual credentials
            # `cwd .env,
        ],
    ],
    # net: `offline,
]
"
        )
    }

    fn caches(&self) -> String {
        let line =
            |binding, owner| format!("            ...$base[{binding}],  # {owner}'s caches\n");
        if self.toolchains.is_empty() {
            return line("caches", "every toolchain");
        }
        let lines = self.toolchains.iter().map(|t| line(t.caches, t.name));
        lines.collect()
    }
}
