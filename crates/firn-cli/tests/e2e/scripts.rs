//! The ways to hand firn a script, and the policy that each starts from.

use serde_json::json;

use crate::fixture::{FIRN, Fixture, Run, SECRET};
use crate::terminal::Terminal;

const PRINT_ARGS: &str = "for !{args} { |a| echo \"<$a>\" }";

#[test]
fn everything_after_the_script_is_its_own() {
    let fixture = Fixture::new();
    fixture.write("s.ral", PRINT_ARGS);
    let expected = "<run>\n<--offline>\n<-c>\n";
    let args = ["run", "--offline", "-c"];
    for script in [&["s.ral"][..], &["-c", PRINT_ARGS]] {
        let outcome = fixture.firn(&[script, &args].concat());
        outcome.succeeds().prints(expected);
    }
}

#[test]
fn standard_input_is_a_script_when_it_is_no_terminal() {
    let fixture = Fixture::new();
    let outcome = fixture.command(FIRN).outcome_with_input("echo a\nexit 3");
    outcome.exits(3).prints("a\n").is_quiet();
}

#[test]
fn only_a_base_or_a_fragment_brings_in_reasonable() {
    let fixture = Fixture::new();
    let offline = fixture.profile("offline", "[net: `offline]");
    let cat = |policy: &[&str]| {
        let script = ["-c", "echo started; cat ../outside/secret"];
        fixture.firn(&[policy, &script].concat())
    };
    cat(&[]).says(SECRET);
    cat(&["--restrict", &offline]).says(SECRET);
    cat(&["--offline"]).says("started").lacks(SECRET);
    cat(&["--extend", &offline]).says("started").lacks(SECRET);
}

#[test]
fn a_restricted_script_cannot_see_credentials() {
    let fixture = Fixture::new();
    let script = "echo !{has !{env} API_TOKEN}; env-of-child";
    fixture.program("../bin/env-of-child", "echo \"[$API_TOKEN]\"");
    let mut command = fixture.command(FIRN);
    command.env("API_TOKEN", SECRET);
    let outcome = command.args(["--offline", "-c", script]).outcome();
    outcome.prints("false\n[]\n");
}

#[test]
fn a_bad_profile_or_script_runs_nothing() {
    let fixture = Fixture::new();
    let bad = fixture.profile("bad", "[net: `ofline]");
    let outcome = fixture.firn(&["--restrict", &bad, "-c", "touch made"]);
    outcome.exits(2).says("`offline");
    assert!(!fixture.exists("made"));
    fixture.firn(&["gone.ral"]).exits(2).says("gone.ral");
}

#[test]
fn a_misplaced_or_misspelled_subcommand_is_recognised() {
    let fixture = Fixture::new();
    let misplaced = fixture.firn(&["--offline", "run", "true"]);
    misplaced.exits(2).says("firn run");
    fixture.firn(&["shwo"]).exits(2).says("firn show");
}

#[test]
fn a_module_can_be_named_from_home() {
    let fixture = Fixture::new();
    fixture.write("../home/words.ral", "let greeting = 'hello'");
    let outcome = fixture.firn(&["-c", "let words = use ~/words.ral; echo $words[greeting]"]);
    outcome.succeeds().prints("hello\n");
}

const FLAGS: &str = "#!/usr/bin/env firn
# Builds it.

let o = options [
    jobs: 4, # How many at once
    # Whether to
    # optimise
    release: false,
    cache: true, out: dist, ratio: 0.5, define: [], v: false,
]
to-json [flags: $o[flags], rest: $o[rest], next: $[$o[flags][jobs] + 1]]";

#[test]
fn options_reads_flags_by_their_defaults() {
    let fixture = Fixture::new();
    fixture.write("s.ral", FLAGS);
    let read = |args: &str| fixture.sh(&format!("$FIRN s.ral {args}")).succeeds().json();
    let defaults = json!({"jobs": 4, "release": false, "cache": true, "out": "dist", "ratio": 0.5, "define": [], "v": false});
    assert_eq!(read(""), json!({"flags": defaults, "rest": [], "next": 5}));
    let given = "a --jobs 1 --jobs=-7 --release b --no-cache --out=--x --ratio 2 --define A --define=B=1 -v - -3 -- --jobs";
    let flags = json!({"jobs": -7, "release": true, "cache": false, "out": "--x", "ratio": 2.0, "define": ["A", "B=1"], "v": true});
    assert_eq!(
        read(given),
        json!({"flags": flags, "rest": ["a", "b", "-", "-3", "--jobs"], "next": -6})
    );
    for (args, release) in [
        ("--release=false", false),
        ("--release --no-release", false),
        ("--no-release --release", true),
    ] {
        assert_eq!(read(args)["flags"]["release"], release, "{args}");
    }
}

#[test]
fn options_answers_help_and_refuses_a_mistake() {
    let fixture = Fixture::new();
    fixture.write("s.ral", FLAGS);
    let help = fixture.firn(&["s.ral", "--help"]);
    help.succeeds()
        .is_quiet()
        .lacks("next")
        .lacks("/usr/bin/env");
    for part in [
        "Builds it.\n\nUsage: s.ral",
        "How many at once [default: 4]",
        "Whether to optimise\n",
        "--no-cache",
    ] {
        help.says(part);
    }
    for (args, cause) in [
        (&["--job", "7"][..], "--jobs"),
        (&["--jobs", "x"], "as an Int"),
        (&["--out", "-x"], "--flag=-text"),
        (&["--out"], "a value is required"),
        (&["--out", "--release"], "a value is required"),
        (&["--\x1b[2Jx"], "unexpected argument"),
    ] {
        let outcome = fixture.firn(&[&["s.ral"], args].concat());
        outcome.exits(2).prints("").says(cause).lacks("\x1b");
    }
}

#[test]
fn script_path_is_the_file_that_holds_the_call() {
    let fixture = Fixture::new();
    let module = fixture.write("lib/m.ral", "let place = { script-path }");
    let code = "let m = use '../lib/m.ral'; cd /; echo !{script-path} !$m[place]";
    let script = fixture.write("tools/s.ral", code);
    let outcome = fixture.sh("ln -s tools/s.ral link.ral && $FIRN link.ral");
    outcome.prints(&format!("{script} {module}\n"));
    fixture
        .firn(&["-c", "script-path"])
        .exits(1)
        .says("has no path");
}

#[test]
fn a_trace_is_no_part_of_any_output_and_hides_credentials() {
    let fixture = Fixture::new();
    let code = "let n = \"a b\\e\"\nlet got = printf %s $n 2>&1\n\
        grant [net: `offline] { true \"Bearer !{env}[API_TOKEN]\" 2> errors }\necho !{length $got}";
    let mut command = fixture.command(FIRN);
    command.env("API_TOKEN", SECRET);
    let outcome = command.args(["--trace", "-c", code]).outcome();
    outcome.succeeds().prints("4\n");
    let lines = [
        r"2: printf %s $'a b\x1b'",
        "3: grant [net: `offline]",
        "3: 2> errors",
        "3: true 'Bearer <API_TOKEN>'",
        "4: echo 4",
    ];
    assert_eq!(
        outcome.stderr,
        lines.map(|it| format!("+ -c:{it}\n")).concat()
    );
    assert_eq!(fixture.read("errors"), "");

    let kept = r#"let t = !{env}[API_TOKEN]; grant [secrets: []] { true $t }
        within [env: [DB_PASSWORD: "it's $t\n!"]] { true !{env}[DB_PASSWORD] }"#;
    let mut command = fixture.command(FIRN);
    let outcome = command
        .env("API_TOKEN", SECRET)
        .args(["--trace", "-c", kept])
        .outcome();
    outcome
        .says("true '<API_TOKEN>'")
        .says("true '<DB_PASSWORD>'")
        .lacks(SECRET)
        .lacks("it's");
}

#[test]
fn a_worker_that_fails_unawaited_is_reported_at_the_end() {
    let fixture = Fixture::new();
    let code = "spawn { guard { echo clue; sh -c 'exit 3' } { touch ended } }
        let seen = spawn { false | cat }; cancel $seen
        spawn { sleep 600 }
        sh -c 'until [ -e ended ]; do sleep 0.02; done; sleep 1'";
    let outcome = fixture.firn(&["-c", code]);
    outcome.succeeds();
    let report = "clue\nfirn: a worker that was never awaited failed: sh failed with status 3\n";
    assert_eq!(outcome.stderr, report);
}

#[test]
fn a_built_in_profile_holds_one_step_as_it_would_a_run() {
    let fixture = Fixture::new();
    fixture.repository(".");
    let probe = "sh -c 'echo started; touch made; echo x >.git/hooks/pre-commit; cat ~/.ssh/id_test; echo \"[$API_TOKEN]\"'";
    let run = |directory: &std::path::Path, grant: &str| {
        let code = format!(
            "let p = use 'firn:reasonable'; {grant} {{ {probe} }}; printenv API_TOKEN | wc -c"
        );
        let mut command = fixture.command(FIRN);
        command.env("API_TOKEN", SECRET).current_dir(directory);
        // The user cannot mend a built-in profile, so this may not be an error.
        command.env("XDG_CONFIG_HOME", &fixture.outside);
        command.args(["-c", &code]).outcome()
    };
    for grant in [
        "grant $p[profile]",
        "grant [...$p[profile], net: `offline, fs: [...$p[fs], deny: [`cwd .env, ...$p[deny]]]]",
    ] {
        run(&fixture.project, grant)
            .prints("started\n[]\n19\n")
            .lacks("warning");
        assert!(fixture.exists("made") && !fixture.exists(".git/hooks/pre-commit"));
        run(&fixture.home, grant).exits(1).says("all of home");
    }
    let own = run(&fixture.project, "let own = [net: `offline]; grant $own");
    own.says(&format!("{SECRET}[{SECRET}]"));
    assert!(fixture.exists(".git/hooks/pre-commit"));
}

#[test]
fn tempdir_is_the_processs_own_whatever_a_scope_sets() {
    let fixture = Fixture::new();
    let code = "within [env: [TMPDIR: !{cwd}]] { grant [fs: [write: [`tempdir .]]] {
        echo a > ../outside/made; echo b > made ? echo held } }";
    let mut command = fixture.command(FIRN);
    command.env("TMPDIR", &fixture.outside);
    command.args(["-c", code]).outcome().prints("held\n");
    assert!(fixture.exists("../outside/made"));
}

#[test]
fn a_path_may_start_from_an_xdg_directory() {
    let fixture = Fixture::new();
    fixture.write("../home/.config/app/words.ral", "let word = 'hello'");
    fixture.program("../home/.local/bin/tool", "echo \"$@\"");
    let code = "let lib = use xdg:config/app/words.ral
        echo $lib[word] > xdg:config/app/said; cat xdg:config/app/said
        xdg:bin/tool xdg:data ...[xdg:state/a] 'xdg:data' xdg:database
        within [env: [XDG_CACHE_HOME: /c, XDG_DATA_HOME: relative]] { echo xdg:cache/x xdg:data }";
    let home = fixture.home.display();
    fixture.firn(&["-c", code]).prints(&format!(
        "hello\n{home}/.local/share {home}/.local/state/a xdg:data xdg:database\n/c/x {home}/.local/share\n"
    ));
    let in_grant = fixture.firn(&["-c", "grant [fs: [read: [`cwd xdg:data/a]]] { }"]);
    in_grant.fails().says("`xdg-data a");
}

#[test]
fn a_built_in_profile_is_for_the_directory_that_loads_it() {
    let fixture = Fixture::new();
    fixture.repository("a");
    fixture.repository("b");
    let step = "grant $p[profile] { sh -c 'echo started; touch made .git/hooks/made; ls ../a ../b' ? echo held }";
    let each =
        format!("for [a, b] {{ |d| within [dir: $d] {{ let p = use 'firn:confined'; {step} }} }}");
    fixture
        .firn(&["-c", &each])
        .succeeds()
        .says("../a:\nmade\nheld\nstarted\n../b:\nmade\nheld\n");
    assert!(!fixture.exists("a/.git/hooks/made") && !fixture.exists("b/.git/hooks/made"));
    for between in ["", "use 'firn:confined';"] {
        let moved = format!("cd a; let p = use 'firn:confined'; cd ../b; {between} {step}");
        fixture
            .firn(&["-c", &moved])
            .exits(1)
            .prints("")
            .says("was loaded for");
    }
}

#[test]
fn a_person_sees_a_scripts_warnings_and_it_runs_all_the_same() {
    let fixture = Fixture::new();
    fixture.write("s.ral", "for [3.10] { |v| echo $v }; echo ready");
    let mut terminal = Terminal::open(&fixture, &[]);
    terminal.start(&format!("{FIRN} s.ral"));
    assert!(terminal.screen().contains("write '3.10' for text"));
}
