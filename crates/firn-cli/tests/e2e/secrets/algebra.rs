//! The new entries of `secrets` in `check`, `show`, `why`, `diff` and `learn`.

use crate::fixture::Fixture;

#[test]
fn a_wrong_entry_is_a_static_error() {
    let fixture = Fixture::new();
    for (entry, hint) in [
        ("`seeled [name: T, hosts: [a.test]]", "did you mean `sealed"),
        ("`sealed [name: T, host: [a.test]]", "hosts"),
        ("`sealed [name: T]", "hosts"),
        ("`sealed T", "`sealed [name: API_TOKEN"),
        ("`sealed [name: T, hosts: ['*']]", "name its hosts"),
        (
            "`sealed [name: T, hosts: ['https://a.test/']]",
            "only its host",
        ),
        ("`ssh '*.a.test'", "one host"),
        ("`git-login", "needs a host"),
        ("`git-signing yes", "no payload"),
    ] {
        let profile = fixture.profile("p", &format!("[secrets: [{entry}]]"));
        fixture
            .firn(&["check", "--profile", &profile])
            .exits(2)
            .says(hint);
        fixture
            .firn(&[
                "check",
                "-c",
                &format!("grant [secrets: [{entry}]] {{ true }}"),
            ])
            .exits(2);
    }
    for (flag, hint) in [
        ("--seal=T", "NAME=HOST"),
        ("--seal=T=", "empty"),
        ("--seal==a.test", "name of a variable"),
        ("--seal=T=*", "name its hosts"),
        ("--ssh=git@a.test", "only its host"),
        ("--git-login=https://a.test", "only its host"),
    ] {
        fixture.firn(&["run", flag, "true"]).exits(125).says(hint);
    }
}

#[test]
fn why_answers_for_each_use_and_names_the_flag() {
    let fixture = Fixture::new();
    let why = |flags: &str, request: &str| fixture.sh(&format!("$FIRN why {flags} {request}"));
    for (flag, request, other) in [
        (
            "--seal T=a.test,b.test:8443",
            "seal T=b.test:8443",
            "seal T=b.test",
        ),
        (
            "--git-login a.test",
            "git-login a.test:443",
            "git-login b.test",
        ),
        ("--ssh a.test", "ssh a.test:22", "ssh a.test:2222"),
        ("--git-signing", "git-signing", "ssh a.test"),
    ] {
        why(flag, request).succeeds().says("has secrets: [`");
        why(flag, other).exits(1).says(&format!("pass --{other}"));
    }
    why("--base dangerous", "git-signing")
        .exits(1)
        .says("pass --git-signing,");
    why("--seal T=a.test", "env T").succeeds().says("stand-in");
    why("--keep-env A_TOKEN --seal A_TOKEN=a.test", "env A_TOKEN")
        .succeeds()
        .says("the value itself");
}

#[test]
fn a_secrets_hosts_are_allowed_in_its_own_layer_alone() {
    let fixture = Fixture::new();
    let why = |flags: &str, host: &str| {
        fixture.sh(&format!(
            "$FIRN why --seal T=a.test --ssh g.test {flags} net {host}"
        ))
    };
    why("", "b.test").succeeds();
    for (host, status) in [
        ("a.test", 0),
        ("g.test:22", 0),
        ("g.test:443", 1),
        ("b.test", 1),
    ] {
        why("--allow-host c.test", host).exits(status);
    }
    let other = fixture.profile("other", "[connect: [allow: [`host c.test]]]");
    why(&format!("--allow-host c.test --restrict {other}"), "a.test").exits(1);
}

#[test]
fn diff_orders_plain_above_sealed_above_absent() {
    let fixture = Fixture::new();
    let gains = |old: &str, new: &str| {
        let [old, new] = [("old", old), ("new", new)]
            .map(|(name, it)| fixture.profile(name, &format!("[secrets: [{it}]]")));
        fixture.firn(&["diff", &old, &new])
    };
    let sealed = |hosts| format!("`sealed [name: A_TOKEN, hosts: [{hosts}]]");
    for (less, more, gain) in [
        ("", &*sealed("a.test"), "seal A_TOKEN=a.test:443"),
        (
            &sealed("a.test"),
            &sealed("a.test, b.test"),
            "seal A_TOKEN=b.test:443",
        ),
        (
            &sealed("x.a.test"),
            &sealed("'*.a.test'"),
            "other hosts in a.test",
        ),
        (&sealed("a.test"), "`plain A_TOKEN", "not a stand-in"),
        (
            "`ssh a.test",
            "`ssh 'a.test:22', `ssh b.test",
            "ssh b.test:22",
        ),
        ("", "`git-login a.test", "git-login a.test:443"),
        ("`ssh a.test", "`ssh a.test, `git-signing", "git-signing"),
    ] {
        gains(less, more).exits(1).says(gain);
        gains(more, less).succeeds();
    }
}

#[test]
fn show_and_learn_keep_each_entry() {
    let fixture = Fixture::new();
    let flags = "--seal A_TOKEN=a.test --git-login a.test";
    let shown = fixture
        .sh(&format!(
            "A_TOKEN=dummy-value $FIRN show --json {flags} --git-signing"
        ))
        .json();
    assert_eq!(shown["sealed_variables"], serde_json::json!(["A_TOKEN"]));
    assert_eq!(shown["dropped_variables"], serde_json::json!([]));
    assert_eq!(shown["layers"][0]["secrets"][2]["entry"], "`git-signing");
    fixture
        .sh(&format!(
            "A_TOKEN=dummy-value $FIRN learn -o p.ral {flags} true"
        ))
        .succeeds();
    for request in ["seal A_TOKEN=a.test", "git-login a.test"] {
        fixture
            .sh(&format!("$FIRN why --base p.ral {request}"))
            .succeeds();
    }
}
