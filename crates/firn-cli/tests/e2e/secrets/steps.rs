//! One step has a secret, and the next does not: in scripts, in MCP calls and on an engine.

use serde_json::json;

use super::service::{CALL, Service, TELLTALE, TIERS};
use crate::fixture::SECRET;
use crate::mcp::Server;

fn with_caller() -> Service {
    let service = Service::start();
    let caller = format!(
        r#"{CALL} for host in $A $B; do call -k https://$host/ping; done; echo " ${{API_TOKEN:+set}}""#
    );
    service.fixture.write("call.sh", caller);
    service
}

const FOR_A: &str = "[secrets: [`sealed [name: API_TOKEN, hosts: [@A]]]]";
const FOR_B: &str = "[secrets: [`sealed [name: API_TOKEN, hosts: [@B]]]]";
const FOR_BOTH: &str = "[secrets: [`sealed [name: API_TOKEN, hosts: [@A, @B]]]]";

#[test]
fn each_step_has_its_own_hosts() {
    let service = with_caller();
    let code = format!(
        "grant {FOR_A} {{ sh call.sh; echo !{{get !{{env}} API_TOKEN ''}} }}
         grant {FOR_B} {{ sh call.sh }}
         grant {FOR_A} {{ sh call.sh }}"
    );
    for tier in TIERS {
        service
            .script(tier, &code)
            .succeeds()
            .says("ghp_")
            .lacks(TELLTALE);
        assert_eq!(service.got_token(), [true, false, false, true, true, false]);
    }
}

#[test]
fn a_later_step_gains_nothing_by_keeping_the_stand_in() {
    let service = with_caller();
    let code = format!(
        "grant {FOR_A} {{ sh -c 'printenv API_TOKEN >kept' }}
         grant [secrets: [], connect: [allow: [`host @A, `host @B]]] {{ sh -c 'API_TOKEN=$(cat kept) sh call.sh' }}"
    );
    for tier in TIERS {
        service.script(tier, &code).prints("pongpong set\n");
        assert_eq!(service.got_token(), [false, false]);
    }
}

#[test]
fn an_inner_grant_can_only_narrow() {
    let service = with_caller();
    let managed = "connect: [allow: [`host @A, `host @B]]";
    for (outer, inner, wanted) in [
        (FOR_BOTH, FOR_B, [false, true]),
        (FOR_A, FOR_BOTH, [true, false]),
        (FOR_A, FOR_B, [false, false]),
        (FOR_A, "[secrets: [`plain API_TOKEN]]", [true, false]),
        (FOR_A, "[fs: [read: [`cwd .]]]", [true, false]),
        ("[secrets: [`plain API_TOKEN]]", FOR_B, [false, true]),
        (FOR_A, &format!("[secrets: [], {managed}]"), [false, false]),
    ] {
        let code = format!("grant {outer} {{ grant {inner} {{ sh call.sh; printenv }} }}");
        service.script("", &code).succeeds().lacks(TELLTALE);
        assert_eq!(service.got_token(), wanted, "{code}");
    }
}

#[test]
fn a_stand_in_under_another_name_is_only_text() {
    let service = with_caller();
    let code = "within [env: [OTHER: !{get !{env} API_TOKEN ''}]] {
        grant [secrets: [`plain API_TOKEN, `sealed [name: OTHER, hosts: [@B]]]] { sh -c 'API_TOKEN=$OTHER sh call.sh' }
    }";
    service.script("$SEAL", code).prints("pongpong set\n");
    assert_eq!(service.got_token(), [false, false]);
}

#[test]
fn equal_grants_around_other_values_do_not_share_one() {
    let service = with_caller();
    let step = |value| {
        format!("within [env: [API_TOKEN: {value}]] {{ grant {FOR_A} {{ sh call.sh }} }}\n")
    };
    service
        .script(
            "",
            &["dummy-one", "dummy-two", "dummy-one"].map(step).concat(),
        )
        .succeeds();
    let sent: Vec<_> = service
        .heard()
        .iter()
        .step_by(2)
        .map(|it| it["headers"]["authorization"].clone())
        .collect();
    assert_eq!(
        sent,
        ["Bearer dummy-one", "Bearer dummy-two", "Bearer dummy-one"]
    );
}

#[test]
fn a_base_that_lists_no_secret_gives_none_to_a_grant() {
    let service = with_caller();
    let code = "grant [secrets: [`sealed [name: API_TOKEN, hosts: [@A]], `git-signing, `ssh a.test, `git-login a.test]] {
        sh -c 'echo \"<$API_TOKEN$SSH_AUTH_SOCK$GIT_CONFIG_PARAMETERS>\"'
    }";
    let outcome = service.script("--base reasonable", code);
    outcome
        .succeeds()
        .prints("<>\n")
        .says("launch with --seal API_TOKEN=a.test:")
        .says("launch with --git-signing");
}

#[test]
fn an_unset_variable_fails_the_grant_and_detaching_is_refused() {
    let service = with_caller();
    let code = "grant [secrets: [`sealed [name: ABSENT_TOKEN, hosts: [@A]]]] { touch made }";
    service
        .script("", code)
        .fails()
        .says("ABSENT_TOKEN, as it is not set");
    service
        .script("$SEAL", "detach 'a job' touch made")
        .fails()
        .says("cannot detach");
    assert!(!service.fixture.exists("made"));
}

#[test]
fn an_mcp_call_may_narrow_the_servers_secret_and_never_sees_it() {
    let service = with_caller();
    let [a, b] = ["A", "B"].map(|it| service.variable(it));
    let mut server = Server::start(&service.fixture, &[&format!("--seal=A_TOKEN={a}")]);
    for (tool, arguments) in [
        ("shell", json!({"command": "printenv A_TOKEN | wc -c"})),
        (
            "shell",
            json!({"command": "printenv A_TOKEN | wc -c; printenv", "grant": "[secrets: [`plain A_TOKEN]]"}),
        ),
        (
            "shell",
            json!({"command": "printenv A_TOKEN | wc -c; printenv", "grant": format!("[secrets: [`sealed [name: A_TOKEN, hosts: ['{b}']]]]")}),
        ),
        ("ral", json!({"code": "printenv A_TOKEN | wc -c; env"})),
    ] {
        let text = server.call(tool, &arguments).0.to_string();
        assert!(
            text.contains(&(SECRET.len() + 1).to_string()) && !text.contains(SECRET),
            "{text}"
        );
    }
    let probing = json!({"command": "true", "grant": "return [!{get !{env} A_TOKEN unset}]"});
    assert!(
        !server
            .call("shell", &probing)
            .0
            .to_string()
            .contains(SECRET)
    );
}

#[test]
fn an_engine_seals_its_own_value_and_is_sent_none() {
    let service = with_caller();
    let call = |client: &str, engine: &str, flags: &str| {
        let carrier = format!("--engine=\"env {engine} $FIRN engine $PINS {flags}\"");
        service.sh(&format!(
            "{client} $FIRN run {carrier} --seal=API_TOKEN=$A,$B sh call.sh"
        ))
    };
    call("API_TOKEN=the-clients", "API_TOKEN=$API_TOKEN", "")
        .succeeds()
        .prints("pongpong set\n");
    assert_eq!(service.got_token(), [true, true]);
    call("", "", "--seal=API_TOKEN=$B").succeeds();
    assert_eq!(service.got_token(), [false, true]);
    call("", "", "--base=reasonable --allow-host=$A --allow-host=$B")
        .prints("pongpong \n")
        .says("drops API_TOKEN");
    assert_eq!(service.got_token(), [false, false]);
    call("", "-u API_TOKEN", "")
        .exits(125)
        .says("not set")
        .says("An engine seals its own");
    assert!(service.heard().is_empty());
}
