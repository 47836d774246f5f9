//! Every independent error in one pass, and none that follows from another.

use firn_lang::{Diagnostic, MAX_REPORTS, Purpose, Source, check_script, examine, is_incomplete};

use crate::{Files, script};

const MODULES: Files = Files(&[
    ("sound", "let port = 1"),
    ("typed", "let a = $nope\nlet b = 1\nupper $b"),
    ("torn", "let a = 1\nlet f = { ls\nlet b = 2"),
    ("loop", "let again = use loop"),
]);

/// The file and line of each report, as in `2 3 lib:1`.
pub(crate) fn places<'a>(reports: impl IntoIterator<Item = &'a Diagnostic>) -> String {
    let place = |report: &Diagnostic| match report.location() {
        Some((source, span)) if source.name() == "main" => source.line(span).to_string(),
        Some((source, span)) => format!("{}:{}", source.name(), source.line(span)),
        None => "-".to_owned(),
    };
    reports.into_iter().map(place).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_errors_as(purpose: Purpose, cases: &[(&str, &str)]) {
    for (text, lines) in cases {
        let errors = examine(&Source::new("main", *text), purpose, &mut { MODULES }).errors;
        let shown: Vec<_> = errors.iter().map(Diagnostic::to_string).collect();
        assert_eq!(places(&errors), *lines, "{text}\n{}", shown.join("\n"));
    }
}

#[track_caller]
fn assert_errors(cases: &[(&str, &str)]) {
    assert_errors_as(Purpose::Script, cases);
}

#[test]
fn independent_errors_come_in_the_order_of_the_source() {
    assert_errors(&[
        ("echo $a\nls && ls\nupper 1\necho $(date)", "1 2 3 4"),
        ("echo $a $b \"$c\"", "1 1 1"),
        ("let f = {\n echo $a\n x=1\n upper 1\n}\nlower 2", "2 3 4 6"),
        ("if 1 {\n echo $a\n} elsif 2 {\n echo $b\n}", "1 2 3 4"),
        ("for 5 { |x|\n echo $a\n}", "1 2"),
        ("echo [\n a: $a,\n b: $[1 + true],\n]", "2 3"),
        ("let f = { g; echo $a }\nlet g = { echo $b }", "1 2"),
        ("let inc = { |n| echo $a; $[$n + 1] }\ninc text", "1 2"),
        ("let r = [a: $a, b: 1]\nupper $r[b]", "1 2"),
        ("let xs = [a]\nls $xs $xs", "2 2"),
        ("ls }\necho $a", "1 2"),
        ("echo $a\nlet f = {\n echo $b", "1 2 3"),
        ("ls >; echo $a; echo $b", "1 1 1"),
    ]);
}

#[test]
fn nothing_follows_from_a_failed_binding() {
    let uses = "\nupper $x; echo $[$x + 1] $x[a] $x[0] ...$x; x a b; let y = $x; lower $y; keys $y";
    for binding in [
        "let x = $nope",
        "let x = $[1 + true]",
        "let x = [1, a, b]",
        "let x = $(date)",
        "let x = [a b]",
        "let x ls",
        "let x=1",
        "let $x = 1",
        "x=1",
        "export x=1",
        "let [x, z] = 1",
        "let [k: x] = [a: 1]",
        "let [x, x] = [1, 2]",
        "let x = { |a, b|\n echo $a\n}",
        "let x = upper a b",
        "let x = use gone",
        "let x = !{ ls && ls }",
        "let x = 'open",
    ] {
        assert_errors(&[(&format!("{binding}{uses}"), "1")]);
    }
}

#[test]
fn the_remains_of_a_broken_statement_are_skipped() {
    assert_errors(&[
        ("for f in a b; do\n  echo $f\ndone\necho $a", "1 4"),
        ("if [ -f x ]; then\n ls\nelse\n ls\nfi\necho $a", "1 6"),
        ("if $[1 = 1] {\n ls\n}\nelse {\n ls\n}\necho $a", "1 7"),
        ("cat <<EOF\nit's $(late)\nEOF\necho $a", "1 4"),
        ("echo it's\necho 'b'\necho $a", "1 3"),
        ("ls $1 \\\n  -l $x\necho $a", "1 3"),
        ("ls $(x) |\n sort\n | uniq\necho $a", "1 4"),
        ("echo [\n a b,\n $c, # ]\n]\necho $a", "2 5"),
        ("echo \"$1 !{echo \"}\"} ;\" '\n'\necho $a", "1 3"),
        ("let f = { echo [a }\necho $a", "1 2"),
        ("greet() {\n echo $1\n}\necho $a", "1 4"),
        ("let x = [a,\n  b\nupper $x\necho $a", "3 4"),
        ("{ { {", "1"),
        ("let f = { |x|\n echo $x\nf 1\nf a", "1"),
        ("let f = { g [] }\nlet h = { |a, b| }\nlet g = { |x| }", "2"),
    ]);
}

#[test]
fn a_quote_left_open_does_not_turn_later_strings_inside_out() {
    assert_errors(&[
        (
            "echo 'a\nlet x = 1\necho 'b c'\necho $x 'd'\necho $a",
            "1 5",
        ),
        ("let s = \"a\nlet x = 1\necho \"$x $s\"\necho $a", "1 4"),
        (
            "let f = {\n  echo 'a\n  let x = ['^b']\n  echo $x\n}\nf",
            "2",
        ),
        ("echo 'a\n b ' $(c)\necho $a", "2 3"),
        ("echo 'a\nb'c\necho $a", "1 3"),
    ]);
}

#[test]
fn each_mistake_in_a_grant_is_reported_once() {
    assert_errors(&[
        (
            "grant [\nfs: [read: [`cwdd .,\n`hom x],\nwrit: []],\nnett: 1] {\necho $a }",
            "2 3 4 5 6",
        ),
        (
            "grant [fs: [deny: [`matching [undr: `cwd ., names: []]]]] { }",
            "1",
        ),
        (
            "let p = [`cwdd .]\ngrant [fs: [read: $p]] { }\ngrant [exec: [allow: $p]] { }\necho $a",
            "2 3 4",
        ),
        (
            "grant [fs: [read: [`cwd /a,\n`cwd /b]]] { }\necho $a",
            "1 2 3",
        ),
        (
            "let p = [fs: [read: [`cwdd ., `hom .], writ: []], nett: 1]\ngrant $p { }",
            "2 2 2 2",
        ),
        ("let n = `ofline\ngrant [net: $n] {\necho $a }", "2 3"),
        (
            "let f = { |p| grant $p { } }\nf [fs: [read: [`cwdd .]],\nnett: 1]",
            "2 3",
        ),
        ("grant [fs: $a, net: $b] { }", "1 1"),
    ]);
    assert_errors_as(
        Purpose::Profile,
        &[
            (
                "return [\nexce: [],\nnet: `ofline,\nfs: [read: [/usr]]]",
                "2 3 4",
            ),
            ("return [fs: [read: [`cwd .]]", "1"),
            ("let f = { ls\nreturn ()", "1"),
            ("let a = $nope", "1 1"),
        ],
    );
}

#[test]
fn a_module_is_reported_where_it_is_used() {
    assert_errors(&[
        (
            "echo $a\nlet m = use typed\nupper $m[a]\nupper $m[b]\nuse typed",
            "1 typed:1 typed:3 4",
        ),
        (
            "let m = use torn\necho $m[b] $m[f]\nupper $m[a]",
            "torn:2 3",
        ),
        (
            "use gone\nuse loop\nlet m = use sound\necho $m[prot]",
            "1 loop:1 4",
        ),
    ]);
}

#[test]
fn a_refused_script_carries_all_its_errors() {
    let source = Source::new("main", "echo $a\nls &\nuse typed");
    let error = check_script(source, &mut { MODULES }).unwrap_err();
    assert_eq!(places(error.all()), "1 2 typed:1 typed:3");
    assert_eq!(error.to_string().matches("error: ").count(), 4);
}

#[test]
fn a_flood_is_cut_off_after_the_first_errors() {
    let first: Vec<_> = (1..=MAX_REPORTS).map(|line| line.to_string()).collect();
    let first = first.join(" ") + " -";
    for lines in [
        "echo $a\n",
        "ls &\n",
        "use gone\n",
        "echo [\n]]\n",
        "echo $a\nls &\n",
    ] {
        let error = script(&lines.repeat(5000)).unwrap_err();
        assert_eq!(error.all().count(), MAX_REPORTS + 1, "{lines}");
        assert!(error.to_string().contains("more than 100 errors"));
    }
    assert_errors(&[(&"echo $a\nls &\n".repeat(500), &first)]);
}

/// Each of these lines is read to the end of the input, so to read them all would take the square.
#[test]
fn an_error_that_is_read_past_is_counted_or_is_the_last() {
    let count = |line: &str| {
        let text = format!("echo [a }}\n{}", line.repeat(20_000));
        script(&text).unwrap_err().all().count()
    };
    assert_eq!(count("else {\n"), MAX_REPORTS + 1);
    assert_eq!(count("echo ##'a'#\n"), 1);
}

#[test]
fn only_the_first_syntax_error_decides_whether_more_lines_could_help() {
    assert!(is_incomplete("echo $nope; if true {"));
    assert!(!is_incomplete("ls &; if true {"));
    assert!(!is_incomplete("if true { ls &"));
}
