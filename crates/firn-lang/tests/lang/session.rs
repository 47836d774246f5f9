use std::sync::Arc;

use firn_lang::ast::{CommandKind, Statement};
use firn_lang::{NoModules, Session, Source, check_script};

use crate::{Files, refusal};

fn enter(session: &mut Session, line: &str) -> bool {
    session
        .check(Source::new("line", line), &mut NoModules)
        .is_ok()
}

#[test]
fn types_last_from_line_to_line() {
    let mut session = Session::new();
    assert!(enter(&mut session, "let n = 1; let id = { |x| $x }"));
    assert!(!enter(&mut session, "upper $n"));
    assert!(enter(&mut session, "echo !{id $n} !{id a}"));
    assert!(enter(&mut session, "$id"));
}

#[test]
fn a_refused_line_leaves_nothing() {
    let mut session = Session::new();
    assert!(enter(&mut session, "let n = 1"));
    assert!(!enter(
        &mut session,
        "let n = 'a'; let m = 2; let f = { |p| $nothing }"
    ));
    assert!(!enter(&mut session, "let n = 'a'; grant [fs: $n] { }"));
    assert_eq!(session.names().collect::<Vec<_>>(), ["n"]);
    assert_eq!(session.type_of("n").unwrap(), "Int");
}

#[test]
fn bindings_that_never_ran_can_be_forgotten() {
    let mut session = Session::new();
    assert!(enter(&mut session, "let a = 1; let b = ls; let a = 'x'"));
    session.forget_from(1);
    assert_eq!(session.names().collect::<Vec<_>>(), ["a"]);
    assert_eq!(session.type_of("a").unwrap(), "Int");
    session.undo();
    assert_eq!(session.names().count(), 0);
}

#[test]
fn a_wrong_guess_about_decoded_data_does_not_stick() {
    let mut session = Session::new();
    assert!(enter(&mut session, "let v = from-json < f"));
    assert!(enter(&mut session, "echo $v[0]"));
    assert!(enter(&mut session, "echo $v[name]"));
}

#[test]
fn a_module_is_a_record_of_polymorphic_bindings_loaded_once() {
    let mut files = Files(&[("lib", "let id = { |x| $x }; let [n] = [1]")]);
    let text = "let a = use lib; let [id: id] = use 'lib'; echo !{$a[id] 1} !{$a[id] x} !{id 1} !{id x} $[$a[n] + 1]";
    let script = check_script(Source::new("main", text), &mut files).unwrap();
    let module = |index: usize| match &script.statements[index] {
        Statement::Let(_, command) => match &command.kind {
            CommandKind::Use { module, .. } => module.get().cloned(),
            _ => None,
        },
        _ => None,
    };
    assert!(Arc::ptr_eq(&module(0).unwrap(), &module(1).unwrap()));
}

#[test]
fn module_errors() {
    let files = [
        ("a", "let b = use b"),
        ("b", "let a = use a"),
        ("lib", "let port = 1"),
        ("peek", "echo $outer"),
    ];
    let reports = [
        "use a",
        "use gone",
        "let l = use lib; echo $l[prot]",
        "let outer = 1; use peek",
    ]
    .map(|text| refusal(check_script(Source::new("main", text), &mut Files(&files))));
    insta::assert_snapshot!(reports.join("\n\n"));
}

#[test]
fn trees_and_sessions_cross_threads() {
    fn shared<T: Send + Sync>(_: &T) {}
    shared(&Session::new());
    shared(&crate::script("ls"));
}
