//! A name that no allowance covers is not there, unless it leads to one.

use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{env, fs, io};

use super::PLAIN;
use crate::harness::Lab;
use crate::harness::calls::*;

cases! {
    everywhere: [
        an_unlisted_name_is_absent_to_every_call,
        a_file_handle_does_not_tell_that_a_name_exists,
        a_way_lists_only_the_ways_through_it,
        a_listed_way_leads_on,
        a_process_outside_is_absent_too,
        access_agrees_with_open,
        a_program_runs_in_a_place_that_was_absent,
    ]
    without_namespaces: [
        so_it_does_on_another_file_system,
    ]
}

fn an_unlisted_name_is_absent_to_every_call(lab: &Lab) {
    lab.make("settings, tool*");
    let looks: &[crate::harness::Action] = actions![path =>
        fs::metadata(path),
        fs::symlink_metadata(path),
        open(path, O_RDONLY),
        open(path, O_PATH),
        open2(path, O_PATH),
        sys!(SYS_faccessat, AT_FDCWD, c(path), F_OK),
        sys!(SYS_newfstatat, AT_FDCWD, c(path), [0u64; 32].as_mut_ptr(), 0),
        sys!(SYS_newfstatat, AT_FDCWD, c(path), [0u64; 32].as_mut_ptr(), AT_EMPTY_PATH),
        sys!(SYS_statx, AT_FDCWD, c(path), AT_EMPTY_PATH, 0, [0u64; 32].as_mut_ptr()),
        rustix::fs::statfs(path),
        rustix::fs::listxattr(path, &mut [0u8; 0]),
    ];
    let (mut confined, mut bare) = (lab.start(PLAIN), lab.bare());
    for subject in ["../settings", "../out", "../out/secret", "../tool"] {
        for look in looks {
            bare.with(subject.into(), look.attempt).unwrap();
            let found = confined.with(subject.into(), look.attempt);
            assert_eq!(errno(found), Some(ENOENT), "{subject}: {}", look.text);
        }
    }
}

fn a_file_handle_does_not_tell_that_a_name_exists(lab: &Lab) {
    let faults = || {
        Ok(["../out/secret", "../out/missing"].map(|path| {
            // The first field of a `file_handle` is its room.
            let (mut handle, mut mount) = ([128_u32; 34], 0);
            errno(sys!(
                SYS_name_to_handle_at,
                AT_FDCWD,
                c(path),
                handle.as_mut_ptr(),
                &raw mut mount,
                0
            ))
        }))
    };
    let [there, missing] = lab.bare().run(faults).unwrap();
    assert_ne!(there, missing);
    let [there, missing] = lab.start(PLAIN).run(faults).unwrap();
    assert_eq!(there, missing);
}

fn a_process_outside_is_absent_too(lab: &Lab) {
    let look = |process: u32| {
        let directory = format!("/proc/{process}");
        Ok([
            errno(fs::metadata(&directory)),
            errno(fs::read(directory + "/stat")),
        ])
    };
    let worker = std::process::id();
    assert_eq!(lab.bare().with(worker, look).unwrap(), [None; 2]);
    let mut probe = lab.start(PLAIN);
    assert_eq!(probe.with(worker, look).unwrap(), [Some(ENOENT); 2]);
    let own = probe.run(|| Ok(std::process::id())).unwrap();
    assert_eq!(probe.with(own, look).unwrap(), [None; 2]);
}

fn names_in(directory: String) -> io::Result<Vec<String>> {
    let names = fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name().into_string().unwrap()));
    let mut names: Vec<_> = names.collect::<io::Result<_>>()?;
    names.sort();
    Ok(names)
}

fn a_way_lists_only_the_ways_through_it(lab: &Lab) {
    let mut probe = lab.start("write ws, read home/notes, write out/new");
    assert_eq!(
        probe.with("..".into(), names_in).unwrap(),
        ["home", "out", "ws"]
    );
    assert_eq!(probe.with("../home".into(), names_in).unwrap(), ["notes"]);
    assert_eq!(probe.with("../out".into(), names_in).unwrap(), [""; 0]);
    probe.run(|| fs::create_dir("../out/new")).unwrap();
    assert_eq!(probe.with("../out".into(), names_in).unwrap(), ["new"]);
    let root = probe.with("/".into(), names_in).unwrap();
    assert!(
        root.contains(&"usr".into()) && !root.contains(&"root".into()),
        "{root:?}"
    );
}

fn a_listed_way_leads_on(lab: &Lab) {
    let outcome = lab.start(PLAIN).run(|| {
        let way = open("..", O_RDONLY | O_DIRECTORY)?;
        let beneath = |name: &str| owned(sys!(SYS_openat, way.as_raw_fd(), c(name), O_RDONLY));
        ensure(errno(beneath("out/secret")) == Some(ENOENT))?;
        ensure(sys!(SYS_mkdirat, way.as_raw_fd(), c("new"), 0o700).is_err())?;
        ensure(way.metadata()?.ino() == fs::metadata("..")?.ino())?;
        let named = fs::read_link(by_number(way.as_raw_fd()))?;
        sys!(SYS_fchdir, way.as_raw_fd())?;
        ensure(env::current_dir()? == named)?;
        env::set_current_dir("ws")?;
        Ok((
            io::read_to_string(beneath("ws/file")?)?,
            env::current_dir()?,
        ))
    });
    assert_eq!(outcome.unwrap(), ("ws/file".into(), lab.tree.join("ws")));
}

fn access_agrees_with_open(lab: &Lab) {
    lab.make("ws/site.pem, ws/kept.lock, ws/fixed");
    let grants = [
        "write ws, read out/dir, readonly ws/fixed",
        "write ws, deny:*.pem ws, readonly:*.lock ws",
        "write ws, write home/notes",
    ];
    let subjects = [
        "file",
        "fixed",
        "site.pem",
        "kept.lock",
        "../out/dir/inner",
        "../out/secret",
        "../home/notes",
        "/dev/null",
    ];
    for grant in grants {
        let mut probe = lab.start(grant);
        for subject in subjects {
            let answers = probe.with(subject.to_owned(), |path| {
                Ok([(R_OK, O_RDONLY), (W_OK, O_WRONLY)].map(|(mode, flags)| {
                    let asked = sys!(SYS_faccessat, AT_FDCWD, c(&path), mode);
                    (asked.is_ok(), open(&path, flags).is_ok())
                }))
            });
            for (asked, opened) in answers.unwrap() {
                assert_eq!(asked, opened, "{subject} under `{grant}`");
            }
        }
    }
}

fn build_and_run(place: String) -> io::Result<()> {
    fs::create_dir_all(format!("{place}/bin"))?;
    fs::copy("/usr/bin/true", format!("{place}/bin/true"))?;
    run(format!("{place}/bin/true"))
}

fn a_program_runs_in_a_place_that_was_absent(lab: &Lab) {
    let grants = [
        "write out/a/new, run-dir out/a/new/bin, read /usr",
        "write out/a/new",
    ];
    for grant in grants {
        lab.furnish();
        let mut probe = lab.start(grant);
        assert!(!lab.tree.join("out/a").exists());
        probe
            .with(lab.absolute("out/a/new"), build_and_run)
            .unwrap();
    }
}

fn so_it_does_on_another_file_system(lab: &Lab) {
    let parent = tempfile::tempdir_in("/dev/shm").unwrap();
    let path = parent.path().to_str().unwrap().to_owned();
    // Some hosts mount it so that nothing runs.
    if build_and_run(format!("{path}/control")).is_err() {
        return;
    }
    let mut probe = lab.start(&format!("write {path}/new, write {path}/unused"));
    probe.with(format!("{path}/new"), build_and_run).unwrap();
    probe.end();
    assert_eq!(names_in(path).unwrap(), ["control", "new"]);
    assert!(
        Path::new(&env::temp_dir())
            .read_dir()
            .unwrap()
            .next()
            .is_none()
    );
}
