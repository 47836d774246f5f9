//! Every run has a `/tmp` of its own, by that name, and the host's stays out of its reach.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::supervision::pester;
use super::{PLAIN, ways};
use crate::harness::calls::*;
use crate::harness::{Lab, rounds};

cases! {
    everywhere: [
        names_in_tmp_are_made_moved_and_looked_at,
        tmp_can_be_the_working_directory,
        programs_and_interpreters_run_from_tmp,
        commands_with_one_scratch_share_their_tmp,
        a_script_in_tmp_starts_no_excluded_interpreter,
        a_handle_on_a_name_in_tmp_is_a_handle,
        sockets_and_watches_work_in_tmp,
        the_hosts_tmp_is_out_of_reach,
        an_allowance_in_tmp_is_the_hosts,
        a_link_in_tmp_gives_no_more_than_its_target,
        signals_do_not_disturb_calls_in_tmp,
    ]
    without_namespaces: [
        the_keepers_own_files_are_not_the_commands,
    ]
}

fn names_in(directory: impl AsRef<Path>) -> io::Result<Vec<String>> {
    let entries = fs::read_dir(directory)?;
    let mut names: Vec<_> = entries
        .map(|entry| Ok(entry?.file_name().into_string().unwrap()))
        .collect::<io::Result<_>>()?;
    names.sort();
    Ok(names)
}

fn names_in_tmp_are_made_moved_and_looked_at(lab: &Lab) {
    let mut probe = lab.start(PLAIN);
    let outcome = probe.run(|| {
        fs::create_dir("/tmp/dir")?;
        fs::write("/tmp/file", "abc")?;
        fs::rename("/tmp/file", "//tmp/./dir/../dir/file")?;
        symlink("/tmp/dir/file", "/tmp/link")?;
        symlink("/tmp", "into")?;
        fs::set_permissions("into/link", PermissionsExt::from_mode(0o640))?;
        ensure(fs::metadata("/tmp/link")?.mode() == S_IFREG | 0o640)?;
        ensure(fs::metadata("/tmp")?.mode() == S_IFDIR | 0o1777)?;
        ensure(fs::read_link("/tmp/link")? == Path::new("/tmp/dir/file"))?;
        ensure(fs::canonicalize("into/link")? == Path::new("/tmp/dir/file"))?;
        ensure(fs::metadata("/tmp/..")?.ino() == fs::metadata("/")?.ino())?;
        ensure(errno(fs::metadata("/tmp/file")) == Some(ENOENT))?;
        ensure(errno(std::os::unix::fs::chown("/tmp/link", Some(4242), None)) == Some(EPERM))?;
        ensure(errno(fs::read_link("/tmp/dir")) == Some(EINVAL))?;
        sys!(SYS_faccessat, AT_FDCWD, c("/tmp/link"), R_OK | W_OK)?;
        ensure(errno(sys!(SYS_faccessat, AT_FDCWD, c("/tmp/link"), X_OK)) == Some(EACCES))?;
        let of_handle = rustix::fs::fstatfs(open("/tmp/dir", O_RDONLY)?)?;
        ensure(rustix::fs::statfs("/tmp/dir")?.f_blocks == of_handle.f_blocks)?;
        Ok((names_in("/tmp")?, fs::read_to_string("/tmp/link")?))
    });
    assert_eq!(
        outcome.unwrap(),
        (vec!["dir".into(), "link".into()], "abc".into())
    );

    let attribute = probe.run(|| {
        let flags = rustix::fs::XattrFlags::empty();
        rustix::fs::setxattr("/tmp/link", ATTRIBUTE, b"value", flags)?;
        let (mut value, mut names) = ([0u8; 5], [0u8; 64]);
        ensure(rustix::fs::getxattr_query("/tmp/link", ATTRIBUTE)? == 5)?;
        rustix::fs::getxattr("/tmp/link", ATTRIBUTE, &mut value)?;
        ensure(rustix::fs::listxattr("/tmp/link", &mut names)? > ATTRIBUTE.count_bytes())?;
        Ok(value)
    });
    // Before Linux 6.6, a tmpfs has none.
    match attribute {
        Ok(value) => assert_eq!(&value, b"value"),
        Err(error) => assert_eq!(error.raw_os_error(), Some(EOPNOTSUPP)),
    }
}

fn tmp_can_be_the_working_directory(lab: &Lab) {
    let outcome = lab.start(PLAIN).run(|| {
        let project = env::current_dir()?;
        fs::create_dir_all("/tmp/a/b")?;
        env::set_current_dir("/tmp/a/b")?;
        fs::write("../../file", "abc")?;
        let mut seen = vec![env::current_dir()?, fs::read_link("/proc/self/cwd")?];
        for next in ["../..", "..", "tmp"] {
            env::set_current_dir(next)?;
            seen.push(env::current_dir()?);
        }
        ensure(fs::read("file")? == b"abc")?;
        fs::metadata(format!("..{}/file", project.display()))?;
        ensure(errno(env::set_current_dir("/tmp/file")) == Some(ENOTDIR))?;
        ensure(errno(sys!(SYS_getcwd, [0u8; 4].as_mut_ptr(), 4)) == Some(ERANGE))?;
        Ok(seen)
    });
    let expected = ["/tmp/a/b", "/tmp/a/b", "/tmp", "/", "/tmp"].map(PathBuf::from);
    assert_eq!(outcome.unwrap(), expected);

    let mut probe = lab
        .try_start(PLAIN, |command| _ = command.current_dir("/tmp"))
        .unwrap();
    let first = probe.run(|| fs::write("file", "").and_then(|()| env::current_dir()));
    assert_eq!(first.unwrap(), Path::new("/tmp"));
}

fn programs_and_interpreters_run_from_tmp(lab: &Lab) {
    let outputs = lab.start(PLAIN).run(|| {
        let script = |path: &str, text: &str| {
            fs::write(path, text)?;
            fs::set_permissions(path, PermissionsExt::from_mode(0o755))
        };
        let output = |program: &str, count: usize| {
            let words = std::iter::repeat_n("word", count);
            let output = Command::new(program).args(words).output()?;
            Ok::<_, io::Error>(String::from_utf8(output.stdout).unwrap())
        };
        fs::copy("/bin/echo", "/tmp/echo")?;
        script("/tmp/shell", "#!/bin/sh\necho $0 $#")?;
        script("/tmp/inner", "#!/tmp/echo one  two\n")?;
        script("outer", "#! /tmp/inner\n")?;
        script("/tmp/lost", "#!/tmp/absent\n")?;
        fs::write("/tmp/plain", "#!/bin/sh\n")?;
        ensure(errno(output("/tmp/lost", 0)) == Some(ENOENT))?;
        ensure(errno(output("/tmp/absent", 0)) == Some(ENOENT))?;
        ensure(errno(output("/tmp/plain", 0)) == Some(EACCES))?;
        Ok([
            output("/tmp/echo", 2)?,
            output("/tmp/shell", 1)?,
            output("/tmp/shell", 3000)?,
            output("./outer", 1)?,
        ])
    });
    let expected = [
        "word word\n",
        "/tmp/shell 1\n",
        "/tmp/shell 3000\n",
        "one  two /tmp/inner ./outer word\n",
    ];
    assert_eq!(outputs.unwrap(), expected);
}

fn commands_with_one_scratch_share_their_tmp(lab: &Lab) {
    if lab.setting.in_envelope() && !lab.setting.when_resident() {
        return;
    }
    lab.make("session/");
    let stack = lab
        .stack(PLAIN)
        .with_session_scratch(&lab.tree.join("session"));
    let mut first = lab.try_launch(&stack, |_| {}).unwrap();
    first.run(|| fs::write("/tmp/file", "abc")).unwrap();
    let mut second = lab.try_launch(&stack, |_| {}).unwrap();
    assert_eq!(second.run(|| fs::read("/tmp/file")).unwrap(), b"abc");
}

fn a_handle_on_a_name_in_tmp_is_a_handle(lab: &Lab) {
    let outcome = lab.start(PLAIN).run(|| {
        fs::create_dir("/tmp/dir")?;
        symlink("dir", "/tmp/link")?;
        for handle in [
            open("/tmp/link", O_PATH)?,
            open2("/tmp/dir", O_PATH)?,
            open2("dir", O_PATH)?,
        ] {
            ensure(sys!(SYS_fcntl, handle.as_raw_fd(), F_GETFL)? & i64::from(O_PATH) != 0)?;
            sys!(SYS_mkdirat, handle.as_raw_fd(), c("new"), 0o700)?;
            sys!(SYS_unlinkat, handle.as_raw_fd(), c("new"), AT_REMOVEDIR)?;
        }
        ensure(errno(open2("dir", O_PATH | O_RDWR)) == Some(EINVAL))?;
        let link = open("/tmp/link", O_PATH | O_NOFOLLOW)?;
        let text = rustix::fs::readlinkat(&link, c"", Vec::new())?;
        Ok((
            text.into_string().unwrap(),
            fs::read_link(by_number(link.as_raw_fd()))?,
        ))
    });
    assert_eq!(outcome.unwrap(), ("dir".into(), "/tmp/link".into()));
}

fn sockets_and_watches_work_in_tmp(lab: &Lab) {
    let outcome = lab.start(PLAIN).run(|| {
        let mut watcher = owned(sys!(SYS_inotify_init1, 0))?;
        sys!(
            SYS_inotify_add_watch,
            watcher.as_raw_fd(),
            c("/tmp"),
            IN_CREATE
        )?;
        let server = UnixListener::bind("/tmp/socket")?;
        let mut client = UnixStream::connect("/tmp/socket")?;
        for address in [server.local_addr()?, client.peer_addr()?] {
            ensure(address.as_pathname() == Some("/tmp/socket".as_ref()))?;
        }
        client.write_all(b"ping")?;
        drop(client);
        let mut event = [0; 64];
        let length = watcher.read(&mut event)?;
        ensure(event[size_of::<inotify_event>()..length].starts_with(b"socket\0"))?;
        io::read_to_string(server.accept()?.0)
    });
    assert_eq!(outcome.unwrap(), "ping");

    // Older kernels have no such sockets where files are restricted.
    if lab.setting.abi() >= 9 {
        let received = lab.start(PLAIN).run(|| {
            let server = UnixDatagram::bind("/tmp/datagrams")?;
            UnixDatagram::unbound()?.send_to(b"ping", "/tmp/datagrams")?;
            server.recv(&mut [0; 8])
        });
        assert_eq!(received.unwrap(), 4);
    }
}

fn on_the_host() -> (tempfile::TempDir, String) {
    let directory = tempfile::tempdir_in("/tmp").unwrap();
    crate::harness::tree::make(directory.path(), "secret, program*, granted/file");
    let path = directory.path().to_str().unwrap().to_owned();
    (directory, path)
}

fn the_hosts_tmp_is_out_of_reach(lab: &Lab) {
    let (_directory, path) = on_the_host();
    lab.refuses(PLAIN, &[&format!("{path}/secret")], ways::READ);
    lab.refuses(PLAIN, &[&format!("{path}/program")], ways::RUN);
    lab.refuses(
        PLAIN,
        &[&path],
        actions![path => fs::read_dir(path), fs::metadata(path), open(path, O_PATH)],
    );

    let mut probe = lab.start(PLAIN);
    let own = probe.with(path.clone(), |path| {
        let before = names_in("/tmp")?;
        fs::create_dir(&path)?;
        env::set_current_dir(&path)?;
        fs::write("secret", "changed")?;
        fs::write("new", "").and(Ok(before))
    });
    assert_eq!(own.unwrap(), [""; 0]);
    assert_eq!(names_in(&path).unwrap(), ["granted", "program", "secret"]);
    assert_eq!(fs::read(format!("{path}/secret")).unwrap(), b"secret");
}

fn an_allowance_in_tmp_is_the_hosts(lab: &Lab) {
    let (_directory, path) = on_the_host();
    let grant = format!("write ws, write {path}/granted");
    lab.refuses(
        &grant,
        &[&format!("{path}/secret")],
        actions![path => fs::read(path), fs::metadata(path)],
    );
    let written = lab.start(&grant).with(path.clone(), |path| {
        fs::write("/tmp/own", "abc")?;
        env::set_current_dir("/tmp")?;
        env::set_current_dir(format!(".{}/granted", &path["/tmp".len()..]))?;
        fs::copy("../../own", "new")
    });
    assert_eq!(written.unwrap(), 3);
    assert_eq!(
        names_in(format!("{path}/granted")).unwrap(),
        ["file", "new"]
    );
}

fn a_link_in_tmp_gives_no_more_than_its_target(lab: &Lab) {
    let mut probe = lab.start(PLAIN);
    let linked = probe.with(lab.absolute("out/secret"), |secret| {
        symlink(secret, "/tmp/link")
    });
    linked.unwrap();
    lab.bare()
        .with(lab.absolute("out/secret"), fs::read)
        .unwrap();
    for action in [ways::READ, ways::WRITE, ways::RETOUCH].concat() {
        assert!(
            probe.with("/tmp/link".into(), action.attempt).is_err(),
            "{}",
            action.text
        );
    }
}

fn signals_do_not_disturb_calls_in_tmp(lab: &Lab) {
    let outcome = lab.start(PLAIN).run(|| {
        fs::create_dir("/tmp/dir")?;
        pester(0, 2000)?;
        (0..rounds(200)).try_for_each(|_| {
            sys!(SYS_chdir, c("/tmp/dir"))?;
            ensure(env::current_dir()? == Path::new("/tmp/dir"))?;
            open("/tmp", O_PATH)?;
            sys!(SYS_chdir, c("/")).map(drop)
        })
    });
    outcome.unwrap();
}

fn a_script_in_tmp_starts_no_excluded_interpreter(lab: &Lab) {
    for name in ["allowed", "denied", "banned"] {
        fs::write(name, "#!/bin/true\n").unwrap();
        fs::set_permissions(name, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut probe =
        lab.start("write ws, deny ws/denied, ban ws/banned, run-dir /, run-set scratch");
    let mut start = |name| {
        probe.with(lab.absolute(name), |interpreter| {
            fs::write("/tmp/script", format!("#!{interpreter}\n"))?;
            fs::set_permissions("/tmp/script", PermissionsExt::from_mode(0o755))?;
            run("/tmp/script")
        })
    };
    start("ws/allowed").unwrap();
    assert_eq!(errno(start("ws/denied")), Some(EACCES));
    assert_eq!(errno(start("ws/banned")), Some(EACCES));
}

fn the_keepers_own_files_are_not_the_commands(lab: &Lab) {
    let temp_dir = env::temp_dir();
    let mut probe = lab.start(&format!("write ws, write {}", temp_dir.display()));
    let private = fs::read_dir(&temp_dir)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let plant = |(target, note): (String, PathBuf)| symlink(target, note);
    let forged = (lab.absolute("out"), private.join("elsewhere-1"));
    probe
        .with((forged.0.clone(), temp_dir.join("link")), plant)
        .unwrap();
    assert_eq!(errno(probe.with(forged.clone(), plant)), Some(EACCES));
    // As another run could.
    plant(forged).unwrap();
    probe.end();
    assert!(!private.exists() && lab.tree.join("out/secret").exists());
}
