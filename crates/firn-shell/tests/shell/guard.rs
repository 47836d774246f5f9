//! What firn itself does under a grant. The kernel's half is tested through the binary.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::bench::{Bench, fails, prints};

const HERE: &str = "grant [fs: [write: [`cwd .]]]";

fn with_secrets() -> Bench {
    let bench = Bench::new();
    bench.write("../outside/secret", "dummy");
    bench.write("../outside/module.ral", "let a = 1");
    bench
}

#[test]
fn every_use_of_the_disk_is_judged() {
    for command in [
        "from-string < ../outside/secret",
        "echo a > ../outside/new",
        "echo a >> ../outside/new",
        "echo a >~ ../outside/new",
        "echo a 2> ../outside/new",
        "exists ../outside/secret",
        "is-file ../outside/secret",
        "is-dir ../outside",
        "is-link ../outside/secret",
        "glob '../outside/*'",
        "list-dir ../outside",
        "file-info ../outside/secret",
        "resolve-path ../outside/secret",
        "use '../outside/module.ral'",
        "within [dir: ../outside] { () }",
        "git-settings",
        "cd ../outside",
    ] {
        let mut bench = with_secrets();
        bench.fails(&format!("{HERE} {{ {command} }}"), 1, "refused");
        assert!(!bench.has("../outside/new"));
        bench.run(command).result.unwrap();
    }
}

#[test]
fn a_glob_leaves_out_what_is_withheld_at_any_depth() {
    let mut bench = with_secrets();
    for path in ["a/b/c/key", "a/b/c/open", "a/x/key.pem", "a/y/z/open"] {
        bench.write(path, "");
    }
    bench.prints("ln -s ../../../outside a/y/away", "");
    let globs = "echo !{glob '**/[ko]*'} !{glob '*/y/*/secret'}";
    let under = |grant| format!("grant [fs: [{grant}]] {{ {globs} }}");
    bench.prints(
        globs,
        "[a/b/c/key, a/b/c/open, a/x/key.pem, a/y/z/open] [a/y/away/secret]",
    );
    for (grant, found) in [
        (
            "read: [`cwd .], deny: [`cwd a/b/c/key]",
            "[a/b/c/open, a/x/key.pem, a/y/z/open] []",
        ),
        (
            "read: [`cwd .], deny: [`cwd a/b]",
            "[a/x/key.pem, a/y/z/open] []",
        ),
        (
            "read: [`cwd .], deny: [`matching [under: `cwd a/x, names: ['*.pem']]]",
            "[a/b/c/key, a/b/c/open, a/y/z/open] []",
        ),
        (
            "read: [`cwd .], deny: [`matching [under: `cwd ., names: [open]]]",
            "[a/b/c/key, a/x/key.pem] []",
        ),
    ] {
        bench.prints(&under(grant), found);
    }
}

#[test]
fn a_refusal_does_not_tell_what_exists() {
    let mut bench = with_secrets();
    let mut message = |name: &str| {
        let run = bench.run(&format!("{HERE} {{ exists ../outside/{name} }}"));
        run.result.unwrap_err().message().replace(name, "NAME")
    };
    assert_eq!(message("secret"), message("absent"));
}

#[test]
fn a_grant_is_dynamic_and_frozen_on_entry() {
    let mut bench = with_secrets();
    bench.prints("let leak = { from-string < ../outside/secret }; let later = grant [fs: [read: []]] { return $leak }; echo !{later}", "dummy");
    bench.fails(&format!("{HERE} {{ leak }}"), 1, "test.ral:1");
    bench.fails(
        &format!("{HERE} {{ grant [fs: [write: [`absolute /]]] {{ leak }} }}"),
        1,
        "refused",
    );
    bench.fails(
        &format!("let h = {HERE} {{ spawn $leak }}; await $h"),
        1,
        "refused",
    );
    bench.fails(
        "grant [fs: [read: [`home .], write: [`cwd .]]] { cd ../outside; echo a > new }",
        1,
        "refused",
    );
}

#[test]
fn a_module_cannot_get_another_file_quoted() {
    let mut bench = Bench::new();
    bench.write("../outside/key", "dummy ((");
    bench.write("plugin.ral", "use '../outside/key'");
    let run = bench.fails(&format!("{HERE} {{ use 'plugin.ral' }}"), 2, "end in .ral");
    assert!(!run.result.unwrap_err().to_string().contains("dummy"));
}

#[test]
fn temporary_files_work_under_any_grant() {
    prints(
        "grant [fs: [read: []]] { let f = temp-file; echo a > $f; echo !{from-line < $f} }",
        "a",
    );
}

#[test]
fn verbs_are_withheld() {
    fails("grant [shell: [`detach]] { cd . }", 1, "chdir");
    fails(
        "grant [shell: [`chdir]] { detach job touch made }",
        1,
        "detach",
    );
}

#[test]
fn the_decoder_checks_what_the_checker_could_not() {
    fails(
        "let under = { |t| grant [fs: $t] { echo ran } }; under [wirte: [`cwd .]]",
        1,
        "wirte",
    );
}

#[test]
fn audit_and_the_host_hear_of_refusals() {
    let heard = Arc::new(AtomicUsize::new(0));
    let count = heard.clone();
    let mut bench = Bench::with(|config| {
        config.on_refusal = Some(Arc::new(move |_| {
            count.fetch_add(1, Ordering::Relaxed);
        }));
    });
    bench.prints(
        "let r = audit { grant [exec: [allow: []], shell: []] { audit { cd . }; id } }
        case $r[outcome] [`ok: { |_| echo ran }, `err: { |e| echo $e[status] }]
        echo !{length $r[trail]} $r[trail][0][request] !{audit { return 1 }}",
        "126\n2 verb chdir [outcome: `ok 1, trail: []]",
    );
    assert_eq!(heard.load(Ordering::Relaxed), 2);
}

#[test]
fn null_from_outside_is_not_a_grant() {
    let mut bench = Bench::new();
    bench.prints("let under = { |p| grant $p { echo ran } }; under []", "ran");
    let run = bench.fails("under !{from-json << 'null'}", 1, "expected a grant");
    assert_eq!(run.stdout, "");
}
