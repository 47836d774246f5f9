//! Only allowed programs run, however they are started.

use std::process::Command;
use std::{fs, io};

use super::ways::{READ, RUN};
use crate::harness::calls::*;
use crate::harness::{Lab, eventually, tree};

cases! {
    everywhere: [
        only_listed_programs_run,
        an_excluded_program_does_not_run,
        a_denied_name_does_not_run_anywhere,
        a_denied_file_does_not_run,
        a_program_built_in_an_allowed_place_runs,
        a_written_program_does_not_run_elsewhere,
        the_scratch_runs_only_when_allowed,
        a_script_needs_its_interpreter,
        a_program_that_the_host_replaces_stays_excluded,
        a_failed_start_has_the_shells_status,
    ]
}

fn write_program(path: &str, contents: &[u8]) -> io::Result<()> {
    fs::write(path, contents)?;
    chmod(path, 0o755).map(drop)
}

fn build(path: &str) -> io::Result<()> {
    write_program(path, &fs::read(tree::TRUE)?)
}

fn only_listed_programs_run(lab: &Lab) {
    lab.make("bin/listed*, bin/named*, bin/other*, out/tools/deep/tool*, ws/local*, ws/link -> ../bin/other");
    for files in ["", "write ws, read bin, "] {
        let grant = format!("{files}run bin/listed, run-name named, run-dir out/tools");
        for program in ["../bin/listed", "../bin/named", "../out/tools/deep/tool"] {
            lab.permits(&grant, program, RUN);
        }
        lab.refuses(
            &grant,
            &["../bin/other", "./link", "./local", tree::TRUE],
            RUN,
        );
    }
}

fn an_excluded_program_does_not_run(lab: &Lab) {
    lab.make("bin/fine*, bin/banned*, bin/set/tool*, ws/link -> ../bin/banned");
    for allowed in ["run-dir /", "write ws, run-dir bin"] {
        let grant = format!("{allowed}, ban bin/banned, ban-dir bin/set");
        lab.permits(&grant, "../bin/fine", RUN);
        lab.permits(&grant, "../bin/banned", READ);
        lab.refuses(&grant, &["../bin/banned", "./link", "../bin/set/tool"], RUN);
    }
}

fn a_denied_name_does_not_run_anywhere(lab: &Lab) {
    lab.make("bin/fetch*, ws/dir/fetch*, ws/fine*, ws/link -> ../bin/fetch");
    let grant = "write ws, read bin, run-dir /, ban-name fetch";
    lab.permits(grant, "./fine", RUN);
    lab.refuses(grant, &["../bin/fetch", "dir/fetch", "./link"], RUN);
}

fn a_denied_file_does_not_run(lab: &Lab) {
    lab.make("ws/fine*, ws/private*, ws/dir/tool*, out/tool*");
    let grant = "write ws, deny ws/private, deny ws/dir";
    lab.permits(grant, "./fine", RUN);
    lab.refuses(grant, &["./private", "dir/tool", "../out/tool"], RUN);
}

fn a_program_built_in_an_allowed_place_runs(lab: &Lab) {
    lab.make("ws/.env");
    for grant in [
        "write ws, deny ws/.env",
        "write ws, deny ws/.env, run-dir ws/target",
        "write ws, run ws/target/tool",
    ] {
        lab.permits(
            grant,
            "target/tool",
            actions![path =>
                fs::create_dir("target"),
                // At once: the supervisor's own copy of the descriptor must not make it busy.
                (0..10).try_for_each(|_| build(path).and_then(|()| run(path))),
                build("staged").and_then(|()| fs::rename("staged", path)).and_then(|()| run(path)),
                fs::remove_dir_all("target"),
            ],
        );
    }
}

fn a_written_program_does_not_run_elsewhere(lab: &Lab) {
    for grant in ["write ws, run-set system", "write ws, run-dir ws/target"] {
        let mut probe = lab.start(grant);
        probe.run(|| build("tool")).unwrap();
        lab.refuses_in(probe, grant, &["./tool"], RUN);
    }
}

fn the_scratch_runs_only_when_allowed(lab: &Lab) {
    for (grant, runs) in [
        ("write ws", true),
        ("write ws, run-set scratch", true),
        ("write ws, run-set system", false),
    ] {
        let mut probe = lab.start(grant);
        let tool = probe
            .run(|| Ok(format!("{}/tool", std::env::temp_dir().display())))
            .unwrap();
        probe.with(tool.clone(), |tool| build(&tool)).unwrap();
        assert_eq!(probe.with(tool, run).is_ok(), runs, "under `{grant}`");
    }
}

fn a_script_needs_its_interpreter(lab: &Lab) {
    lab.make("bin/interpreter*");
    write_program(
        "script",
        format!("#!{}\n", lab.absolute("bin/interpreter")).as_bytes(),
    )
    .unwrap();
    let start = actions![path => succeeds(&mut Command::new(path))];
    lab.permits(
        "write ws, run ws/script, run bin/interpreter",
        "./script",
        start,
    );
    lab.refuses(
        "write ws, read bin, run-dir /, ban bin/interpreter",
        &["./script"],
        start,
    );
    // Root's interpreter of root's script needs no allowance.
    if !rustix::process::geteuid().is_root() {
        lab.refuses("write ws, read bin, run ws/script", &["./script"], start);
    }
}

fn a_program_that_the_host_replaces_stays_excluded(lab: &Lab) {
    lab.make("bin/banned*, out/update*, out/later*");
    let grant = "write ws, run-dir bin, ban bin/banned, ban bin/absent";
    let mut probe = lab.start(grant);
    fs::rename("../out/update", "../bin/banned").unwrap();
    fs::rename("../out/later", "../bin/absent").unwrap();
    eventually("the probe answered", || probe.answers());
    lab.refuses_in(probe, grant, &["../bin/banned", "../bin/absent"], RUN);
}

fn a_failed_start_has_the_shells_status(lab: &Lab) {
    write_program("garbage", b"\x7fnot a program").unwrap();
    let stack = lab.stack(super::GUARDED);
    let refusal = lab
        .command(&stack, &lab.tree.join("ws/garbage"))
        .status()
        .unwrap_err();
    assert_eq!(refusal.exit_code(), 126, "{refusal}");
    let refusal = lab
        .try_launch(&stack, |command| _ = command.current_dir("missing"))
        .err()
        .unwrap();
    assert!(
        refusal.to_string().contains("working directory"),
        "{refusal}"
    );
    assert!(lab.try_launch(&stack, |_| {}).unwrap().end().success());
}
