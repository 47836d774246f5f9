use firn_shell::Cancel;

use crate::bench::{Bench, eventually, fails, prints};

const THIRD_TIME: &str = "sh -c 'echo x >>tries; wc -l <tries; [ $(wc -l <tries) = 3 ]'";

#[test]
fn the_first_success_gives_the_value() {
    let mut bench = Bench::new();
    let code = format!(
        "let n = with-retries [times: 9, delay: 0.1, backoff: 2] {{ {THIRD_TIME} }}; echo $n"
    );
    let run = bench.run(&code);
    assert_eq!(run.stdout, "3\n");
    assert_eq!(
        run.stderr,
        "firn: sh failed with status 1; trying again in 0.1 s, after attempt 1 of 9\n\
         firn: sh failed with status 1; trying again in 0.2 s, after attempt 2 of 9\n"
    );
}

#[test]
fn the_last_failure_is_raised_and_exit_is_not_retried() {
    let attempts = |code: &str, status| fails(code, status, "").stdout.lines().count();
    assert_eq!(
        attempts("with-retries [times: 2] { echo a; sh -c 'exit 7' }", 7),
        2
    );
    assert_eq!(attempts("with-retries [] { echo a; false }", 1), 3);
    assert_eq!(attempts("with-retries [times: 5] { echo a; exit 4 }", 4), 1);
    assert_eq!(attempts("with-retries [times: 0] { echo a }", 1), 0);
    assert_eq!(attempts("with-retries [delay: -1] { echo a }", 1), 0);
    fails(
        "let f = { |s| with-retries $s { } }; f [tims: 1]",
        1,
        "no setting tims",
    );
}

#[test]
fn a_time_limit_inside_is_retried_and_one_outside_ends_the_wait() {
    let once_slow = "sh -c '[ -e slept ] || { touch slept; sleep 600; }'";
    prints(
        &format!(
            "with-retries [times: 2] {{ grant [limits: [seconds: 2]] {{ {once_slow} }} }}; echo done"
        ),
        "done",
    );
    fails(
        "grant [limits: [seconds: 1]] { with-retries [delay: 600] { false } }",
        124,
        "",
    );
}

#[test]
fn cancelling_ends_the_wait() {
    let (mut bench, cancel) = (Bench::new(), Cancel::new());
    let tried = bench.work.join("tried");
    let run = std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually(|| tried.exists());
            cancel.cancel();
        });
        bench.run_until(
            "with-retries [delay: 600] { echo a >> tried; false }",
            &cancel,
        )
    });
    assert_eq!(run.result.unwrap_err().status(), 143);
    assert_eq!(bench.read("tried"), "a\n");
}

#[test]
fn succeeds_turns_a_failure_into_a_bool() {
    prints("if succeeds { grep -q a << 'abc' } { echo found }", "found");
    prints(
        "if not succeeds { echo ran; false } { echo failed }",
        "ran\nfailed",
    );
    prints(
        "echo !{filter { |n| succeeds { test $n -gt 1 } } [1, 2]}",
        "[2]",
    );
    fails("succeeds { exit 3 }; echo after", 3, "exit");
    fails("fail \"no $[1 + 1]\"", 1, "no 2");
}
