//! What firn itself may do to the disk under a stack.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use firn_grant::GrantStack;
use firn_grant::internal::guard::{Guard, GuardError, Kind};

use crate::fixture::World;

const GRANT: &str = "[fs: [write: [`cwd .], readonly: [`cwd keep], deny: [`cwd private]]]";

fn with_guard(grant: &str, test: impl FnOnce(&World, Guard<'_>)) {
    let world = World::new();
    test(&world, Guard::new(&world.stack(&[grant]), &world.at("ws")));
}

fn read(guard: Guard<'_>, path: &str) -> Result<String, GuardError> {
    Ok(io::read_to_string(guard.open(path.as_ref())?).unwrap())
}

fn replace(guard: Guard<'_>, path: &str, text: &str) -> Result<(), GuardError> {
    let replacement = guard.replace(path.as_ref())?;
    replacement.file().write_all(text.as_bytes()).unwrap();
    replacement.commit().unwrap();
    Ok(())
}

/// What each operation answers for `path`.
fn outcomes(guard: Guard<'_>, path: &str) -> [Result<(), GuardError>; 9] {
    let path = Path::new(path);
    [
        guard.open(path).map(drop),
        guard.list(path).map(drop),
        guard.info(path).map(drop),
        guard.link_info(path).map(drop),
        guard.resolve(path).map(drop),
        guard.enter(path).map(drop),
        guard.replace(path).map(drop),
        guard.append(path).map(drop),
        guard.create(path).map(drop),
    ]
}

#[test]
fn permitted_work_goes_through() {
    with_guard(GRANT, |world, guard| {
        world.mkdir("ws/d");
        world.link("ws/l", "d/f");
        write!(guard.create("l".as_ref()).unwrap(), "a").unwrap();
        write!(guard.append("d/../d/f".as_ref()).unwrap(), "b").unwrap();
        assert_eq!(read(guard, "l").unwrap(), "ab");
        assert_eq!(guard.info("l".as_ref()).unwrap().size, 2);
        let link = guard.link_info("l".as_ref()).unwrap();
        assert_eq!((link.kind, link.target), (Kind::Link, Some("d/f".into())));
        assert_eq!(guard.resolve("l".as_ref()).unwrap(), world.at("ws/d/f"));
        assert_eq!(guard.enter("d/".as_ref()).unwrap(), world.at("ws/d"));
        assert_eq!(guard.list(".".as_ref()).unwrap(), ["d", "l"]);
    });
}

#[test]
fn errors_are_the_kernels() {
    with_guard(GRANT, |world, guard| {
        world.write("ws/f", "");
        world.link("ws/loop", "loop");
        for path in [
            "missing",
            "missing/x",
            "missing/../f",
            "f/x",
            "f/",
            "loop",
            "loop/x",
        ] {
            let Err(GuardError::Io { error, .. }) = guard.open(path.as_ref()) else {
                panic!("{path}")
            };
            assert_eq!(
                error.kind(),
                fs::File::open(world.at("ws").join(path))
                    .unwrap_err()
                    .kind(),
                "{path}"
            );
        }
        assert!(guard.enter("f".as_ref()).is_err() && guard.open(".".as_ref()).is_err());
        assert!(guard.info("".as_ref()).unwrap_err().is_absent());
        assert!(guard.create("no/parent".as_ref()).unwrap_err().is_absent());
        assert!(replace(guard, "new/", "").is_err() && !world.at("ws/new").exists());
    });
}

#[test]
fn a_refusal_does_not_tell_what_is_there() {
    with_guard(GRANT, |world, guard| {
        for hidden in ["out", "ws/private"] {
            world.write(&format!("{hidden}/plain"), "dummy");
            world.mkdir(&format!("{hidden}/folder"));
            world.link(&format!("{hidden}/pointer"), "@/home");
            let answers = |name: &str, rest: &str| {
                outcomes(guard, &format!("../{hidden}/{name}{rest}")).map(|outcome| match outcome {
                    Err(GuardError::Refused(refusal)) => refusal.to_string().replace(name, "X"),
                    other => panic!("{name}{rest}: {other:?}"),
                })
            };
            for (name, rest) in ["plain", "folder", "pointer"]
                .into_iter()
                .flat_map(|name| [(name, ""), (name, "/x")])
            {
                assert_eq!(answers(name, rest), answers("missing", rest));
            }
            assert_eq!(world.read(&format!("{hidden}/plain")), "dummy");
        }
        world.write("ws/f", "a");
        for name in ["plain", "folder", "missing"] {
            assert_eq!(
                read(guard, &format!("../out/{name}/../../ws/f")).unwrap(),
                "a"
            );
        }
        assert_eq!(guard.list(".".as_ref()).unwrap(), ["f"]);
    });
}

#[test]
fn a_link_is_judged_by_its_target() {
    with_guard(GRANT, |world, guard| {
        world.link("ws/old", "../out/secret");
        world.link("ws/new", "../out/made");
        world.link("ws/kept", "keep");
        assert!(matches!(read(guard, "old"), Err(GuardError::Refused(_))));
        for path in ["old", "new", "kept"] {
            assert!(
                matches!(replace(guard, path, "x"), Err(GuardError::Refused(_))),
                "{path}"
            );
            assert!(
                matches!(guard.create(path.as_ref()), Err(GuardError::Refused(_))),
                "{path}"
            );
        }
        assert!(world.read("out/secret") == "dummy" && !world.at("out/made").exists());
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_link_swapped_in_wins_nothing() {
    use std::sync::atomic::{AtomicBool, Ordering};

    use rustix::fs::{CWD, RenameFlags, renameat_with};
    with_guard(GRANT, |world, guard| {
        world.write("ws/d/secret", "ours");
        world.link("ws/other", "../out");
        let done = AtomicBool::new(false);
        let seen: Vec<_> = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    renameat_with(
                        CWD,
                        world.at("ws/d"),
                        CWD,
                        world.at("ws/other"),
                        RenameFlags::EXCHANGE,
                    )
                    .unwrap();
                }
            });
            let reads = (0..1500).flat_map(|_| ["d/secret", "other/secret"]);
            let seen = reads.filter_map(|path| read(guard, path).ok()).collect();
            done.store(true, Ordering::Relaxed);
            seen
        });
        assert!(!seen.is_empty() && seen.iter().all(|text| text == "ours"));
    });
}

#[test]
fn a_replacement_appears_whole_or_not_at_all() {
    with_guard("[fs: [write: [`cwd f]]]", |world, guard| {
        world.write("ws/f", "old");
        world.link("ws/l", "f");
        fs::set_permissions(world.at("ws/f"), fs::Permissions::from_mode(0o660)).unwrap();
        let abandoned = guard.replace("f".as_ref()).unwrap();
        abandoned.file().write_all(b"half").unwrap();
        assert_eq!(world.read("ws/f"), "old");
        drop(abandoned);
        assert_eq!(world.read("ws/f"), "old");

        replace(guard, "l", "new").unwrap();
        assert!(world.read("ws/f") == "new" && world.at("ws/l").is_symlink());
        assert_eq!(world.at("ws/f").metadata().unwrap().mode() & 0o777, 0o660);
        assert_eq!(world.at("ws").read_dir().unwrap().count(), 2);
    });
}

#[test]
fn a_write_place_is_created_with_its_parents() {
    with_guard("[fs: [write: [`cwd a/b/report]]]", |world, guard| {
        assert!(matches!(
            replace(guard, "a/b/other", "x"),
            Err(GuardError::Refused(_))
        ));
        assert!(!world.at("ws/a").exists());
        replace(guard, "a/b/report", "x").unwrap();
        assert_eq!(world.read("ws/a/b/report"), "x");
    });
}

#[test]
fn devices_and_standard_streams_are_written_in_place() {
    with_guard("[fs: [read: []]]", |_, guard| {
        replace(guard, "/dev/null", "x").unwrap();
        let ours = guard
            .replace("/dev/stderr".as_ref())
            .unwrap()
            .file()
            .metadata()
            .unwrap();
        assert_eq!(ours.ino(), fs::metadata("/dev/stderr").unwrap().ino());
    });
}

#[test]
fn another_descriptor_is_open_only_to_an_unrestricted_script() {
    use std::os::fd::AsRawFd;
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(b"piped").unwrap();
    let path = format!("/dev/fd/{}", reader.as_raw_fd());
    with_guard(GRANT, |_, guard| {
        assert!(guard.open(path.as_ref()).is_err())
    });
    let opened = Guard::new(&GrantStack::root(), "/".as_ref())
        .open(path.as_ref())
        .unwrap();
    drop(writer);
    assert_eq!(io::read_to_string(opened).unwrap(), "piped");
}
