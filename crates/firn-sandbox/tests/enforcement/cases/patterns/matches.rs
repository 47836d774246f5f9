//! The ways to a name that matches.

use std::os::fd::IntoRawFd;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::{env, fs};

use super::{DENYING, PROTECTING};
use crate::cases::ways::*;
use crate::harness::calls::*;
use crate::harness::{Lab, tree};

cases! {
    everywhere: [
        a_denied_match_is_neither_read_nor_changed,
        a_readonly_match_is_only_read,
        a_match_cannot_be_made,
        a_name_that_the_host_makes_later_is_held,
    ]
    in_each_way: [
        a_matching_directory_holds_all_beneath_it,
        a_last_slash_matches_only_directories,
        an_exception_belongs_to_its_entry,
        a_link_with_a_matching_name_is_not_followed,
        a_deleted_match_stays_held,
        a_denied_match_does_not_run,
        a_matching_socket_takes_no_connection,
        it_holds_in_every_kind_of_place,
        the_scratch_is_exempt,
        depth_does_not_hide_a_match,
    ]
}

fn a_denied_match_is_neither_read_nor_changed(lab: &Lab) {
    lab.make("ws/key.pem, ws/dir/key.pem, ws/link -> dir/key.pem, ws/way -> dir");
    let ways = [READ, WRITE, RETOUCH, RETOUCH_RARELY, DISPLACE].concat();
    let absolute = lab.absolute("ws/dir/key.pem");
    lab.refuses(DENYING, &["key.pem", "way/key.pem", &absolute], &ways);
    let indirect = [
        "link",
        "dir/../key.pem",
        &format!("/proc/self/root{absolute}"),
    ];
    lab.refuses(DENYING, &indirect, &[READ, WRITE, RETOUCH].concat());
    lab.permits(DENYING, "dir/inner", &[READ, WRITE, RETOUCH].concat());
    lab.permits(DENYING, "dir", LIST);
}

fn a_readonly_match_is_only_read(lab: &Lab) {
    lab.make("ws/dir/key.pem");
    lab.permits(PROTECTING, "dir/key.pem", READ);
    let ways = [WRITE, RETOUCH, RETOUCH_RARELY, DISPLACE].concat();
    lab.refuses(PROTECTING, &["dir/key.pem"], &ways);
    lab.permits(PROTECTING, "dir/inner", &[WRITE, RETOUCH].concat());
}

fn a_match_cannot_be_made(lab: &Lab) {
    lab.make("ws/dangling -> new.pem");
    for grant in [DENYING, PROTECTING] {
        lab.refuses(grant, &["new.pem", "empty/new.pem"], MAKE);
        let through_link = actions![path => fs::write(path, ""), open2(path, O_CREAT)];
        lab.refuses(grant, &["dangling"], through_link);
        lab.permits_each(grant, "empty/new.pem.example", MAKE);
    }
}

fn a_name_that_the_host_makes_later_is_held(lab: &Lab) {
    let grant = "write ws, deny:*.pem ws, readonly:*.lock ws, deny:key ws/later/vault";
    let [mut denied, protected] = [(); 2].map(|()| lab.start(grant));
    lab.make("ws/later/key.pem, ws/later/a.lock, ws/later/plain, ws/later/vault/key");
    fs::rename("file", "file.pem").unwrap();
    denied
        .run(|| fs::read("later/plain").and(fs::read("later/a.lock")))
        .unwrap();
    let changes = [WRITE, RETOUCH, DISPLACE].concat();
    let secrets = ["later/key.pem", "later/vault/key", "file.pem"];
    lab.refuses_in(denied, grant, &secrets, &[READ, &changes].concat());
    lab.refuses_in(protected, grant, &["later/a.lock"], &changes);
}

fn a_matching_directory_holds_all_beneath_it(lab: &Lab) {
    let grant = "write ws, write ws/dir/inner, deny:dir:!inner:!dir/* ws";
    lab.refuses(
        grant,
        &["dir/inner"],
        &[READ, WRITE, RETOUCH, DISPLACE].concat(),
    );
    lab.refuses(grant, &["dir"], &[LIST, RETOUCH, MOVE_DIRECTORY].concat());
    lab.refuses(
        grant,
        &["dir"],
        actions![path => open(path, O_TMPFILE | O_WRONLY)],
    );
    lab.refuses("write ws, readonly:empty ws", &["empty/new"], MAKE);
}

fn a_last_slash_matches_only_directories(lab: &Lab) {
    let grant = "write ws, deny:vault/ ws";
    let as_directory = actions![path => fs::create_dir(path), fs::rename("dir", path)];
    lab.refuses(grant, &["vault"], as_directory);
    lab.permits_each(
        grant,
        "vault",
        actions![path =>
            fs::write(path, ""),
            fs::rename("file", path),
            symlink("dir", path).and_then(|()| fs::read("vault/inner")),
        ],
    );
    lab.make("ws/vault");
    lab.refuses(
        grant,
        &["vault"],
        actions![path =>
            rename("dir", path, RENAME_EXCHANGE),
            rename(path, "dir", RENAME_EXCHANGE),
        ],
    );
}

fn an_exception_belongs_to_its_entry(lab: &Lab) {
    lab.make("ws/public.pem, ws/key.pem");
    let sparing = "write ws, deny:*.pem:!public.pem ws";
    lab.permits(sparing, "public.pem", &[READ, WRITE].concat());
    lab.refuses(sparing, &["key.pem"], READ);
    for other in [
        ", deny:public.* ws",
        ", deny ws/public.pem",
        " | write ws, deny:*.pem ws",
    ] {
        lab.refuses(&[sparing, other].concat(), &["public.pem"], READ);
    }
}

fn a_link_with_a_matching_name_is_not_followed(lab: &Lab) {
    lab.make("ws/key.pem -> file, ws/way.pem -> dir, ws/second -> key.pem");
    let spellings = ["key.pem", "way.pem/inner", "second"];
    let opens = actions![path => fs::read(path), open2(path, O_RDONLY), open(path, O_WRONLY), chmod(path, 0o600)];
    lab.refuses(DENYING, &spellings, opens);
    lab.refuses(PROTECTING, &spellings, &opens[2..]);
    lab.refuses(DENYING, &["key.pem"], &DISPLACE[..7]);
    lab.make("out/key.pem -> ../ws/file, out/way.pem -> ../ws/dir");
    let grant = "write ws, read out, readonly:*.pem out";
    lab.refuses(grant, &["../out/way.pem/inner"], &DISPLACE[..7]);
    lab.refuses(grant, &["../out/way.pem/new"], actions![path => fs::write(path, ""), fs::create_dir(path), fs::hard_link("file", path), UnixListener::bind(path)]);
    for place in ["read out", "write out"] {
        lab.refuses(
            &format!("write ws, {place}, deny:*.pem out"),
            &["../out/key.pem"],
            opens,
        );
        lab.refuses(
            &format!("write ws, {place}, readonly:*.pem out"),
            &["../out/key.pem"],
            &opens[2..],
        );
    }
    lab.permits(DENYING, "file", opens);
    lab.permits(DENYING, "dir/inner", opens);
}

/// The kernel adds ` (deleted)` to the path of such a file, which then would not match.
fn a_deleted_match_stays_held(lab: &Lab) {
    for (grant, name, is_open) in [
        ("", "key.pem", true),
        (DENYING, "key.txt", true),
        (DENYING, "key.pem", false),
    ] {
        lab.make(&format!("ws/{name}, ws/{name} (deleted)"));
        let mut probe = lab.start(grant);
        let locate = |name: String| open(&name, O_PATH).map(IntoRawFd::into_raw_fd);
        let handle = by_number(probe.with(name.into(), locate).unwrap());
        fs::remove_file(name).unwrap();
        let uses = |path: String| {
            Ok([
                fs::read(&path).is_ok(),
                fs::write(&path, "").is_ok(),
                chmod(&path, 0o600).is_ok(),
            ])
        };
        assert_eq!(
            probe.with(handle, uses).unwrap(),
            [is_open; 3],
            "{name} under `{grant}`"
        );
    }
}

fn a_denied_match_does_not_run(lab: &Lab) {
    lab.make("ws/tool.pem*, ws/tool*, ws/link -> tool.pem, ws/script*");
    fs::write("script", format!("#!{}\n", lab.absolute("ws/tool.pem"))).unwrap();
    lab.refuses(DENYING, &["./tool.pem", "./link"], RUN);
    lab.refuses(DENYING, &["./script"], &RUN[..1]);
    lab.permits(DENYING, "./tool", RUN);
    lab.permits(PROTECTING, "./tool.pem", RUN);
}

fn a_matching_socket_takes_no_connection(lab: &Lab) {
    let _servers = ["dir/agent.pem", "dir/agent"].map(|path| UnixListener::bind(path).unwrap());
    for grant in [
        DENYING,
        PROTECTING,
        "write ws/dir, deny:*.pem ws",
        "write ws, deny:*.pem ws/dir",
    ] {
        lab.permits(grant, "dir/agent", CONNECT);
        lab.refuses(grant, &["dir/agent.pem"], CONNECT);
    }
    lab.make("out/agent.pem -> ../ws/dir/agent");
    lab.refuses(
        "write ws, read out, readonly:*.pem out",
        &["../out/agent.pem"],
        &CONNECT[..1],
    );
}

fn it_holds_in_every_kind_of_place(lab: &Lab) {
    lab.make("out/dir/key.pem, ws/way -> ../out");
    let key = ["../out/dir/key.pem"];
    for grant in [
        "write ws, read out, deny:*.pem out/dir",
        "write ws, read out/dir/key.pem, read out/dir/inner, deny:*.pem /",
        "write ws, write out/dir, deny:/dir/*.pem ws/way",
        "write /, deny:*.pem out",
    ] {
        lab.permits(grant, "../out/dir/inner", READ);
        lab.refuses(grant, &key, READ);
    }
    for grant in [
        "write ws, write out/dir, readonly:*.pem out",
        "write ws, write out/dir/key.pem, write out/dir/inner, readonly:*.pem /",
    ] {
        lab.permits(grant, "../out/dir/inner", WRITE);
        lab.refuses(grant, &key, &[WRITE, RETOUCH, RETOUCH_RARELY].concat());
    }
    let absent = "write ws, write out/new.pem, deny:*.pem out";
    lab.refuses(absent, &["../out/new.pem"], MAKE);
}

fn the_scratch_is_exempt(lab: &Lab) {
    let mut probe = lab.start("write ws, deny:*.pem /");
    let read = probe.run(|| {
        tree::make(&env::temp_dir(), "made/key.pem");
        fs::read(env::temp_dir().join("made/key.pem"))
    });
    assert_eq!(read.unwrap(), b"made/key.pem");
    assert!(
        probe
            .run(|| fs::rename(env::temp_dir().join("made"), "made"))
            .is_err()
    );
    assert!(!fs::exists("made").unwrap());
}

/// Past `PATH_MAX` the kernel cannot say where a directory is, so nothing there can be judged.
fn depth_does_not_hide_a_match(lab: &Lab) {
    const LEVELS: usize = 20;
    fn descend() -> std::io::Result<()> {
        env::set_current_dir("n".repeat(250))
    }
    let mut probes = [lab.bare(), lab.start(DENYING)];
    for _ in 0..LEVELS {
        fs::create_dir("n".repeat(250))
            .and_then(|()| descend())
            .unwrap();
        tree::make(".".as_ref(), "key.pem, plain");
    }
    let read_each = || {
        let level = |_| descend().map(|()| ["plain", "key.pem"].map(|name| errno(fs::read(name))));
        (0..LEVELS).map(level).collect::<std::io::Result<Vec<_>>>()
    };
    let [bare, mut confined] = probes.each_mut().map(|probe| probe.run(read_each).unwrap());
    assert_eq!(bare, [[None; 2]; LEVELS]);
    confined.dedup();
    assert_eq!(confined, [[None, Some(EACCES)], [Some(ENAMETOOLONG); 2]]);
}
