//! What the checker warns of, and the sound code that it leaves alone.

use firn_lang::{MAX_REPORTS, Source, check_script};

use crate::recovery::places;
use crate::{Files, accepted};

#[track_caller]
fn assert_warnings(count: usize, texts: &[&str]) {
    for text in texts {
        let script = accepted(text);
        let shown: Vec<_> = script.warnings().iter().map(ToString::to_string).collect();
        assert_eq!(shown.len(), count, "{text}\n{}", shown.join("\n"));
    }
}

#[test]
fn a_return_that_goes_nowhere() {
    assert_warnings(
        1,
        &[
            "let f = { return 1; ls }",
            "let f = { return; ls }",
            "let f = { return (); ls }",
            "let f = { if true { return }; ls }",
            "let f = { if true { return () }; ls }",
            "let f = { if true { ls; if true { return a } }; ls }",
            "let f = { if true { return 1 } }",
            "let f = { ls ? return 1; ls }",
            "let f = { ls ? return; ls }",
            "let f = { ls ? { warn no; return 1 }; ls }",
            "let f = { ls ? return 1 }",
            "let f = { try { ls } { |_| return 1 }; ls }",
            "let f = { |v| case $v [`a: { return 1 }, _: { ls }]; ls }",
            "let f = { within [dir: d] { grant [] { return 1 } } > f; ls }",
            "let f = { guard { ls } { return 1 } }",
            "let f = { for [a] { |x| if true { return $x } }; return b }",
            "let f = { for [a] { |x| if true { return } } }",
            "each { |x| return $x } [a]",
            "ls | { return 1 }; ls",
            "return [a: 1]; ls",
            "ls ? return 1",
        ],
    );
    assert_warnings(2, &["if true { return 1 } else { return 2 }; ls"]);
}

#[test]
fn a_return_that_is_used() {
    assert_warnings(
        0,
        &[
            "let f = { ls; return 1 }; f; ls",
            "let f = { if true { return 1 } else { return 2 } }",
            "let f = { if true { return 1 } else { fail [status: 1, message: m] } }",
            "let x = try { ls; return true } { |_| return false }; ls",
            "let x = guard { return 1 } { ls }; ls",
            "echo !{ return 1 } !{map { |x| return $x } [a]}; ls",
            "let h = spawn { return 1 }; ls",
            "within [handlers: [git: { |_| return ok }]] { git }; ls",
            "let for = { |xs f| f $xs }; echo !{for a { |x| return $x }}; ls",
            "ls ? return (); ls",
            "try { ls } { |_| return () }; ls",
            "if true { ls } else { return () }; ls",
            "for [a] { |x| ls; return () }; ls",
            "let f = { ls; return }",
            "let f = { if true { ls; return } }",
            "return [net: `offline]",
            "if true { return [net: `offline] } else { return () }",
            "ls; return 0",
            "returned 1; ls",
        ],
    );
}

#[test]
fn a_numeral_that_is_written_back_otherwise() {
    assert_warnings(
        1,
        &[
            "for [3.9, 3.10] { |v| echo \"python$v\" }",
            "for !{sort-list [3.9, 3.10]} { |v| echo \"python$v\" }",
            "let newest = { |vs| max $vs }; echo !{newest [3.9, 3.10]}",
            "echo !{sort-by { |it| $it[v] } [[v: 3.9], [v: 3.10]]}",
            "let v = 3.10",
            "let mode = 0755; chmod $mode f",
            "let pad = { |n| echo $n }; pad 007",
            "let r = [version: 1.20, tries: 3]; echo $[$r[tries] + 1]",
            "let m = [\"a\": -0]",
            "let v = `some 00",
            "let f = { return 1.50 }",
            "let small = 0.00001; echo $small",
            "let pi = 3.14159265358979323846",
            "echo !{str 010}",
            "echo [01]",
            "to-lines [2.50]",
            "let v = 3.10; echo $[1.5 * 2.0] \"$v\"",
        ],
    );
}

#[test]
fn a_numeral_that_keeps_its_spelling_or_is_a_number() {
    assert_warnings(
        0,
        &[
            "let xs = [0, 10, -3]; let ys = [1.0, 0.5, -2.25]; let zs = [1e3, +5, '3.10']",
            "chmod 0755 f ...[007, 3.10] > 01; echo 3.10 ...[007]; warn 007; ^007",
            "cd 007; to-line 3.10; to-string 3.10; detach 01 sleep 0.50",
            "within [dir: 01, env: [V: 3.10]] { ls }",
            "echo $[1.50 * 2.00] $[007] $[-1.10] $[1.50 == 1.5]; let v = $[3.10]",
            "let price = 1.50; echo $[$price * 2.0]",
            "let double = { |x| $[$x + $x] }; double 1.50",
            "let r = [rate: 0.10]; echo $[$r[rate] < 1.0]",
            "echo !{sum [1.10, 2.20]} !{take 02 [a]} !{range 01 10} !{int 007} !{lt 1.10 1.20}",
            "for [1.50, 2.0] { |x| echo $[$x / 2.0] }",
            "let f = { |x| echo $[$x > 0.50] !{lt $x 0.50} }",
            "let most = 0.50; let f = { |x| gt $x $most }",
            "let over = { |a b| $[!{max $a} > $b] }; echo !{over [1.50] 2.0}",
            "echo $[!{min [1.50, 2.0]} * 2.0]",
            "let xs = [a]; echo $xs[00]",
            "let t = 0.50; grant [limits: [seconds: $t]] { }; grant [limits: [seconds: 1.50]] { }",
        ],
    );
}

#[test]
fn warnings_come_in_order_from_modules_too() {
    let mut files = Files(&[("lib", "let f = { return 1; ls }")]);
    let source = Source::new("main", "let v = 3.10\nuse lib\nreturn 1\nlet w = 007");
    let script = check_script(source, &mut files).unwrap();
    assert_eq!(places(script.warnings()), "1 lib:1 3 4");
    let shown: Vec<_> = script.warnings().iter().map(ToString::to_string).collect();
    insta::assert_snapshot!(shown.join("\n\n"));
}

#[test]
fn a_flood_is_cut_off() {
    let flood = "let v = 3.10; return 1\n".repeat(5000);
    assert_warnings(MAX_REPORTS + 1, &[&flood]);
}
