//! A session in a scratch directory, and assertions on what its scripts do.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use firn_grant::GrantStack;
use firn_shell::{Cancel, Config, Error, Script, Session, Streams};

/// Scripts start in `work`, whose parent is home.
pub(crate) struct Bench {
    pub(crate) session: Session,
    pub(crate) work: PathBuf,
    _home: tempfile::TempDir,
}

pub(crate) struct Run {
    pub(crate) result: Result<String, Error>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Bench {
    pub(crate) fn new() -> Self {
        Self::with(|_| {})
    }

    pub(crate) fn with(adjust: impl FnOnce(&mut Config)) -> Self {
        let home = tempfile::tempdir().unwrap();
        let work = home.path().canonicalize().unwrap().join("work");
        fs::create_dir(&work).unwrap();
        let mut config = Config::new(GrantStack::root(), work.clone());
        config.env = vec![
            ("PATH".into(), "/usr/bin:/bin".into()),
            ("HOME".into(), work.parent().unwrap().into()),
        ];
        adjust(&mut config);
        Self {
            session: Session::new(config),
            work,
            _home: home,
        }
    }

    pub(crate) fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.work.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.work.join(path)).unwrap()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.work.join(path).exists()
    }

    pub(crate) fn run(&mut self, code: &str) -> Run {
        self.run_until(code, &Cancel::new())
    }

    pub(crate) fn run_until(&mut self, code: &str, cancel: &Cancel) -> Run {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let streams = Streams::new(
            File::open("/dev/null").unwrap(),
            stdout.try_clone().unwrap(),
            stderr.try_clone().unwrap(),
        );
        let result = self
            .session
            .run(&Script::text("test.ral", code), streams, cancel);
        Run {
            result: result.map(|answer| answer.to_string()),
            stdout: contents(stdout),
            stderr: contents(stderr),
        }
    }

    /// The script succeeds, and writes these lines.
    #[track_caller]
    pub(crate) fn prints(&mut self, code: &str, lines: &str) {
        let run = self.run(code);
        if let Err(error) = run.result {
            panic!("{code}\n{}{error}", run.stderr);
        }
        assert_eq!(
            run.stdout.strip_suffix('\n').unwrap_or(&run.stdout),
            lines,
            "{code}"
        );
    }

    /// The script fails with this status, and a report that mentions `text` outside the source.
    #[track_caller]
    pub(crate) fn fails(&mut self, code: &str, status: u8, text: &str) -> Run {
        let run = self.run(code);
        let Err(error) = &run.result else {
            panic!("{code}\nsucceeded: {}", run.stdout)
        };
        assert_eq!(error.status(), status, "{error}");
        assert!(error.message().contains(text), "no {text:?} in: {error}");
        run
    }
}

#[track_caller]
pub(crate) fn prints(code: &str, lines: &str) {
    Bench::new().prints(code, lines);
}

#[track_caller]
pub(crate) fn fails(code: &str, status: u8, text: &str) -> Run {
    Bench::new().fails(code, status, text)
}

#[track_caller]
pub(crate) fn eventually(condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

/// Whether the process whose id is written there has not ended.
pub(crate) fn is_alive(pid: &str) -> bool {
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output();
    state
        .unwrap()
        .stdout
        .trim_ascii()
        .first()
        .is_some_and(|state| *state != b'Z')
}

fn contents(mut file: File) -> String {
    let mut text = String::new();
    file.rewind().unwrap();
    file.read_to_string(&mut text).unwrap();
    text
}
