use firn_lang::ast::{CommandKind, Expr, ExprKind, Item, RedirectKind, Statement, WriteMode};
use firn_lang::{Source, is_incomplete};

use crate::accepted;

/// An expression with every word in quotes and every operation in parentheses.
fn sketch(expr: &Expr) -> String {
    let all =
        |exprs: &mut dyn Iterator<Item = &Expr>| exprs.map(sketch).collect::<Vec<_>>().join(" ");
    match &expr.kind {
        ExprKind::String(text) => format!("{text:?}"),
        ExprKind::Numeral(_, spelling) => spelling.to_string(),
        ExprKind::Anchored(anchor, rest) => format!("{}{rest}", anchor.to_string().to_uppercase()),
        ExprKind::Variable(name, _) => format!("${name}"),
        ExprKind::Interpolation(parts) => format!("join({})", all(&mut parts.iter())),
        ExprKind::List(items) => format!("[{}]", all(&mut items.iter().map(Item::expr))),
        ExprKind::Record { fields, .. } => format!(
            "record({})",
            all(&mut fields.iter().map(|field| &field.value))
        ),
        ExprKind::Map(entries) => format!("map{}", entries.len()),
        ExprKind::Tag(name, payload) => {
            format!("{name}({})", all(&mut payload.as_deref().into_iter()))
        }
        ExprKind::Index(target, keys) => format!("{}@({})", sketch(target), all(&mut keys.iter())),
        ExprKind::Not(operand) => format!("not{}", sketch(operand)),
        ExprKind::Operation(first, rest) => {
            rest.iter().fold(sketch(first), |left, (operator, right)| {
                format!("({left} {operator:?} {})", sketch(right))
            })
        }
        ExprKind::Force(_) => "force".to_owned(),
        other => format!("{other:?}"),
    }
}

#[test]
fn words_end_and_group_as_documented() {
    for (written, expected) in [
        (
            r"a,b a:b a\b a#b *.rs --x=1 # gone",
            r#""a,b" "a:b" "a\\b" "a#b" "*.rs" "--x=1""#,
        ),
        (
            "3.10 007 -5 1e5 1.2.3 true ()",
            r#"3.10 007 -5 "1e5" "1.2.3" Bool(true) Unit"#,
        ),
        (
            "~ ~/a ~b a/~ '~' `cwd ~/a",
            r#"HOME HOME/a "~b" "a/~" "~" cwd("~/a")"#,
        ),
        (
            r"'a\n' #'it's'# ##'a'#b'## ''",
            r#""a\\n" "it's" "a'#b" """#,
        ),
        (
            r#""\t\e\u{e9}\$\!\"" "hi! 5$ !x""#,
            r#""\t\u{1b}é$!\"" "hi! 5$ !x""#,
        ),
        (
            r#""$x-$x/$(x)[0] $r[k]!{cwd}""#,
            r#"join($x "-" $x "/" $x "[0] " $r@("k") force)"#,
        ),
        (
            "[a:b, http://x,\n c, # note\n] [k: v] [\"k\": 1, $x: 2] [:] []",
            r#"["a:b" "http://x" "c"] record("v") map2 map0 []"#,
        ),
        (
            "`dir `cwd tools x [`a, `b 1]",
            r#"dir(cwd("tools")) "x" [a() b(1)]"#,
        ),
        ("$[1+2*3-4]", "((1 Add (2 Multiply 3)) Subtract 4)"),
        (
            "$[not 1<2 && 1 -1==0]",
            "(not(1 Less 2) And ((1 Subtract 1) Equal 0))",
        ),
        (
            "$[-9223372036854775808 * (1 + 2)]",
            "(-9223372036854775808 Multiply (1 Add 2))",
        ),
        ("!{args}[0] $r[ k ]", r#"force@(0) $r@("k")"#),
    ] {
        let script = accepted(&format!("let x = 'x'; let r = [k: 1]; echo {written}"));
        let Statement::Run(command) = &script.statements[2] else {
            panic!("no command")
        };
        let CommandKind::Call(call) = &command.kind else {
            panic!("no call")
        };
        let found: Vec<_> = call.args.iter().map(|item| sketch(item.expr())).collect();
        assert_eq!(found.join(" "), expected);
    }
}

#[test]
fn redirects_may_stand_anywhere_in_a_call() {
    let script = accepted("<i sort 2 >~ a -r >~/b >>c 2>d 2>&1 << 'x'");
    let Statement::Run(command) = &script.statements[0] else {
        panic!("no command")
    };
    let CommandKind::Redirected(inner, redirects) = &command.kind else {
        panic!("no redirects")
    };
    assert!(matches!(&inner.kind, CommandKind::Call(call) if call.args.len() == 2));
    let kinds: Vec<_> = redirects.iter().map(|redirect| &redirect.kind).collect();
    assert!(matches!(
        kinds[..],
        [
            RedirectKind::Input(_),
            RedirectKind::Output(WriteMode::Stream, _),
            RedirectKind::Output(
                WriteMode::Replace,
                Expr {
                    kind: ExprKind::Anchored(..),
                    ..
                }
            ),
            RedirectKind::Output(WriteMode::Append, _),
            RedirectKind::Error(WriteMode::Stream, _),
            RedirectKind::ErrorToOutput,
            RedirectKind::Text(_),
        ]
    ));
}

#[test]
fn a_lone_block_runs_unless_it_is_bound() {
    let script = accepted(
        "let a = { ls }; { ls }; let b = { ls } | cat; let c = !{ ls }; false; let d = false",
    );
    let kinds: Vec<_> = script
        .statements
        .iter()
        .map(|statement| match statement {
            Statement::Functions(_) => "function",
            Statement::Run(command) | Statement::Let(_, command) => match command.kind {
                CommandKind::Force(_) => "force",
                CommandKind::Truth(_) if command.discards() => "program",
                CommandKind::Truth(_) => "bool",
                _ => "other",
            },
        })
        .collect();
    assert_eq!(
        kinds,
        ["function", "force", "other", "force", "program", "bool"]
    );
}

#[test]
fn named_blocks_are_grouped_with_callees_first() {
    let script = accepted(
        "let main = { a }; let a = { b }; let b = { a; c }; let c = { ls }; let c = { 1 }",
    );
    let groups: Vec<_> = script
        .statements
        .iter()
        .map(|statement| match statement {
            Statement::Functions(group) => group
                .iter()
                .map(|function| &*function.name)
                .collect::<String>(),
            _ => String::new(),
        })
        .collect();
    assert_eq!(groups, ["c", "ab", "main", "c"]);
}

#[test]
fn a_file_saved_on_windows_is_the_same_file() {
    let saved = Source::from_bytes("s", b"\xef\xbb\xbfecho 'a\r\nb'\r\n".to_vec()).unwrap();
    assert_eq!(saved.text(), "echo 'a\nb'\n");
}

#[test]
fn unfinished_input_is_told_from_wrong_input() {
    for text in [
        "{",
        "f { |a",
        "[a,",
        "[a:",
        "'a",
        "#'a'",
        "\"a $x",
        "\"a\\",
        "$[1 +",
        "$[(1",
        "ls |",
        "ls ?",
        "let x =",
        "if $c",
        "if $c {} else",
        "try {}",
        "grant [a: b]",
        "case $v [`a:",
        "$x[",
    ] {
        assert!(is_incomplete(text), "{text}");
    }
    for text in [
        "",
        "ls",
        "if $c {}",
        "}",
        "[a b",
        "ls >",
        "let x",
        "a && {",
        "# {",
        "echo $nothing",
        "echo $",
    ] {
        assert!(!is_incomplete(text), "{text}");
    }
}
