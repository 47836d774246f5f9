use crate::bench::{Bench, fails, prints};

#[test]
fn data_is_never_read_again_as_code() {
    prints(
        "touch a; let x = '* b; id'; printf '[%s]' $x 3.10 007 ...[1.50, 2.0]",
        "[* b; id][3.10][007][1.50][2.0]",
    );
}

#[test]
fn strings_splice_scalars() {
    prints(
        r#"let r = [n: 2, f: 1.0]; echo "$r[n] $[$r[n] * 3] $r[f] !{echo x | tr x y}""#,
        "2 6 1.0 y",
    );
}

#[test]
fn arithmetic_is_checked() {
    prints(
        "echo $[7 / 2] $[-7 % 3] $[1.5 * 2.0] $[not (1 < 2) || 'a' < 'b']",
        "3 -1 3.0 true",
    );
    fails("echo $[9223372036854775807 + 1]", 1, "overflow");
    fails("let big = float 1e308; echo $[$big * $big]", 1, "overflow");
    fails("echo $[1 / 0]", 1, "zero");
    prints(
        "echo $[false && 1 / 0 == 1] $[true || 1 / 0 == 1]",
        "false true",
    );
}

#[test]
fn bindings_are_lexical() {
    prints(
        "let x = 1; let f = { echo $x }; let x = 2; f; echo $x",
        "1\n2",
    );
    prints(
        "let f = { |a| return { |b| return { |c| echo $a $b $c } } }; f 1 2 3",
        "1 2 3",
    );
    prints(
        "let f = { |x| if true { let x = 5; echo $x }; echo $x }; f 1",
        "5\n1",
    );
}

#[test]
fn functions_and_builtins_are_curried() {
    prints(
        "let add = { |a b| return $[$a + $b] }; echo !{map !{add 10} [1, 2]}",
        "[11, 12]",
    );
    prints(
        "let first = take 1; echo !{first [a, b]} !{map $upper [a]}",
        "[a] [A]",
    );
}

#[test]
fn neighbouring_blocks_may_call_each_other() {
    prints(
        "let step = 1
        let even = { |n| if $[$n == 0] { return true } else { odd $[$n - $step] } }
        let odd = { |n| if $[$n == 0] { return false } else { even $[$n - $step] } }
        echo !{even 200001}",
        "false",
    );
}

#[test]
fn patterns_take_values_apart() {
    prints(
        "let [a, [x: b], ...rest] = [[x: 1], [x: 2], [x: 3]]; echo $a $b $rest",
        "[x: 1] 2 [[x: 3]]",
    );
    prints(
        "let f = { |[a, b] [k: c]| echo $a $b $c }; f [1, 2] [k: 3]",
        "1 2 3",
    );
    fails("let [a] = [1, 2]", 1, "length is 2");
}

#[test]
fn building_on_a_value_leaves_it_unchanged() {
    prints(
        "let f = { |xs| let ys = [...$xs, 3]; echo $xs $ys }; f [1, 2]",
        "[1, 2] [1, 2, 3]",
    );
    prints(
        "let f = { |xs| return [...$xs, ...$xs] }; echo !{f [1]}",
        "[1, 1]",
    );
    prints(
        "let r = [a: 1, b: 2]; echo [...$r, a: 3] $r",
        "[a: 3, b: 2] [a: 1, b: 2]",
    );
}

#[test]
fn a_bad_index_says_what_is_there() {
    fails("let xs = [1]; echo $xs[1]", 1, "length 1");
    let run = fails(r#"let m = ["port": 1]; echo $m[prot]"#, 1, "no key prot");
    assert!(
        run.result
            .unwrap_err()
            .to_string()
            .contains("did you mean port")
    );
}

#[test]
fn case_picks_one_arm() {
    prints(
        "let f = { |v| case $v [`a: { |n| echo $n }, _: { |o| echo other $o }] }; f `a 4; f `b",
        "4\nother `b",
    );
}

#[test]
fn only_the_value_that_is_needed_is_captured() {
    prints(
        "let f = { echo one; printf 'two\n\n' }; let x = f; echo \"<$x>\"; f",
        "one\n<two\n>\none\ntwo\n",
    );
    prints("let xs = map { |x| echo $x } [a, b]; echo $xs", "[a, b]");
    prints(
        "let x = for [a, b] { |x| echo $x; printf '%s\n' $x }; echo !{lines $x}",
        "[a, a, b, b]",
    );
    prints(
        "let x = if true { echo a; echo b }; echo !{lines $x}",
        "[a, b]",
    );
    prints("let x = ^false ? echo b; echo \"<$x>\"", "<b>");
}

#[test]
fn failures_are_recovered_from() {
    prints("sh -c 'exit 3' ? sh -c 'exit 4' ? echo fell", "fell");
    prints(
        "try { sh -c 'exit 3'; echo no } { |e| echo $e[status] $e[cmd] }",
        "3 sh",
    );
    prints(
        "try { fail [status: 4, message: m] } { |e| echo $e }",
        "[status: 4, message: m, cmd: fail]",
    );
    fails("try { sh -c 'exit 3' } { |e| fail $e }", 3, "sh failed");
    fails("fail [status: 0, message: m]", 1, "from 1 to 255");
    fails("false; echo no", 1, "false");
}

#[test]
fn exit_is_not_caught_but_cleans_up() {
    let run = fails(
        "guard { try { exit 7 } { |_| echo caught } } { echo cleaned }; echo no",
        7,
        "exit",
    );
    assert_eq!(run.stdout, "cleaned\n");
}

#[test]
fn a_failed_clean_up_does_not_hide_the_cause() {
    let run = fails("guard { sh -c 'exit 5' } { sh -c 'exit 6' }", 5, "status 5");
    assert!(run.stderr.contains("status 6"));
    fails("guard { echo a } { sh -c 'exit 6' }", 6, "status 6");
}

#[test]
fn an_error_shows_its_line() {
    let run = fails("let f = {\n  echo $[1 / 0]\n}\nf", 1, "zero");
    assert!(run.result.unwrap_err().to_string().contains("test.ral:2"));
}

#[test]
fn a_module_runs_once_and_finds_its_neighbours() {
    let mut bench = Bench::new();
    bench.write(
        "lib/a.ral",
        "let b = use 'b.ral'\nlet twice = { |n| return $[$n * $b[two]] }",
    );
    bench.write("lib/b.ral", "echo loading\nlet two = 2");
    bench.prints(
        "let a = use 'lib/a.ral'; let b = use 'lib/b.ral'; echo !{$a[twice] $b[two]}",
        "loading\n4",
    );
    bench.write("lib/b.ral", "let a = use 'a.ral'");
    bench.fails("use 'lib/a.ral'", 2, "cycle");
}

#[test]
fn a_case_may_take_a_written_tag() {
    let arms = "[`some: { |n| echo $n }, `none: { |_| echo nothing }]";
    prints(
        &format!("case `none {arms}; case `some 4 {arms}"),
        "nothing\n4",
    );
}

#[test]
fn bytes_have_a_length() {
    prints("echo !{length !{printf 'é\\377' | from-bytes}}", "3");
}

#[test]
fn an_unquoted_string_gets_advice() {
    let run = fails("let greeting = good-morning", 127, "not found");
    assert!(run.result.unwrap_err().to_string().contains("in quotes"));
}
