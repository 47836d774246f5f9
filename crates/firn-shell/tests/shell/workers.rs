use crate::bench::{Bench, fails, is_alive, prints};

const AWAIT_PID: &str = "sh -c 'until [ -s pid ]; do sleep 0.02; done'";

#[test]
fn await_gives_the_value_and_the_output() {
    prints(
        "let h = spawn { echo a; sh -c 'echo b >&2; echo c' }; let r = await $h; to-json $r; to-json !{await $h}[value]",
        "{\"value\":\"c\",\"stdout\":\"a\\nc\\n\",\"stderr\":\"b\\n\"}\n\"c\"",
    );
}

#[test]
fn await_raises_the_failure_and_shows_why() {
    let run = fails(
        "let h = spawn { sh -c 'echo why >&2; exit 3' }; await $h",
        3,
        "sh failed",
    );
    assert_eq!(run.stderr, "why\n");
}

#[test]
fn cancel_ends_the_whole_family_and_cleans_up() {
    for family in [
        "sleep 600 & echo $! > pid; wait",
        "(sleep 600 & echo $! > pid); exec sleep 600",
        "trap \"\" TERM; echo $$ > pid; sleep 600",
    ] {
        let mut bench = Bench::new();
        bench.prints(
            &format!(
                "let h = spawn {{ guard {{ sh -c '{family}' }} {{ touch cleaned }} }}; {AWAIT_PID}"
            ),
            "",
        );
        assert!(is_alive(&bench.read("pid")));
        bench.prints("cancel $h", "");
        assert!(!is_alive(&bench.read("pid")), "{family}");
        assert!(bench.has("cleaned"));
        bench.fails("await $h", 143, "cancelled");
    }
}

#[test]
fn cancel_ends_a_loop() {
    prints(
        "let spin = { spin }; let h = spawn $spin; cancel $h; echo done",
        "done",
    );
}

#[test]
fn workers_end_with_the_session() {
    let mut bench = Bench::new();
    bench.prints(
        &format!("spawn {{ sh -c 'echo $$ > pid; exec sleep 600' }}; {AWAIT_PID}"),
        "",
    );
    let pid = bench.read("pid");
    assert!(is_alive(&pid));
    drop(bench);
    assert!(!is_alive(&pid));
}

#[test]
fn par_runs_at_once_and_keeps_the_order() {
    let meet = "touch $0; until [ -e a ] && [ -e b ] && [ -e c ]; do sleep 0.02; done; echo $0";
    prints(
        &format!("echo !{{par {{ |name| sh -c '{meet}' $name }} [c, a, b]}}"),
        "[c, a, b]",
    );
    prints(
        "echo !{sum !{par { |n| return $[$n * 2] } !{range 0 1000}}}",
        "999000",
    );
}

#[test]
fn a_failure_in_par_stops_the_rest() {
    let mut bench = Bench::new();
    let scripts =
        "['echo $$ > pid; exec sleep 600', 'until [ -s pid ]; do sleep 0.02; done; exit 3']";
    bench.fails(
        &format!("par {{ |script| sh -c $script }} {scripts}"),
        3,
        "sh failed",
    );
    assert!(!is_alive(&bench.read("pid")));
}

#[test]
fn a_failed_workers_output_goes_where_errors_do() {
    let code = "let h = spawn { echo clue; sh -c 'echo last; echo why >&2; exit 3' }
        try { await $h } { |e| echo $e[status] }";
    let run = Bench::new().run(code);
    assert_eq!((&*run.stdout, &*run.stderr), ("3\n", "clue\nlast\nwhy\n"));
}

/// A program that waits until `wanted` of its kind have started, and prints how many are running.
fn count_running(wanted: usize) -> String {
    let wait = format!("until [ $(ls | grep -c began) -ge {wanted} ]; do sleep 0.02; done");
    format!("sh -c 'touch on.$0 began.$0; {wait}; sleep 0.1; ls | grep -c ^on; rm on.$0'")
}

#[test]
fn jobs_bounds_every_par_inside_it_together() {
    for jobs in [1, 3, 12] {
        let one = format!("int !{{{} \"$a-$b\"}}", count_running(jobs));
        let inner = format!("par {{ |b| {one} }} !{{range 0 7}}");
        let code = format!(
            "within [jobs: {jobs}] {{ echo !{{max !{{concat !{{par {{ |a| {inner} }} [1, 2]}}}}}} }}"
        );
        prints(&code, &jobs.to_string());
    }
    fails("within [jobs: 0] { }", 1, "jobs must be 1 or more");
}

#[test]
fn a_worker_that_a_time_limit_ends_shows_its_output() {
    let code = "grant [limits: [seconds: 2]] { await !{spawn { echo clue; sleep 600 }} }";
    assert_eq!(fails(code, 124, "").stderr, "clue\n");
}
