use crate::bench::{Bench, eventually, fails, prints};

#[test]
fn statuses_are_a_shells() {
    fails("no-such-program", 127, "not found");
    fails("touch f; ./f", 126, "not executable");
    fails("sh -c 'kill -TERM $$'", 143, "SIGTERM");
    fails(r#"printf "a\u{0}b""#, 1, "NUL");
}

#[test]
fn output_that_is_not_text_is_not_captured() {
    fails(r"let x = printf '\377'", 1, "not UTF-8");
    prints(
        r"let x = printf '\377\0' | from-bytes; to-bytes $x | od -An -tx1 | tr -d ' '",
        "ff00",
    );
}

#[test]
fn a_writer_whose_reader_has_finished_is_forgiven() {
    prints("yes | head -n 2", "y\ny");
    prints("let spin = { echo y; spin }; spin | cat | head -n 1", "y");
    prints(
        "sh -c \"trap '' PIPE; while echo y; do :; done; exit 9\" | head -n 0; echo done",
        "done",
    );
}

#[test]
fn any_other_failure_fails_the_pipeline() {
    fails("sh -c 'exit 3' | cat", 3, "sh failed");
    fails("echo a | sh -c 'cat; exit 4' | cat", 4, "sh failed");
    fails("no-such-program | ^true", 127, "not found");
    fails("sh -c 'exit 3' | from-json", 3, "sh failed");
}

#[test]
fn stages_run_at_once_and_stream() {
    prints(
        "head -c 300000000 /dev/zero | { cat } | wc -c | tr -d ' '",
        "300000000",
    );
    prints(
        "mkfifo f; sh -c 'echo a; cat f' | { let a = from-line; echo b > f; echo $a !{from-line} }",
        "a b",
    );
}

#[test]
fn a_replaced_file_is_whole_or_unchanged() {
    let mut bench = Bench::new();
    bench.write("f", "b\na\n");
    bench.fails("sh -c 'echo new; exit 1' > f", 1, "sh failed");
    bench.fails("echo new > f 2> missing/log", 1, "missing/log");
    bench.prints("sort < f > f; echo c >> f; cat f; ls -A", "a\nb\nc\nf");
    bench.fails("sh -c 'echo new; exit 1' >~ f", 1, "sh failed");
    assert_eq!(bench.read("f"), "new\n");
}

#[test]
fn redirects_apply_from_left_to_right() {
    let both = "sh -c 'echo out; echo err >&2'";
    prints(
        &format!("let x = {both} 2>&1; echo !{{lines $x}}"),
        "[out, err]",
    );
    prints(
        &format!("let x = {both} 2>&1 > /dev/null; echo \"<$x>\""),
        "<err>",
    );
    prints(
        &format!("{both} > f 2>&1; {both} 2>> f; cat f"),
        "out\nout\nerr\nerr",
    );
    prints(
        &format!("{{ let x = {both}; echo \"<$x>\" }} 2>&1"),
        "err\n<out>",
    );
    prints("{ echo a > /dev/stderr } 2> f; echo \"<!{cat f}>\"", "<a>");
}

#[test]
fn text_of_any_size_is_input() {
    prints("cat << 'a b'", "a b");
    prints(
        "let big = intercalate '' !{range 0 100000}; wc -c << $big | tr -d ' '; ^true << $big",
        "488890",
    );
}

#[test]
fn within_ends_on_any_exit() {
    let mut bench = Bench::new();
    bench.prints("mkdir d; within [dir: d, env: [K: 3.10]] { sh -c 'echo $K > f; exit 1' } ? touch g; echo !{has !{env} K}", "false");
    assert_eq!(bench.read("d/f"), "3.10\n");
    assert!(bench.has("g"));
    bench.fails(
        "within [env: ['A=B': c]] { echo a }",
        1,
        "name of a variable",
    );
}

#[test]
fn cd_outlasts_a_scope_that_has_no_directory() {
    let mut bench = Bench::new();
    let inner = format!("{}/a", bench.work.display());
    bench.prints(
        "mkdir -p a/b; within [env: [K: v]] { cd a }; within [dir: .] { cd b }; printenv PWD",
        &inner,
    );
    bench.fails("cd missing", 1, "missing");
}

#[test]
fn handlers_stand_in_for_programs() {
    let mock = "within [handlers: [uname: { |args| echo mocked ...$args }]]";
    prints(
        &format!("{mock} {{ let x = uname -s; echo $x; uname | upper !{{from-line}} }}"),
        "mocked -s",
    );
    prints(
        "within [handlers: [expr: { |args| expr ...$args + 1 }]] { expr 1; ^expr 1 }",
        "2\n1",
    );
    prints(
        "within [handler: { |name args| echo $name $args }] { git push | from-lines; rm -r a }",
        "rm [-r, a]",
    );
    prints(
        "within [handlers: [git: { |_| return main }]] { echo \"<!{git branch}>\" }",
        "<main>",
    );
}

#[test]
fn a_detached_program_keeps_files_but_no_pipe() {
    let mut bench = Bench::new();
    bench.write("in", "a\n");
    bench.prints("detach job sh -c 'cat; echo b >&2' < in >> log 2>&1", "");
    eventually(|| bench.read("log") == "a\nb\n");
    let wait = "sh -c 'until [ -e go ]; do sleep 0.05; done; touch done'";
    bench.prints(
        &format!("{{ detach job {wait}; echo a }} | cat; touch go"),
        "a",
    );
    eventually(|| bench.has("done"));
}

#[test]
fn a_detached_program_outlives_the_session() {
    let place = tempfile::tempdir().unwrap();
    let (go, done) = (place.path().join("go"), place.path().join("done"));
    let wait = format!(
        "until [ -e {} ]; do sleep 0.05; done; touch {}",
        go.display(),
        done.display()
    );
    prints(
        &format!("let job = detach waiter sh -c '{wait}'; echo $job[desc] $[$job[pid] > 1]"),
        "waiter true",
    );
    std::fs::write(go, "").unwrap();
    eventually(|| done.exists());
}

#[test]
fn output_can_be_sent_where_errors_go() {
    let code =
        "echo a >&2; sh -c 'echo b' 1>&2; let c = echo c >&2; echo \"[$c]\"; { echo d >&2 } 2> f";
    let mut bench = Bench::new();
    let run = bench.run(code);
    assert_eq!((&*run.stdout, &*run.stderr), ("[]\n", "a\nb\nc\n"));
    assert_eq!(bench.read("f"), "d\n");
}

#[test]
fn a_backslash_continues_a_command_on_an_indented_line() {
    prints("echo a \\\n  b \\\n\t| tr a c \\\n  > f\ncat f", "c b");
    prints("echo a \\\necho b", "a \\\nb");
}

#[test]
fn a_block_further_down_keeps_the_name_of_a_newer_builtin() {
    prints(
        "let show = { max 1 2 }\nlet max = { |a b| echo mine }\nshow",
        "mine",
    );
}
