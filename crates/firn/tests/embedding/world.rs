//! What a case finds around it: a home, a project that it starts in, another, and a place outside.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use firn::{Command, Enforcer, Error, ErrorKind, Output, Policy, PolicyBuilder, Refusal};

/// The contents of `outside/secret`.
pub(crate) const SECRET: &str = "dummy-secret";

pub(crate) struct World {
    pub(crate) tier: String,
    root: PathBuf,
}

impl World {
    pub(crate) fn new(tier: &str) -> Self {
        let root = std::env::home_dir().unwrap().parent().unwrap().into();
        let tier = tier.into();
        Self { tier, root }
    }

    pub(crate) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub(crate) fn builder(&self) -> PolicyBuilder {
        let mut builder = Policy::builder();
        builder.enforcer(match &*self.tier {
            "envelope" => Enforcer::Envelope,
            _ => Enforcer::Supervised,
        });
        builder
    }

    pub(crate) fn policy(&self) -> Policy {
        self.builder().build().unwrap()
    }

    pub(crate) fn sh(&self, policy: &Policy, script: &str) -> Command {
        let mut command = policy.command("sh");
        command.args(["-c", script]);
        command
    }

    /// What a script prints, which must succeed.
    #[track_caller]
    pub(crate) fn printed(&self, policy: &Policy, script: &str) -> String {
        printed_by(&mut self.sh(policy, script))
    }

    /// Shows that a script works unconfined, and that it starts and then fails under `policy`.
    #[track_caller]
    pub(crate) fn refusals(&self, policy: &Policy, script: &str) -> Vec<Refusal> {
        let mut bare = std::process::Command::new("sh");
        let bare = bare.args(["-c", script]).output().unwrap();
        assert!(bare.status.success(), "fails unconfined: {bare:?}");
        let (output, refusals) = watch(&mut self.sh(policy, &format!("echo started; {script}")));
        assert_eq!(
            text(&output.stdout),
            "started\n",
            "{}",
            text(&output.stderr)
        );
        assert!(!output.status.success(), "{script} was permitted");
        refusals
    }
}

#[track_caller]
pub(crate) fn printed_by(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout)
}

pub(crate) fn watch(command: &mut Command) -> (Output, Vec<Refusal>) {
    let (tell, heard) = mpsc::channel();
    let output = command.on_refusal(move |it| drop(tell.send(it))).output();
    (output.unwrap(), heard.try_iter().collect())
}

/// The one refusal of this request.
#[track_caller]
pub(crate) fn the(refusals: &[Refusal], request: &str) -> Refusal {
    match Vec::from_iter(refusals.iter().filter(|it| it.request() == request))[..] {
        [one] => one.clone(),
        _ => panic!("not one refusal of {request}: {refusals:#?}"),
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// Checks an error's kind and its words, among which there is no flag.
#[track_caller]
pub(crate) fn fails<T: std::fmt::Debug>(result: Result<T, Error>, kind: ErrorKind, words: &[&str]) {
    let error = result.unwrap_err();
    let message = error.to_string();
    assert_eq!(error.kind(), kind, "{message}");
    assert!(words.iter().all(|it| message.contains(it)), "{message}");
    let is_flag = |word: &str| word.starts_with("--") && word.contains(char::is_alphabetic);
    assert!(!message.split([' ', '`']).any(is_flag), "{message}");
}

/// For what another thread brings about. The deadline only turns a hang into a failure.
#[track_caller]
pub(crate) fn eventually<T: PartialEq + std::fmt::Debug>(wanted: T, mut look: impl FnMut() -> T) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while look() != wanted && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(look(), wanted);
}
