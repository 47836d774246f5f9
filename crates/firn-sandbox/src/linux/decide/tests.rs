//! Each case is a call in words. Its snapshot has the action, then each decision.

use std::fmt::Write;

use rustix::fs::{Access, AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::*;
use crate::decision::{Attempt, FileKind};
use crate::linux::plan::fixture::{LATEST, envelope, plan_of, supervised, with_read_rules};
use crate::linux::plan::{Host, Ports};
use crate::linux::syscalls::{Address, Call, Change, New, Open, ProcessCall, SocketCall};
use crate::linux::syscalls::{Buffer, Question, Spelled, Target, Vectors, Watch};
use crate::linux::syscalls::{Message, Sending};

/// `PATH:KIND`, then any of `+TRAIT`. `-` is no object, and `!` no parent. `>PATH:KIND` after it
/// is what the host has there.
fn lookup(word: &str) -> Lookup<()> {
    let kind = |name| match name {
        "file" => Ok(FileKind::File),
        "program" => Ok(FileKind::Program),
        "dir" => Ok(FileKind::Directory),
        "link" => Ok(FileKind::Link),
        "special" => Ok(FileKind::Special),
        "-" => Err(Errno::NOENT),
        "locked" => Err(Errno::ACCESS),
        other => panic!("{other}"),
    };
    let (shown, hidden) = word.split_once('>').unwrap_or((word, ""));
    let hidden = hidden.split_once(':').map(|(path, found)| Hidden {
        path: path.into(),
        found: kind(found).ok(),
    });
    let has = |mark: &str| shown.split('+').any(|part| part == mark);
    let first = shown.split('+').next().unwrap();
    let stream = |reads, writes| Lent::Stream { reads, writes };
    let inside = match first.split_once(':') {
        None if first == "!loop" => Err(Errno::LOOP),
        None => Err(Errno::NOENT),
        Some((path, found)) => Ok(Place {
            handle: (),
            path: path.into(),
            found: kind(found),
            is_entry: !has("dots"),
            links: shown
                .split('+')
                .filter_map(|part| part.strip_prefix("via="))
                .map(Into::into)
                .collect(),
            is_diverted: has("diverted"),
            zone: match () {
                () if has("way") => Zone::Way,
                () if has("nameless") => Zone::Nameless,
                () if has("behind") => Zone::BehindScratch,
                () if has("own") => Zone::OwnProcess,
                () if has("outsider") => Zone::Outsider,
                () if has("other") => Zone::OtherProcess,
                () => Zone::Ordinary,
            },
            lent: match () {
                () if has("stdin") => stream(true, false),
                () if has("stdout") => stream(false, true),
                () if has("pty") => Lent::Terminal,
                () => Lent::No,
            },
        }),
    };
    Lookup {
        inside,
        hidden,
        spelled: None,
    }
}

fn how(letters: &str) -> Open {
    let flag = |letter| match letter {
        'r' => OFlags::RDONLY,
        'w' => OFlags::WRONLY,
        'b' => OFlags::RDWR,
        'c' => OFlags::CREATE,
        'x' => OFlags::EXCL,
        'd' => OFlags::DIRECTORY,
        't' => OFlags::TMPFILE,
        'p' => OFlags::PATH,
        other => panic!("{other}"),
    };
    let flags: OFlags = letters.trim_end_matches('2').chars().map(flag).collect();
    Open {
        is_in_memory: letters.ends_with('2'),
        ..Open::new(flags.bits().into(), 0)
    }
}

fn peer(word: &str) -> (Address, Peer<()>) {
    let unnamed = Address(Vec::new());
    match (word, word.parse()) {
        (_, Ok(address)) => (Address::internet(address), Peer::Internet(address)),
        ("@own" | "@outside", _) => {
            let is_outside = word == "@outside";
            (Address::named("\0name"), Peer::Abstract { is_outside })
        }
        ("other", _) => (unnamed, Peer::Other),
        _ => (Address::named("name"), Peer::Named(lookup(word))),
    }
}

/// The call that `words` describe. What it names does not matter, as it is not resolved here.
fn call(words: &[&str]) -> Call {
    let (path, target) = (|| Spelled::plain(""), Target::Descriptor(0));
    let mode = Mode::empty();
    let node = |kind| New::Node {
        kind,
        mode,
        device: 0,
    };
    let socket = |family| {
        Call::Socket(SocketCall::Make {
            family,
            kind: 0,
            protocol: 0,
        })
    };
    let rename = |flags| Call::Rename {
        from: path(),
        to: path(),
        flags,
    };
    match words {
        ["open", letters, _] => Call::Open(path(), how(letters)),
        ["mkdir", _] => Call::Make(path(), New::Directory(mode)),
        ["mknod", _] => Call::Make(path(), node(None)),
        ["mkfifo", _] => Call::Make(path(), node(Some(FileType::Fifo))),
        ["symlink", _] => Call::Make(path(), New::Symlink("".into())),
        ["link", ..] => Call::Link {
            from: target,
            to: path(),
        },
        ["remove", _] => Call::Remove(path(), AtFlags::empty()),
        ["rename", ..] => rename(RenameFlags::empty()),
        ["rename-new", ..] => rename(RenameFlags::NOREPLACE),
        ["exchange", ..] => rename(RenameFlags::EXCHANGE),
        ["chmod", _] => Call::Change(target, Change::Mode(mode)),
        ["truncate", _] => Call::Change(target, Change::Length(0)),
        ["stat", _] => Call::Look(target, Question::Status(0)),
        ["chdir", _] => Call::Look(target, Question::Enter),
        ["readlink", ..] => Call::Look(target, Question::LinkText(Buffer::new(0, 1))),
        ["getcwd", ..] => Call::WorkingDirectory(Buffer::new(0, 1)),
        ["access" | "access-read-only", _] => Call::AskFor(target, Access::WRITE_OK),
        ["access-to-read", _] => Call::AskFor(target, Access::READ_OK),
        ["run" | "run-diverted", ..] => Call::Run(
            target,
            Vectors {
                arguments: 0,
                environment: 0,
            },
        ),
        ["watch", ..] => Call::Watch(
            target,
            Watch {
                watcher: 0,
                events: 0,
            },
        ),
        ["umask"] => Call::Umask(mode),
        ["socket", "local"] => socket(libc::AF_UNIX),
        ["socket", "internet"] => socket(libc::AF_INET),
        ["bind", to, ..] => Call::Socket(SocketCall::Bind(0, peer(to).0)),
        ["connect", to, ..] => Call::Socket(SocketCall::Connect(0, peer(to).0)),
        ["send", _] => Call::Socket(SocketCall::Send(0, Sending::Header(0), 0)),
        ["socket", "udp"] => Call::Socket(SocketCall::Make {
            family: libc::AF_INET6,
            kind: libc::SOCK_DGRAM | libc::SOCK_CLOEXEC,
            protocol: 0,
        }),
        ["tcp" | "udp", rest @ ..] => call(&rest[..2]),
        ["listen", ..] => Call::Socket(SocketCall::Listen {
            socket: 0,
            backlog: 0,
        }),
        ["kill", _] => Call::Process(ProcessCall::Affect(0)),
        _ => panic!("{words:?}"),
    }
}

fn resolved<'a>(call: &'a Call, words: &[&str]) -> Resolved<'a, ()> {
    let at = |index: usize| lookup(words[index]);
    let socket = match words.last() {
        Some(&"let-go") => Ok(None),
        Some(&"closed") => Err(Errno::BADF),
        _ => Ok(Some(())),
    };
    match call {
        Call::Open(_, how) => Resolved::Open(at(2), *how),
        Call::Make(_, new) => Resolved::Make(at(1), new),
        Call::Link { .. } => Resolved::Link {
            from: at(1),
            to: at(2),
        },
        Call::Remove(_, flags) => Resolved::Remove(at(1), *flags),
        Call::Rename { flags, .. } => Resolved::Rename {
            from: at(1),
            to: at(2),
            flags: *flags,
            contents: [3, 4].map(|index| match words.get(index).copied() {
                None => Contents::Immaterial,
                Some("unknown") => Contents::Unknown,
                Some(name) => Contents::Names(vec![(name.into(), false)]),
            }),
        },
        Call::Change(_, change) => Resolved::Change(at(1), change),
        Call::Look(_, question) => Resolved::Look {
            object: at(1),
            question,
            link_text: words.get(2).map(Into::into),
        },
        Call::WorkingDirectory(into) => {
            Resolved::WorkingDirectory(words.get(1).map(Into::into), *into)
        }
        Call::AskFor(_, access) => Resolved::AskFor {
            object: at(1),
            access: *access,
            read_only: words[0] == "access-read-only",
        },
        &Call::Run(_, vectors) => Resolved::Run {
            launch: (words[0] == "run-diverted").then(|| {
                at(1).object().map(|it| Launch {
                    program: it.path.clone(),
                    leading: Vec::new(),
                    vectors,
                })
            }),
            program: at(1),
            interpreters: (2..words.len()).map(at).collect(),
            is_32_bit: false,
        },
        Call::Watch(_, watch) => Resolved::Watch {
            object: at(1),
            watcher: socket.transpose(),
            events: watch.events,
        },
        Call::Close(_) | Call::OpenPeer(..) | Call::Tracing(_) | Call::Door(_) => {
            Resolved::Unjudged
        }
        Call::Umask(mask) => Resolved::Umask(*mask),
        &Call::Socket(SocketCall::Make {
            family,
            kind,
            protocol,
        }) => Resolved::MakeSocket {
            family,
            kind,
            protocol,
        },
        Call::Socket(_) if matches!(words[0], "tcp" | "udp") => Resolved::Internet(internet(words)),
        Call::Socket(SocketCall::Bind(_, to)) => Resolved::Bind(socket, to, peer(words[1]).1),
        Call::Socket(SocketCall::Connect(_, to)) => Resolved::Connect(socket, to, peer(words[1]).1),
        Call::Socket(SocketCall::Send(..)) => Resolved::Send(peer(words[1]).1),
        Call::Socket(_) => Resolved::Listen(socket, 0),
        Call::Ipc(call) => Resolved::Ipc(call),
        Call::Query(_, query) => Resolved::Query(at(1), *query),
        Call::Process(_) => Resolved::Affect(match words[1] {
            "own" => Kin::Own,
            "outsider" => Kin::Outsider,
            "nobody" => Kin::Nobody,
            _ => Kin::Invalid,
        }),
    }
}

/// `tcp` or `udp`, the call, its address, and who holds that unless nobody does.
fn internet(words: &[&str]) -> InternetCall<()> {
    let transport = match words[0] {
        "tcp" => Transport::Tcp,
        _ => Transport::Udp,
    };
    let holder = match words.get(3) {
        Some(&"run") => Holder::Run,
        Some(_) => Holder::Stranger,
        None => Holder::Nobody,
    };
    let aim = words[2].parse().ok().map(|to| Aim { to, holder });
    let message = Message {
        to: None,
        data: Vec::new(),
        control: Vec::new(),
        sent_at: None,
    };
    match (words[1], aim) {
        ("bind", Some(aim)) => InternetCall::Bind((), transport, aim.to),
        ("connect", Some(aim)) => InternetCall::Connect((), transport, aim),
        ("send", _) => InternetCall::Send((), vec![(message, aim)], 0),
        _ => InternetCall::Listen((), 0),
    }
}

fn name_of(action: &Action<()>) -> String {
    match action {
        Action::HandBack => "hand back".into(),
        Action::Fail(errno) => format!("fail: {}", std::io::Error::from(*errno)),
        Action::Perform(Step::Open(.., opening)) => format!("Open {opening:?}"),
        Action::Perform(Step::Internet(InternetStep::Send { messages, .. })) => {
            format!("Send {:?}", messages[0].1)
        }
        Action::Perform(Step::Internet(InternetStep::SetPeer(_, route))) => {
            format!("SetPeer {route:?}")
        }
        Action::Perform(Step::Internet(step)) => <&str>::from(step).to_owned(),
        Action::Perform(Step::Socket(step)) => <&str>::from(step).to_owned(),
        Action::Perform(Step::Look(step)) => <&str>::from(step).to_owned(),
        Action::Perform(step) => <&str>::from(step).to_owned(),
    }
}

/// Observing changes no action. `calls` are separated by `;`.
fn check(text: &mut String, label: &str, host: Host, grant: &str, calls: &str) {
    let unobserved = plan_of(grant, host.clone());
    let plan = plan_of(
        grant,
        Host {
            observed: true,
            ..host
        },
    );
    writeln!(text, "# {label}: {grant}").unwrap();
    for line in calls.split(';').map(str::trim) {
        let words: Vec<_> = line.split(' ').collect();
        let call = call(&words);
        let facts = Facts {
            call: &call,
            program: Some("/bin/tool".into()),
            resolved: resolved(&call, &words),
        };
        let ruling = decide(&plan, &facts);
        let action = name_of(&ruling.action);
        let quiet = decide(&unobserved, &facts);
        assert_eq!(
            (name_of(&quiet.action), quiet.refuses()),
            (action.clone(), ruling.refuses())
        );
        writeln!(text, "{line} => {action}").unwrap();
        let mut verdicts = String::new();
        for Decision {
            program,
            request,
            verdict,
        } in &ruling.decisions
        {
            assert_eq!(*program, facts.program);
            let request = match request {
                Attempt::File(usage, at) => format!("{usage:?} {}", at.real.display()),
                other => format!("{other:?}"),
            };
            writeln!(verdicts, "    {request}: {verdict:?}").unwrap();
        }
        assert_eq!(ruling.refuses(), verdicts.contains("Refused"));
        text.push_str(&verdicts);
    }
    text.push('\n');
}

const PROJECT: &str = "write /p, read /r, write /q, deny /p/a/key, readonly /p/ro";

#[test]
#[rustfmt::skip]
fn opens() {
    let mut text = String::new();
    check(&mut text, "supervised", supervised(LATEST), PROJECT,
        "open r /p/f:file; open b /p/f:file; open rd /p:dir; open r /p/f:-; open r !; open wc !; open r !loop;
        open wc /p/f:-; open wc /p/f:file; open wcx /p/f:file; open bt /p:dir; open p /r/f:file;
        open r /r/f:file; open w /r/f:file; open b /r/f:file; open rc /r/f:file; open rc /r/f:-; open wc /r/f:-;
        open w /r/f:-; open wcx /r/f:file; open w /r/l:link; open w /r:dir; open bt /r:dir; open r /x:dir;
        open wc /r/f:locked; open r /x/f:file; open r /p/a/key:file; open wc /p/a/key:-; open r /p/ro:file; open w /p/ro:file;
        open wc /own/t/f:-; open wc /dev/shm/f:-; open rd /dev/shm:dir; open wc /dev/null:special; open b /dev/tty:special;
        open b /dev/ptmx:special; open r /dev/sda:special; open b /dev/pts/1:special+pty; open b /dev/pts/2:special;
        open r /x/in:file+stdin; open w /x/in:file+stdin; open b /x/in:file+stdin; open w /x/out:file+stdout; open r /x/out:file+stdout;
        open w /p/out:file+stdout; open r pipe:special+nameless; open r /proc/stat:file; open w /proc/sys/x:file;
        open w /proc/7/comm:file+own; open r /proc/8/environ:file+other");
    check(&mut text, "supervised", supervised(LATEST), PROJECT,
        "watch /p:dir; watch /p/a/key:dir; watch /x:dir; watch /p/f:-; watch /p:dir let-go; watch /p:dir closed");
    check(&mut text, "supervised", supervised(LATEST), "read /r, deny /dev/zero, deny /dev/shm/key",
        "open r /dev/zero:special; open r /dev/shm/key:file");
    check(&mut text, "envelope", envelope(LATEST), &format!("{PROJECT}, write /n/log, absent /n/log"),
        "open r /p/f:file; open r /p/a/key:file; open w /p/f:file; open rc /p/f:-; open w /p/ro:file; open wc /q/f:-; open w /r/f:file;
        open wp /p/f:file; open wc /n/log:-; open w /n/log:-; open wc /n:-; open w !; open w !loop; open w pipe:special+nameless;
        open r !>/x/f:file; open r !>/x/f:-; open r /x:->/x:file; open r /x:->/x:-; open r !>/r/f:file; open wc !>/x/f:-;
        open wc /x:->/y:-; open wc /tmp/f:->/tmp/f:file; open w /tmp/f:file+behind; open w /dev/pts/1:special; open w /dev/shm/f:file");
    check(&mut text, "envelope", envelope(LATEST), "write /q", "open wc /q/f:-; open wc /x:-");
    check(&mut text, "envelope, ABI 1", envelope(1), "offline", "open w /x:file; open w pipe:special+nameless");
    insta::assert_snapshot!(text);
}

#[test]
fn only_a_plain_read_under_a_rule_is_handed_back() {
    let plan = with_read_rules(plan_of(PROJECT, supervised(LATEST)), &[]);
    let is_handed_back = |line: &str| {
        let words: Vec<_> = ["open"].into_iter().chain(line.split(' ')).collect();
        let call = call(&words);
        let facts = Facts {
            call: &call,
            program: None,
            resolved: resolved(&call, &words),
        };
        matches!(decide(&plan, &facts).action, Action::HandBack)
    };
    for line in ["r /r/f:file", "rd /r:dir", "r /q/f:file+via=/p/l"] {
        assert!(is_handed_back(line), "{line}");
    }
    for line in [
        "r /p/f:file",
        "b /q/f:file",
        "rc /q/f:file",
        "r2 /r/f:file",
        "r /r/f:file+diverted",
        "r /r/f:file+dots",
        "r /r/f:file+other",
    ] {
        assert!(!is_handed_back(line), "{line}");
    }
}

#[test]
#[rustfmt::skip]
fn names() {
    let mut text = String::new();
    let calls = "mkdir /p/d:-; mkdir /p/d:dir; mkdir /r/d:-; mkdir /r/d:dir; mkdir /p/a:-; mkdir /p/a/key:-; mkdir /q/d:-;
        mkdir /n:-; mkdir /n/out:-; mkdir /n:dir; mkdir !; mkdir !loop; mknod /n:-; mknod /p/a:-; mkfifo /p/a:-; mkfifo /p/f:-;
        symlink /p/l:-; symlink /p/a:-; symlink /q:-; symlink /own/t:-;
        link /p/f:file /p/g:-; link /r/f:file /p/g:-; link /r/f:file /p/g:file; link /p/a/key:file /p/g:-; link /p/f:file /p/a:-;
        link /r/f:file /p/ro:-; link /p/f:- /p/g:-; link ! /p/g:-; link /p/f:file !; link /p/f:file /q/g:-;
        remove /p/f:file; remove /p/f:-; remove /r/f:file; remove /r/f:-; remove /p/ro:file; remove /p/a:link; remove /p/l:link;
        remove /p/a:dir; remove !; remove /p:dir; remove /p:dir+dots; remove /q:dir; remove /q/f:file; remove /n/log:file;
        rename /p/f:file /p/g:-; rename /p/f:file /p/g:file; rename /p/f:file /q/g:-; rename /q/f:file /q/g:-; rename /q/f:file /p/g:-;
        rename /r/f:file /p/g:-; rename /p/f:file /p/ro:file; rename /r/f:- /p/g:-; rename /p/a:dir /p/b:-; rename /p/a:dir /p/ro:-;
        rename /p/b:dir /p/a:-; exchange /p/b:dir /p/a:dir; rename-new /p/f:file /p/ro:file; rename-new /p/f:file /p/ro:-;
        rename ! /p/g:-; rename /p/f:file !";
    let grant = format!("{PROJECT}, write /n/out, absent /n/out, write /n/log, file /n/log");
    check(&mut text, "supervised", supervised(LATEST), &grant, calls);
    check(&mut text, "envelope", envelope(LATEST), &grant, calls);
    check(&mut text, "envelope", envelope(LATEST), &grant,
        "mkdir /x:->/x:dir; mkdir !>/x/d:-; remove !>/x/f:file; rename !>/x/f:file /p/g:-; rename !>/x/f:- /p/g:-; rename /p/f:file !>/x/g:-");
    check(&mut text, "supervised", supervised(LATEST), "write /n/out, deny /n/out", "mkdir /n:-");
    check(&mut text, "supervised", supervised(LATEST), "offline", "mkdir /x:-; remove !");
    check(&mut text, "envelope", envelope(LATEST), &grant,
        "mkdir !>/n:-; symlink !>/n:-; remove !>/n:dir; open rd !>/n:dir; stat !>/n:dir; stat !>/n:-");
    for (label, host) in [("envelope", envelope(LATEST)), ("supervised", supervised(LATEST))] {
        check(&mut text, label, host, "write /q, run /q, ban /q/bin/tool", "rename /q/bin:dir /q/old:-");
    }
    insta::assert_snapshot!(text);
}

#[test]
#[rustfmt::skip]
fn objects() {
    let mut text = String::new();
    check(&mut text, "supervised", supervised(LATEST), PROJECT,
        "chmod /p/f:file; chmod /p/f:-; chmod !; chmod /r/f:file; chmod /p/ro:file; chmod /x/out:file+stdout; chmod /x/in:file+stdin;
        chmod /dev/pts/1:special+stdout; chmod /dev/pts/1:special+pty; chmod /dev/null:special; truncate /p/f:file;
        stat /p/f:file; stat /x/f:file; stat /x/f:-; access /p/f:file; access /r/f:file; access /r/f:-; umask;
        kill own; kill outsider; kill nobody; kill invalid");
    check(&mut text, "envelope", envelope(LATEST), &format!("{PROJECT}, write /n/out, absent /n/out"),
        "chmod /p/f:file; truncate /p/f:file; truncate /p/ro:file; stat !>/x/f:file; stat /n:->/n:dir; access-read-only /r/f:file");
    check(&mut text, "envelope", envelope(LATEST), "write /q", "truncate /q/f:file");
    let programs = "run /t/a:program; run /t/banned:program; run /t/curl:program; run /x/a:program; run /x/a:-; run !;
        run /t/a:program /x/sh:program /t/b:program; run /x/a:program /t/sh:program; run /own/t/a:program; run /dev/shm/a:program;
        run memory:program+nameless";
    check(&mut text, "supervised", supervised(LATEST), "read /t, run /t, ban /t/banned, ban-name curl", programs);
    for grant in ["read /t, run /t, run-scratch", "read /t"] {
        check(&mut text, "supervised", supervised(LATEST), grant, "run /own/t/a:program");
    }
    check(&mut text, "envelope", envelope(LATEST), "read /x, run /t", "run /x/a:program");
    insta::assert_snapshot!(text);
}

#[test]
#[rustfmt::skip]
fn sockets() {
    let mut text = String::new();
    let local = "socket local; socket internet; bind /p/s:-; bind /q/s:-; bind /r/s:-; bind /r/s:special; bind !; bind /p/s:- let-go;
        bind @own; bind 127.0.0.1:80; connect /p/s:special; connect /q/s:special; connect /r/s:special; connect /p/s:-;
        connect /p/s:special let-go; connect /p/s:special closed; connect @own; connect other; connect 10.0.0.1:80;
        send /r/s:special; listen local; listen 0.0.0.0:80; listen local let-go";
    let docker = |abi| Host {
        lends_descriptors: false,
        ..supervised(abi)
    };
    check(&mut text, "envelope", envelope(LATEST), PROJECT, local);
    check(&mut text, "Docker", docker(LATEST), PROJECT, local);
    check(&mut text, "Docker, ABI 4", docker(4), PROJECT, &format!("{local}; connect @outside"));
    check(&mut text, "envelope, ABI 4", envelope(4), "write /q", "bind /q/s:-; connect /q/s:special");
    check(&mut text, "envelope", envelope(LATEST), "write /q", "connect /r/s:special");

    let with_ports = |host| Host {
        ports: Ports {
            outward: vec![5432],
            published: vec![3000],
            stand_ins: vec![8888],
            proxy: "127.0.0.1:3128".parse().ok(),
            hosts: Some("".into()),
            resolver: "127.0.0.2:5353".parse().ok(),
            ..Ports::default()
        },
        ..host
    };
    let led = "socket internet; socket local; tcp connect 10.0.0.1:5432; tcp connect 127.0.0.53:53; tcp connect 127.0.0.1:8888;
        tcp connect 127.0.0.1:8888 run";
    let shared = "socket udp; tcp connect 127.0.0.1:5432; tcp connect [::1]:3000 run; tcp connect [::1]:3000 host; tcp connect 127.0.0.1:22;
        udp connect 127.0.0.1:5432 host; udp connect 127.0.0.1:22; udp connect 127.0.0.53:53; udp send 10.0.0.1:53;
        udp connect 127.0.0.11:53; udp send 127.0.0.11:53 run; tcp connect 127.0.0.11:53 run;
        udp send 127.0.0.1:22 run; udp send 127.0.0.1:22 host; udp send peer; tcp bind 0.0.0.0:3000; udp bind 0.0.0.0:0;
        tcp bind 10.0.0.1:80; tcp listen any; listen local let-go; connect 127.0.0.1:22; bind other; bind other let-go; bind /p/s:-";
    let inside = "connect 127.0.0.1:3128; connect 127.0.0.1:5432; connect [::1]:3000; connect 127.0.0.1:22; connect 0.0.0.0:22;
        connect 127.0.0.53:53; send 10.0.0.1:53; bind 0.0.0.0:3000; bind 0.0.0.0:0; listen local let-go";
    check(&mut text, "supervised", with_ports(supervised(10)), "managed", &format!("{led}; {shared}; tcp connect 127.0.0.1:3128"));
    check(&mut text, "envelope", with_ports(envelope(LATEST)), "managed", &format!("{led}; {inside}"));
    check(&mut text, "supervised, ABI 4", supervised(4), "offline", &format!("{shared}; tcp connect 10.0.0.1:80"));
    let offline = "socket internet; socket local; connect 127.0.0.1:22; connect 10.0.0.1:80";
    check(&mut text, "envelope, ABI 4", envelope(4), "write /q, offline", offline);
    insta::assert_snapshot!(text);
}

/// The answer would be the same, after borrowing the caller's socket for nothing.
#[test]
fn only_a_named_socket_is_answered_for_the_sake_of_writes() {
    let answers = |grant, to| must_answer(&plan_of(grant, envelope(LATEST)), &call(&["bind", to]));
    assert!(answers(PROJECT, "/p/s:-"));
    assert!(!answers(PROJECT, "127.0.0.1:80") && !answers("write /q", "/q/s:-"));
}

#[test]
fn patterns() {
    let grant = "write /p, read /q, run /p, write /out.pem, absent /out.pem, deny-matching / *.pem, \
                 readonly-matching /p a/*.sh, readonly-matching /p keep/";
    let calls = "open r /p/k.pem:file; open r /q/f:file; open r /q/f:file+via=/p/l.pem; open r !loop; \
                 open rd /:dir; open wc /out.pem:-; open wc /p/pipe:special; open wc /p/keep:-; \
                 mkdir /p/keep:-; rename /p/d:dir /p/keep:-; rename /p/f:file /p/keep:-; \
                 exchange /p/keep:file /p/d:dir; rename /p/a:dir /p/b:- x.sh; \
                 rename /p/b:dir /p/a:- x.sh; rename /p/a:dir /p/b:- x.pem; \
                 rename /p/a:dir /p/b:- unknown; exchange /p/b:dir /p/a:dir x.c x.sh; \
                 chmod /p/a/x.sh:file; run /p/script:program /p/x.pem:program";
    let mut text = String::new();
    check(&mut text, "envelope", envelope(LATEST), grant, calls);
    check(&mut text, "supervised", supervised(LATEST), grant, calls);
    insta::assert_snapshot!(text);
}

#[test]
#[rustfmt::skip]
fn doubles() {
    let mut text = String::new();
    let grant = format!("{PROJECT}, write /h/state, file /h/state, write /r/log, file /r/log");
    check(&mut text, "supervised", supervised(LATEST), &grant,
        "stat /p/f:file; stat /own/tmp/f:file+diverted; stat /own/tmp/f:-+diverted; stat /x:->/x:file; stat !; stat !loop;
        stat /proc/9:dir+outsider; open r /proc/9/stat:file+outsider; access-to-read /proc/9/stat:file+outsider;
        chdir /p:dir; chdir /own/tmp:dir+diverted; chdir /own/tmp/f:file+diverted;
        readlink /p/l:link; readlink /own/tmp/l:link+diverted target; readlink /own/tmp/f:file+diverted; getcwd; getcwd /tmp;
        open p /p:dir; open p /own/tmp:dir+diverted; open p /x:->/x:file; open p2 /p:dir; open p2 /p/f:-; open rd /:dir+way;
        watch /:dir+way; watch /:dir+way let-go; watch /own/tmp:dir+diverted let-go;
        access-to-read /p/f:file; access-to-read /p/a/key:file; access-to-read /h:dir; access-to-read /own/tmp/f:file+diverted;
        access /h:dir; access /r/f:file; access /dev/shm:dir;
        run-diverted /own/tmp/f:program+diverted; run-diverted /own/tmp/f:-+diverted;
        open wc /own/ways/f:-; open wc /own/f:-; open wc /own/beside/0/f:-+diverted;
        rename /own/beside/0/f:file+diverted /h/state:file; rename-new /own/beside/0/f:file+diverted /h/state:file;
        rename /own/beside/0/f:link+diverted /h/state:file; exchange /own/beside/0/f:file+diverted /h/state:file;
        rename /p/f:file /h/state:file; rename /own/t/f:file /q:dir");
    check(&mut text, "envelope", envelope(LATEST), &grant,
        "open wc /h/f:-; open wc /h/f:-+behind; rename /h/f:file /h/state:file; open rd /h:dir; access /h:dir; access /r:dir;
        open r /r/f:file; open r /tmp/.beside/0/f:file+diverted; remove /tmp/.beside/0/f:file+diverted;
        link /tmp/.beside/0/f:file+diverted /tmp/g:-; open p2 /p:dir");
    insta::assert_snapshot!(text);
}
