//! Which requests get the value, by each way that a program has of reaching a host.

use super::service::{
    AS_USER, CALL, Service, TELLTALE, TIERS, TOKEN, settings, tiers_and_networks,
};

#[test]
fn the_named_host_gets_the_value_and_no_other_does() {
    let service = Service::start();
    for flags in settings() {
        let script = format!("{CALL} call https://$A/ping https://$B/ping");
        service
            .inside(&flags, &script)
            .succeeds()
            .prints("pongpong")
            .is_quiet();
        assert_eq!(service.got_token(), [true, false], "{flags}");
    }
}

#[test]
fn so_it_is_for_an_ordinary_user() {
    let service = Service::start();
    for flags in settings() {
        let script = format!("{CALL} call https://$A/ping https://$B/ping");
        service
            .inside_after(AS_USER, &flags, &script)
            .prints("pongpong");
        assert_eq!(service.got_token(), [true, false], "{flags}");
    }
}

#[test]
fn it_works_by_connect_by_socks_by_name_and_as_a_plain_request() {
    let service = Service::start();
    let script = format!(
        r#"{CALL} at=${{https_proxy#http://}}
        for way in "--proxy $at" "--socks5-hostname $at" "--socks5 $at" "--noproxy a.test"; do
            call --http1.1 $way https://$A/ping; call --http2 $way https://$A/ping
        done
        call --noproxy a.test --connect-to ::$at --request-target https://$A/ping http://$A/"#
    );
    for tier in TIERS {
        let outcome = service.inside(&format!("$SEAL --allow-host=$B {tier}"), &script);
        outcome.succeeds().prints(&"pong".repeat(9));
        let heard = service.heard();
        let bearer = format!("Bearer {TOKEN}");
        assert!(
            heard
                .iter()
                .all(|it| it["headers"]["authorization"] == *bearer)
        );
        let versions: Vec<_> = heard
            .iter()
            .map(|it| it["version"].as_str().unwrap())
            .collect();
        assert_eq!(versions[..8], ["1.1", "2.0"].repeat(4));
    }
}

#[test]
fn only_a_sealed_hosts_tls_is_opened() {
    let service = Service::start();
    for flags in settings() {
        let issuer = |host| {
            service.inside(
                &flags,
                &format!("curl -sv https://{host}/ping 2>&1 | grep issuer:"),
            )
        };
        issuer("$A").says("firn");
        issuer("$B").says("CN=site").lacks("firn");
    }
}

#[test]
fn an_open_network_stays_as_it_was() {
    let service = Service::start();
    let script =
        "env | grep -i _proxy=; curl -sS http://127.0.0.1:${PLAIN#*:}/ping http://$PLAIN/ping";
    for tier in TIERS {
        service
            .inside(&format!("$SEAL {tier}"), script)
            .prints("pongpong");
    }
}

#[test]
fn a_host_may_be_an_address_localhost_or_a_wildcard() {
    let service = Service::start();
    let hosts = [
        ("127.0.0.1", "127.0.0.1"),
        ("localhost", "localhost"),
        ("*.a.test", "x.a.test"),
    ];
    for setting in tiers_and_networks() {
        for (sealed, called) in hosts {
            let flags =
                format!("{setting} --seal=API_TOKEN='{sealed}':$PORT --resolve=x.a.test=127.0.0.1");
            let script = format!("{CALL} call https://{called}:$PORT/ping");
            service.inside(&flags, &script).prints("pong");
            assert_eq!(service.got_token(), [true], "{flags}");
        }
    }
}

#[test]
fn on_an_open_network_a_greeting_names_the_host_behind_an_address() {
    let service = Service::start();
    let script = format!(
        "{CALL} for name in x.a.test b.test; do
            call --noproxy '*' --resolve $name:$PORT:127.0.0.1 https://$name:$PORT/ping
        done"
    );
    for tier in TIERS {
        let flags = format!("{tier} --seal=API_TOKEN='*.a.test':$PORT");
        let outcome = service.inside(&flags, &script);
        outcome.prints("pongpong");
        assert_eq!(service.got_token(), [true, false]);
    }
}

#[test]
fn it_works_behind_the_users_own_proxy_which_sees_only_tls() {
    let service = Service::start();
    let behind = "https_proxy=http://me:proxy-login@127.0.0.1:$PROXY";
    let script = format!(
        "{CALL} call https://$A/ping; call --noproxy '*' https://$A/ping; printenv | grep -c proxy-login"
    );
    for setting in tiers_and_networks() {
        // The loopback's own addresses are never sent upstream.
        let flags = format!("{setting} --seal=API_TOKEN=$A --resolve=a.test=0.0.0.0");
        service
            .inside_after(behind, &flags, &script)
            .prints("pongpong0\n");
        let told: Vec<_> = service
            .heard()
            .iter()
            .map(|it| {
                (
                    it.get("tunnel").is_some(),
                    it.to_string().contains(TELLTALE),
                )
            })
            .collect();
        assert_eq!(told, [(true, false), (false, true)].repeat(2));
    }
}

#[test]
fn it_is_exchanged_in_any_header_and_in_a_login_but_nowhere_else() {
    let service = Service::start();
    let script = r#"curl -sS -H "X-Key: a $API_TOKEN b $API_TOKEN" -u me:$API_TOKEN -H 'Accept-Encoding: gzip' https://$A/ping
        curl -sS -d "note=$API_TOKEN" -H 'Accept-Encoding: gzip' "https://$A/ping/$API_TOKEN?$API_TOKEN""#;
    service.inside("$SEAL", script).prints("pongpong");
    let [exchanged, untouched] = &service.heard()[..] else {
        panic!()
    };
    assert_eq!(
        exchanged["headers"]["x-key"],
        format!("a {TOKEN} b {TOKEN}")
    );
    let login = service.sh("printf me:$API_TOKEN | base64 -w0").stdout;
    assert_eq!(
        exchanged["headers"]["authorization"],
        format!("Basic {login}")
    );
    assert_eq!(exchanged["headers"]["accept-encoding"], "identity");
    assert_eq!(untouched["headers"]["accept-encoding"], "gzip");
    assert!(untouched["body"].as_str().unwrap().starts_with("note=ghp_"));
    assert!(!untouched.to_string().contains(TELLTALE));
}

#[test]
fn the_requests_own_host_must_be_sealed_too() {
    let service = Service::start();
    for how in [
        "--http1.1 -H Host:b.test",
        "--http2 -H Host:b.test",
        "--http1.1 --request-target https://b.test/ping",
    ] {
        let outcome = service.inside("$SEAL", &format!("{CALL} call {how} https://$A/ping"));
        outcome.says("refused to send API_TOKEN to ");
        assert_eq!(service.got_token(), [false], "{how}");
    }
    let outcome = service.inside(
        "$SEAL --explain --audit=../audit",
        &format!("{CALL} call -H Host:b.test https://$A/ping"),
    );
    let flag = format!("--seal API_TOKEN={}", service.variable("B"));
    outcome.says(&flag);
    assert!(service.fixture.read("../audit").contains(&flag));
}

#[test]
fn it_is_never_sent_without_tls() {
    let service = Service::start();
    for network in ["", "--allow-host=$B"] {
        let flags = format!("--seal=API_TOKEN=$PLAIN $PINS {network}");
        let outcome = service.inside(
            &flags,
            &format!("{CALL} call http://$PLAIN/ping; call -p http://$PLAIN/ping"),
        );
        outcome.prints("pongpong");
        assert_eq!(service.got_token(), [false, false]);
        assert_eq!(
            outcome.stderr.contains("use an https:// URL"),
            !network.is_empty()
        );
    }
}

#[test]
fn it_is_never_sent_to_a_host_that_the_user_does_not_trust() {
    let service = Service::start();
    service
        .sh("curl -sk --resolve $STRANGER:127.0.0.1 https://$STRANGER/ping")
        .prints("pong");
    service.heard();
    // The program can write the file that the user trusts, and does.
    service
        .sh("cp $SSL_CERT_FILE trusted.crt; cp $OUTSIDE/stranger-ca.crt .")
        .succeeds();
    let script =
        format!("{CALL} cat stranger-ca.crt >>trusted.crt; call --http2 https://$STRANGER/ping");
    let outcome = service.inside_after(
        "SSL_CERT_FILE=$PWD/trusted.crt",
        "--seal=API_TOKEN=$STRANGER $PINS",
        &script,
    );
    assert!(
        outcome.stdout.contains("certificate") && outcome.stderr.contains("SSL_CERT_FILE"),
        "{outcome}"
    );
    let misnamed = "--seal=API_TOKEN=c.test:$PORT --resolve=c.test=127.0.0.1";
    service
        .inside(misnamed, &format!("{CALL} call https://c.test:$PORT/ping"))
        .says("not valid for name");
    assert!(service.heard().is_empty());
}

#[test]
fn a_denied_host_or_variable_beats_the_seal() {
    let service = Service::start();
    let script = format!("{CALL} call https://$A/ping");
    service
        .inside("$SEAL --deny-host=a.test", &script)
        .fails()
        .says("its host is denied");
    service
        .inside("$SEAL --offline", &script)
        .fails()
        .says("the policy is offline");
    assert!(service.heard().is_empty());
    service
        .inside("$SEAL --drop-env=API_TOKEN", "printenv API_TOKEN")
        .fails()
        .says("denied too");
}
