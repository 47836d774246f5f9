//! Runs for the tests to look at: real ones, and ones that the test's own process serves.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use firn_live::{About, Desk, Question, Refusal, Run, Subject};
use firn_process::{Pid, ProcessInfo, Signal};

use crate::fixture::{FIRN, Fixture, eventually};

/// It would retitle the window, and turn the rest of the line around.
pub(super) const HOSTILE: &str = "\x1b]0;owned\x07\u{9b}2J\u{202e}";
pub(super) const HOSTILE_ESCAPED: &str = r"\u{1b}]0;owned\u{7}\u{9b}2J\u{202e}";

pub(super) fn directory(fixture: &Fixture) -> PathBuf {
    fixture.home.join(".local/state/firn/live")
}

pub(super) fn entries(fixture: &Fixture) -> Vec<PathBuf> {
    let listing = fs::read_dir(directory(fixture)).into_iter().flatten();
    listing.map(|it| it.unwrap().path()).collect()
}

/// A `firn run` that lasts until it is told to finish.
pub(super) struct Started {
    pub(super) id: String,
    child: Child,
}

impl Started {
    pub(super) fn new(fixture: &Fixture, flags: &[&str]) -> Self {
        Self::by(fixture.command(FIRN).arg("run").args(flags), ":")
    }

    /// `firn_run` lacks only its program, which does `first` once it has told its id.
    pub(super) fn by(firn_run: &mut Command, first: &str) -> Self {
        let script = format!("echo $FIRN_RUN; {first}; read -r _");
        firn_run.args(["--", "sh", "-c", &script]);
        // The kernel hangs up on a suspended member of an orphaned group, as the tests' own may be.
        firn_run.process_group(0);
        let piped = firn_run.stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut child, mut id) = (piped.spawn().unwrap(), String::new());
        let mut output = BufReader::new(child.stdout.as_mut().unwrap());
        output.read_line(&mut id).unwrap();
        assert_eq!(id.pop(), Some('\n'), "the program did not start");
        Self { id, child }
    }

    pub(super) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(super) fn suspend(&self) {
        self.signal(Signal::STOP);
        let is_stopped = || {
            ProcessInfo::of(self.pid().cast_signed())
                .unwrap()
                .is_stopped
        };
        eventually("a stop", is_stopped);
    }

    pub(super) fn is_live(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Ends the program's input, and waits.
    pub(super) fn finish(mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Allows anything but the host `excluded.test`, and keeps each answer.
#[derive(Default)]
pub(super) struct Notebook {
    pub(super) pending: Mutex<Vec<Question>>,
    answers: Mutex<Vec<(&'static str, Subject)>>,
}

impl Notebook {
    pub(super) fn ask(&self, number: u64, request: &str, reason: &str) {
        self.pending.lock().unwrap().push(Question {
            number,
            request: request.into(),
            reason: Some(reason.into()),
            program: Some("/usr/bin/asker".into()),
            gains: vec![format!("gain of {number}")],
        });
    }

    pub(super) fn answers(&self) -> Vec<(&'static str, Subject)> {
        self.answers.lock().unwrap().clone()
    }

    fn note(&self, answer: &'static str, subject: &Subject) -> Result<String, String> {
        if *subject == Subject::Net("excluded.test".into()) {
            return Err(format!("an exclusion stands\n{HOSTILE}"));
        }
        self.answers.lock().unwrap().push((answer, subject.clone()));
        let is_open = |it: &Question| *subject != Subject::Shown(it.number);
        self.pending.lock().unwrap().retain(is_open);
        Ok(format!("it is {answer}"))
    }
}

impl Desk for Notebook {
    fn pending(&self) -> Vec<Question> {
        self.pending.lock().unwrap().clone()
    }

    fn allow(&self, subject: &Subject) -> Result<String, String> {
        self.note("allowed", subject)
    }

    fn refuse(&self, subject: &Subject) -> Result<String, String> {
        self.note("refused", subject)
    }
}

/// A run of the fixture's project, whose questions and log the test chooses.
pub(super) fn served(fixture: &Fixture, id: &str) -> (Arc<Run>, Arc<Notebook>) {
    let about = About {
        id: id.into(),
        cwd: fixture.project.clone(),
        project: fixture.project.clone(),
        command: vec!["served".into(), HOSTILE.into()],
    };
    let notebook = Arc::new(Notebook::default());
    let run = Run::new(about, Some(directory(fixture)), Some(notebook.clone()));
    run.register().unwrap();
    (run, notebook)
}

pub(super) fn refuse(run: &Run, identity: u64, request: &str) {
    let refusal = Refusal {
        request: request.into(),
        program: Some("/usr/bin/curl".into()),
        reasons: vec!["no layer allows it".into()],
        flag: Some("--wider".into()),
    };
    run.refused(identity, move || Some(refusal.clone()));
}
