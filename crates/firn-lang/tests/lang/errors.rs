//! Every error, as a person sees it.

use firn_lang::Source;

use crate::{profile, refusal, script};

/// Keeps the inputs out of the snapshot's header.
macro_rules! assert_snapshot {
    ($reports:expr) => {{
        let reports = $reports;
        insta::assert_snapshot!(reports)
    }};
}

fn reports(texts: &[&str]) -> String {
    texts
        .iter()
        .map(|text| refusal(script(text)))
        .collect::<Vec<_>>()
        .join("\n\n")
}

#[test]
fn habits_of_other_shells() {
    assert_snapshot!(reports(&[
        "make && make install",
        "make || echo failed",
        "sleep 5 &",
        "let line = [ls, -l]; ...$line",
        "echo $(date +%s)",
        "echo $((1 + 2))",
        "echo `date`",
        "echo `ls -l`",
        "x=1",
        "CC=clang make",
        "let x=1",
        "let x = 1; x = 2",
        "export A=b",
        "source lib.sh",
        "set -e",
        "for f in a b; do echo; done",
        "while true",
        "if [ -f x ]; then ls; fi",
        "if true {} else if false {}",
        "greet() { echo hi; }",
        "echo \"$1\"",
        "echo $?",
        "echo ${HOME}",
        "echo $HOME",
        "echo oops >& 2",
        "make |& less",
        "cat <<EOF",
        "cat <<< a",
        "ls 3> f",
        "diff <(ls) f",
        "(cd x; ls)",
        "let x = \\\n  ls",
        "find . -exec rm {} +",
        "if grep -q a f { ls }",
    ]));
}

#[test]
fn syntax() {
    assert_snapshot!(reports(&[
        "let dir = 'd'; ls $dir/x",
        "git log --format='%h %s'",
        "ls a[0-9]",
        "ls ~/$dir",
        "echo hi!",
        "echo 'open",
        "if true {\n  ls",
        "ls }",
        "ls |",
        "ls >",
        "echo \"\\d\"",
        "echo [a b]",
        "echo [a, b }",
        "echo [a: 1, a: 2]",
        "echo [a: 1, b]",
        "echo [a: 1, 'b': 2]",
        "echo [a: 1, ...$r]",
        "echo [`a: 1]",
        "echo `cwd/x",
        "echo $[n + 1]",
        "echo $[1 = 1]",
        "echo $[1 < 2 < 3]",
        "let 1x = ls",
        "let $x = ls",
        "let x ls",
        "let if = { ls }",
        "let f = { |a, b| ls }",
        "let [a, a] = [1, 2]",
        "let [...a, b] = [1]",
        "let [a, k: b] = [1]",
        "let f = { g }; let f = { ls }; let g = { ls }",
        "ls | let x = 1",
        "else { ls }",
        "return upper a",
        "try { ls } catch { ls }",
        "case 1 { }",
        "case 1 [a: { }]",
        "let p = [dir: src]; within $p { ls }",
        "within [dri: d] { ls }",
        "use \"$x.ral\"",
    ]));
}

#[test]
fn types() {
    assert_snapshot!(reports(&[
        "let count = 1; echo $cuont",
        "let n = 1; echo $[$n-1]",
        "echo $thing",
        "let r = [port: 1, host: h]; echo $r[prot]",
        "let r = [port: 1]; echo [...$r, prot: 2]",
        "echo [[a: 1], [a: 1, b: 2]]",
        "let r = [a: 1]; let k = 'a'; echo $r[$k]",
        "let xs = [1]; echo $xs[i]",
        "echo $env[HOME]",
        "keys [a: 1]",
        "echo [1, a]",
        "echo [[1], [a]]",
        "echo [`a 1, `a]",
        "echo $[1 + 1.5]",
        "let n = wc -l; echo $[$n + 1]",
        "echo $[99999999999999999999 + 1]",
        "let xs = [a]; ls $xs",
        "let xs = [a]; echo \"$xs\"",
        "ls ...!{cwd}",
        "exists 2024",
        "map upper [a]",
        "for [a] { ls }",
        "let v = `none; case $v [`some: { |x| ls }, `non: { ls }]",
        "let f = { |v| case $v [`a: { ls }] }; f `b",
        "let f = { |v| case $v [`a: { ls }]; case $v [`a: { ls }, `b: { ls }] }; let g = { |v| f $v }",
        "let x = if true { return 1 } else { return a }",
        "let x = if true { return 1 }",
        "let f = { |x| f }",
        "let greet = { |name| echo $name }; greet",
        "let greet = { |name| echo $name }; greet a b",
        "let greet = { |name| echo $name }; greet ...[a]",
        "let ls = { ls -l }",
        "let b = { ls }; $b",
        "let n = 1; let m = n",
        "let cc = 'gcc'; $cc x",
        "env A=1 ls",
        "zip -r a.zip",
        "from-json f",
        "echo $from-json",
        "glob '*' | head",
        "ls | lines",
        "let n = 1; $n > 0",
        "let [a] = 1",
        "within [env: [A: [b]]] { ls }",
        "within [handlers: [git: { ls }]] { ls }",
    ]));
}

#[test]
fn grants() {
    let texts = [
        "",
        "let fs = [read: []]",
        "return [\"net\": `offline]",
        "return [exce: [allow: []]]",
        "return [exec: [git: [status]]]",
        "return [exec: ()]",
        "return [fs: [read: [`cwd ., /usr]]]",
        "return [fs: [read: [~/notes]]]",
        "return [fs: [read: [`cwd a, `cwd]]]",
        "return [fs: [read: [`cwd 2024]]]",
        "return [fs: [write: [`path]]]",
        "return [net: `offline ()]",
        "let docs = [`xdg-confg .]\nreturn [\n  fs: [write: [], read: $docs],\n]",
        "let f = { |p| case $p [`cwd: { }]; grant [fs: [read: [$p]]] { } }; return ()",
    ];
    assert_snapshot!(texts.map(|text| refusal(profile(text))).join("\n\n"));
}

#[test]
fn limits_and_odd_text() {
    let doubling = format!("let v = 1\n{}", "let v = [l: $v, r: $v]\n".repeat(20));
    let params = format!("{{ |{}| }}", "_ ".repeat(300));
    let shown = reports(&[
        &"[".repeat(300),
        &params,
        &doubling,
        "echo '\x1b[2J\u{9b}\u{202e}'\t\x07$x",
    ]);
    let binary = Source::from_bytes("s.ral", b"ls\n\xff".to_vec()).unwrap_err();
    let huge = Source::from_bytes("s.ral", vec![b' '; 17 << 20]).unwrap_err();
    assert_snapshot!(format!("{shown}\n\n{binary}\n\n{huge}"));
}
