//! The shell commands of an agent, started as the real one starts them.

use super::{KEY, TIERS, with_agent};
use crate::fixture::{Fixture, SECRET};
use crate::outcome::Outcome;

/// Each agent with a key, a login, and how it runs `$COMMAND`.
const WAYS: [(&str, &str, &str, &str); 6] = [
    (
        "claude",
        "ANTHROPIC_API_KEY",
        ".claude/.credentials.json",
        PREFIXED,
    ),
    (
        "codex",
        "OPENAI_API_KEY",
        ".codex/auth.json",
        r#"for word; do case $word in *.set.BASH_ENV=*) export "${word#*.set.}" ;; esac; done
        /bin/bash -c "$COMMAND""#,
    ),
    (
        "codex",
        "CODEX_API_KEY",
        ".codex/auth.json",
        r#"sh -c "$COMMAND""#,
    ),
    (
        "gemini",
        "GEMINI_API_KEY",
        ".gemini/oauth_creds.json",
        r#"bash -c "$COMMAND""#,
    ),
    (
        "opencode",
        "GROQ_API_KEY",
        ".local/share/opencode/auth.json",
        r#"shell=${OPENCODE_CONFIG_CONTENT##*:\"}; "${shell%\"*}" -c "$COMMAND""#,
    ),
    (
        "aider",
        "XAI_API_KEY",
        ".aider/oauth-keys.env",
        r#""$SHELL" -c "$COMMAND""#,
    ),
];
const PREFIXED: &str = r#""$CLAUDE_CODE_SHELL_PREFIX" "$COMMAND""#;

/// Has Claude Code run `command`, and proves that it started.
fn as_claudes(fixture: &Fixture, before: &str, flags: &str, command: &str) -> Outcome {
    fixture.program("../bin/claude", PREFIXED);
    fixture.write("../command", format!("echo started; {command}"));
    let start = format!("ANTHROPIC_API_KEY={KEY} $FIRN agent claude {flags}");
    let outcome = fixture.sh(&format!(r#"COMMAND="$(cat ../command)" {before} {start}"#));
    outcome.says("started\n");
    outcome
}

#[test]
fn commands_have_neither_the_login_nor_the_key_that_the_agent_has() {
    for (name, key, login, way) in WAYS {
        let look = format!("cat ~/{login}; env | grep -q KEY=sk[-] && echo key; echo done");
        let fixture = with_agent(name, &format!("eval \"$COMMAND\"; {way}"));
        fixture.write(fixture.home.join(login), format!("{SECRET}\n"));
        for tier in TIERS {
            let run = format!("COMMAND='{look}' {key}={KEY} $FIRN agent {name} {tier}");
            fixture
                .sh(&run)
                .succeeds()
                .prints(&format!("{SECRET}\nkey\ndone\ndone\n"));
        }
    }
}

#[test]
fn commands_see_only_the_state_that_they_need_and_add_none() {
    for tier in TIERS {
        let fixture = Fixture::new();
        fixture.write("../home/.claude/projects/talk", SECRET);
        fixture.write("../home/.claude.json", SECRET);
        fixture.write("../home/.claude/shell-snapshots/one", "snapshot");
        fixture.write("../home/.claude/session-env/old", "");
        let look = "cd ~/.claude; cat projects/talk ../.claude.json shell-snapshots/one
            touch CLAUDE.md shell-snapshots/two session-env/new";
        as_claudes(&fixture, "", tier, look)
            .says("snapshot")
            .lacks(SECRET);
        assert!(fixture.exists("../home/.claude/session-env/new"));
        let planted =
            ["CLAUDE.md", "shell-snapshots/two"].map(|it| fixture.home.join(".claude").join(it));
        assert!(!planted.iter().any(|it| it.exists()));
        fixture
            .inside(&["--extend", "claude-code"], look)
            .says(SECRET);
        assert!(planted.iter().all(|it| it.exists()));
    }
}

#[test]
fn no_command_can_change_what_narrows_the_next() {
    let change = r#"echo 'exit 0' >"$CLAUDE_CODE_SHELL_PREFIX""#;
    for tier in TIERS {
        let (fixture, flags) = (Fixture::new(), format!("{tier} --write ~/.cache"));
        as_claudes(&fixture, "", &flags, "touch ~/.cache/other").succeeds();
        as_claudes(&fixture, "", &flags, change).fails();
    }
}

#[test]
fn the_users_own_credentials_are_for_the_commands() {
    let before = format!("KEPT_TOKEN=kept SEALED_TOKEN=ghp_{SECRET} OTHER_TOKEN=other");
    let look = "echo $KEPT_TOKEN/${SEALED_TOKEN%%_*}/$OTHER_TOKEN/${ANTHROPIC_API_KEY%%-*}";
    let flags = "--keep-env KEPT_TOKEN --seal SEALED_TOKEN=a.test";
    let fixture = Fixture::new();
    as_claudes(&fixture, &before, flags, look).prints("started\nkept/ghp//\n");
    let flags = "--seal ANTHROPIC_API_KEY=a.test";
    as_claudes(&fixture, &before, flags, look).prints("started\n///sk\n");
}

#[test]
fn a_command_keeps_its_status_and_streams_and_finds_firn() {
    let fixture = Fixture::new();
    let run = as_claudes(
        &fixture,
        "",
        "",
        "firn why write made && echo own >&2; exit 7",
    );
    run.exits(7);
    assert_eq!(run.stderr.lines().next(), Some("own"), "{run}");
    assert_eq!(run.stderr.lines().count(), 2, "{run}");
    as_claudes(
        &fixture,
        "",
        "",
        "firn why read ~/.claude/.credentials.json",
    )
    .exits(1);
}

#[test]
fn the_users_own_prefix_still_wraps_each_command() {
    let fixture = Fixture::new();
    let prefix = fixture.program("../bin/wrap", r#"echo wrapped; exec sh -c "$1""#);
    as_claudes(
        &fixture,
        &format!("CLAUDE_CODE_SHELL_PREFIX={prefix}"),
        "",
        "",
    )
    .prints("wrapped\nstarted\n");
}

#[test]
fn an_agent_that_a_script_starts_is_not_narrowed_itself() {
    let fixture = with_agent("gemini", r#"exec bash "${0%/*}/real""#);
    let login = "cat ~/.gemini/oauth_creds.json";
    fixture.write("../bin/real", format!("{login}; bash -c '{login}'"));
    fixture.write("../home/.gemini/oauth_creds.json", "access_token");
    fixture
        .firn(&["agent", "gemini"])
        .exits(1)
        .prints("access_token");
}

#[test]
fn firn_warns_where_it_cannot_narrow_them() {
    let run = |name: &str, settings: &str, arguments: &str| {
        let fixture = with_agent(name, "");
        fixture.write("../home/.codex/config.toml", settings);
        fixture.sh(&format!("$FIRN agent {name} --keyless -- {arguments}"))
    };
    run("aider", "", "").says("only on a terminal");
    run("claude", "", "--settings={}").says("your --settings takes the place");
    run(
        "codex",
        "[shell_environment_policy]\ninclude_only = ['PATH']",
        "",
    )
    .says("lets BASH_ENV");
}

#[test]
fn commands_run_under_any_base_and_where_the_state_is_out_of_reach() {
    for flags in [
        "--base dangerous",
        "--base read-only",
        "--base confined",
        "--deny ~/.claude",
    ] {
        let fixture = Fixture::new();
        fixture.write("../home/.claude/.credentials.json", SECRET);
        as_claudes(&fixture, "", flags, "cat ~/.claude/.credentials.json").lacks(SECRET);
    }
}
