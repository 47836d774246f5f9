//! What `firn agent` starts, and what it says before and after.

use super::{KEY, TELLTALE, TIERS, with_agent};
use crate::fixture::{Fixture, SECRET};

const PRINT_ARGUMENTS: &str = r#"printf '[%s]\n' "$@""#;

#[test]
fn an_agent_works_confined_and_its_run_can_be_undone() {
    let work =
        "echo key=$ANTHROPIC_API_KEY; echo x >made; echo x >Makefile; rm old; cat ~/.ssh/id_test";
    for tier in TIERS {
        let fixture = with_agent("claude", work);
        fixture.write("old", "old");
        let run = fixture.sh(&format!(
            "ANTHROPIC_API_KEY={KEY} $FIRN agent claude {tier}"
        ));
        run.exits(1).says("key=sk-").lacks(TELLTALE).lacks(SECRET);
        run.says("Claude Code created 2 files and deleted 1 file (1 file can run later) in run");
        assert_eq!(run.stderr.matches("firn changes").count(), 1, "{run}");
        fixture.firn(&["changes"]).says("(claude, ");
        fixture.firn(&["undo"]).succeeds();
        assert!(!fixture.exists("made") && fixture.exists("old"));
        fixture.sh("claude").says(SECRET);
    }
}

#[test]
fn the_summary_is_one_line_on_a_terminal_too() {
    let fixture = with_agent("claude", "echo x >made");
    let run = fixture.sh(r#"script -qec "$FIRN agent claude --keyless" /dev/null"#);
    run.succeeds().says("created 1 file in run");
    assert_eq!(run.stdout.lines().count(), 1, "{run}");
}

#[test]
fn a_run_that_changed_nothing_does_not_advise_an_undo() {
    let run = with_agent("codex", "").firn(&["agent", "codex", "--keyless"]);
    run.succeeds().says("Codex changed nothing").lacks("undo");
}

#[test]
fn what_is_missing_is_named_with_its_remedy() {
    for (name, key) in [
        ("claude", "ANTHROPIC_API_KEY"),
        ("codex", "OPENAI_API_KEY"),
        ("gemini", "GEMINI_API_KEY"),
        ("opencode", "OPENROUTER_API_KEY"),
        ("aider", "DEEPSEEK_API_KEY"),
    ] {
        let fixture = Fixture::new();
        let run =
            |before: &str, after: &str| fixture.sh(&format!("{before} $FIRN agent {name} {after}"));
        let absent = run("PATH=/nonexistent", "");
        absent.exits(125).says("is not installed").says(" install ");
        fixture.program(format!("../bin/{name}"), "echo started");
        let keyless = run(&format!("{key}="), "");
        keyless.exits(125).says(key).says("log in once outside");
        keyless.lacks("started");
        run(&format!("{key}={KEY}"), "").succeeds().says("started");
        run("", "-- --version").succeeds().says("started");
    }
}

#[test]
fn bad_input_is_explained() {
    let fixture = with_agent("claude", "");
    for (command, reason) in [
        (
            "$FIRN agent cursor",
            "claude, codex, gemini, opencode, aider",
        ),
        (
            "$FIRN agent claude --capabilities a.ral",
            "use --base and --restrict",
        ),
        ("HOME= $FIRN agent claude", "set HOME"),
        (
            "XDG_CACHE_HOME=~/a:b $FIRN agent claude --keyless",
            "set XDG_CACHE_HOME",
        ),
        (
            "touch ~/f; XDG_CACHE_HOME=~/f $FIRN agent claude --keyless",
            "set XDG_CACHE_HOME",
        ),
        (
            "ANTHROPIC_BASE_URL=dummyvalue $FIRN agent claude",
            "ANTHROPIC_BASE_URL names no host",
        ),
    ] {
        fixture.sh(command).exits(125).says(reason).lacks(TELLTALE);
    }
}

#[test]
fn the_printed_command_does_the_same_and_holds_no_secret() {
    for name in ["claude", "codex", "gemini", "opencode", "aider"] {
        let fixture = with_agent(name, PRINT_ARGUMENTS);
        fixture.write("../home/it's here/.keep", "");
        let run = |script: &str| {
            fixture.sh(&format!(
                r#"export XDG_CACHE_HOME=~/"it's here" OPENAI_API_KEY={KEY} ANTHROPIC_API_KEY={KEY}-2 GEMINI_API_KEY={KEY}-3 MINE={KEY}-4
                agent() {{ $FIRN agent {name} --deny 'a b' --keep-env MINE --record=../outside --record-limit 1G "$@" \
                    -- "it's" '$(touch planted) `touch planted`' '' '*' 'two
                    lines' "--own=$MINE"; }}
                {script}"#
            ))
        };
        let printed = run("agent --dry-run");
        printed.succeeds().lacks(TELLTALE).says(" --record --ask ");
        printed
            .says("--extend registries")
            .says("--record=../outside");
        assert!(!fixture.exists("../home/.local/state/firn/runs"));

        // Each run has stand-ins of its own.
        let direct = run("agent | grep -v own=");
        direct.says("[it's]\n[$(touch planted) `touch planted`]\n[]\n[*]\n[two\n");
        run(r#"eval "$(agent --dry-run)" | grep -v own="#).prints(&direct.stdout);
        assert!(!fixture.exists("planted"));
    }
}

#[test]
fn the_model_is_told_of_firn_beside_the_users_own_words() {
    let read_notes = r#"for word; do case $word in */notes*) cat $(find "${word#*=}" -type f) ;; *) echo "$word" ;; esac; done"#;
    for (name, body, arguments) in [
        ("claude", read_notes, "--append-system-prompt mine"),
        ("claude", read_notes, "--append-system-prompt-file=mine"),
        (
            "codex",
            "for last; do :; done; echo $last",
            r#"exec -c 'developer_instructions="mine"'"#,
        ),
        ("gemini", read_notes, "mine"),
        ("aider", read_notes, "--read mine"),
    ] {
        let run =
            with_agent(name, body).sh(&format!("$FIRN agent {name} --keyless -- {arguments}"));
        run.succeeds()
            .says("firn why")
            .says("firn ask")
            .says("mine");
    }
}

#[test]
fn the_users_own_settings_keep_their_effect() {
    let codex = with_agent("codex", PRINT_ARGUMENTS);
    let settings = "model = 'm'\ndeveloper_instructions = \"\"\"\nmine\n\"\"\"\n";
    codex.write("../home/.codex/config.toml", settings);
    let run = codex.firn(&["agent", "codex", "--keyless"]);
    run.says("[developer_instructions=\"You run inside firn");
    run.says(" mine\\n\"]").lacks("model = ");
    assert_eq!(codex.read("../home/.codex/config.toml"), settings);

    let aider = with_agent("aider", r#"echo "$@"; cat "$AIDER_LOAD""#);
    aider.write("../home/.aider.conf.yml", "read: CONVENTIONS.md\n");
    let run = aider.firn(&["agent", "aider", "--keyless"]);
    run.says("/read-only ").lacks("--read ");

    let opencode = with_agent("opencode", r#"echo "$OPENCODE_CONFIG_CONTENT""#);
    for (own, instructions) in [
        ("", 1),
        ("{}", 1),
        (r#"{"a":{"b":1}}"#, 1),
        (r#"{"a":1, "instructions": ["mine"]}"#, 2),
    ] {
        let run = format!("OPENCODE_CONFIG_CONTENT='{own}' $FIRN agent opencode --keyless");
        let joined = opencode.sh(&run).json();
        assert_eq!(
            joined["instructions"].as_array().unwrap().len(),
            instructions
        );
        assert_eq!(joined["a"].is_null(), !own.contains("\"a\""));
    }
}

#[test]
fn a_project_with_the_agents_settings_is_not_trusted_for_the_user() {
    let codex = with_agent("codex", PRINT_ARGUMENTS);
    let run = || codex.firn(&["agent", "codex", "--keyless"]);
    run().says("trust_level=\"trusted\"").lacks("warning");
    codex.write(".codex/config.toml", "");
    run()
        .says("trust_level=\"untrusted\"")
        .says("once outside firn");
    let answer = format!("[projects.{:?}]\ntrust_level = 'trusted'\n", codex.project);
    codex.write("../home/.codex/config.toml", answer);
    run().lacks("trust_level").lacks("warning");
    let answer = format!(
        "projects.'{}'.trust_level = 'untrusted'",
        codex.project.display()
    );
    codex.write("../home/.codex/config.toml", answer);
    codex.sh("rm -r .codex").succeeds();
    run().lacks("trust_level");

    let gemini = with_agent("gemini", "cat $GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    gemini.write(
        "../home/.gemini/trustedFolders.json",
        r#"{"/a": "DO_NOT_TRUST"}"#,
    );
    let folders = || {
        gemini
            .sh(&format!("GEMINI_API_KEY={KEY} $FIRN agent gemini"))
            .json()
    };
    assert_eq!(folders()["/"], "TRUST_FOLDER");
    assert_eq!(folders()["/a"], "DO_NOT_TRUST");
    gemini.write(".gemini/settings.json", "{}");
    assert_eq!(folders()["/"], "DO_NOT_TRUST");
}

#[test]
fn a_first_start_can_save_its_state_and_a_later_one_keeps_it() {
    let save = "cat ~/.claude.json; echo saved >~/.claude.json.new && mv ~/.claude.json.new ~/.claude.json";
    let fixture = with_agent("claude", save);
    fixture
        .firn(&["agent", "claude", "--keyless", "--dry-run"])
        .succeeds();
    assert!(!fixture.exists("../home/.claude.json"));
    for text in ["{}\n", "saved\n"] {
        fixture
            .firn(&["agent", "claude", "--keyless"])
            .succeeds()
            .prints(text);
    }
}

#[test]
fn the_trusted_profile_is_the_base_unless_another_is_named() {
    let fixture = with_agent("claude", "echo started; cat private");
    fixture.write("private", SECRET);
    let profile = "let base = use 'firn:reasonable'
        return [...$base[profile], fs: [...$base[fs], deny: [...$base[deny], `project private]]]";
    fixture.write("firn.ral", profile);
    let run = |flags: &str| fixture.sh(&format!("$FIRN agent claude --keyless {flags}"));
    run("").says(SECRET);
    fixture.firn(&["trust"]).succeeds();
    run("").says("started").lacks(SECRET);
    run("--base reasonable").says(SECRET);
}

#[test]
fn an_agent_runs_from_wherever_its_packages_are() {
    let fixture = Fixture::new();
    fixture.program("../outside/node_modules/native/run", "echo started");
    let launcher = r#"exec "$(dirname "$(readlink -f "$0")")/../native/run""#;
    fixture.program("../outside/node_modules/agent/main", launcher);
    let link = "mkdir ../bin; ln -s ../outside/node_modules/agent/main ../bin/codex";
    fixture.sh(link).succeeds();
    fixture.firn(&["run", "codex"]).fails();
    fixture
        .firn(&["agent", "codex", "--keyless"])
        .succeeds()
        .prints("started\n");
}

#[test]
fn the_scripts_that_firn_writes_pass_shellcheck() {
    let fixture = Fixture::new();
    let write =
        "for name in claude codex gemini opencode aider; do $FIRN agent $name --dry-run; done";
    fixture.sh(write).succeeds();
    // Every script is told where the kit is, and some have no use for that.
    let check = "find ~/.cache/firn/agents -type f -perm -100 | xargs shellcheck --exclude=SC2034";
    fixture.sh(check).succeeds();
}
