use firn_lang::ast::{CommandKind, Statement};
use firn_lang::{Arity, Builtin, Shape};

use crate::{accepted, refusal, script, type_of_it};

#[test]
fn principal_types() {
    for (text, expected) in [
        ("let it = { |x| return $x }", "a -> a"),
        (
            "let it = { |f g x| f !{g $x} }",
            "(a -> b) -> (c -> a) -> c -> b",
        ),
        ("let it = { |r| return $r[name] }", "[name: a, ..] -> a"),
        (
            "let it = { |r| return [...$r, port: 2] }",
            "[port: a, ..] -> [port: Int, ..]",
        ),
        (
            "let it = { |a b| $[$a + $b] }",
            "number -> number -> number",
        ),
        ("let it = { |x| \"<$x>\" }", "scalar -> String"),
        ("let it = { |xs i| $xs[$i] }", "ListOrMap a -> key -> a"),
        (
            "let it = { |[a, ...rest] [k: v]| [a: $a, v: $v] }",
            "[a] -> [k: b, ..] -> [a: a, v: b]",
        ),
        ("let it = [`a 1, `b, `a 2]", "[<a: Int, b, ..>]"),
        (
            "let it = { |v| case $v [`a: { |n| $[$n + 1] }, `b: { 0 }] }",
            "<a: Int, b: a> -> Int",
        ),
        (
            "let it = { |v| case $v [`a: { |n| $n }, _: { |_| 0 }] }",
            "<a: Int, ..> -> Int",
        ),
        ("let it = map { |m| $m[k] } [[\"k\": 1]]", "[Int]"),
        ("let it = fold { |a n| $[$a + $n] } 0", "[Int] -> Int"),
        ("let it = map $upper", "[String] -> [String]"),
        ("let it = !{env}[HOME]", "String"),
        ("let it = { |b| b }", "{a} -> a"),
        (
            "let it = await !{spawn { return 1.5 }}",
            "[stderr: String, stdout: String, value: Float]",
        ),
        (
            "let id = { |x| $x }; let it = [a: !{id 1}, b: !{id true}]",
            "[a: Int, b: Bool]",
        ),
        (
            "let none = []; let it = [a: [1, ...$none], b: [x, ...$none]]",
            "[a: [Int], b: [String]]",
        ),
        (
            "let it = { |n| if $[$n == 0] { 1 } else { $[$n * !{it $[$n - 1]}] } }",
            "Int -> Int",
        ),
        (
            "let it = { |n| if $[$n == 0] { true } else { odd $[$n - 1] } }\nlet odd = { |n| $[not !{it $n}] }",
            "Int -> Bool",
        ),
        (
            "let it = { [a: !{id 1}, b: !{id x}] }; let id = { |x| $x }",
            "{[a: Int, b: String]}",
        ),
        ("let it = { |x| let y = $x; $[$y + 1] }", "Int -> Int"),
    ] {
        assert_eq!(type_of_it(text), expected, "{text}");
    }
}

#[test]
fn output_is_the_value_of_a_writer_wherever_it_stands() {
    for command in [
        "ls",
        "ls | sort",
        "if true { echo a } else { ls }",
        "if true { touch f }",
        "if true { ls } else { cd x }",
        "try { make } { |e| warn $e[message] }",
        "try { make } { |e| warn x; exit $e[status] }",
        "make ? echo fell",
        "grant [net: `offline] { cat f }",
        "within [dir: d] { guard { cat f } { return 1 } }",
        "for [1] { |n| echo $n }",
        "to-json [a: 1]",
        "!{ let f = { |x| echo $x }; f 1 }",
    ] {
        assert_eq!(
            type_of_it(&format!("let it = {command}")),
            "String",
            "{command}"
        );
    }
    assert_eq!(type_of_it("let it = ls | sort | from-lines"), "[String]");
}

#[test]
fn what_a_shell_user_writes_is_accepted() {
    for text in [
        "let h = spawn { return 1 }; try { await $h } { |e| echo lost }; await $h ? echo lost",
        "try { from-json < f } { echo bad }",
        "make ? { warn failed; exit 1 }",
        "make ? return ()",
        "rm f ? true",
        "{ echo a; echo b } | sort > f",
        "if exists f { cat f } elsif is-dir d { cd d } else { }",
        "if $[1 < 2] {\n echo a\n}\nelse {\n exit\n}",
        "ls |\n sort\n | head",
        "each $echo [1, 2]; cd; cd 2024; help",
        "let cc = 'gcc'; ^$cc -o x; \"$cc\" x; ~/bin/tool; ^echo a; ./x",
        "git show 12345678901234567890123 ...[a, 1, 2.0]",
        "within [env: [A: 1, B: b], handlers: [git: { |args| echo ...$args }, ls: { |_| return () }]] { git }",
        "let e = [A: 1, B: b]; within [env: $e, handler: { |name args| echo $name }] { x }",
        "within [env: !{env}] { x }; grant [] { x }",
        "let d = detach job sleep 1; echo $d[pid]",
        "let a = audit { ls }; case $a[outcome] [`ok: { |v| echo $v }, `err: { |e| fail $e }]",
        "let retry = { |b| try { !$b } { |e| echo again; !$b } }; retry { make }; retry { cd x }",
        "go test ./... ; echo [a, b] ... ?x a#b a,b a:b 'it' #'it's'#",
        "echo $[`a == `b] $[!{length [1]} * -2 % (3 - 1)] $[\"a\" < 'b' || not false]",
    ] {
        accepted(text);
    }
}

#[test]
fn unsound_programs_are_refused() {
    for text in [
        "let f = { |g| g 1; g a }",
        "let f = { |x| let y = $x; echo $[$y + 1] !{upper $y} }",
        "let f = { |x| let g = { |y| [$x, $y] }; echo !{g 1} !{g a} }",
        "let v = from-json < f; echo $[$v + 1] !{upper $v}",
        "let v = from-json < f; let a = $v[k]; echo $[$a + 1] !{upper $a}",
        "let add = { |a b| $[$a + $b] }; add a b",
        "let run = { |x| ls $x }; run [a]",
        "let f = { |h| try { $[$h + 1] } { |e| echo x } }; echo $[!{f 1} + 1]",
        "if true { return 1 } else { return a }",
        "echo !{keys [a: 1]}",
    ] {
        refusal(script(text));
    }
}

#[test]
fn arms_discard_only_when_they_disagree() {
    let discards = |body: &str| {
        let script = accepted(&format!("let f = {{ {body} }}"));
        let Statement::Functions(group) = &script.statements[0] else {
            panic!("no function")
        };
        matches!(&group[0].block.statements[0], Statement::Run(command) if command.discards())
    };
    assert!(discards("try { int 1 } { |e| echo bad }"));
    assert!(!discards("try { ls } { |e| return none }"));
    assert!(!discards("if true { echo end } else { f }"));
}

#[cfg(test)]
fn shapes(text: &str) -> Vec<Shape> {
    let script = accepted(text);
    let shape = |statement: &Statement| {
        let Statement::Let(_, command) = statement else {
            return None;
        };
        let CommandKind::Call(call) = &command.kind else {
            return None;
        };
        call.shape.get().cloned()
    };
    script.statements.iter().filter_map(shape).collect()
}

fn record(label: &str, shape: Shape) -> Shape {
    Shape::Record {
        fields: vec![(label.into(), shape)],
        open: true,
    }
}

#[test]
fn decoded_data_has_the_shape_of_its_uses() {
    let list = |shape| Shape::List(Box::new(shape));
    assert_eq!(shapes("let v = from-json"), [Shape::Any]);
    assert_eq!(
        shapes("let v = from-json; echo $[$v[a][1] + 1]"),
        [record("a", list(Shape::Int))]
    );
    assert_eq!(
        shapes("let v = from-csv; for $v { |r| ls $r[name] }"),
        [list(record("name", Shape::Scalar))]
    );
    assert_eq!(
        shapes("let v = from-json; keys $v"),
        [Shape::Map(Box::new(Shape::Any))]
    );
    assert_eq!(shapes("let v = from-json; !$v"), [Shape::Never("a block")]);
    assert_eq!(shapes("let v = sum []; echo $[$v + 1.0]").len(), 1);
}

#[test]
fn each_call_of_a_decoding_block_has_its_own_shape() {
    let text = "let load = { |f| from-json < $f }; let a = load x; let b = load y; upper $a[s]; echo $[$b[n] + 1]";
    assert_eq!(
        shapes(text),
        [record("s", Shape::String), record("n", Shape::Int)]
    );
}

#[test]
fn every_signature_reads_and_agrees_with_its_arity() {
    for builtin in Builtin::ALL {
        assert_eq!(Builtin::named(builtin.name()), Some(*builtin));
        let Arity::Fixed(count) = builtin.arity() else {
            continue;
        };
        let call = |count: usize| {
            let names: Vec<_> = (0..count).map(|n| format!("x{n}")).collect();
            let args: Vec<_> = names.iter().map(|name| format!("${name}")).collect();
            format!(
                "let f = {{ |_ {}| {} {}; () }}",
                names.join(" "),
                builtin.name(),
                args.join(" ")
            )
        };
        accepted(&call(count));
        if count > 0 {
            assert!(refusal(script(&call(count - 1))).contains("needs more arguments"));
        }
    }
}

#[test]
fn settings_and_flags_are_checked_before_anything_runs() {
    for (code, expected) in [
        ("with-retries [time: 3] { ls }", "did you mean `times`"),
        (
            "let s = [times: 1.5]; with-retries $s { ls }",
            "most attempts",
        ),
        ("with-retries 3 { ls }", "expected a record"),
        ("within [jobs: many] { ls }", "how many elements"),
        ("options [out: [a: 1]]", "a flag's default"),
        ("options [ports: [80]]", "a flag's default"),
        ("options [help: false]", "--help is made for you"),
        ("echo !{options [jobs: 4]}[flags][job]", "jobs"),
        ("if succeeds { exists f } { ls }", "gives a Bool"),
    ] {
        let report = crate::refusal(crate::script(code));
        assert!(report.contains(expected), "{code}\n{report}");
    }
}

#[test]
fn a_word_that_was_meant_otherwise_gets_a_warning() {
    for (code, expected) in [
        ("trim photo.png; ls", Some("^trim")),
        ("cat xdg:confg/x", Some("xdg:config")),
        (
            "let paths = [xdg:runtime]",
            Some("xdg:runtime names no directory"),
        ),
        (
            "^trim photo.png; cat 'xdg:confg/x' xdg:config/x; options []",
            None,
        ),
    ] {
        let warnings: Vec<_> = crate::accepted(code)
            .warnings()
            .iter()
            .map(|it| it.to_string())
            .collect();
        assert_eq!(warnings.len(), expected.iter().len(), "{code}");
        assert!(
            warnings
                .iter()
                .zip(expected)
                .all(|(it, part)| it.contains(part)),
            "{code}"
        );
    }
}
