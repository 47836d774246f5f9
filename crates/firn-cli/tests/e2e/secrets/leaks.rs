//! The value is in nothing that the sandbox can reach, and in nothing that firn writes.

use std::process::Stdio;

use super::keepers::{descendants, holds};
use super::service::{CALL, Service, TELLTALE, TIERS, TOKEN, settings};
use crate::engine::finish;
use crate::fixture::eventually;

#[test]
fn no_process_inside_has_it_in_memory() {
    let service = Service::start();
    let client = "const headers = {authorization: process.env.API_TOKEN};
        fetch(`https://${process.env.A}/echo`, {headers}).then((answer) => answer.text())
            .then((text) => { globalThis.kept = text; fs.writeFileSync('up', text); process.stdin.resume(); })";
    service
        .fixture
        .write("client.js", format!("const fs = require('fs'); {client}"));
    service
        .fixture
        .write("../script.ral", "sh -c 'node client.js; true'");
    // The last has the value among firn's own arguments, by a slip of the user's.
    let launches = [
        "run FLAGS sh -c 'node client.js; true'",
        "FLAGS ../script.ral",
        "run FLAGS sh -c 'node client.js; true' $API_TOKEN",
    ];
    for (flags, launch) in settings().flat_map(|flags| launches.map(|it| (flags.clone(), it))) {
        let mut firn = service.shell(&format!(
            "COPY=x${{API_TOKEN}}x exec $FIRN {}",
            launch.replace("FLAGS", &flags)
        ));
        let mut firn = firn
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        eventually("the answer", || {
            service.fixture.exists("up") && !service.fixture.read("up").is_empty()
        });
        let stand_in = service.fixture.read("up").replace("you sent ", "");
        let inside = descendants(firn.id());
        assert!(
            holds(firn.id(), TELLTALE) && inside.len() >= 3,
            "{inside:?}"
        );
        assert!(
            inside.iter().any(|it| holds(*it, stand_in.trim())),
            "the scan is blind"
        );
        assert!(
            !inside.iter().any(|it| holds(*it, TELLTALE)),
            "{flags} {launch}"
        );
        drop(firn.stdin.take());
        finish(firn).succeeds();
        service.sh("rm up").succeeds();
        assert_eq!(service.got_token(), [true]);
    }
}

#[test]
fn no_file_or_variable_inside_has_it_or_the_authoritys_key() {
    let service = Service::start();
    // The user's own file of certificates has a key in it, too.
    let before = "cat $SSL_CERT_FILE $OUTSIDE/site.key >../mixed.pem; COPY=x${API_TOKEN}x \
        BYTES=$(printf '\\377')$API_TOKEN JAVA_TOOL_OPTIONS=-Dtoken=$API_TOKEN SSL_CERT_FILE=$PWD/../mixed.pem";
    let script = format!(
        r#"{CALL} call https://$A/ping; test "$COPY" = x${{API_TOKEN}}x && echo copied
        printenv; cat /proc/*/environ /proc/*/cmdline ${{SSL_CERT_FILE%/*}}/* 2>/dev/null"#
    );
    for flags in settings() {
        let outcome = service.inside_after(before, &flags, &script);
        outcome
            .says("pongcopied")
            .says("BEGIN CERTIFICATE")
            .lacks(TELLTALE)
            .lacks("PRIVATE KEY");
    }
}

#[test]
fn nothing_that_firn_prints_or_stores_has_it() {
    let service = Service::start();
    service.fixture.repository(".");
    service.fixture.write("work.sh", format!("{CALL} call -H Host:b.test https://$A/echo; call https://$A/echo >answer; cat ~/.ssh/id_test"));
    let script = "mkdir ../tmp; export TMPDIR=$(realpath ../tmp)
        $FIRN run $SEAL --record --explain --audit ../audit sh work.sh $API_TOKEN
        $FIRN learn $SEAL -o ../learned.ral sh work.sh
        $FIRN $SEAL --record -c 'env; audit { sh work.sh }'
        $FIRN changes --diff; $FIRN ps --all; $FIRN ps --all --json
        $FIRN show $SEAL; $FIRN show $SEAL --json; $FIRN why $SEAL env API_TOKEN; $FIRN doctor $SEAL
        ls -A ../tmp | sed 's/^/left over: /'
        grep -ra -e dummy -e 'sealed' -e 'you sent' . ../audit ../learned.ral ~/.local";
    let outcome = service.sh(script);
    outcome
        .says("among the arguments")
        .says("you sent Bearer ghp_")
        .says("`sealed [");
    outcome.says("stand-in").lacks("left over").lacks(TELLTALE);
    assert!(service.got_token().contains(&true));
}

#[test]
fn the_stand_in_keeps_only_a_length_and_a_prefix_and_is_new_in_each_run() {
    let service = Service::start();
    let [first, second] = TIERS.map(|tier| {
        service
            .inside(&format!("$SEAL {tier}"), "printf %s $API_TOKEN")
            .stdout
    });
    assert!(first.starts_with("ghp_") && first.len() == TOKEN.len() && first != second);
    let script = format!("{CALL} API_TOKEN={first}; call https://$A/ping");
    service.inside("$SEAL", &script).prints("pong");
    assert_eq!(service.got_token(), [false]);
}

#[test]
fn the_proxy_serves_nobody_outside_its_sandbox() {
    let service = Service::start();
    let script = format!(
        r#"{CALL} call https://$A/ping >/dev/null; echo "API_TOKEN=$API_TOKEN https_proxy=$https_proxy" >new; mv new up; cat"#
    );
    service.fixture.write("wait.sh", script);
    let mut firn =
        service.shell("exec $FIRN run $SEAL --allow-host=$B --enforcer=supervised sh wait.sh");
    let mut firn = firn.stdin(Stdio::piped()).spawn().unwrap();
    eventually("the command", || service.fixture.exists("up"));
    let borrowed = service.sh(&format!("{CALL} export $(cat up); call -k https://$A/ping"));
    borrowed.fails().says("403");
    assert_eq!(service.got_token(), [true]);
    drop(firn.stdin.take());
    finish(firn).succeeds();
}

#[test]
fn a_value_that_cannot_stand_in_a_header_is_an_error_before_the_launch() {
    let service = Service::start();
    for (value, why) in [
        ("${API_TOKEN}$(printf '\\r')", "line break"),
        ("$(printf '%s\\nX-More: 1' $API_TOKEN)", "line break"),
        ("$API_TOKEN' '", "a space"),
        ("$(printf '\\377')$API_TOKEN", "UTF-8"),
        ("", "empty"),
        ("$API_TOKEN$(printf %020000d 0)", "16 KiB"),
    ] {
        let outcome = service.sh(&format!("API_TOKEN={value} $FIRN run $SEAL touch made"));
        outcome
            .exits(125)
            .says("API_TOKEN")
            .says(why)
            .lacks(TELLTALE);
    }
    service
        .sh("unset API_TOKEN; $FIRN run $SEAL touch made")
        .exits(125)
        .says("not set");
    service
        .sh("unset API_TOKEN; $FIRN show $SEAL")
        .succeeds()
        .says("(not set)");
    assert!(!service.fixture.exists("made"));
}

#[test]
fn a_very_short_value_works_and_corrupts_no_answer() {
    let service = Service::start();
    let outcome = service.inside_after(
        "API_TOKEN=o",
        "$SEAL",
        &format!("{CALL} call https://$A/ping"),
    );
    outcome.prints("pong").says("cannot hide it");
    assert_eq!(service.heard()[0]["headers"]["authorization"], "Bearer o");
}

#[test]
fn a_temporary_directory_that_cannot_serve_is_an_error() {
    let service = Service::start();
    service.sh("mkdir ../tmp '../a b' '../a\"b'").succeeds();
    let launch = |directory: &str, flags| {
        service.sh(&format!("export TMPDIR=$(realpath -m '../{directory}'); $FIRN run $SEAL {flags} curl -sS https://$A/ping"))
    };
    launch("a b", "").succeeds().prints("pong");
    for (directory, flags) in [("tmp", "--deny=$TMPDIR"), ("absent", ""), ("a\"b", "")] {
        launch(directory, flags).exits(125).says("set TMPDIR");
    }
}
