//! The fragments for coding agents.

use crate::fixture::Fixture;

#[test]
fn each_agent_writes_its_own_state_and_not_its_settings() {
    for (agent, state, settings) in [
        ("claude-code", ".claude/projects", "~/.claude/settings.json"),
        ("codex", ".codex/sessions", "~/.codex/config.toml"),
        ("gemini", ".gemini/tmp", "~/.gemini/settings.json"),
        (
            "opencode",
            ".local/share/opencode/log",
            "~/.config/opencode/opencode.json",
        ),
        ("aider", ".aider/caches", "~/.aider.conf.yml"),
    ] {
        let fixture = Fixture::new();
        fixture.inside(&[], &format!("mkdir -p ~/{state}")).fails();
        fixture
            .inside(&["--extend", agent], &format!("mkdir -p ~/{state}"))
            .succeeds()
            .is_quiet();
        assert!(fixture.home.join(state).is_dir());
        let change = format!("mkdir -p $(dirname {settings}); echo x >{settings}");
        fixture.inside(&["--extend", agent], &change).fails();
        fixture.sh(&change).succeeds();
    }
}

#[test]
fn a_fragment_follows_the_variable_that_moves_its_agents_state() {
    for (agent, variable, settings) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ] {
        let fixture = Fixture::new();
        let run = format!("{variable}=~/moved $FIRN run --extend {agent}");
        fixture
            .sh(&format!(
                "{run} mkdir -p $(dirname ~/moved/{settings})/state"
            ))
            .succeeds();
        let change = format!("touch ~/moved/{settings}");
        fixture.sh(&format!("{run} {change}")).exits(1);
        fixture.sh(&change).succeeds();
    }
}

#[test]
fn codex_cannot_reach_a_server_that_was_started_outside() {
    let fixture = Fixture::new();
    fixture.write("../home/.codex/app-server-control/marker", "");
    let look = "cat ~/.codex/app-server-control/marker";
    fixture.sh(look).succeeds();
    fixture.inside(&["--extend", "codex"], look).fails();
}
