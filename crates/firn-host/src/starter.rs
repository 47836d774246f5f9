//! The profile that `firn init` writes.

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::{Anchor, project_root, repository_root};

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

/// What a profile that firn writes starts the project's places from.
pub(crate) fn project_anchor(ctx: &FreezeCtx) -> Anchor {
    match repository_root(ctx).is_some() || project_root(ctx) != ctx.cwd() {
        true => Anchor::Project,
        false => Anchor::Cwd,
    }
}

/// A first profile for one project.
pub struct StarterProfile {
    pub toolchains: Vec<&'static Toolchain>,
    anchor: Anchor,
}

impl StarterProfile {
    /// Looks for manifests in the working directory and above it, as far as the project's root.
    pub fn detect(ctx: &FreezeCtx) -> Self {
        let (cwd, root) = (ctx.cwd(), &project_root(ctx));
        let in_use = |toolchain: &&Toolchain| {
            let mut directories = cwd.ancestors().take_while(|dir| dir.starts_with(root));
            directories.any(|dir| toolchain.manifests.iter().any(|m| dir.join(m).is_file()))
        };
        let toolchains = TOOLCHAINS.iter().filter(in_use).collect();
        Self {
            toolchains,
            anchor: project_anchor(ctx),
        }
    }

    /// A command that this project is likely to run.
    pub fn usual_command(&self) -> &'static str {
        self.toolchains.first().map_or("make", |t| t.example)
    }

    pub fn text(&self) -> String {
        let (caches, here) = (self.caches(), self.anchor);
        let whole = match here {
            Anchor::Project => {
                "            `project .,  # the whole repository, from any directory in it\n"
            }
            _ => "",
        };
        format!(
            "\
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
{whole}{caches}        ],
        readonly: [
            ...$base[readonly],  # git's hooks, and whatever else runs later outside
            # `{here} .github,
        ],
        deny: [
            ...$base[deny],  # the usual credentials
            # `{here} .env,
            # `matching [under: `{here} ., names: ['*.pem', '*.key']],
        ],
    ],
    # connect: [allow: [`host example.org, `port 5432]],  # only these; net: `offline is none
    # env: [allow: ['*'], deny: [DATABASE_URL]],
    # secrets: [`sealed [name: API_TOKEN, hosts: [api.example.org]], `ssh git.example.org],
    # limits: [seconds: 3600, memory: 8G, processes: 4096],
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
