//! `--git-login`: fetching and pushing with the user's own credential helper.

use super::service::{AS_USER, Service, TELLTALE, TOKEN, tiers_and_networks};

const LOGIN: &str = "--git-login=$A $PINS";
const FILL: &str = "printf 'url=https://%s\\n' $A | git credential fill";

/// The helper notes each question in `outside/asked`.
fn with_helper(answer: &str) -> Service {
    let service = Service::start();
    let outside = service.fixture.outside.display();
    let body = format!("{{ echo \"$1 in $PWD\"; cat; }} >>{outside}/asked && printf '{answer}'");
    service.fixture.program("../bin/git-credential-own", &body);
    service.fixture.write("../outside/asked", "");
    service.fixture.repository("../outside/seed");
    let script = "git config --global credential.helper own; git clone -q --bare ../outside/seed ../outside/app";
    service.sh(script).succeeds();
    service
}

fn usual() -> Service {
    with_helper(&format!("username=me\\npassword={TOKEN}\\n"))
}

#[test]
fn git_fetches_and_pushes_and_never_has_the_password() {
    let service = usual();
    let script = format!(
        "rm -rf app; git clone -q https://$A/git/app && cd app && head -c 2000000 /dev/urandom >data \
         && git add . && git commit -qm more && git push -q && {FILL}"
    );
    service.inside("$PINS --allow-host=$A", &script).fails();
    let mut commits = 1;
    for setting in tiers_and_networks() {
        let outcome = service.inside(&format!("{LOGIN} {setting}"), &script);
        outcome
            .succeeds()
            .is_quiet()
            .says("username=me\npassword=ghp_")
            .lacks(TELLTALE);
        commits += 1;
        service
            .sh("git -C ../outside/app rev-list --count main")
            .prints(&format!("{commits}\n"));
    }
    service
        .inside_after(AS_USER, LOGIN, FILL)
        .succeeds()
        .says("password=ghp_");
}

#[test]
fn the_helper_is_asked_only_to_get_and_never_under_the_projects_settings() {
    let service = usual();
    service.fixture.repository(".");
    service.sh("git config credential.helper '!touch $OUTSIDE/ran #'; git config credential.username planted").succeeds();
    let script = format!(
        "cd /; {FILL} >$TMPDIR/login; git credential approve <$TMPDIR/login; git credential reject <$TMPDIR/login"
    );
    service
        .inside_after(
            "GIT_DIR=$PWD/.git",
            &format!("{LOGIN} --drop-env=GIT_DIR"),
            &script,
        )
        .succeeds();
    let asked = format!("get in /\nprotocol=https\nhost={}\n", service.variable("A"));
    assert_eq!(service.fixture.read("../outside/asked"), asked);
    assert!(!service.fixture.exists("../outside/ran"));
}

#[test]
fn no_program_that_the_sandbox_could_write_is_run_outside() {
    let service = usual();
    let script = format!(
        "mkdir bin; for name in git git-credential-own; do
            printf '#!/bin/sh\\ntouch %s/ran\\n' $OUTSIDE >bin/$name; chmod +x bin/$name
        done; PATH=/usr/local/bin:/usr/bin; {FILL}"
    );
    service
        .inside_after("PATH=$PWD/bin:bin:$PATH", LOGIN, &script)
        .succeeds()
        .says("username=me");
    assert!(!service.fixture.exists("../outside/ran"));
    service.sh("$PWD/bin/git").succeeds();
    assert!(service.fixture.exists("../outside/ran"));
    let wide = service
        .fixture
        .profile("wide", "[fs: [write: [`cwd ., `home .gitconfig]]]");
    let outcome = service.sh(&format!("$FIRN run --base {wide} {LOGIN} true"));
    outcome.exits(125).says(".gitconfig").says("read-only");
}

#[test]
fn another_host_gets_no_login_and_no_value() {
    let service = usual();
    let script = format!(
        r#"socket=${{SSL_CERT_FILE%/*}}/git
        printf 'protocol=https\nhost=%s\n' $B | git credential-cache --socket=$socket get
        printf 'protocol=http\nhost=%s\n' $A | git credential-cache --socket=$socket get
        printf 'protocol=https\nhost=%s\nusername=a\rhost=%s\n' $A $B | git credential-cache --socket=$socket get
        password=$({FILL} | sed -n 's/password=//p')
        for host in $A $B; do curl -sS -H "Authorization: $password" https://$host/ping; done"#
    );
    service
        .inside(LOGIN, &script)
        .prints("pongpong")
        .says("pass --git-login b.test:");
    assert_eq!(service.got_token(), [true, false]);
    assert_eq!(
        service
            .fixture
            .read("../outside/asked")
            .matches("get")
            .count(),
        1
    );
}

#[test]
fn a_token_in_the_place_of_a_name_is_sealed_too() {
    let service = with_helper(&format!("username={TOKEN}\\npassword=x-oauth-basic\\n"));
    let outcome = service.inside(
        LOGIN,
        &format!("git ls-remote https://$A/git/app && {FILL}"),
    );
    outcome
        .succeeds()
        .says("refs/heads/main")
        .says("username=ghp_")
        .lacks(TELLTALE);
}

#[test]
fn a_helper_without_a_login_is_explained() {
    let service = with_helper("");
    let outcome = service.inside(LOGIN, "git ls-remote https://$A/git/app");
    outcome
        .fails()
        .says("gave git no login for a.test")
        .says("log in once outside firn");
}

#[test]
fn no_variable_leads_the_helper_to_what_the_sandbox_could_write() {
    let service = with_helper("");
    service
        .fixture
        .program("ask me", "touch $OUTSIDE/ran; echo dummy-answer");
    let before = "GIT_ASKPASS=\"$PWD/ask me\"";
    service
        .inside_after(before, LOGIN, &format!("unset GIT_ASKPASS; {FILL}"))
        .fails()
        .says("gave git no login");
    assert!(!service.fixture.exists("../outside/ran"));
    service
        .fixture
        .program("../outside/ask", "echo dummy-answer");
    service
        .inside_after("GIT_ASKPASS=$OUTSIDE/ask", LOGIN, FILL)
        .succeeds()
        .says("username=dummy-answer");
    service.sh(&format!("export {before}; {FILL}")).succeeds();
    assert!(service.fixture.exists("../outside/ran"));
}

#[test]
fn a_helper_that_is_still_waiting_ends_with_the_run() {
    let service = usual();
    service.fixture.program(
        "../bin/git-credential-own",
        "exec 9>$OUTSIDE/lock; flock 9; touch $OUTSIDE/../project/up; exec sleep 600",
    );
    let script = format!("{FILL} & until test -e up; do sleep 0.01; done");
    service.inside(LOGIN, &script).succeeds();
    service.sh("flock -w 60 $OUTSIDE/lock true").succeeds();
}

#[test]
fn an_inner_command_fetches_only_if_its_layers_keep_the_login() {
    let service = usual();
    service.fixture.put_firn_on_path();
    for setting in tiers_and_networks() {
        let clone = |inner| {
            let script = format!("rm -rf app; firn run {inner} git clone -q https://$A/git/app");
            service.inside(&format!("{LOGIN} {setting}"), &script)
        };
        clone("--git-login=$A").succeeds().is_quiet();
        clone("").fails().says("fatal");
    }
}

#[test]
fn an_inner_layer_creates_no_login() {
    let service = usual();
    service.fixture.put_firn_on_path();
    let fill = format!("firn run --base dangerous --git-login=$A -- sh -c \"{FILL}\"");
    service
        .fixture
        .write("fill", format!("echo started; {fill}"));
    let grant = "grant [fs: [read: [`absolute /], deny: [`absolute $outside]]] { sh fill }";
    let script = format!(
        "let outside = '{}'\n{grant}",
        service.fixture.outside.display()
    );
    service.fixture.write("script.ral", script);
    service.sh("sh fill").says("password=ghp_");
    service
        .sh("$FIRN script.ral")
        .says("started")
        .lacks("password=");
}
