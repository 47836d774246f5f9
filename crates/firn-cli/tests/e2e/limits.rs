//! Limits on time, memory and processes, in both tiers.

use std::os::unix::process::CommandExt;

use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};
use firn_sandbox::Command;
use rustix::process::{Pid, Signal, kill_process};

use crate::engine::{finish, start};
use crate::fixture::{FIRN, Fixture, Run, eventually};
use crate::grant_blocks::shares_envelopes;
use crate::manual::repository;
use crate::network::TIERS;
use crate::outcome::Outcome;
use crate::terminal::{Terminal, reader_is_gone};

/// Long enough for a program to start on a busy machine.
const TIMEOUT: &str = "--timeout=2";

/// `./hog MEBIBYTES SECONDS` holds that much for that long.
const HOG: &str = "exec python3 -c 'import sys, time
held = b\"x\" * (int(sys.argv[1]) << 20); time.sleep(float(sys.argv[2]))' \"$@\"";

/// Dies of SIGTERM at once, and leaves a daemon that takes a moment to tidy up.
const TIDY: &str = "(setsid sh -c 'trap \"sleep 0.3; touch tidied; exit\" TERM
    sleep 600 & wait' &); exec sleep 600";

/// Holds `lock` in a daemon. Only SIGKILL ends either.
const STUBBORN: &str = "trap '' TERM; exec 9>lock; flock 9; (setsid sleep 600 &); sleep 600";

struct Trial {
    fixture: Fixture,
    tier: &'static str,
}

/// The tiers run at once, as these tests mostly wait.
fn in_each_tier(test: impl Fn(&Trial) + Sync) {
    std::thread::scope(|scope| {
        for tier in TIERS {
            let test = &test;
            scope.spawn(move || {
                let fixture = Fixture::new();
                fixture.program("hog", HOG);
                fixture.program("tidy", TIDY);
                fixture.program("stubborn", STUBBORN);
                test(&Trial { fixture, tier });
            });
        }
    });
}

impl Trial {
    #[track_caller]
    fn run(&self, flags: &[&str], line: &str) -> Outcome {
        self.fixture.inside(&[&[self.tier], flags].concat(), line)
    }

    #[track_caller]
    fn python(&self, flags: &[&str], code: &str) -> Outcome {
        let imports = "import ctypes, mmap, os, threading, time";
        self.fixture.write("a.py", format!("{imports}\n{code}\n"));
        self.run(flags, "exec python3 a.py")
    }

    fn script(&self, flags: &[&str], code: &str) -> Outcome {
        self.fixture
            .firn(&[&[self.tier], flags, &["-c", code]].concat())
    }

    /// `code` keeps `{}` seconds of rest after it has passed the limit.
    #[track_caller]
    fn python_is_killed(&self, limit: &str, code: &str) {
        self.python(&[], &code.replace("{}", "0")).succeeds();
        let outcome = self.python(&[limit], &code.replace("{}", "60"));
        outcome.exits(137).says("limit");
    }
}

#[test]
fn a_run_within_its_limits_is_left_alone() {
    in_each_tier(|trial| {
        let flags = ["--timeout=10m", "--memory=400M", "--processes=20"];
        let outcome = trial.run(&flags, "./hog 100 0.5; echo done; exit 3");
        outcome.exits(3).prints("done\n").is_quiet();
        trial.run(&flags, "kill -KILL $$").exits(137).is_quiet();
    });
}

#[test]
fn past_its_time_the_whole_tree_gets_a_grace() {
    in_each_tier(|trial| {
        let outcome = trial.run(&[TIMEOUT], "exec ./tidy");
        outcome.exits(124).says("time limit of 2 seconds");
        outcome.says("--timeout");
        assert!(trial.fixture.exists("tidied"));
    });
}

#[test]
fn what_outlasts_its_grace_is_killed_before_firn_returns() {
    in_each_tier(|trial| {
        let outcome = trial.run(&["--base=dangerous", TIMEOUT], "./stubborn");
        outcome.exits(124).says("limit");
        assert!(trial.fixture.exists("lock") && reader_is_gone(&trial.fixture));
    });
}

#[test]
fn a_stopped_program_hears_of_the_time_limit_and_cannot_hide_it() {
    in_each_tier(|trial| {
        let line = "trap 'echo heard; exit 0' TERM; kill -STOP $$; sleep 600";
        trial.run(&[TIMEOUT], line).exits(124).prints("heard\n");
    });
}

#[test]
fn the_time_limit_holds_while_firn_is_suspended() {
    in_each_tier(|Trial { fixture, tier }| {
        let firn = start(fixture, &[tier, TIMEOUT], crate::engine::STUBBORN);
        let id = Pid::from_child(&firn);
        kill_process(id, Signal::STOP).unwrap();
        eventually("the end of the tree", || reader_is_gone(fixture));
        kill_process(id, Signal::CONT).unwrap();
        finish(firn).exits(124).says("time limit");
    });
}

#[test]
fn the_smallest_limit_holds_and_its_setter_is_named() {
    let fixture = Fixture::new();
    let profile = fixture.profile("brief", "[limits: [seconds: 2]]");
    let outcome = fixture.inside(&["--restrict", &profile, "--timeout=1h"], "sleep 600");
    outcome.exits(124).says("brief.ral").lacks("--timeout");
}

#[test]
fn memory_is_that_of_the_whole_tree_with_its_daemons() {
    in_each_tier(|trial| {
        let line =
            |rest| format!("for i in 1 2 3; do (setsid ./hog 80 {rest} &); done; ./hog 80 {rest}");
        trial.run(&["--memory=1G"], &line(1)).succeeds();
        let outcome = trial.run(&["--memory=200M"], &line(60));
        outcome.exits(137).says("memory limit of 200M");
        outcome.says("--memory");
    });
}

#[test]
fn pages_that_forks_share_count_once_until_they_are_written() {
    in_each_tier(|trial| {
        let forks = |work| {
            format!(
                "held = bytearray(b'x') * (100 << 20)
for _ in range(5):
    if os.fork() == 0: {work}; os._exit(0)
for _ in range(5): os.wait()"
            )
        };
        trial
            .python(&["--memory=200M"], &forks("time.sleep(1)"))
            .succeeds();
        let write = "time.sleep(0.3); held[::4096] = bytes(25600); time.sleep({})";
        trial.python_is_killed("--memory=200M", &forks(write));
    });
}

#[test]
fn a_large_program_may_start_many_short_ones() {
    in_each_tier(|trial| {
        let code = "held = b'x' * (150 << 20); end = time.time() + 2
while time.time() < end:
    os.waitpid(os.posix_spawn('/bin/true', ['true'], {}), 0)
    os.waitpid(os.fork() or os._exit(0), 0)";
        trial.python(&["--memory=200M"], code).succeeds();
    });
}

#[test]
fn memory_counts_wherever_a_process_keeps_it() {
    let fill = "held = b'x' * (150 << 20); time.sleep({})";
    let shared = "held = mmap.mmap(-1, 150 << 20); held[::4096] = bytes(38400); time.sleep({})";
    let undumpable = format!("ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); {fill}");
    let without_first_thread = format!(
        "def work(): time.sleep(0.3); {fill}; os._exit(0)
threading.Thread(target=work).start(); ctypes.CDLL(None).pthread_exit(0)"
    );
    in_each_tier(|trial| {
        for code in [shared, &undumpable, &without_first_thread] {
            trial.python_is_killed("--memory=100M", code);
        }
    });
}

#[test]
fn the_envelopes_own_files_count_once_and_files_on_disk_do_not() {
    let trial = Trial {
        fixture: Fixture::new(),
        tier: TIERS[0],
    };
    let mapped = |path| {
        format!(
            "file = open('{path}', 'w+b'); file.truncate(150 << 20)
held = mmap.mmap(file.fileno(), 0); held[::4096] = bytes(38400); time.sleep(0.5)"
        )
    };
    let fits = |limit, path| trial.python(&[limit], &mapped(path));
    fits("--memory=200M", "/dev/shm/held").succeeds();
    if rustix::fs::statfs(&trial.fixture.project).unwrap().f_type != 0x0102_1994 {
        fits("--memory=100M", "held").succeeds();
    }
    for place in ["/tmp", "/dev/shm"] {
        let fill = format!("head -c 150M /dev/zero >{place}/held");
        trial.run(&["--memory=400M"], &fill).succeeds();
        let outcome = trial.run(&["--memory=100M"], &format!("{fill}; sleep 60"));
        outcome.exits(137).says("memory limit");
    }
}

#[test]
fn processes_are_counted_without_firns_own() {
    in_each_tier(|trial| {
        let line = |rest| format!("for i in 1 2 3 4; do sleep {rest} & done; wait");
        trial.run(&["--processes=5"], &line(1)).succeeds();
        let outcome = trial.run(&["--processes=4"], &line(60));
        outcome.exits(137).says("limit of 4 processes");
    });
}

#[test]
fn threads_count_as_processes() {
    in_each_tier(|trial| {
        let code = "for _ in range(9): threading.Thread(target=time.sleep, args=[{}]).start()";
        trial.python_is_killed("--processes=5", code);
    });
}

#[test]
fn an_ordinary_user_is_held_too() {
    const NOBODY: u32 = 65534;
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: the other tests already run as an ordinary user");
    }
    in_each_tier(|Trial { fixture, tier }| {
        let hand_over = format!("cp {FIRN} ../firn && chown -R {NOBODY}:{NOBODY} ..");
        fixture.sh(&hand_over).succeeds();
        let run = |limit, line| {
            let mut firn = fixture.command(fixture.root.join("firn"));
            firn.uid(NOBODY).gid(NOBODY);
            firn.args(["run", tier, limit, "sh", "-c", line]).outcome()
        };
        run("--memory=200M", "./hog 100 0.5").succeeds();
        run("--memory=80M", "./hog 100 60")
            .exits(137)
            .says("memory");
        run("--processes=1", "sleep 60 & wait")
            .exits(137)
            .says("limit");
        if *tier == TIERS[0] {
            let cap = "awk '/Max processes/ { print $3 }' /proc/self/limits";
            run("--processes=10", cap).prints("94\n");
        }
        run(TIMEOUT, "exec ./tidy").exits(124);
        assert!(fixture.exists("tidied"));
    });
}

#[test]
fn learning_is_limited_and_keeps_what_it_saw() {
    let fixture = Fixture::new();
    let line = "touch made; sleep 600";
    let outcome = fixture.firn(&["learn", "-o", "../p.ral", TIMEOUT, "sh", "-c", line]);
    outcome.exits(124).says("time limit");
    assert!(fixture.read("../p.ral").contains("sleep"));
}

#[test]
fn a_ceiling_limits_a_script_as_a_whole() {
    in_each_tier(|trial| {
        let code = "echo started; for !{range 0 600} { |_| try { sleep 0.5 } { |_| echo caught } }";
        let outcome = trial.script(&[TIMEOUT], code);
        outcome.exits(124).prints("started\n").says("--timeout");
    });
}

#[test]
fn a_block_fails_at_its_limit_and_only_the_outside_can_catch_that() {
    in_each_tier(|trial| {
        let code = "try {
            grant [limits: [seconds: 2]] {
                try { audit { ./tidy ? echo fallback }; echo 'went on' } { |_| echo inside }
            }
        } { |e| echo $e[status] $e[message] }
        sh -c 'echo after'";
        let said = "124 stopped at the time limit of 2 seconds, set by the grant at -c:2\nafter\n";
        trial.script(&[], code).succeeds().prints(said);
        assert!(trial.fixture.exists("tidied"));
    });
}

#[test]
fn the_time_limit_stops_what_firn_does_itself() {
    let fixture = Fixture::new();
    fixture.sh("mkfifo pipe").succeeds();
    let start = "let spin = { |n| spin $n }; let worker = spawn { sleep 600 }";
    for work in [
        "spin 0",
        "from-string < pipe",
        "await $worker",
        "par $spin [1, 2]",
    ] {
        let code = format!("{start}; grant [limits: [seconds: 0.2]] {{ {work} }}");
        fixture.firn(&["-c", &code]).exits(124).says("time limit");
    }
}

#[test]
fn a_clean_up_gets_the_grace_and_no_more() {
    in_each_tier(|trial| {
        let code = "grant [limits: [seconds: 0.2]] {
            guard { sleep 600 } { sh -c 'echo cleaning' | cat; ./stubborn; echo 'went on' }
        }";
        trial.script(&[], code).exits(124).prints("cleaning\n");
        assert!(reader_is_gone(&trial.fixture));
    });
}

#[test]
fn a_blocks_stages_workers_and_inner_blocks_count_together() {
    in_each_tier(|trial| {
        for work in [
            "./hog 80 {} | ./hog 80 {}",
            "let h = spawn { ./hog 80 {} }; ./hog 80 {}; await $h",
            "./hog 80 {} | grant [net: `offline, limits: [memory: '1G']] { ./hog 80 {} }",
        ] {
            let block = |size, rest| {
                let work = work.replace("{}", rest);
                trial.script(
                    &[],
                    &format!("grant [limits: [memory: '{size}']] {{ {work} }}"),
                )
            };
            block("400M", "0.3").succeeds();
            block("140M", "60").exits(137).says("memory limit of 140M");
        }
    });
}

#[test]
fn a_limit_ends_its_own_block_and_nothing_beside_it() {
    in_each_tier(|trial| {
        let code =
            "let beside = spawn { sh -c 'until [ -e over ]; do sleep 0.1; done; echo beside' }
            try { grant [limits: [memory: '60M']] { ./hog 80 60 } } { |e| echo $e[status] }
            touch over
            let result = await $beside
            echo $result[stdout]";
        let outcome = trial.script(&["--memory=1G"], code);
        outcome.succeeds().says("137\nbeside");
    });
}

#[test]
fn a_worker_keeps_the_limits_of_the_block_that_started_it() {
    in_each_tier(|trial| {
        let code = "let h = grant [limits: [seconds: 2]] { spawn { sleep 600 } }
            echo left
            try { await $h; echo done } { |e| echo $e[status] }";
        trial.script(&[], code).succeeds().prints("left\n124\n");
    });
}

#[test]
fn the_commands_of_one_block_share_an_envelope_and_no_other_block_does() {
    let fixture = Fixture::new();
    if !shares_envelopes(&fixture) {
        return;
    }
    let code = "for [a, b] { |name|
        grant [fs: [read: []], limits: [memory: '1G']] {
            sh -c \"echo $name >>/tmp/seen\"; cat /tmp/seen
        }
    }";
    fixture.firn(&["-c", code]).succeeds().prints("a\nb\n");
}

#[test]
fn nothing_is_detached_under_a_limit() {
    let fixture = Fixture::new();
    let detach = |name| format!("detach 'a test' touch {name}");
    fixture.firn(&["-c", &detach("free")]).succeeds();
    eventually("the detached program", || fixture.exists("free"));
    let code = format!("grant [limits: [seconds: 600]] {{ {} }}", detach("limited"));
    fixture.firn(&["-c", &code]).fails().says("under a limit");
    assert!(!fixture.exists("limited"));
}

#[test]
fn each_line_at_the_prompt_starts_afresh() {
    in_each_tier(|Trial { fixture, tier }| {
        let mut shell = Terminal::open(fixture, &[tier, TIMEOUT]);
        assert!(shell.enter("./tidy").contains("time limit"));
        assert!(shell.last_line().ends_with(" 124 ❯") && fixture.exists("tidied"));
        assert_eq!(shell.enter("sh -c 'echo alive'"), "alive");
    });
}

#[test]
fn an_engine_holds_its_limits_for_each_job() {
    in_each_tier(|Trial { fixture, tier }| {
        let engine = format!("--engine={FIRN} engine {tier} {TIMEOUT} --memory=60M");
        let outcome = fixture.inside(&[&engine], "exec ./tidy");
        outcome.exits(124).says("time limit");
        assert!(fixture.exists("tidied"));
        let outcome = fixture.firn(&[&engine, "-c", "./hog 80 60"]);
        outcome.exits(137).says("memory limit");
    });
}

#[test]
fn the_library_holds_limits_afresh_for_each_launch() {
    let record = Data::record([("limits", Data::record([("seconds", Data::Int(2))]))]);
    let (policy, _) = Policy::decode(&record, &FreezeCtx::of_process().unwrap()).unwrap();
    let stack = GrantStack::root().push(policy, Origin::new("the test"));
    let command = |program| Command::new(stack.admit(program, "/".as_ref(), None).unwrap());
    let mut in_time = command("/bin/true").spawn().unwrap();
    let mut sleep = command("/bin/sleep");
    assert_eq!(sleep.arg("1").status().unwrap().code(), Some(0));
    assert_eq!(sleep.arg("600").status().unwrap().code(), Some(124));
    assert!(in_time.wait().unwrap().success());
}

#[test]
fn the_doctor_says_what_holds_the_limits() {
    let fixture = Fixture::new();
    let report = fixture.firn(&["doctor", "--json"]).json();
    let line = "grep -c firn- /proc/self/cgroup";
    let (holder, words) = match &*fixture.inside(&["--memory=1G"], line).stdout {
        "0\n" => ("measuring", "held by measuring"),
        _ => ("cgroup", "held by a control group"),
    };
    assert_eq!(report["limits_held_by"], holder);
    fixture.firn(&["doctor"]).says(words);
}

#[test]
#[ignore = "boots a kernel under qemu; see scripts/guest/run --help"]
fn a_control_group_holds_the_limits_where_the_user_has_one() {
    for kernel in ["6.1", "6.12"] {
        let mut guest = std::process::Command::new(repository().join("scripts/guest/run"));
        guest.args(["--kernel", kernel, "--carry", FIRN, "--carry", "setpriv"]);
        guest.args([
            "dash",
            "-c",
            include_str!("../guest/control-groups.sh"),
            "sh",
            FIRN,
        ]);
        let outcome = guest.outcome_with_input("");
        outcome.prints(include_str!("../guest/control-groups.txt"));
    }
}
