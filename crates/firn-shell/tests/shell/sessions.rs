use std::sync::{Arc, Mutex};
use std::thread;

use firn_shell::{Block, Cancel, Editor};

use crate::bench::{Bench, eventually};

#[test]
fn what_ran_before_a_failure_is_kept() {
    let mut bench = Bench::new();
    bench.fails(
        "let a = 1; mkdir d; cd d; let b = int x; let a = 'text'",
        1,
        "cannot read",
    );
    bench.prints("echo $[$a + 1]", "2");
    bench.fails("echo $b", 2, "b");
    bench.fails("upper $a", 2, "");
    assert_eq!(bench.session.cwd(), bench.work.join("d"));
    assert_eq!(bench.session.names().collect::<Vec<_>>(), ["a"]);
}

#[test]
fn cancelling_stops_whatever_the_script_waits_for() {
    for wait in [
        "sleep 600",
        "let x = sleep 600",
        "sleep 600 | from-lines",
        "let spin = { spin }; spin",
        "await !{spawn { sleep 600 }}",
        "mkfifo f; from-line < f",
        "to-lines !{range 0 100000} | sleep 600",
    ] {
        let (mut bench, cancel) = (Bench::new(), Cancel::new());
        let started = bench.work.join("started");
        let code = format!(
            "guard {{ try {{ echo > started; {wait}; () }} {{ |_| echo caught }} }} {{ printf cleaned }}"
        );
        let run = thread::scope(|scope| {
            scope.spawn(|| {
                eventually(|| started.exists());
                cancel.cancel();
            });
            bench.run_until(&code, &cancel)
        });
        assert_eq!(
            (run.result.unwrap_err().status(), run.stdout.as_str()),
            (143, "cleaned"),
            "{wait}"
        );
        bench.prints("echo again", "again");
    }
}

#[derive(Default)]
struct Recorder(Mutex<Vec<String>>);

impl Recorder {
    fn note(&self, event: impl Into<String>) {
        self.0.lock().unwrap().push(event.into());
    }
}

impl Editor for Recorder {
    fn line(&self) -> (String, usize) {
        ("ls".into(), 1)
    }

    fn history(&self) -> Vec<String> {
        vec!["pwd".into()]
    }

    fn set(&self, text: &str, cursor: usize) {
        self.note(format!("set {text} {cursor}"));
    }

    fn insert(&self, text: &str) {
        self.note(format!("insert {text}"));
    }

    fn accept(&self) {
        self.note("accept");
    }

    fn bind(&self, key: &str, _: Block) -> Result<(), String> {
        self.note(format!("bind {key}"));
        Ok(())
    }
}

#[test]
fn each_editor_builtin_needs_its_verb() {
    let editor = Arc::new(Recorder::default());
    let mut bench = Bench::with(|config| config.editor = Some(editor.clone()));
    for (verb, others, command, output) in [
        (
            "read",
            "`write, `tui",
            "echo !{_ed-get}",
            "[text: ls, cursor: 1]",
        ),
        ("read", "`write, `tui", "echo !{_ed-history}", "[pwd]"),
        ("write", "`read, `tui", "_ed-set [text: ab, cursor: 9]", ""),
        ("write", "`read, `tui", "_ed-insert c", ""),
        ("write", "`read, `tui", "_ed-accept", ""),
        ("write", "`read, `tui", "bind-key ctrl-t { ls }", ""),
        ("tui", "`read, `write", "_ed-tui { echo picked }", "picked"),
    ] {
        bench.prints(
            &format!("grant [editor: [`{verb}]] {{ {command} }}"),
            output,
        );
        bench.fails(
            &format!("grant [editor: [{others}]] {{ {command} }}"),
            1,
            verb,
        );
    }
    assert_eq!(
        *editor.0.lock().unwrap(),
        ["set ab 2", "insert c", "accept", "bind ctrl-t",]
    );
    Bench::new().fails("_ed-get", 1, "prompt");
}

#[test]
fn a_base_from_an_earlier_line_still_withholds_credentials() {
    let mut bench = Bench::with(|config| {
        config.env.push(("API_TOKEN".into(), "dummy".into()));
        config.library = |_| Some("let profile = [fs: [read: [`cwd .], deny: [`home .ssh]]]");
    });
    bench.prints(
        "let base = use 'firn:any'; echo !{has !{env} API_TOKEN}",
        "true",
    );
    bench.prints(
        "grant $base[profile] { echo !{has !{env} API_TOKEN} }",
        "false",
    );
}
