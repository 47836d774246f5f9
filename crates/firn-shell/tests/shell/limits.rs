//! These run on a test thread's small stack.

use crate::bench::{Bench, fails, prints};

#[test]
fn tail_calls_take_no_depth() {
    for body in [
        "if $[$n == 0] { echo end } else { down $[$n - 1] }",
        "if $[$n == 0] { echo end }; if $[$n > 0] { down $[$n - 1] }",
        "if $[$n == 0] { echo end } else { fail [status: 1, message: m] ? down $[$n - 1] }",
        "if $[$n == 0] { echo end } else { let t = `a; case $t [`a: { |_| down $[$n - 1] }] }",
    ] {
        prints(&format!("let down = {{ |n| {body} }}; down 450000"), "end");
    }
}

#[test]
fn the_call_depth_is_a_hundred_thousand() {
    let count =
        "let count = { |n| if $[$n == 0] { return 0 } else { return $[1 + !{count $[$n - 1]}] } }";
    prints(&format!("{count}; echo !{{count 100000}}"), "100000");
    fails(&format!("{count}; count 100100"), 1, "100,000");
}

#[test]
fn endless_recursion_through_any_form_is_a_failure() {
    for body in [
        "each { |_| f } [1]",
        "guard { f } { () }",
        "within [env: [:]] { f }",
        "grant [net: `offline] { f }",
        "f 2>&1",
    ] {
        fails(&format!("let f = {{ {body} }}; f"), 1, "depth");
    }
    fails("let f = { f | from-string }; f", 1, "256");
    fails("let f = { await !{spawn { f }}; () }; f", 1, "256");
}

#[test]
fn a_deep_value_is_freed() {
    prints(
        "let chain = fold { |rest _| return { !$rest } } { echo end } !{range 0 300000}; chain",
        "end",
    );
}

#[test]
fn lists_are_built_and_walked_in_linear_time() {
    prints(
        "let xs = fold { |xs n| return [...$xs, $n] } [] !{range 0 200000}
        let last = { |[x, ...rest]| if !{is-empty $rest} { return $x } else { last $rest } }
        echo !{last $xs}",
        "199999",
    );
}

#[test]
fn sizes_are_bounded() {
    fails("let x = cat /dev/zero", 1, "256 MiB");
    fails("from-string < /dev/zero", 1, "256 MiB");
    fails("from-line < /dev/zero", 1, "256 MiB");
    if cfg!(target_os = "linux") {
        fails("cat /dev/zero | from-line", 1, "256 MiB");
    }
    fails("range 0 9000000000000000000", 1, "256 MiB");
    fails("let grow = { |s| grow \"$s$s\" }; grow a", 1, "256 MiB");
}

#[test]
fn json_nests_to_the_limit() {
    let mut bench = Bench::new();
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    bench.write("deep", nested(256));
    bench.write("deeper", nested(100_000));
    bench.prints(
        "let v = from-json < deep; to-json $v; echo $v",
        &[nested(256), nested(256)].join("\n"),
    );
    bench.fails("from-json < deeper", 1, "256");
}

#[test]
fn decoding_stops_at_ten_million_values() {
    let mut bench = Bench::new();
    bench.write("json", format!("[{}0]", "0,".repeat(10_000_000)));
    bench.fails("from-json < json", 1, "10 million values");
    bench.write("csv", ",".repeat(10_000_001) + "a");
    bench.fails("from-csv < csv", 1, "10 million values");
}
