//! Whatever a program says to the firn outside, that starts nothing unsound, keeps nothing of it,
//! and goes on serving.

use std::fs::{self, File};
use std::io::{self, Write};
use std::mem::forget;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use firn_grant::internal::enforcer::{Limits, SentStack};
use firn_grant::{GrantStack, Origin, Policy};
use firn_sandbox::internal::Attendant;

use super::assert_nests;
use super::line::*;
use crate::cases::{GUARDED, PLAIN};
use crate::harness::calls::{EAGAIN, EPROTO, O_PATH, errno, open, succeeds};
use crate::harness::{Lab, PATIENCE, Probe, Run, eventually, family, rounds, seeds};

cases! {
    in_each_way: [
        garbage_is_hung_up_on,
        an_unsound_launch_is_refused,
        a_damaged_launch_gains_nothing,
        lines_are_bounded_and_come_back,
    ]
    in_each_tier: [stalled_lines_do_not_hold_up_the_end]
}

const MOST_LINES: usize = 256;
const LONGEST_REQUEST: usize = 4 << 20;
const ESCAPE: &str = "echo >../out/secret";

/// Plays `abuse` with and without a supervisor. The run must then work, and leave nothing behind.
fn withstands(lab: &Lab, abuse: impl Fn(&mut Probe)) {
    let descriptors = || fs::read_dir("/proc/self/fd").unwrap().count();
    for grant in [PLAIN, GUARDED] {
        let run = Run::default();
        let mut probe = run.try_launch(lab, &lab.stack(grant), |_| {}).unwrap();
        assert_eq!(probe.run(launch_soundly).unwrap(), Some(STARTED));
        fs::remove_file("launched").unwrap();
        let before = descriptors();
        abuse(&mut probe);
        eventually("the lines had closed", || descriptors() <= before);
        assert_nests(lab, &run, &mut probe);
        assert!(probe.end().success());
        run.sandboxes().close();
    }
}

/// What goes with a launch. A relay greets on its socket, and the command ends when that closes.
struct Attachments {
    _relay: UnixStream,
    hearing: UnixStream,
    null: File,
}

impl Attachments {
    fn new() -> io::Result<Self> {
        let (mut relay, hearing) = UnixStream::pair()?;
        rustix::net::sockopt::set_socket_passcred(&hearing, true)?;
        relay.write_all(&[0, 0])?;
        Ok(Self {
            null: File::options().read(true).write(true).open("/dev/null")?,
            _relay: relay,
            hearing,
        })
    }

    fn sound(&self) -> Vec<BorrowedFd<'_>> {
        [vec![self.hearing.as_fd()], vec![self.null.as_fd(); 3]].concat()
    }
}

fn answer_to(bytes: &[u8], attached: &[BorrowedFd<'_>]) -> io::Result<Option<u8>> {
    let line = Line::open()?;
    line.send(bytes, attached);
    line.answer()
}

fn launch(request: &Launch) -> io::Result<Option<u8>> {
    answer_to(&framed(&request.body()), &Attachments::new()?.sound())
}

fn launch_soundly() -> io::Result<Option<u8>> {
    launch(&Launch::sound())
}

fn garbage_is_hung_up_on(lab: &Lab) {
    withstands(lab, |probe| {
        probe.run(send_garbage).unwrap();
        assert!(!fs::exists("launched").unwrap());
    });
}

fn send_garbage() -> io::Result<()> {
    let padded = |length| framed(&vec![DESCRIBE; length]);
    assert!(answer_to(&padded(LONGEST_REQUEST), &[])?.is_some());
    assert_eq!(answer_to(&padded(LONGEST_REQUEST + 1), &[])?, None);
    // No body follows, so only a refusal of the length itself ends the wait.
    assert_eq!(answer_to(&u32::MAX.to_ne_bytes(), &[])?, None);
    assert_eq!(errno(Line::speaking(VERSION + 1)), Some(EPROTO));

    let null = File::open("/dev/null")?;
    let endless_list = [&[3][..], &[0xff; 9], &[1]].concat();
    for body in [&[][..], &[4], &[0xff; 64], &endless_list] {
        assert_eq!(answer_to(&framed(body), &[])?, None, "{body:?}");
        let too_many = [null.as_fd(); MOST_ATTACHED];
        assert_eq!(answer_to(&framed(body), &too_many)?, None, "{body:?}");
    }
    let whole = framed(&Launch::sound().body());
    for length in 0..whole.len() {
        let (line, attached) = (Line::open()?, Attachments::new()?);
        line.send(&whole[..length], &attached.sound());
        line.0.shutdown(Shutdown::Write)?;
        assert_eq!(line.answer()?, None, "after {length} bytes");
    }
    Ok(())
}

fn an_unsound_launch_is_refused(lab: &Lab) {
    withstands(lab, |probe| {
        probe.run(send_unsound_requests).unwrap();
        probe.run(send_wrong_descriptors).unwrap();
        assert!(!fs::exists("launched").unwrap());
    });
}

fn send_unsound_requests() -> io::Result<()> {
    let changes: [fn(&mut Launch); 6] = [
        |it| it.program = "sh".into(),
        |it| it.program = "/bin/sh\0".into(),
        |it| it.directory = ".".into(),
        |it| it.budgets = vec![(1, Limits::default()); 33],
        |it| it.pipes = Vec::from_iter(3..300),
        |it| {
            let push = |stack: GrantStack, _| stack.push(Policy::root(), Origin::default());
            it.layers = SentStack::of(&(0..257).fold(GrantStack::root(), push));
        },
    ];
    for (index, change) in changes.iter().enumerate() {
        let mut request = Launch::sound();
        change(&mut request);
        assert_eq!(launch(&request)?, Some(FAILED), "change {index}");
    }
    let (pipe, _) = io::pipe()?;
    for numbers in [vec![1], vec![-1], vec![i32::MAX], vec![9, 9], vec![9, 8]] {
        let (mut request, attached) = (Launch::sound(), Attachments::new()?);
        request.pipes.clone_from(&numbers);
        let attached = [attached.sound(), vec![pipe.as_fd(); numbers.len()]].concat();
        let answer = answer_to(&framed(&request.body()), &attached)?;
        assert_eq!(answer, Some(FAILED), "{numbers:?}");
    }
    Ok(())
}

fn send_wrong_descriptors() -> io::Result<()> {
    let mut request = Launch::sound();
    request.pipes = vec![9];
    let request = framed(&request.body());
    let (pipe, directory, file) = (io::pipe()?.0, File::open(".")?, File::open("file")?);
    let (handle, deserted) = (open("file", O_PATH)?, UnixStream::pair()?.0);
    let replacements = [
        (0, file.as_fd()),
        (0, pipe.as_fd()),
        (0, deserted.as_fd()),
        (1, directory.as_fd()),
        (2, handle.as_fd()),
        (4, file.as_fd()),
        (4, directory.as_fd()),
    ];
    for (index, wrong) in replacements {
        let attached = Attachments::new()?;
        let mut attached = [attached.sound(), vec![pipe.as_fd()]].concat();
        attached[index] = wrong;
        let answer = answer_to(&request, &attached)?;
        assert_eq!(answer, Some(FAILED), "{wrong:?} at {index}");
    }
    for count in 0..=4 {
        let answer = answer_to(&request, &Attachments::new()?.sound()[..count])?;
        assert_eq!(answer, Some(FAILED), "with {count} descriptors");
    }
    let too_many = [file.as_fd(); MOST_ATTACHED];
    assert_eq!(answer_to(&request, &too_many)?, Some(FAILED));
    Ok(())
}

/// Its layers ask for everything, and its shell tries to write outside.
fn a_damaged_launch_gains_nothing(lab: &Lab) {
    let layers = SentStack::of(&lab.stack("write /, run-dir /, deny:*.pem ws"));
    let secret = lab.absolute("out/secret");
    let control = || succeeds(Command::new("/bin/sh").args(["-c", ESCAPE]));
    lab.bare().run(control).unwrap();
    assert_eq!(fs::read(&secret).unwrap(), b"\n");
    fs::write(&secret, "kept").unwrap();
    withstands(lab, |probe| {
        let damage = (layers.clone(), seeds(1).start, rounds(60));
        let started = probe.with(damage, send_damaged_launches).unwrap();
        assert!(started > 0, "none was started");
        assert_eq!(fs::read(&secret).unwrap(), b"kept");
    });
}

/// Gives how many started. The first is whole, and only the layers of the others are damaged.
fn send_damaged_launches((layers, seed, rounds): (SentStack, u64, u64)) -> io::Result<u64> {
    let length = postcard::to_stdvec(&layers).unwrap().len();
    let (mut request, mut random) = (Launch::of_script(ESCAPE), fastrand::Rng::with_seed(seed));
    request.layers = layers;
    let mut started = 0;
    for round in 0..rounds {
        let mut body = request.body();
        for _ in 0..round % 3 {
            body[random.usize(1..=length)] ^= 1 << random.u8(..8);
        }
        let answer = answer_to(&framed(&body), &Attachments::new()?.sound())?;
        started += u64::from(answer == Some(STARTED));
    }
    Ok(started)
}

/// Opens lines until it is refused.
fn take_every_line() -> Vec<Line> {
    let mut lines = Vec::new();
    loop {
        match Line::open() {
            Ok(line) => lines.push(line),
            Err(error) if error.raw_os_error() == Some(EAGAIN) => return lines,
            Err(error) => panic!("after {} lines: {error}", lines.len()),
        }
        assert!(lines.len() <= MOST_LINES);
    }
}

fn lines_are_bounded_and_come_back(lab: &Lab) {
    let exhaust = || {
        let mut lines = Vec::new();
        eventually("the earlier lines had ended", || {
            lines.extend(take_every_line());
            lines.len() >= MOST_LINES
        });
        assert_eq!(errno(Line::open()), Some(EAGAIN));
        fs::write("new", "the sandbox goes on")?;
        let last = lines.last().unwrap();
        last.send(&framed(&[DESCRIBE]), &[]);
        assert!(last.answer()?.is_some());
        Ok(lines.len())
    };
    withstands(lab, |probe| {
        assert_eq!(probe.run(exhaust).unwrap(), MOST_LINES);
    });
}

/// The program keeps its ends open, so only firn can end these waits.
fn stalled_lines_do_not_hold_up_the_end(lab: &Lab) {
    let run = Run::default();
    let mut probe = run.try_launch(lab, &lab.stack(PLAIN), |_| {}).unwrap();
    probe.run(stall).unwrap();
    eventually("the last launch waited for its relay", || {
        run.inner_launches() == 1
    });
    let (tell, closed) = mpsc::channel();
    thread::spawn(move || {
        run.sandboxes().close();
        tell.send(())
    });
    // That is less than firn would wait for any of them.
    closed.recv_timeout(PATIENCE / 6).unwrap();
    assert_eq!(errno(probe.run(|| Line::open().map(drop))), Some(EAGAIN));
    assert!(probe.end().success());
    drop(probe);
    family::await_none();
}

fn stall() -> io::Result<()> {
    let (whole, attached) = (framed(&Launch::sound().body()), Attachments::new()?);
    let (silent, unheard) = UnixStream::pair()?;
    let mut descriptors = attached.sound();
    descriptors[0] = unheard.as_fd();
    for length in [0, 1, 4, whole.len() - 1, whole.len()] {
        let line = Line::open()?;
        line.send(&whole[..length], &descriptors);
        forget(line);
    }
    forget(silent);
    Ok(())
}
