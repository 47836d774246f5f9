use std::fmt::Write;
use std::sync::Arc;

use firn_lang::{MAX_NESTING, MAX_PARTS, MAX_SOURCE_BYTES, Resolver, Source, check_script};
use proptest::prelude::*;

use crate::{accepted, refusal, script};

const NESTS: [(&str, &str, &str); 12] = [
    ("[", "1", "]"),
    ("[a: ", "1", "]"),
    ("{ ", "1", " }"),
    ("!{ ", "1", " }"),
    ("$[1 + ", "1", "]"),
    ("`a ", "1", ""),
    ("\"!{echo ", "1", "}\""),
    ("{ |x| if true ", "{}", " else {} }"),
    ("!{ let x = ", "1", "; $x }"),
    ("!{ map { |x| ", "1", " } [] }"),
    ("!{ try { ", "1", " } { |e| exit } }"),
    ("!{args}[!{length ", "a", "}]"),
];

/// An unoptimised build needs more than a test thread's stack, but no more than a main thread's.
#[cfg(test)]
fn on_a_main_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

fn numbered(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).fold(String::new(), |mut text, n| {
        let _ = writeln!(text, "{}", line(n, n - 1));
        text
    })
}

#[test]
fn nesting_is_bounded_in_every_form() {
    on_a_main_stack(|| {
        for (open, core, close) in NESTS {
            let nest = |depth| {
                format!(
                    "let v = return {}{core}{}",
                    open.repeat(depth),
                    close.repeat(depth)
                )
            };
            let report = refusal(script(&nest(100_000)));
            assert!(
                report.contains("limit of 256") && report.len() < 2000,
                "{report}"
            );
            let deepest = [MAX_NESTING, MAX_NESTING / 2].into_iter().find(|&depth| {
                !script(&nest(depth)).is_err_and(|error| error.message().contains("nesting"))
            });
            assert!(deepest.is_some(), "{open}");
        }
        accepted(&format!("return {}{}", "[".repeat(256), "]".repeat(256)));
        refusal(script(&format!(
            "return {}{}",
            "[".repeat(257),
            "]".repeat(257)
        )));
        for opener in ["(", "not ", "- "] {
            assert!(refusal(script(&format!("$[{}", opener.repeat(100_000)))).contains("256"));
        }
        assert!(refusal(script(&format!("let {}", "[".repeat(100_000)))).contains("256"));
        assert!(refusal(script(&format!("{{ |{}| }}", "_ ".repeat(100_000)))).contains("256"));
    });
}

#[test]
fn flat_chains_are_not_nesting() {
    const LONG: usize = 20_000;
    for (start, link, end) in [
        ("echo $[1", " + 1 * 2", "]"),
        ("cat", " | cat", ""),
        ("ls", " ? ls", ""),
        ("if true {}", " elsif true {}", ""),
        ("ls", " a > f", ""),
        ("let x = 1; echo \"", "$x ", "\""),
        ("return [", "`a 1, ", "]"),
        ("let f = { |x| return [", "$x, ", "] }"),
    ] {
        accepted(&format!("{start}{}{end}", link.repeat(LONG)));
    }
}

/// The checker's allowance of steps is linear in the source, so to pass is to be linear.
#[test]
fn long_scripts_stay_within_the_allowance() {
    const LONG: usize = 10_000;
    let record = numbered(LONG, |n, _| format!("f{n}: {n},"));
    accepted(&format!(
        "let r = [{record}]\n{}",
        numbered(LONG, |n, _| format!(
            "let s = $r; echo !{{equal $s $r}} $s[f{n}]"
        ))
    ));
    accepted(&format!(
        "let f0 = {{ |x| $x }}\n{}",
        numbered(LONG, |n, m| format!("let f{n} = {{ |x| f{m} $x }}"))
    ));
    accepted(&numbered(LONG, |n, m| {
        format!("let f{m} = {{ |x| f{n} $x }}")
    }));
    accepted(&numbered(LONG, |n, m| {
        format!("let f{m} = {{ |x| f{} $x }}", n % LONG)
    }));
    accepted(&format!(
        "return [{}]",
        numbered(3000, |n, _| format!("`t{n},"))
    ));
    accepted(&format!(
        "let v = from-json\n{}",
        numbered(3000, |n, _| format!("echo $v[f{n}]"))
    ));
}

#[test]
fn runaway_types_are_refused() {
    on_a_main_stack(|| {
        for text in [
            format!(
                "let v0 = 1\n{}",
                numbered(100, |n, m| format!("let v{n} = [l: $v{m}, r: $v{m}]"))
            ),
            format!(
                "let v0 = []\n{}",
                numbered(100, |n, m| format!("let v{n} = [l: $v{m}, r: $v{m}]"))
            ),
            format!(
                "let f0 = {{ |x| [l: $x, r: $x] }}\n{}",
                numbered(100, |n, m| format!(
                    "let f{n} = {{ |x| f{m} !{{f{m} $x}} }}"
                ))
            ),
            format!(
                "let f = {{ |v0|\n{}}}",
                numbered(100, |n, m| format!("let v{n} = [l: $v{m}, r: $v{m}]"))
            ),
            format!(
                "let v0 = 1\n{}",
                numbered(5000, |n, m| format!("let v{n} = [$v{m}]"))
            ),
            format!("let f = {{ |x| $x{} }}", "[a]".repeat(50_000)),
            format!("let v = from-json; echo $v{}", "[0]".repeat(50_000)),
            format!("let f = {{ |g| g{} }}", " 1".repeat(50_000)),
            format!(
                "let p = {{ |x| [l: $x, r: $x] }}; let v = from-json; equal $v {}1{}",
                "!{p ".repeat(60),
                "}".repeat(60)
            ),
        ] {
            let report = refusal(script(&text));
            assert!(report.contains("too large"), "{report}");
        }
    });
}

#[test]
fn comments_and_text_do_not_raise_the_limit_on_types() {
    let doubling = numbered(30, |n, m| format!("let v{n} = [l: $v{m}, r: $v{m}]"));
    let refused_at = |padding: &str| {
        let report = refusal(script(&format!("{padding}\nlet v0 = 1\n{doubling}")));
        assert!(report.contains("too large"), "{report}");
        report
    };
    let filler = "x".repeat(1 << 20);
    assert_eq!(
        refused_at(&format!("echo '{filler}' # {filler}")),
        refused_at("echo ''")
    );
}

#[test]
fn a_source_past_the_limit_is_refused_unread() {
    let error = Source::from_bytes("big.ral", vec![0xff; MAX_SOURCE_BYTES + 1]).unwrap_err();
    assert!(error.message().contains("16 MiB"));
    assert!(refusal(script(&" ".repeat(MAX_SOURCE_BYTES + 1))).contains("16 MiB"));
}

/// A `use` with a long path takes nearly all the parts, so that few need to be parsed.
#[test]
fn whatever_can_be_repeated_counts_as_a_part() {
    let nearly_all = format!("use {}\n", "a".repeat(MAX_PARTS - 2000));
    for (start, link, end) in [
        ("", "a;", ""),
        ("", "return;", ""),
        ("", "use m;", ""),
        (");", "fi;", ""),
        ("a", " a", ""),
        ("a", "|a", ""),
        ("a", " ? a", ""),
        ("a", " 2>&1", ""),
        ("return [", "1,", "]"),
        ("let [", "_,", "] = []"),
        ("echo \"", "$x", "\""),
        ("echo $x", "[0]", ""),
        ("echo $[1", "+1", "]"),
        ("if true {}", " elsif a {}", ""),
        ("{ { [[", "1,", "]] } }"),
        ("echo '", &"a".repeat(100), "' )"),
    ] {
        let errors = |links| {
            let text = format!("{nearly_all}{start}{}{end}", link.repeat(links));
            let error = script(&text).unwrap_err();
            let passed = error
                .all()
                .filter(|it| it.message().contains("million parts"));
            passed.count()
        };
        assert_eq!([errors(10), errors(2000)], [0, 1], "{link}");
    }
}

#[test]
fn a_report_keeps_little_of_a_long_name() {
    let error = script(&format!("echo ${}", "a".repeat(1 << 20))).unwrap_err();
    assert!(error.message().len() + error.helps().concat().len() < 40_000);
}

#[test]
fn a_huge_line_is_quoted_in_part() {
    let word = "é".repeat(200_000);
    let report = refusal(script(&format!("echo {word} ${word} {word}")));
    assert!(
        report.len() < 8000 && report.contains("s.ral:1:200007"),
        "{report:.9000}"
    );
}

#[test]
fn an_endless_chain_of_modules_is_refused() {
    struct Endless;
    impl Resolver for Endless {
        fn resolve(&mut self, importer: &Source, _: &str) -> Result<Arc<Source>, String> {
            Ok(Source::new(format!("{}+", importer.name()), "use next"))
        }
    }
    on_a_main_stack(|| {
        assert!(refusal(check_script(Source::new("m", "use next"), &mut Endless)).contains("256"))
    });
}

pub(crate) const TOKENS: &[&str] = &[
    " ", " ", " ", "\n", ";", "{", "}", "[", "]", "(", ")", "|", "$", "$x", "$[", "!", "!{", "^",
    "`", "`a", "'", "\"", "#", "\\", ",", ": ", "...", "?", "<", ">", "2>", "&", "~", "=", "+",
    "-", "1", "x", "é", "\x1b", "\u{202e}", "\r", "let x = ", "if ", "else ", "case ", "try ",
    "grant ", "within ", "use ", "detach ", "return ", "map ", "echo ", "{ |x| ", "[fs: ", "not ",
];

proptest! {
    #![proptest_config(ProptestConfig::with_cases(4000))]

    #[test]
    fn any_text_is_accepted_or_explained_harmlessly(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..14)) {
        if let Err(error) = script(&tokens.concat()) {
            let report = error.to_string();
            let is_unsafe = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
            prop_assert!(error.location().is_some() && !report.contains(is_unsafe), "{report:?}");
        }
    }
}
