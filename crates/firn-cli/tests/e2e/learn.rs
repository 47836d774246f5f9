//! `firn learn`.

use crate::fixture::{Fixture, SECRET};

/// Learns from `command`, runs `reset`, and proves that the command passes under what was learned.
/// `setup` prefixes both runs.
#[track_caller]
pub(crate) fn learn(fixture: &Fixture, setup: &str, command: &str, reset: &str) -> String {
    let learned = fixture.root.join("learned.ral");
    let learned = learned.display();
    let first = format!("{setup}\n$FIRN learn -o {learned} -- {command}");
    fixture.sh(&first).succeeds().lacks("firn:");
    let profile = fixture.read("../learned.ral");
    for tier in ["", "--enforcer supervised"] {
        let again = format!("{setup}\n{reset}\n$FIRN run {tier} --base {learned} -- {command}");
        let outcome = fixture.sh(&again);
        assert_eq!(outcome.status, Some(0), "{outcome}\n{profile}");
        outcome.lacks("firn:");
    }
    let code: Vec<_> = profile
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect();
    let entries = code.iter().filter(|line| line.starts_with(&" ".repeat(12)));
    assert!(entries.count() <= 30, "{profile}");
    assert!(
        !code.concat().contains(fixture.root.to_str().unwrap()),
        "{profile}"
    );
    profile
}

#[track_caller]
pub(crate) fn refuses(fixture: &Fixture, requests: &[&str]) {
    for request in requests {
        let outcome = fixture.sh(&format!("$FIRN why --base ../learned.ral {request}"));
        let profile = fixture.read("../learned.ral");
        assert_eq!(outcome.status, Some(1), "{outcome}\n{profile}");
    }
}

#[test]
fn what_lay_nearby_untouched_is_not_granted() {
    let fixture = Fixture::new();
    for number in 0..40 {
        fixture.write(format!("data/{number}.csv"), "");
    }
    fixture.write("data/key", SECRET);
    fixture.write("notes", SECRET);
    learn(&fixture, "", "sh -c 'cat data/*.csv >out'", "rm out");
    let requests = [
        "read data/key",
        "read notes",
        "write data/1.csv",
        "run id",
        "net",
    ];
    refuses(&fixture, &requests);
}

#[test]
fn a_new_file_is_granted_by_itself_unless_its_name_will_change() {
    let fixture = Fixture::new();
    fixture.write("in", "");
    fixture.write("logs/old", "");
    fixture.write("tmp/old", "");
    let command = "sh -c 'cp in out && echo >logs/$(date +%N) && mktemp -p tmp'";
    learn(&fixture, "", command, "rm out");
    refuses(&fixture, &["write new", "write in", "read logs/old"]);
}

#[test]
fn a_listed_project_keeps_its_unused_directories_hidden_however_many_files_it_has() {
    let fixture = Fixture::new();
    for number in 0..40 {
        fixture.write(format!("{number}.txt"), "");
    }
    fixture.write(".env", SECRET);
    fixture.write("private/key", SECRET);
    learn(&fixture, "", "sh -c 'echo *'", "");
    refuses(&fixture, &["read .env", "read private/key"]);
}

#[test]
fn a_build_that_starts_by_removing_its_output_passes_when_that_exists() {
    let fixture = Fixture::new();
    fixture.write("in", "");
    let command = "sh -c 'rm -rf dist && mkdir dist && cp in dist'";
    learn(&fixture, "", command, "");
    refuses(&fixture, &["write in", "write other"]);
}

#[test]
fn an_unconfined_runs_temporary_files_move_to_the_scratch() {
    let fixture = Fixture::new();
    let script = "f=$(mktemp) && cp /bin/true $f && chmod +x $f && $f && rm $f";
    let flags = ["learn", "--base=dangerous", "-o../learned.ral", "sh", "-c"];
    fixture.firn(&[&flags[..], &[script]].concat()).succeeds();
    let again = fixture.firn(&["run", "--base=../learned.ral", "sh", "-c", script]);
    again.succeeds();
    refuses(&fixture, &["write /tmp/other"]);
}

#[test]
fn links_moves_and_checks_work_the_second_time() {
    let setup =
        "rm -rf ./*; mkdir -p a/b c; touch a/b/f a/b/key c/f; ln -s a/b l; ln -s ../l/f c/k";
    for script in [
        "realpath c/f",
        "readlink l",
        "cat c/k",
        "ls l && cat l/f",
        "rm l/f",
        "mkdir -p l/s/t",
        "test -w c",
        "ln c/f a/n",
        r#"perl -e "rename q(c/f), q(a/n) or die""#,
        "cp /bin/true built && ./built",
        "mkdir new && cp /bin/true new && new/true",
    ] {
        let fixture = Fixture::new();
        learn(&fixture, setup, &format!("sh -c '{script}'"), "");
        refuses(&fixture, &["read a/b/key"]);
    }
}

#[test]
fn listening_keeps_the_profile_online() {
    // A UDP port that is taken for TCP, so that no other test has it.
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let code = format!("import socket; socket.socket(type=2).bind((\"127.0.0.1\", {port}))");
    let profile = learn(&Fixture::new(), "", &format!("python3 -c '{code}'"), "");
    assert!(!profile.contains("`offline"), "{profile}");
}

#[test]
fn a_temporary_name_opens_its_directory_but_not_the_rest() {
    let fixture = Fixture::new();
    fixture.repository(".");
    fixture.write("edited", "a");
    fixture.write("other", SECRET);
    learn(&fixture, "", "sed -i s/a/b/ edited", "");
    refuses(
        &fixture,
        &["read other", "write .mcp.json", "write .git/hooks/x"],
    );
}

#[test]
fn scripts_links_and_built_programs_work_the_second_time() {
    let fixture = Fixture::new();
    fixture.write("real/input", "");
    fixture.sh("ln -s real alias").succeeds();
    let body = "cat alias/input && mkdir -p out && cp /bin/true out/$$ && out/$$
        f=$(mktemp) && cp /bin/true $f && chmod +x $f && $f";
    fixture.program("build", body);
    learn(&fixture, "", "./build", "rm -r out");
    refuses(&fixture, &["write build", "write real/input"]);
}

#[test]
fn a_commit_from_a_subdirectory_keeps_the_hooks_protected() {
    let fixture = Fixture::new();
    fixture.repository(".");
    fixture.write("sub/file", "");
    learn(
        &fixture,
        "cd sub",
        "git commit -q --allow-empty -m next",
        "",
    );
    let why = "cd sub; $FIRN why --base ../../learned.ral write ../.git/hooks/x";
    fixture.sh(why).exits(1);
}

#[test]
fn what_a_trusted_profile_took_from_the_default_is_named_and_not_spelled_out() {
    let fixture = Fixture::new();
    fixture.repository(".");
    fixture.sh("$FIRN init && $FIRN trust").succeeds();
    let profile = learn(&fixture, "", "git commit -q --allow-empty -m next", "");
    assert!(profile.contains("...$base[readonly]"), "{profile}");
    refuses(&fixture, &["write .git/hooks/x"]);
}

#[test]
fn a_profile_that_took_only_some_of_the_defaults_exclusions_passes_on_its_own() {
    let fixture = Fixture::new();
    let text = "let base = use 'firn:reasonable'
        return [...$base[profile], fs: [...$base[fs], readonly: [...$base[startup], `cwd out/kept]]]";
    fixture.write("firn.ral", text);
    fixture.write("out/kept", "");
    fixture.firn(&["trust"]).succeeds();
    let profile = learn(&fixture, "", "mktemp -p out", "");
    assert!(!profile.contains("$base"), "{profile}");
    refuses(&fixture, &["write out/kept"]);
}

#[test]
fn odd_names_are_quoted() {
    let fixture = Fixture::new();
    for name in ["it's", "a, b]", "$x\ny", "~", "12"] {
        fixture.write(format!("d/{name}/used"), "");
        fixture.write(format!("d/{name}/unused"), "");
    }
    learn(&fixture, "", "sh -c 'cat d/*/used'", "");
    refuses(&fixture, &["read d/12/unused"]);
}

#[test]
fn a_connection_keeps_the_profile_online() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let command = format!("bash -c 'echo >/dev/tcp/127.0.0.1/{port}'");
    assert!(!learn(&Fixture::new(), "", &command, "").contains("`offline"));
}

#[test]
fn the_ceiling_holds_and_its_refusals_become_comments() {
    let fixture = Fixture::new();
    let script = "cat ~/.ssh/id_test; touch ../outside/made; exit 4";
    let outcome = fixture.firn(&["learn", "-o", "../learned.ral", "sh", "-c", script]);
    outcome.exits(4).lacks(SECRET).says("incomplete");
    assert!(!fixture.exists("../outside/made"));
    let profile = fixture.read("../learned.ral");
    for refused in ["outside/made", "`home .ssh", "status 4"] {
        let mut comments = profile.lines().filter(|line| line.starts_with('#'));
        assert!(comments.any(|line| line.contains(refused)), "{profile}");
    }
    refuses(&fixture, &["write ../outside/made", "read ~/.ssh/id_test"]);
}

#[test]
fn a_run_that_cannot_happen_loses_nothing() {
    let fixture = Fixture::new();
    fixture.write("p.ral", "kept");
    let missing = fixture.firn(&["learn", "-o", "p.ral", "no-such-program"]);
    missing.exits(127);
    assert_eq!(fixture.read("p.ral"), "kept");
    let unwritable = fixture.firn(&["learn", "-o", "no/p.ral", "touch", "made"]);
    unwritable.exits(125).says("no/p.ral");
    assert!(!fixture.exists("made"));
}

#[test]
fn a_path_that_steps_out_of_a_directory_passes_again() {
    let fixture = Fixture::new();
    fixture.write("build/object", SECRET);
    fixture.write("include/header", "");
    learn(&fixture, "", "cat build/../include/header", "");
    refuses(&fixture, &["read build/object"]);
}

#[test]
fn a_file_that_is_made_through_a_dangling_link_passes_again() {
    let fixture = Fixture::new();
    fixture.write("logs/old", SECRET);
    let setup = "ln -sf logs/new latest";
    let profile = learn(&fixture, setup, "sh -c 'echo >latest'", "rm logs/new");
    assert!(profile.contains("logs/new"), "{profile}");
    refuses(&fixture, &["read logs/old"]);
}

#[test]
fn a_file_that_is_named_after_a_process_passes_again() {
    learn(&Fixture::new(), "", "sh -c 'echo > out.$$'", "rm out.*");
}

#[test]
fn the_files_behind_the_standard_streams_are_not_granted() {
    let fixture = Fixture::new();
    fixture.write("in", "text");
    let learn = "$FIRN learn -o ../learned.ral sh -c 'cat /dev/stdin >/dev/stderr' <in 2>log";
    fixture.sh(learn).succeeds();
    assert_eq!(fixture.read("log"), "text");
    refuses(&fixture, &["read in", "write log"]);
}

#[test]
fn a_kept_variable_becomes_a_secret() {
    let learned = Fixture::new().firn(&["learn", "--keep-env=MY_TOKEN", "-o-", "true"]);
    learned.succeeds().says("secrets: [`plain MY_TOKEN]");
}
