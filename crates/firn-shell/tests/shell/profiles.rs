use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::Path;

use firn_shell::{Error, Here, Loader, Profile};

use crate::bench::Bench;

fn load_file(bench: &Bench, path: impl AsRef<Path>) -> Result<Profile, Error> {
    let library = |name: &str| (name == "base").then_some("let verbs = [`chdir]\nreturn ()");
    Loader {
        surroundings: &Here::new(bench.work.clone()),
        library,
    }
    .file(&bench.work.join(path))
}

fn load(bench: &Bench, text: &str) -> Result<Profile, Error> {
    bench.write("p.ral", text);
    load_file(bench, "p.ral")
}

#[track_caller]
fn refused(result: Result<Profile, Error>, text: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.status(), 2);
    assert!(error.message().contains(text), "no {text:?} in: {error}");
}

#[test]
fn a_profile_computes_and_says_what_it_read() {
    let bench = Bench::new();
    bench.write("lib/places.ral", "let under = { |name| return `cwd $name }");
    let text = "let lib = use 'lib/places.ral'\nlet base = use 'firn:base'\n\
        return [fs: [read: !{map $lib[under] !{filter $is-dir [lib, absent]}}], shell: $base[verbs]]";
    let profile = load(&bench, text).unwrap();
    assert_eq!(
        profile.data.to_string(),
        "[fs: [read: [`cwd lib]], shell: [`chdir]]"
    );
    assert_eq!(
        profile.files,
        ["p.ral", "lib/places.ral"].map(|name| bench.work.join(name))
    );
    assert_eq!(
        (profile.built_ins, profile.line),
        (vec!["base".to_owned()], 3)
    );
}

#[test]
fn a_profile_has_no_authority_even_under_try() {
    let bench = Bench::new();
    for deed in [
        "touch made",
        "let x = id",
        "echo a > made",
        "from-string < p.ral",
        "from-line",
        "echo a",
        "warn a",
        "list-dir .",
        "glob '*'",
        "temp-file",
        "cd ..",
        "spawn { () }",
        "detach job id",
        "echo a | from-line",
        "exit 0",
        "ask a",
        "grant [net: `offline] { () }",
        "within [dir: .] { () }",
    ] {
        refused(
            load(
                &bench,
                &format!("try {{ {deed}; () }} {{ |_| () }}\nreturn ()"),
            ),
            "a profile cannot",
        );
    }
    assert!(!bench.has("made"));
}

#[test]
fn a_profile_cannot_get_another_file_quoted() {
    let bench = Bench::new();
    bench.write("key", "dummy ((");
    std::os::unix::fs::symlink("key", bench.work.join("key.ral")).unwrap();
    for path in ["key", "key.ral", "/dev/zero"] {
        let error = load(&bench, &format!("use '{path}'\nreturn ()"))
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("end in .ral") && !error.contains("dummy"),
            "{error}"
        );
    }
}

#[test]
fn a_profile_is_bounded_in_time_and_memory() {
    let bench = Bench::new();
    for work in [
        "let spin = { spin }; spin ? spin",
        "let grow = { |s| grow \"$s$s\" }; grow a",
        "let grow = { |xs| grow [...$xs, ...$xs] }; grow [1]",
        "range 0 100000000",
        "re-match '(a{1,30}){1,60}b' !{intercalate a !{range 0 10000}}",
        "re-split '.*x|a' !{intercalate a !{range 0 10000}}",
    ] {
        refused(
            load(&bench, &format!("{work}\nreturn ()")),
            "10 million steps",
        );
    }
}

#[test]
fn asking_about_the_working_directory_costs_a_profile_more_than_taking_a_path_apart() {
    let bench = Bench::new();
    let often = |call| {
        let source = format!("let all = map {{ |n| {call} }} !{{range 0 200000}}\nreturn ()");
        load(&bench, &source)
    };
    often("file-name a").unwrap();
    refused(often("absolute-path a"), "10 million steps");
    refused(often("relative-path a b"), "10 million steps");
}

#[test]
fn unusable_files_are_named() {
    let bench = Bench::new();
    bench.write("latin1.ral", b"# caf\xe9\nreturn ()");
    refused(load_file(&bench, "missing.ral"), "missing.ral");
    refused(load_file(&bench, "."), "directory");
    refused(load_file(&bench, "latin1.ral"), "UTF-8");
    refused(load(&bench, "# note\rreturn ()\r"), "CR alone");
    refused(load_file(&bench, "/dev/zero"), "16 MiB");
}

#[test]
fn a_pipe_is_a_profile_but_no_file() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"return [net: `offline]").unwrap();
    drop(writer);
    let profile = load_file(&Bench::new(), format!("/dev/fd/{}", reader.as_raw_fd())).unwrap();
    assert_eq!(
        (profile.data.to_string().as_str(), profile.files.len()),
        ("[net: `offline]", 0)
    );
}
