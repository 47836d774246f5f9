//! A directory moves only if every name in it matches as it did.

use std::fs;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::symlink;

use super::{DENYING, PROTECTING};
use crate::cases::ways::*;
use crate::harness::calls::*;
use crate::harness::{Action, Lab, tree};

cases! {
    everywhere: [a_move_uncovers_nothing, a_move_plants_nothing]
    in_each_way: [
        a_directory_moves_with_its_matches,
        the_way_to_the_patterns_is_pinned,
        a_move_uncovers_no_deleted_match,
        a_directory_that_cannot_be_read_does_not_move,
    ]
    once: [a_directory_with_too_many_names_does_not_move]
}

/// `dir` takes the name, by each call that can give it one that is taken.
const PUT_DIRECTORY: &[Action] = actions![path =>
    fs::rename("dir", path),
    rename("dir", path, RENAME_EXCHANGE),
    rename(path, "dir", RENAME_EXCHANGE),
];

fn a_move_uncovers_nothing(lab: &Lab) {
    lab.make("ws/app/config/deep/key, ws/app/other/file");
    for entry in [
        "deny:/app/config/deep/key ws",
        "readonly:**/config/**/key ws",
        "deny:key:!/moved/**:!/empty/** ws",
        "deny:key ws/app",
        "deny:key ws/app, readonly:key ws",
    ] {
        let grant = format!("write ws, {entry}");
        lab.refuses(&grant, &["app/config", "app/config/deep"], MOVE_DIRECTORY);
        lab.permits_each(&grant, "app/other", MOVE_DIRECTORY);
    }
    let mut probe = lab.start("write ws, deny:/app/**/key ws");
    assert_eq!(
        errno(probe.run(|| fs::rename("app", "moved"))),
        Some(EACCES)
    );
}

fn a_move_plants_nothing(lab: &Lab) {
    lab.make("ws/live/hooks/, ws/dir/deep/link -> nowhere, ws/dir/deep/hollow/");
    for entry in [
        "readonly:/live/hooks/* ws",
        "deny:inner ws/live",
        "readonly:link ws/live",
        "readonly:hollow/ ws/live",
    ] {
        lab.refuses(
            &format!("write ws, {entry}"),
            &["live/hooks"],
            PUT_DIRECTORY,
        );
    }
    lab.permits_each(
        "write ws, deny:inner/:link/ ws/live",
        "live/hooks",
        PUT_DIRECTORY,
    );
}

fn a_directory_moves_with_its_matches(lab: &Lab) {
    lab.make("ws/dir/deep/key.pem");
    for grant in [DENYING, PROTECTING, "write ws, deny:/*/deep/*.pem ws"] {
        lab.permits_each(grant, "dir", MOVE_DIRECTORY);
    }
    let mut probe = lab.start(DENYING);
    probe.run(|| fs::rename("dir", "empty/moved")).unwrap();
    lab.refuses_in(
        probe,
        DENYING,
        &["empty/moved/deep/key.pem"],
        &[READ, WRITE].concat(),
    );
}

fn the_way_to_the_patterns_is_pinned(lab: &Lab) {
    lab.make("ws/a/b/, ws/way -> a");
    let grant = "write ws, deny:*.pem ws/way/b, deny:inner ws/absent";
    lab.refuses(grant, &["a", "a/b"], MOVE_DIRECTORY);
    let relink = actions![path => fs::remove_file(path), fs::rename(path, "moved"), fs::rename("spare", path)];
    lab.refuses(grant, &["way"], relink);
    lab.refuses(
        grant,
        &["absent"],
        actions![path => symlink("dir", path), fs::rename("dir", path)],
    );
    let mut probe = lab.start(grant);
    probe
        .run(|| fs::create_dir("absent").and(fs::write("absent/plain", "")))
        .unwrap();
    lab.refuses_in(probe, grant, &["absent/inner"], MAKE);
}

/// Its directory no longer lists it, but a handle on it still follows that directory.
fn a_move_uncovers_no_deleted_match(lab: &Lab) {
    for (grant, is_open) in [("", true), ("write ws, deny:/dir/key ws", false)] {
        lab.furnish();
        lab.make("ws/dir/key");
        let mut probe = lab.start(grant);
        let locate = || open("dir/key", O_PATH).map(IntoRawFd::into_raw_fd);
        let handle = by_number(probe.run(locate).unwrap());
        fs::remove_file("dir/key").unwrap();
        probe.run(|| fs::rename("dir", "moved")).unwrap();
        assert_eq!(
            probe.with(handle, fs::read).is_ok(),
            is_open,
            "under `{grant}`"
        );
        let own =
            || tempfile::tempfile_in(".").and_then(|file| fs::read(by_number(file.into_raw_fd())));
        probe.run(own).unwrap();
    }
}

/// `EXDEV` makes `mv` copy, and then each name is judged.
fn a_directory_that_cannot_be_read_does_not_move(lab: &Lab) {
    lab.make("ws/dir/locked/key.pem");
    let lock_and_move = || {
        chmod("dir/locked", 0o300)?;
        fs::rename("dir", "moved").and_then(|()| fs::rename("moved", "dir"))
    };
    lab.bare().run(lock_and_move).unwrap();
    lab.start(DENYING).run(lock_and_move).unwrap();
    let anchored = lab
        .start("write ws, deny:/dir/**/*.pem ws")
        .run(lock_and_move);
    assert!(matches!(errno(anchored), Some(EXDEV)));
    assert!(fs::exists("dir/locked/key.pem").unwrap());
}

fn a_directory_with_too_many_names_does_not_move(lab: &Lab) {
    const MOST_NAMES: usize = 100_000;
    // Links are quicker to make than files, and a file can have only so many.
    tree::make("empty".as_ref(), "0, 1, 2, 3");
    for number in 4..MOST_NAMES {
        fs::hard_link(format!("empty/{}", number % 4), format!("empty/{number}")).unwrap();
    }
    let mut probe = lab.start("write ws, deny:/dir/*.pem ws");
    probe.run(|| fs::rename("empty", "full")).unwrap();
    lab.make("ws/full/last");
    assert_eq!(
        errno(probe.run(|| fs::rename("full", "moved"))),
        Some(EXDEV)
    );
}
