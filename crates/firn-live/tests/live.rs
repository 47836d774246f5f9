//! A run and its clients, in one process.

#![cfg(target_os = "linux")]
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test's helpers fail by panicking"
)]

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use firn_live::{About, Entry, Logged, News, Reading, Refusal, Registry, Run, Unreachable};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
use tempfile::{TempDir, tempdir};

fn unregistered(directory: &Path, id: &str) -> Arc<Run> {
    let about = About {
        id: id.into(),
        cwd: "/".into(),
        project: "/".into(),
        command: vec!["make".into()],
    };
    Run::new(about, Some(directory.into()), None)
}

fn started(directory: &TempDir, id: &str) -> (Arc<Run>, Entry) {
    let run = unregistered(directory.path(), id);
    run.register().unwrap();
    (run, entry(directory, id))
}

fn entries(directory: &TempDir) -> Vec<Entry> {
    Registry::new(directory.path().into()).entries().unwrap()
}

fn entry(directory: &TempDir, id: &str) -> Entry {
    let mut entries = entries(directory).into_iter();
    entries.find(|it| it.id == id).unwrap()
}

fn path_of(directory: &TempDir, id: &str) -> PathBuf {
    let host = rustix::system::uname();
    let host = host.nodename().to_str().unwrap();
    directory.path().join(format!("{id}@{host}"))
}

fn log_of(entry: &Entry) -> Vec<Logged> {
    let feed = entry.connect().unwrap().read(Reading::Log).unwrap();
    let logged = |news: Result<_, _>| match news.unwrap() {
        News::Logged(logged) => logged,
        other => panic!("{other:?}"),
    };
    feed.map(logged).collect()
}

fn refusal(number: u64) -> Refusal {
    Refusal {
        request: format!("read /{number}"),
        program: None,
        reasons: Vec::new(),
        flag: None,
    }
}

/// The number of the descriptor that holds the token.
fn greeting(mut stream: &UnixStream) -> i32 {
    let mut line = [0; 16];
    let length = stream.read(&mut line).unwrap();
    let line = str::from_utf8(&line[..length]).unwrap();
    line.trim_end().parse().unwrap()
}

#[test]
fn a_refusal_is_explained_once_and_only_for_a_reader() {
    static EXPLAINED: AtomicUsize = AtomicUsize::new(0);
    let directory = tempdir().unwrap();
    let (run, entry) = started(&directory, "a");
    for _ in 0..3 {
        run.refused(7, || Some(refusal(EXPLAINED.fetch_add(1, SeqCst) as u64)));
    }
    run.refused(8, || None);
    entry.connect().unwrap().status().unwrap();
    assert_eq!(EXPLAINED.load(SeqCst), 0);
    for _ in 0..2 {
        assert_eq!(log_of(&entry), [Logged::Refusal(refusal(0))]);
    }
}

#[test]
fn the_log_keeps_its_latest_lines_and_counts_the_rest() {
    let directory = tempdir().unwrap();
    let (run, entry) = started(&directory, "a");
    (0..1500).for_each(|number| run.refused(number, move || Some(refusal(number))));
    let kept = (500..1500).map(refusal).map(Logged::Refusal);
    let expected = Vec::from_iter([Logged::Omitted(500)].into_iter().chain(kept));
    assert_eq!(log_of(&entry), expected);
}

#[test]
fn what_was_held_back_is_merged_and_bounded() {
    let run = unregistered(Path::new("/nowhere"), "a");
    (0..25).for_each(|number| run.hold_back(&format!("notice {number}")));
    run.hold_back("notice 24\n");
    let held = run.take_held_back();
    assert_eq!((held.texts.len(), held.omitted), (20, 5));
    assert_eq!(held.texts.back(), Some(&("notice 24".into(), 2)));
    assert!(run.take_held_back().texts.is_empty());
}

#[test]
fn a_run_registers_once_and_never_after_its_end() {
    let directory = tempdir().unwrap();
    let (run, _) = started(&directory, "a");
    run.register().unwrap();
    assert_eq!(entries(&directory).len(), 1);
    run.end();
    run.register().unwrap();
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

#[test]
fn a_failure_to_register_names_the_directory() {
    let error = unregistered(Path::new("/dev/null/live"), "a").register();
    assert!(error.unwrap_err().to_string().contains("/dev/null/live"));
}

#[test]
fn an_entry_that_does_not_listen_yet_is_not_cleared() {
    let directory = tempdir().unwrap();
    let address = SocketAddrUnix::new(path_of(&directory, "a")).unwrap();
    let socket = rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None).unwrap();
    rustix::net::bind(&socket, &address).unwrap();
    assert_eq!(entries(&directory).len(), 1);
    drop(socket);
    assert_eq!(entries(&directory), []);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

#[test]
fn some_runs_clear_what_killed_ones_left() {
    let directory = tempdir().unwrap();
    let stale = path_of(&directory, "killed");
    drop(UnixListener::bind(&stale).unwrap());
    unregistered(directory.path(), "a0").register().unwrap();
    let start = Instant::now();
    while stale.exists() {
        assert!(start.elapsed().as_secs() < 60, "it was never cleared");
        thread::sleep(Duration::from_millis(5));
    }
    assert!(path_of(&directory, "a0").exists());
}

#[test]
fn a_wrong_token_is_told_nothing() {
    let directory = tempdir().unwrap();
    let _run = started(&directory, "a");
    let heard = |change: fn(&mut Vec<u8>)| {
        let mut stream = UnixStream::connect(path_of(&directory, "a")).unwrap();
        let mut token = fs::read(format!("/proc/self/fd/{}", greeting(&stream))).unwrap();
        change(&mut token);
        stream.write_all(&token).unwrap();
        stream.read(&mut [0; 64]).unwrap()
    };
    assert_ne!(heard(|_| ()), 0);
    assert_eq!(heard(|token| token[31] ^= 1), 0);
    assert_eq!(heard(|token| token.truncate(31)), 0);
}

/// What a client makes of a socket that names `descriptor`, and all that it sends there.
fn posing_with(descriptor: i32) -> (Unreachable, Vec<u8>) {
    let directory = tempdir().unwrap();
    let listener = UnixListener::bind(path_of(&directory, "planted")).unwrap();
    thread::scope(|scope| {
        let poser = scope.spawn(|| {
            let (mut stream, mut sent) = (listener.accept().unwrap().0, Vec::new());
            writeln!(stream, "{descriptor}").unwrap();
            stream.read_to_end(&mut sent).unwrap();
            sent
        });
        let failure = entry(&directory, "planted").connect().err().unwrap();
        (failure, poser.join().unwrap())
    })
}

#[test]
fn a_planted_socket_gets_no_other_file_and_no_other_runs_token() {
    let directory = tempdir().unwrap();
    let _run = started(&directory, "a");
    let token = greeting(&UnixStream::connect(path_of(&directory, "a")).unwrap());
    let secret = directory.path().join("secret");
    fs::write(&secret, "dummy-secret-value".repeat(4)).unwrap();
    let secret = File::open(secret).unwrap();
    for descriptor in [secret.as_raw_fd(), token] {
        let (failure, sent) = posing_with(descriptor);
        assert!(matches!(failure, Unreachable::Broken(_)), "{failure:?}");
        assert_eq!(sent, b"");
    }
}

#[test]
fn a_run_of_another_version_is_known_as_one() {
    let directory = tempdir().unwrap();
    let path = path_of(&directory, "other");
    let listener = UnixListener::bind(&path).unwrap();
    let socket = path.metadata().unwrap();
    let name = format!("firn-proof-{}-{}", socket.dev(), socket.ino());
    let token = rustix::fs::memfd_create(name, rustix::fs::MemfdFlags::CLOEXEC).unwrap();
    rustix::io::write(&token, &[7; 32]).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut stream = listener.accept().unwrap().0;
            writeln!(stream, "{}", token.as_raw_fd()).unwrap();
            stream.read_exact(&mut [0; 32]).unwrap();
            writeln!(stream, "999").unwrap();
        });
        let failure = entry(&directory, "other").connect().err();
        assert!(matches!(failure, Some(Unreachable::OtherVersion { .. })));
    });
}

#[test]
fn a_flood_of_connections_keeps_no_client_out() {
    let directory = tempdir().unwrap();
    let (_run, entry) = started(&directory, "a");
    let is_over = AtomicBool::new(false);
    let served = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(SeqCst) {
                let connect = |_| UnixStream::connect(path_of(&directory, "a"));
                drop(Vec::from_iter((0..200).map(connect)));
            }
        });
        let served = (0..20).try_for_each(|_| entry.connect()?.status().map(drop));
        is_over.store(true, SeqCst);
        served
    });
    served.unwrap();
}
