use firn_grant::internal::network::{HostError, HostRule, inward_kind};
use firn_sandbox::internal::Gateway;

use super::{Setup, assert_status, stack};
use crate::{NetRefusal, Notices, Pin};

/// The stack's own verdict must be that of its flattened form.
fn judge(flags: &str, destination: &str) -> Result<(), NetRefusal> {
    let (stack, destination) = (stack(flags), destination.parse().unwrap());
    let refusal = NetRefusal::by(&stack, &destination);
    assert_eq!(
        stack.destinations().permits(&destination),
        refusal.is_none()
    );
    refusal.map_or(Ok(()), Err)
}

#[test]
fn a_rule_covers_exactly_what_it_names() {
    for (flag, open, closed) in [
        (
            "host=A.Test.",
            "a.test:80 A.TEST:443 a.test.:443",
            "a.test:22 b.a.test aa.test a.test.b.test test",
        ),
        ("host=a.test:8080", "a.test:8080", "a.test:80 a.test:443"),
        (
            "host=*.a.test",
            "b.a.test c.b.a.test.:80",
            "a.test ba.test b.a.test:81",
        ),
        (
            "host=192.0.2.1",
            "192.0.2.1 [::ffff:192.0.2.1]:80",
            "192.0.2.10 192.0.2.1.test",
        ),
        (
            "host=2001:DB8::1",
            "[2001:db8:0::1]:80",
            "[2001:db8::1]:81 [2001:db8::2]",
        ),
        (
            "host=[2001:db8::1]:81",
            "[2001:db8::1]:81",
            "[2001:db8::1]:80",
        ),
        (
            "port=81",
            "localhost:81 127.0.0.1:81 [::1]:81",
            "localhost:82 127.0.0.2:81 0.0.0.0:81 a.test:81",
        ),
        ("host=localhost:81", "", "localhost:81 127.0.0.1:81"),
        ("pin=a.test=127.0.0.1", "", "a.test 127.0.0.1"),
        (
            "host=*",
            "a.test b.a.test:80 192.0.2.1",
            "a.test:22 localhost:80 127.0.0.1:80 10.0.0.1",
        ),
        ("host=*:22", "a.test:22", "a.test"),
        (
            "host=*.a.test host=b.a.test:22 deny=B.a.test.",
            "c.a.test c.b.a.test",
            "b.a.test b.a.test:22",
        ),
        (
            "host=* deny=*.a.test:80",
            "a.test:80 b.a.test",
            "b.a.test:80",
        ),
        (
            "port=81-83 deny=[::1]:82",
            "localhost:81 127.0.0.1:83",
            "localhost:82 127.0.0.1:82 [::1]:84",
        ),
        (
            "host=*.a.test host=c.test | host=b.a.test host=d.test",
            "b.a.test",
            "c.a.test c.test d.test",
        ),
    ] {
        for destination in open.split_whitespace() {
            assert!(
                judge(flag, destination).is_ok(),
                "{flag} should open {destination}"
            );
        }
        for destination in closed.split_whitespace() {
            assert!(
                judge(flag, destination).is_err(),
                "{flag} should not open {destination}"
            );
        }
    }
}

#[test]
fn a_bad_entry_says_what_is_wrong() {
    let (long_label, long_name) = ("a".repeat(64), "abc.".repeat(64));
    for (error, entries) in [
        (HostError::Empty, &["", ".", ":80", "*."][..]),
        (
            HostError::Wildcard,
            &["**", "a.*.test", "*a.test", "*.*.test", "*.10.0.0.1"],
        ),
        (
            HostError::Url,
            &["https://a.test", "a.test/x", "me@a.test", "10.0.0.0/8"],
        ),
        (HostError::List, &["a.test,b.test"]),
        (HostError::International, &["bücher.test"]),
        (
            HostError::Name,
            &[
                " ",
                "a..test",
                ".a.test",
                "a.test..",
                "a\0.test",
                "a\u{1b}c",
                &long_label,
                &long_name,
            ],
        ),
        (
            HostError::Address,
            &[
                "127.1",
                "2130706433",
                "0x7f000001",
                "010.0.0.1",
                "[a.test]",
                "[::1",
                "fe80::1%eth0",
            ],
        ),
        (
            HostError::Port,
            &[
                "a.test:",
                "a.test:0",
                "a.test:65536",
                "a.test:+80",
                "a.test:*",
            ],
        ),
    ] {
        for entry in entries {
            assert_eq!(entry.parse::<HostRule>(), Err(error.clone()), "{entry:?}");
        }
    }
    for pin in [
        "a.test",
        "a.test=",
        "=127.0.0.1",
        "a.test=b.test",
        "a.test:80=127.0.0.1",
        "10.0.0.1=127.0.0.1",
    ] {
        assert!(pin.parse::<Pin>().is_err(), "{pin}");
    }
}

#[test]
fn a_remedy_is_the_rule_that_opens_the_destination() {
    for (destination, remedy, rule) in [
        ("B.test.:443", "b.test", "host=b.test"),
        ("b.test:22", "b.test:22", "host=b.test:22"),
        (
            "[2001:db8::1]:22",
            "'[2001:db8::1]:22'",
            "host=[2001:db8::1]:22",
        ),
        ("localhost:5432", "5432", "port=5432"),
    ] {
        let refusal = judge("host=a.test", destination).unwrap_err();
        assert_eq!(refusal.remedy(), Some(format!("{remedy} in connect.allow")));
        assert!(judge(rule, destination).is_ok());
    }
}

#[test]
fn inward_addresses_are_told_from_public_ones() {
    let inward = "127.9.9.9 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 100.64.0.1 169.254.0.1 224.0.0.1 255.255.255.255 \
                  :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 fd00::1 fe80::1 ff02::1 64:ff9b::10.0.0.1 2002:7f00:1::";
    for address in inward.split(' ') {
        assert!(inward_kind(address.parse().unwrap()).is_some(), "{address}");
    }
    for address in
        "192.0.2.1 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:192.0.2.1 64:ff9b::192.0.2.1"
            .split(' ')
    {
        assert_eq!(inward_kind(address.parse().unwrap()), None, "{address}");
    }
}

#[test]
fn an_allowed_name_may_not_lead_to_a_denied_address() {
    let (port, _heard) = super::recording_server();
    let pinned = format!("host=a.test:{port} pin=a.test=127.0.0.1");
    let get = |flags: &str| Setup::new(flags).start().get(&format!("a.test:{port}"));
    assert_status(&get(&pinned), 200);
    let refused = get(&format!("{pinned} deny=localhost:{port}"));
    assert_status(&refused, 403);
    assert!(refused.contains("it leads to 127.0.0.1"), "{refused}");

    let resolved = Setup {
        answers: vec![[192, 0, 2, 1].into()],
        ..Setup::new("host=* deny=192.0.2.1")
    };
    assert_status(&resolved.start().get("a.test"), 403);
}

#[test]
fn notices_are_distinct_and_bounded() {
    let mut output = Vec::new();
    let notices = Notices::new(&mut output);
    for n in 0..1000 {
        notices.tell(&judge("", &format!("h{}.test", n / 2)).unwrap_err());
    }
    drop(notices);
    let text = String::from_utf8(output).unwrap();
    assert_eq!(text.matches("connect to h0.test").count(), 1);
    assert_eq!(text.lines().count(), 101);
    assert!(text.ends_with("the rest are not shown\n"));
}

#[test]
fn a_child_is_sent_to_the_proxy_and_keeps_its_java_options() {
    let variables = vec![
        ("JAVA_TOOL_OPTIONS", "-Xmx1g".into()),
        ("PIP_PROXY", "http://old.test".into()),
    ];
    let egress = Setup {
        variables,
        ..Setup::new("host=a.test")
    }
    .egress()
    .unwrap();
    let variables: std::collections::HashMap<_, _> = egress
        .environment(([127, 0, 0, 1], 99).into())
        .into_iter()
        .collect();
    assert_eq!(variables["https_proxy"], "http://127.0.0.1:99");
    assert_eq!(variables["PIP_PROXY"], "http://127.0.0.1:99");
    assert!(
        variables["JAVA_TOOL_OPTIONS"]
            .starts_with("-Xmx1g -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=99")
    );
}
