use std::path::Path;

use crate::bench::{Bench, fails, prints};

#[track_caller]
fn gives(command: &str, value: &str) {
    prints(&format!("echo !{{{command}}}"), value);
}

#[test]
fn lists() {
    gives("range 1 4", "[1, 2, 3]");
    gives("range 4 1", "[]");
    gives("filter { |n| gt $n 1 } [1, 2, 3]", "[2, 3]");
    gives("fold { |a n| return $[$a - $n] } 10 [1, 2]", "7");
    gives("reverse !{take 2 !{drop 1 [a, b, c, d]}}", "[c, b]");
    gives("drop 9 [a]", "[]");
    gives("zip [a, b] [1]", "[[first: a, second: 1]]");
    gives("concat [[a], [], [b]]", "[a, b]");
    gives("sum [1.5, 2.0]", "3.5");
    gives("return $[!{sum []} + 1.0]", "1.0");
    gives("elem [1] [[2], [1]]", "true");
    gives("sort-list [10, 9, -1]", "[-1, 9, 10]");
    gives(
        "return [!{length [a]}, !{length 'café'}, !{length ['a': 1]}]",
        "[1, 4, 1]",
    );
    fails("take -1 [a]", 1, "0 or more");
}

#[test]
fn maps() {
    gives("keys ['b': 1, 'a': 2]", "[a, b]");
    gives(
        "return [!{get ['a': 1] a 0}, !{get ['a': 1] b 0}]",
        "[1, 0]",
    );
    gives("equal ['a': 1, 'b': 2] ['b': 2, 'a': 1]", "true");
}

#[test]
fn scalars() {
    gives("return [!{int ' 12 '}, !{int -1.9}]", "[12, -1]");
    gives("float 2", "2.0");
    gives(
        "str [a: 'x y', b: `some ['1']]",
        "[a: 'x y', b: `some ['1']]",
    );
    gives("lines \"a\\r\\n\\nb\\n\"", "[a, '', b]");
    gives("intercalate , !{words ' a  b '}", "a,b");
    gives("slice 1 2 'éàü!'", "àü");
    gives("string-replace . - a.b.c", "a-b-c");
    fails("int 1x", 1, "cannot read 1x");
    fails("float nan", 1, "cannot read nan");
}

#[test]
fn regular_expressions() {
    gives(r"re-match '^v\d+$' v12", "true");
    gives("re-split ', *' 'a, b,c'", "[a, b, c]");
    gives(r"re-replace '(\w+)@' '<$1>' 'a@ b@.'", "<a> <b>.");
    gives("re-replace '(?<n>a)' '${1}x$n$$y' a", "axa$y");
    fails("re-replace '(a)' '$1x' a", 1, "no group 1x");
    fails("re-replace a '$5' a", 1, "no group");
    fails("re-match '(' a", 1, "not a regular expression");
}

#[test]
fn files() {
    let mut bench = Bench::new();
    bench.write("d/f", "abc");
    bench.prints("ln -s d l; ln -s nowhere broken", "");
    bench.prints(
        "echo !{is-dir l} !{is-link l} !{is-file l/f} !{exists broken} !{exists ''}",
        "true true true false false",
    );
    bench.prints(
        "let i = file-info d/f; echo $i[name] $i[type] $i[size] !{list-dir .}",
        "f file 3 [broken, d, l]",
    );
    let work = bench.work.display().to_string();
    bench.prints(
        "echo !{resolve-path l/f} !{absolute-path l/x/../f}",
        &format!("{work}/d/f {work}/l/f"),
    );
    bench.prints(
        "git init -q; within [dir: d] { echo !{project-root} }",
        &work,
    );
}

#[test]
fn globs() {
    let mut bench = Bench::new();
    for path in [
        "a.rs",
        ".b.rs",
        "src/c.rs",
        "src/deep/d.rs",
        ".git/e.rs",
        "f.md",
    ] {
        bench.write(path, "");
    }
    bench.prints(
        "ln -s . src/loop; echo !{glob '**/*.rs'}",
        "[a.rs, src/c.rs, src/deep/d.rs]",
    );
    bench.prints(
        "echo !{glob '.*.rs'} !{glob '*/c.rs'} !{glob '[a-f].??'}",
        "[.b.rs] [src/c.rs] [a.rs, f.md]",
    );
    bench.prints(
        "echo !{glob '*/'} !{glob f.md} !{glob 'none/*'}",
        "[src] [f.md] []",
    );
    bench.prints(
        "echo !{glob '**/'} !{glob '**/**/deep/*'} !{glob 'src/**'} !{glob '*/../f.*'}",
        "[src, src/deep] [src/deep/d.rs] [src/c.rs, src/deep, src/deep/d.rs, src/loop] [src/../f.md]",
    );
    bench.fails("glob '['", 1, "not a pattern");
}

#[test]
fn temporary_files_end_with_the_session() {
    let mut bench = Bench::new();
    let file = bench
        .run("let d = temp-dir; touch \"$d/x\"; temp-file")
        .result
        .unwrap();
    assert!(Path::new(&file).is_file());
    drop(bench);
    assert!(!Path::new(&file).parent().unwrap().exists());
}

#[test]
fn asking_and_helping() {
    let run = Bench::new().run("ask 'name? ' << \"Ann\\nBob\"");
    assert_eq!(
        (run.result.unwrap().as_str(), run.stderr.as_str()),
        ("Ann", "name? ")
    );
    prints("help take | head -n 1", "take : Int -> [a] -> [a]");
    fails("help tkae", 1, "no builtin");
}

#[test]
fn lists_are_ordered_searched_and_thinned_by_a_function() {
    for (code, value) in [
        ("sort-by $length [ccc, b, a, dd]", "[b, a, dd, ccc]"),
        ("sort-by { |it| echo $it | tr ab ba } [a, b]", "[b, a]"),
        ("min [b, a]", "a"),
        ("max [1.5, -2.0]", "1.5"),
        (
            "distinct [[a: 1, b: 2], [b: 2, a: 1], [a: 2, b: 1]]",
            "[[a: 1, b: 2], [a: 2, b: 1]]",
        ),
        ("distinct [`a, `b 1, `a, `b 2, `b 1]", "[`a, `b 1, `b 2]"),
        (
            "length !{distinct !{map { |n| [$[$n % 50000]] } !{range 0 100000}}}",
            "50000",
        ),
        ("distinct-by $length [a, bb, c]", "[a, bb]"),
        ("flat-map { |n| range 0 $n } [2, 0, 1]", "[0, 1, 0]"),
        ("any-of { |n| $[6 / $n == 3] } [1, 2, 0]", "true"),
        ("all-of { |n| $[6 / $n == 6] } [1, 2, 0]", "false"),
        ("any-of $is-empty []", "false"),
        ("all-of $is-empty []", "true"),
    ] {
        prints(&format!("echo !{{{code}}}"), value);
    }
    fails("echo !{max !{drop 1 [1]}}", 1, "no largest");
}

#[test]
fn text_is_trimmed_split_and_captured() {
    for (code, value) in [
        ("trim \"\\t x y\\n\"", "x y"),
        ("starts-with .* .*a", "true"),
        ("ends-with .* ab", "false"),
        ("string-split . a..b", "[a, '', b]"),
        (r"re-captures '(a)(x)?(?<n>\d)' 'a1 a2'", "[a, '', '1']"),
        (r"re-captures '\d+' a12", "['12']"),
        ("re-captures '(x)' a", "[]"),
    ] {
        prints(&format!("echo !{{{code}}}"), value);
    }
    fails("string-split '' a", 1, "empty");
}

#[test]
fn paths_are_taken_apart_without_the_disk() {
    let each = |builtin: &str, paths: &str| format!("echo !{{map !{{{builtin}}} {paths}}}");
    let paths = "[/a/b.tar.gz, a/b/, .rc, /, ., .., '']";
    prints(&each("parent-path", paths), "[/a, a, ., /, .., ../.., ..]");
    prints(
        &each("file-name", paths),
        "[b.tar.gz, b, .rc, '', '', '', '']",
    );
    prints(&each("file-stem", paths), "[b.tar, b, .rc, '', '', '', '']");
    prints(
        &each("file-extension", paths),
        "[gz, '', '', '', '', '', '']",
    );
    prints(&each("join-path a/", "[b, /c]"), "[a/b, /c]");
    prints(
        &each("relative-path /a/b", "[/a/b/c, /a/bc, /a/b, /]"),
        "[c, ../bc, ., ../..]",
    );
    prints("echo !{relative-path a b/../c}", "../c");
}

#[test]
fn unix_time_counts_as_a_files_time_does() {
    prints(
        "touch f; let age = $[!{unix-time} - !{file-info f}[mtime]]; echo $[$age >= 0 && $age < 600]",
        "true",
    );
}
