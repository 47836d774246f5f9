//! Which changed files a person should read first, and which directories nobody reads.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use firn_grant::internal::authoring::ToolName;

/// Each is found in any directory of a project but a dependency's, with all that lies in it.
#[rustfmt::skip]
const RUN_LATER: &[&str] = &[
    // Hooks, and what decides which filters and submodules git uses.
    ".husky", ".githooks", ".git/hooks", ".git/config", ".git/config.worktree", ".git/info/attributes",
    ".gitattributes", ".gitmodules", ".pre-commit-config.y*ml", "lefthook*", ".lefthook*",
    ".lintstagedrc*", ".overcommit.yml",
    // Builds and task runners.
    "Makefile", "GNUmakefile", "Makefile.am", "Makefile.in", "*.mk", "configure", "configure.ac",
    "CMakeLists.txt", "*.cmake", "meson.build", "build.ninja", "SConstruct", "justfile", ".justfile",
    "Taskfile.y*ml", "BUILD.bazel", "MODULE.bazel", "WORKSPACE.bazel", "*.bzl", ".bazelrc", "build.zig",
    "Dockerfile*", "Containerfile", "compose.y*ml", "docker-compose*.y*ml", "Vagrantfile",
    "flake.nix", "shell.nix", "default.nix", "devbox.json", "firn.ral",
    "Cargo.toml", "Cargo.lock", "build.rs", ".cargo/config*", "rust-toolchain*",
    "package.json", "package-lock.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock",
    "bun.lock*", "bunfig.toml", "deno.json*", ".npmrc", ".yarnrc*", ".pnpmfile.*", "binding.gyp",
    "*.config.js", "*.config.cjs", "*.config.mjs", "*.config.ts", "*.config.mts", ".eslintrc.*js",
    "gulpfile.*", "Gruntfile.*",
    "setup.py", "setup.cfg", "pyproject.toml", "requirements*.txt", "uv.lock", "poetry.lock", "Pipfile",
    "conftest.py", "noxfile.py", "tox.ini", "sitecustomize.py", "*.pth",
    "go.mod", "go.work", "Gemfile", "Rakefile", "*.gemspec", "composer.json", "mix.exs", "Package.swift",
    "pom.xml", "*.gradle", "*.gradle.kts", "gradlew", "gradle/wrapper", "mvnw", ".mvn", "build.sbt",
    "*.csproj", "*.fsproj", "Directory.Build.*",
    // Continuous integration.
    ".github/workflows", ".github/actions", ".gitlab-ci.yml", ".gitlab/ci", ".circleci", ".buildkite",
    ".travis.yml", ".drone.yml", ".woodpecker*", ".forgejo/workflows", ".gitea/workflows", ".ci",
    "Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", "cloudbuild.y*ml",
    // Editors and shells.
    ".vscode", "*.code-workspace", ".devcontainer*", ".idea", ".zed", ".helix", ".nvim.lua", ".exrc",
    ".dir-locals.el", ".envrc", ".tool-versions", "mise.toml", "mise.*.toml", ".mise*", "mise",
    ".config/mise*", ".rtx*.toml",
    // Agents, and the instructions that they follow.
    ".mcp.json", ".claude", ".codex", ".gemini", ".opencode", "opencode.json*", "tui.json*", ".cursor",
    ".cursorrules", ".aider.conf.yml", ".github/hooks", ".github/mcp.json", ".github/extensions",
    ".github/agents", ".github/copilot*", "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md",
];

const GENERATED: [&str; 12] = [
    "node_modules",
    "target",
    ".venv",
    "venv",
    "__pycache__",
    ".tox",
    ".mypy_cache",
    ".pytest_cache",
    ".gradle",
    ".next",
    ".yarn",
    ".terraform",
];

/// Whether a tool runs or obeys the file at this path from a project's root.
pub fn may_run_later(relative: &Path) -> bool {
    static NAMES: LazyLock<Vec<ToolName>> = LazyLock::new(|| {
        let names = RUN_LATER
            .iter()
            .map(|name| ToolName::try_from((*name).to_owned()));
        names.flatten().collect()
    });
    ToolName::any_covers(&NAMES, relative)
}

/// Whether a build or a package manager fills a directory of this name.
pub fn is_generated(name: &OsStr) -> bool {
    GENERATED.iter().any(|it| name == *it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_found_in_a_subdirectory_and_not_in_a_dependency() {
        for name in RUN_LATER {
            let example = name.replace('*', "a");
            assert!(may_run_later(&Path::new("app").join(&example)), "{name}");
            assert!(
                !may_run_later(&Path::new("node_modules/a").join(&example)),
                "{name}"
            );
        }
        assert!(!may_run_later("src/main.rs".as_ref()));
    }
}
