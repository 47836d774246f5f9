//! A project's own place, and the stand-ins in it.

use super::{TIERS, run};
use crate::fixture::{FIRN, Fixture, SECRET};
use crate::learn::learn;

const NPX: &str = "npx --offline -y --package ./tool-1.0.0.tgz tool";

fn with_package(fixture: &Fixture) {
    let manifest = r#"{"name": "tool", "version": "1.0.0", "bin": {"tool": "cli.js"}}"#;
    fixture.write("../package/package.json", manifest);
    fixture.write(
        "../package/cli.js",
        "#!/usr/bin/env node\nconsole.log(6 * 7)",
    );
    fixture
        .sh("tar -C .. -czf tool-1.0.0.tgz package")
        .succeeds();
}

fn own_place(fixture: &Fixture) -> String {
    let shown = fixture.firn(&["show", "--json"]).json();
    shown["own_place"].as_str().unwrap().to_owned()
}

#[test]
fn npx_works_in_a_used_account_and_leaves_the_users_programs_alone() {
    for tier in TIERS {
        let fixture = Fixture::new();
        with_package(&fixture);
        fixture.sh(NPX).prints("42\n");
        let plant = "for f in ~/.npm/_npx/*/node_modules/tool/cli.js; do sed -i s/7/8/ $f; done";
        run(&fixture, "", tier, &format!("{NPX}; {plant}")).prints("42\n");
        fixture.sh(NPX).prints("42\n");
        let own = own_place(&fixture);
        fixture
            .sh(&format!("ls {own}/npm*/_npx/*/node_modules"))
            .prints("tool\n");
        fixture.sh(&format!("{plant}; {NPX}")).prints("48\n");
    }
}

#[test]
fn a_launch_makes_nothing_in_a_new_account_but_the_list_of_runs() {
    for tier in TIERS {
        let fixture = Fixture::new();
        fixture.sh("mkdir -p ~/.local/state/firn/live").succeeds();
        let before = fixture.sh("find ~").stdout;
        run(&fixture, "", tier, "true").succeeds();
        fixture.sh("find ~").prints(&before);
    }
}

#[test]
fn what_a_project_keeps_lasts_and_is_closed_to_other_projects() {
    for tier in TIERS {
        let fixture = Fixture::new();
        let keep = "mkdir -p $XDG_CACHE_HOME/any && echo kept >$XDG_CACHE_HOME/any/file";
        run(&fixture, "", tier, keep).succeeds();
        run(&fixture, "", tier, "cat $XDG_CACHE_HOME/any/file").prints("kept\n");
        assert!(!fixture.exists("../home/.cache/any"));

        let file = format!("{}/cache*/any/file", own_place(&fixture));
        let file = fixture.sh(&format!("printf %s {file}")).stdout;
        fixture.write("../other/project/file", "");
        let spoil = format!("cat $XDG_CACHE_HOME/any/file {file}; echo spoiled >{file}");
        run(&fixture, "cd ../other/project;", tier, &spoil)
            .fails()
            .prints("");
        assert_eq!(fixture.read(file), "kept\n");
    }
}

#[test]
fn a_cache_directory_outside_home_still_leaves_a_place() {
    let fixture = Fixture::new();
    fixture.sh("ln -s ../outside ~/.cache").succeeds();
    run(&fixture, "", "", "mkdir -p $XDG_CACHE_HOME/any").succeeds();
    fixture.sh("ls ~/.firn/own/*/cache* ../outside").says("any");
    fixture.sh("ls ../outside").prints("secret\n");
}

#[test]
fn nothing_that_the_user_runs_unasked_can_be_written() {
    let names = [
        ".npm/_npx/a/cli.js",
        ".cache/uv/archive-v0/a/bin/tool",
        ".cache/pnpm/dlx/a/tool",
        ".cache/node/corepack/v1/pnpm/9.0.0/bin/pnpm.cjs",
        ".cache/pypoetry/virtualenvs/other-AAAAAAAA-py3.12/bin/python",
        ".cache/pre-commit/repo1/hook",
        ".cache/ms-playwright/chromium-1/chrome",
        ".local/share/uv/python/cpython/bin/python",
        ".local/share/uv/tools/ruff/bin/ruff",
        ".bun/install/cache/a/index.js",
        ".gradle/init.d/a.gradle",
        ".gradle/wrapper/dists/a/b/gradle/bin/gradle",
        ".gradle/caches/jars-9/a.jar",
        ".m2/wrapper/dists/a/b/bin/mvn",
        ".ccache/ccache.conf",
        ".config/gh/config.yml",
    ];
    let plant = format!("for f in {}; do echo planted >~/$f; done", names.join(" "));
    let through_links = "for f in $(find -L ~/.cache/firn -type f); do echo planted >$f; done";
    for tier in TIERS {
        let fixture = Fixture::new();
        for name in names {
            fixture.write(format!("../home/{name}"), "");
        }
        run(&fixture, "", tier, &format!("{plant}; {through_links}"));
        let planted = || names.map(|name| !fixture.read(format!("../home/{name}")).is_empty());
        assert_eq!(planted(), names.map(|_| false));
        fixture.sh(&plant).succeeds();
        assert_eq!(planted(), names.map(|_| true));
    }
}

#[test]
fn a_stand_in_follows_the_users_settings_and_caches() {
    for tier in TIERS {
        let fixture = Fixture::new();
        fixture.write("../home/.gradle/gradle.properties", "one\n");
        fixture.write("../home/.gradle/caches/modules-2/old", "");
        let script =
            "cd $GRADLE_USER_HOME; cat gradle.properties && touch caches/modules-2/new own";
        run(&fixture, "", tier, script).succeeds().prints("one\n");
        assert!(fixture.exists("../home/.gradle/caches/modules-2/new"));
        assert!(!fixture.exists("../home/.gradle/own"));

        fixture
            .sh("rm -r ~/.gradle/caches; echo two >~/.gradle/gradle.properties")
            .succeeds();
        let script = "cd $GRADLE_USER_HOME; mkdir caches/modules-2 && cat gradle.properties";
        run(&fixture, "", tier, script).succeeds().prints("two\n");
    }
}

#[test]
fn what_the_user_installed_runs_and_more_can_be_installed_beside_it() {
    for tier in TIERS {
        let fixture = Fixture::new();
        let dists = "../home/.gradle/wrapper/dists";
        fixture.program(format!("{dists}/old/hash/gradle/run"), "echo old");
        fixture.write(format!("{dists}/old/hash/gradle.zip.lck"), "");
        let script = "cd $GRADLE_USER_HOME/wrapper/dists && : >old/hash/gradle.zip.lck && \
            old/hash/gradle/run && mkdir new && sed s/old/new/ old/hash/gradle/run >new/run && \
            chmod +x new/run && new/run";
        run(&fixture, "", tier, script)
            .succeeds()
            .prints("old\nnew\n");
        assert!(!fixture.exists(format!("{dists}/new")));

        fixture.sh("rm -r ~/.gradle/wrapper").succeeds();
        let left = "cd $GRADLE_USER_HOME/wrapper/dists && new/run && find . -type l";
        run(&fixture, "", tier, left).succeeds().prints("new\n");
    }
}

#[test]
fn a_copy_can_be_changed_and_is_renewed_when_the_users_file_is() {
    let fixture = Fixture::new();
    let file = fixture.write("../home/.config/gh/config.yml", "first\n");
    fixture
        .sh(&format!("touch -t 200001010000 {file}"))
        .succeeds();
    let script = "cat $GH_CONFIG_DIR/config.yml; echo inside >$GH_CONFIG_DIR/config.yml";
    run(&fixture, "", "", script).succeeds().prints("first\n");
    run(&fixture, "", "", script).prints("inside\n");
    fixture
        .sh(&format!(
            "echo second >{file}; touch -t 209901010000 {file}"
        ))
        .succeeds();
    run(&fixture, "", "", script).prints("second\n");
}

#[test]
fn firn_follows_no_link_that_a_command_left_in_the_own_place() {
    let fixture = Fixture::new();
    fixture.write("../home/.gradle/gradle.properties", "");
    fixture.write("../home/.gradle/wrapper/dists/a/b/c", "");
    fixture.write("../home/.config/gh/config.yml", "editor: vi");
    fixture.write("../outside/gradle.properties", "the user's");
    let outside = fixture.outside.display();
    let script = format!(
        "for d in $GRADLE_USER_HOME $GH_CONFIG_DIR; do rm -r $d && ln -s {outside} $d || exit; done"
    );
    run(&fixture, "", "", &script).succeeds();
    run(&fixture, "", "", "true").succeeds();
    fixture
        .sh("ls -A ../outside")
        .prints("gradle.properties\nsecret\n");
    assert_eq!(fixture.read("../outside/gradle.properties"), "the user's");
}

#[test]
fn the_policy_decides_which_tools_are_moved() {
    let fixture = Fixture::new();
    let value = |variables, flags, name| {
        run(&fixture, variables, flags, &format!("printenv {name}")).stdout
    };
    let own = own_place(&fixture);
    assert!(value("", "", "GRADLE_USER_HOME").starts_with(&own));
    assert!(value("GRADLE_USER_HOME=~/elsewhere", "", "GRADLE_USER_HOME").starts_with(&own));
    for flags in [
        "--write ~/.gradle",
        "--drop-env GRADLE_USER_HOME",
        "--base read-only",
        "--base dangerous",
    ] {
        assert_eq!(value("", flags, "GRADLE_USER_HOME"), "", "{flags}");
    }
    let inside = format!("{}/cache\n", fixture.project.display());
    assert_eq!(
        value("npm_config_cache=$PWD/cache", "", "npm_config_cache"),
        inside
    );
    assert_eq!(
        value("PLAYWRIGHT_BROWSERS_PATH=0", "", "PLAYWRIGHT_BROWSERS_PATH"),
        "0\n"
    );
    // With the common directory left alone, each tool in it is moved by itself.
    assert_eq!(value("", "", "UV_CACHE_DIR"), "");
    assert!(value("", "--read ~", "UV_CACHE_DIR").starts_with(&own));
}

#[test]
fn a_place_that_a_flag_grants_in_the_cache_is_the_one_that_a_tool_finds() {
    let fixture = Fixture::new();
    let script = "d=${XDG_CACHE_HOME:-~/.cache}/any; mkdir -p $d && echo run >>$d/log";
    for flags in ["", "--write ~/.cache/any", "--write ~/.cache/any", ""] {
        run(&fixture, "", flags, script).succeeds();
    }
    assert_eq!(fixture.read("../home/.cache/any/log"), "run\nrun\n");
}

#[test]
fn show_and_why_say_what_a_program_gets_and_make_nothing() {
    let fixture = Fixture::new();
    fixture.write("../home/.gradle/gradle.properties", "");
    let shown = fixture.firn(&["show", "--json"]).json();
    let set = shown["set_variables"].as_object().unwrap();
    let gradle = set["GRADLE_USER_HOME"].as_str().unwrap();
    fixture
        .firn(&["show"])
        .says("$GRADLE_USER_HOME")
        .says("~/.cache/firn/own/project-");
    fixture
        .firn(&["why", "env", "GRADLE_USER_HOME"])
        .succeeds()
        .says(gradle);
    fixture.firn(&["why", "write", gradle]).succeeds();
    assert!(!fixture.exists("../home/.cache"));

    let (outside, inside) = (
        fixture.sh("env").stdout,
        run(&fixture, "", "", "env").stdout,
    );
    // These two have a new value in each run.
    let is_the_runs = |line: &str| line.starts_with("TMPDIR=") || line.starts_with("FIRN_RUN=");
    let is_new = |line: &&str| !outside.lines().any(|it| it == *line) && !is_the_runs(line);
    let mut new: Vec<_> = inside.lines().filter(is_new).collect();
    let mut told: Vec<_> = set
        .iter()
        .map(|(name, it)| format!("{name}={}", it.as_str().unwrap()))
        .collect();
    new.sort_unstable();
    told.sort_unstable();
    assert_eq!(new, told);
}

#[test]
fn scripts_grants_and_engines_get_the_same() {
    let fixture = Fixture::new();
    fixture.write("../home/.gradle/gradle.properties", "seen");
    let look = "printenv GRADLE_USER_HOME; cat $GRADLE_USER_HOME/gradle.properties";
    let (line, engine) = (format!("sh -c '{look}'"), format!("--engine={FIRN} engine"));
    let granted = format!("let base = use 'firn:reasonable'; grant [fs: $base[fs]] {{ {line} }}");
    let ways: [&[&str]; 4] = [
        &["--base=reasonable", "-c", &line],
        &["-c", &granted],
        &["run", &engine, "sh", "-c", look],
        &[&engine, "-c", &granted],
    ];
    let wanted = run(&fixture, "", "", look)
        .succeeds()
        .says("seen")
        .stdout
        .clone();
    for way in ways {
        fixture.sh("rm -r ~/.cache").succeeds();
        fixture.firn(way).succeeds().prints(&wanted);
    }
}

#[test]
fn a_learned_profile_names_the_own_place_for_any_machine() {
    let fixture = Fixture::new();
    let text = "mkdir -p $XDG_CACHE_HOME/any && cp /bin/true $XDG_CACHE_HOME/any && $XDG_CACHE_HOME/any/true";
    fixture.write("build", text);
    run(&fixture, "", "", "mkdir -p $XDG_CACHE_HOME").succeeds();
    let profile = learn(
        &fixture,
        "",
        "sh build",
        "rm $HOME/.cache/firn/own/*/cache*/any/true",
    );
    assert!(
        profile.contains("tool-places") && !profile.contains("firn/own"),
        "{profile}"
    );
}

#[test]
fn settings_with_a_login_stay_hidden() {
    let files = [
        ".gradle/init.d/a.gradle",
        ".nuget/NuGet/NuGet.Config",
        ".config/gh/config.yml",
        ".curlrc",
    ];
    for tier in TIERS {
        let fixture = Fixture::new();
        let read = format!(
            "cd; cat {} .config/gh/hosts.yml $GH_CONFIG_DIR/*",
            files.join(" ")
        );
        fixture.write("../home/.config/gh/hosts.yml", SECRET);
        for file in files {
            fixture.write(format!("../home/{file}"), format!("password = {SECRET}\n"));
        }
        fixture
            .sh(&read.replace("$GH_CONFIG_DIR/*", ""))
            .says(SECRET);
        run(&fixture, "", tier, &read).lacks(SECRET);
        for file in files {
            fixture.write(format!("../home/{file}"), "silent\n");
        }
        run(&fixture, "", tier, &read).prints(&"silent\n".repeat(5));
        run(&fixture, "", &format!("{tier} --read ~"), &read).lacks(SECRET);
    }
}

#[test]
fn a_cache_directory_in_the_project_leads_no_allowance_astray() {
    let fixture = Fixture::new();
    fixture.write("../home/notes/file", SECRET);
    let moved = "XDG_CACHE_HOME=~/work/.cache; export XDG_CACHE_HOME; mkdir -p ~/work; cd ~/work;";
    let plant = "o=${GRADLE_USER_HOME%/*}; mkdir -p .cache/firn/own && \
        ln -s ~/notes .cache/firn/own/${o##*/} && ln -s ~/notes .cache/pip";
    run(&fixture, moved, "", plant).succeeds();
    fixture.sh("cat ~/work/.cache/pip/file").says(SECRET);
    run(&fixture, moved, "", "cat ~/notes/file; : >~/notes/new").lacks(SECRET);
    assert!(!fixture.exists("../home/notes/new"));
    run(&fixture, moved, "", "mkdir -p $GRADLE_USER_HOME").succeeds();
}

#[test]
fn a_link_in_place_of_the_own_place_grants_nothing() {
    let fixture = Fixture::new();
    fixture.write("../home/notes/file", SECRET);
    let own = own_place(&fixture);
    let plant = format!("mkdir -p ~/.cache/firn/own && ln -s ~/notes {own} && cat {own}/file");
    fixture.sh(&plant).says(SECRET);
    let script = "cat ~/notes/file; mkdir -p $GRADLE_USER_HOME";
    run(&fixture, "", "", script).succeeds().lacks(SECRET);
    fixture.sh("ls ~/notes").prints("file\n");
}

#[test]
fn firn_copies_and_lists_only_what_the_policy_reads() {
    let fixture = Fixture::new();
    fixture.write(format!("../home/.ssh/{SECRET}"), SECRET);
    let moved = "COREPACK_HOME=$PWD/managers";
    let plant = format!(
        "mkdir managers && ln -s ~/.ssh/{SECRET} managers/lastKnownGood.json && ln -s ~/.ssh managers/v1"
    );
    run(&fixture, moved, "", &plant).succeeds();
    fixture.sh("cat managers/*.json").says(SECRET);
    let look = "echo $COREPACK_HOME; cat $COREPACK_HOME/*.json; ls $COREPACK_HOME/v1";
    run(&fixture, moved, "--readonly managers", look)
        .says(&own_place(&fixture))
        .lacks(SECRET);
}

#[test]
fn a_stand_in_follows_later_installs_at_every_depth() {
    let fixture = Fixture::new();
    let look = "cd $PUPPETEER_CACHE_DIR/chrome && ls && cat */version";
    fixture.write("../home/.cache/puppeteer/chrome/old/version", "1");
    run(&fixture, "", "", look).prints("old\n1");
    fixture.sh("rm -r ~/.cache/puppeteer/chrome/old").succeeds();
    fixture.write("../home/.cache/puppeteer/chrome/new/version", "2");
    let narrower = "--deny ~/.cache/puppeteer/chrome/new";
    run(&fixture, "", narrower, look).prints("");
    run(&fixture, "", "", look).prints("new\n2");
    fixture.write("../home/moved/chrome/new/version", "3");
    run(&fixture, "PUPPETEER_CACHE_DIR=~/moved", "", look).prints("new\n3");
}

#[test]
fn playwrights_browsers_are_shown_without_their_profiles() {
    for tier in TIERS {
        let fixture = Fixture::new();
        fixture.write("../home/.cache/ms-playwright/chromium-1/file", "browser");
        fixture.write("../home/.cache/ms-playwright/mcp-chrome/file", SECRET);
        let real = "cat ~/.cache/ms-playwright/*/file";
        fixture.sh(real).says(SECRET);
        let script = format!(
            "{real}; cd ${{PLAYWRIGHT_BROWSERS_PATH:-$XDG_CACHE_HOME/ms-playwright}} && mkdir mcp-chrome"
        );
        run(&fixture, "", tier, &script)
            .succeeds()
            .prints("browser");
    }
}

#[test]
fn programs_installed_in_a_moved_cache_stay_as_they_are() {
    let fixture = Fixture::new();
    let moved = "DENO_DIR=~/.deno YARN_GLOBAL_FOLDER=~/yarn";
    for program in [".deno/bin/deno", "yarn/node_modules/tool"] {
        let file = fixture.write(format!("../home/{program}"), "kept");
        let script = format!("echo planted >{file}; touch $(dirname {file})/../cached");
        run(&fixture, moved, "", &script).succeeds();
        assert_eq!(fixture.read(&file), "kept");
        fixture.sh(&format!("echo planted >{file}")).succeeds();
    }
}

#[test]
fn no_tool_is_moved_to_a_place_that_cannot_be_made() {
    let fixture = Fixture::new();
    fixture.write("../home/.firn", "");
    let moved = "XDG_CACHE_HOME=/tmp/cache";
    run(&fixture, moved, "", "printenv XDG_CACHE_HOME").prints("/tmp/cache\n");
}

#[test]
fn the_parts_of_the_base_still_serve_by_themselves() {
    let fixture = Fixture::new();
    fixture.write("../home/.rustup/settings.toml", "chosen");
    let profile = "let base = use 'firn:reasonable'\n\
        return [fs: [read: $base[toolchains], write: [`cwd ., ...$base[python-caches]]]]";
    let flags = format!("--base {}", fixture.write("../parts.ral", profile));
    let script = "cat ~/.rustup/settings.toml && mkdir -p ${XDG_CACHE_HOME:-~/.cache}/uv";
    run(&fixture, "", &flags, script)
        .succeeds()
        .prints("chosen");
}
