//! What an approval of a place does to programs that are running.

use super::in_each_tier;
use crate::fixture::{Fixture, SECRET};

fn allow(fixture: &Fixture, access: &str, path: &str) {
    fixture
        .firn(&["allow", access, path])
        .succeeds()
        .says("allowed");
}

#[test]
fn reading_and_then_writing_are_added_one_at_a_time() {
    in_each_tier(|fixture, start| {
        let mut run = start(&[]);
        run.sh("cat ../outside/secret").fails();
        allow(fixture, "read", "../outside");
        run.sh("cd ../outside && cat secret").prints(SECRET);
        for change in [
            "touch made",
            "chmod 600 secret",
            "rm secret",
            "echo x >>secret",
        ] {
            run.sh(change).fails();
        }
        allow(fixture, "write", "../outside");
        run.sh("mkdir d && echo a >d/f && mv d/f made && chmod 600 made && rm -r d secret")
            .succeeds();
        assert_eq!(fixture.read("../outside/made"), "a\n");
        let outside = fixture.outside.display();
        run.end()
            .succeeds()
            .says(&format!("--read {outside} --write {outside}"));
    });
}

#[test]
fn a_place_above_the_others_keeps_their_rules() {
    in_each_tier(|fixture, start| {
        fixture.write("notes", SECRET);
        fixture.write("../home/.bashrc", "");
        fixture.write("../home/letter", "dear");
        fixture.repository(".");
        let mut run = start(&["--deny=notes"]);
        for access in ["read", "write"] {
            allow(fixture, access, "..");
            run.sh("cat ~/letter").prints("dear");
            run.sh("cat ~/.ssh/id_test notes $PWD/notes").lacks(SECRET);
            run.sh("echo x >>~/.bashrc || chmod 666 ~/.bashrc || mkdir ~/.aws || mv ~/.ssh ~/s")
                .fails();
            run.sh("echo x >.git/hooks/pre-commit").fails();
            run.sh("echo a >here && echo b >>$PWD/here && cat here")
                .prints("a\nb\n");
        }
        run.sh("echo x >~/new").succeeds();
        run.sh("ls ~/.local/state/firn/live").fails();
        // The shell's directory has stayed with the mount that is masked again.
        fixture.sh("cp notes next && mv next notes").succeeds();
        fixture.firn(&["allow", "read", "/var"]).succeeds();
        run.sh("cat notes").lacks(SECRET);
    });
}

#[test]
fn the_working_directory_of_a_read_only_run_becomes_writable() {
    in_each_tier(|fixture, start| {
        let mut run = start(&["--base=read-only", "--read=/"]);
        run.sh("touch made").fails();
        allow(fixture, "write", ".");
        run.sh("touch made").succeeds();
        run.sh("touch ../outside/made").fails();
    });
}

#[test]
fn a_place_that_is_absent_can_be_made() {
    in_each_tier(|fixture, start| {
        let mut run = start(&[]);
        allow(fixture, "write", "../outside/cache");
        run.sh("mkdir ../outside/cache && echo a >../outside/cache/f")
            .succeeds();
        run.sh("cat ../outside/secret").fails();
        assert_eq!(fixture.read("../outside/cache/f"), "a\n");
    });
}

#[test]
fn a_single_file_can_be_saved_by_rename() {
    in_each_tier(|fixture, start| {
        fixture.write("../outside/list", "a\n");
        let mut run = start(&[]);
        allow(fixture, "write", "../outside/list");
        run.sh("sed -i s/a/b/ ../outside/list && echo c >>../outside/list")
            .succeeds();
        run.sh("cat ../outside/secret").fails();
        assert_eq!(fixture.read("../outside/list"), "b\nc\n");
        allow(fixture, "read", "../outside");
        run.sh("cat ../outside/secret ../outside/list")
            .prints(&format!("{SECRET}b\nc\n"));
    });
}

#[test]
fn a_place_in_the_hosts_tmp_does_not_take_the_scratchs_rights() {
    in_each_tier(|fixture, start| {
        let directory = tempfile::tempdir_in("/tmp").unwrap();
        let place = directory.path().to_str().unwrap();
        fixture.write(format!("{place}/data"), "data");
        let mut run = start(&[]);
        run.sh(&format!("echo own >/tmp/own && cat {place}/data"))
            .fails();
        allow(fixture, "read", place);
        run.sh(&format!("cat /tmp/own {place}/data"))
            .prints("own\ndata");
        run.sh(&format!(
            "touch {place}/made || chmod 600 {place}/data || mv {place} /tmp/m"
        ))
        .fails();
        allow(fixture, "write", place);
        run.sh(&format!("touch {place}/made")).succeeds();
        assert!(directory.path().join("made").exists());
    });
}

#[test]
fn the_users_own_link_is_shown_with_its_place() {
    in_each_tier(|fixture, start| {
        fixture.sh("ln -s ../outside ~/data").succeeds();
        let mut run = start(&[]);
        allow(fixture, "read", "~/data");
        run.sh("cat ~/data/secret").prints(SECRET);
    });
}

#[test]
fn a_link_that_the_run_has_made_is_not_followed_unasked() {
    in_each_tier(|fixture, start| {
        let mut run = start(&[]);
        run.sh("ln -s ../outside fixtures").succeeds();
        let answer = fixture.firn(&["allow", "read", "fixtures"]);
        answer.exits(1).says(fixture.outside.to_str().unwrap());
        run.sh("cat fixtures/secret").fails();
    });
}

#[test]
fn changes_in_an_approved_place_are_recorded() {
    in_each_tier(|fixture, start| {
        let mut run = start(&["--record=../outside"]);
        allow(fixture, "write", "../outside");
        run.sh("echo x >../outside/secret").succeeds();
        run.end().succeeds();
        fixture.firn(&["undo"]).succeeds();
        assert_eq!(fixture.read("../outside/secret"), SECRET);
    });
}

#[test]
fn no_approval_lifts_an_exclusion_a_restriction_or_offline() {
    in_each_tier(|fixture, start| {
        let narrow = fixture.profile("narrow", "[fs: [write: [`cwd .], read: [`absolute /usr]]]");
        let mut run = start(&["--offline", &format!("--restrict={narrow}")]);
        for (request, cause) in [
            (["read", "~/.ssh"], "no allowance lifts"),
            (["read", "../outside"], "narrow.ral"),
            (["net", "a.test"], "--offline"),
        ] {
            fixture
                .firn(&[&["allow"], &request[..]].concat())
                .exits(1)
                .says(cause);
        }
        run.sh("cat ../outside/secret ~/.ssh/id_test").lacks(SECRET);
        run.end().lacks("next time");
    });
}

#[test]
fn the_sandboxs_own_directories_cannot_be_replaced() {
    in_each_tier(|fixture, start| {
        let _run = start(&[]);
        for place in ["/", "/tmp", "/dev"] {
            fixture
                .firn(&["allow", "write", place])
                .exits(1)
                .says("start again with --write");
        }
    });
}

#[test]
fn an_inner_command_gains_it_only_if_its_own_layers_agree() {
    in_each_tier(|fixture, start| {
        for (layers, gains) in [
            ("--base=dangerous --deny=x", true),
            ("--base=reasonable", false),
        ] {
            let mut run = start(&[]);
            let wait = "touch up; until [ -e go ]; do sleep 0.02; done; rm up go";
            run.begin(&format!(
                "firn run {layers} -- sh -c '{wait}; cat ../outside/secret'"
            ));
            crate::fixture::eventually("the inner command", || fixture.exists("up"));
            allow(fixture, "read", "../outside");
            fixture.write("go", "");
            assert_eq!(run.finish().stdout == SECRET, gains, "{layers}");
            run.end();
        }
    });
}

#[test]
fn an_approval_adds_no_program_to_which_the_run_has_led_a_name() {
    in_each_tier(|fixture, start| {
        fixture.program("../outside/deploy", &format!("# {SECRET}"));
        fixture.program("../bin/tool", "true");
        fixture.write("../data/file", "wanted");
        let mut run = start(&["--allow-exec=tool", "--write=../bin"]);
        run.sh("ln -sf $PWD/../outside/deploy ../bin/tool")
            .succeeds();
        allow(fixture, "read", "../data");
        run.sh("cat ../data/file ../outside/deploy")
            .says("wanted")
            .lacks(SECRET);
    });
}
