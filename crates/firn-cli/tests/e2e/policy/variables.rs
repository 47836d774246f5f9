//! The `env` and `secrets` axes.

use crate::fixture::{Fixture, SECRET};
use crate::network::TIERS;
use crate::outcome::Outcome;

/// Prints the name of each of the test's variables that is set.
const NAMES: &str = "sh -c 'for name in PLAIN APP_A APP_B A_TOKEN B_TOKEN LANG; do \
    printenv $name >/dev/null && printf \"$name \"; done; echo'";
const ALL: &str = "PLAIN APP_A APP_B A_TOKEN B_TOKEN LANG \n";

/// Runs firn with these words, which `sh` splits, and with the test's variables set.
fn firn(fixture: &Fixture, words: &str) -> Outcome {
    let variables = format!("PLAIN=1 APP_A=1 APP_B=1 A_TOKEN={SECRET} B_TOKEN={SECRET}");
    fixture.sh(&format!("{variables} $FIRN {words}"))
}

fn script(fixture: &Fixture, flags: &str, text: &str) -> Outcome {
    firn(
        fixture,
        &format!("{flags} {}", fixture.write("../script.ral", text)),
    )
}

#[test]
fn a_profile_passes_what_it_allows_its_secrets_and_the_floor() {
    let fixture = Fixture::new();
    for (record, passed) in [
        ("()", "PLAIN APP_A APP_B A_TOKEN B_TOKEN LANG"),
        ("[net: `offline]", "PLAIN APP_A APP_B LANG"),
        ("[env: [allow: []]]", "LANG"),
        ("[env: [allow: ['*']]]", "PLAIN APP_A APP_B LANG"),
        ("[env: [allow: ['APP_*'], deny: [APP_B, LANG]]]", "APP_A"),
        (
            "[secrets: [`plain A_TOKEN]]",
            "PLAIN APP_A APP_B A_TOKEN LANG",
        ),
        (
            "[env: [allow: []], secrets: [`plain A_TOKEN]]",
            "A_TOKEN LANG",
        ),
        ("[env: [deny: ['A_*']], secrets: [`plain A_TOKEN]]", "LANG"),
    ] {
        let profile = fixture.profile("p", record);
        for way in ["", "--engine \"$FIRN engine\""] {
            let outcome = firn(&fixture, &format!("run {way} --base {profile} -- {NAMES}"));
            outcome.prints(&format!("{passed} \n"));
        }
    }
}

#[test]
fn fragments_join_their_secrets_and_a_restriction_never_adds_one() {
    let fixture = Fixture::new();
    let b = fixture.profile("b", "[secrets: [`plain B_TOKEN]]");
    let run = |flags: &str| {
        firn(
            &fixture,
            &format!("run --drop-env 'APP_*' {flags} -- {NAMES}"),
        )
    };
    run(&format!("--keep-env A_TOKEN --extend {b}")).prints("PLAIN A_TOKEN B_TOKEN LANG \n");
    run(&format!("--keep-env A_TOKEN --restrict {b}")).prints("PLAIN LANG \n");
}

#[test]
fn a_grant_narrows_its_block_and_the_variables_return_after_it() {
    let fixture = Fixture::new();
    let text = format!(
        "grant [secrets: [`plain A_TOKEN]] {{
            {NAMES}
            grant [env: [allow: [PLAIN, A_TOKEN]]] {{ {NAMES} }}
            grant [secrets: [`plain B_TOKEN]] {{ {NAMES} }}
        }}
        grant [net: `offline] {{ {NAMES} }}
        {NAMES}"
    );
    let narrowed =
        "PLAIN APP_A APP_B A_TOKEN LANG \nPLAIN A_TOKEN LANG \nPLAIN APP_A APP_B LANG \n";
    script(&fixture, "", &text).prints(&[narrowed, ALL, ALL].concat());
}

#[test]
fn the_shell_sees_what_a_child_would_and_its_own_values_pass() {
    let fixture = Fixture::new();
    let text = "grant [env: [allow: [PLAIN]]] {
        echo !{keys !{env}}
        within [env: [B_TOKEN: own]] { printenv B_TOKEN }
    }";
    let outcome = script(&fixture, "", text);
    outcome.succeeds().says("PLAIN").says("own\n");
    outcome.lacks("APP_A").lacks("A_TOKEN").lacks(SECRET);
}

#[test]
fn a_withheld_variable_is_not_read_from_another_process() {
    let fixture = Fixture::new();
    let search = "sh -c 'echo started; cat /proc/[0-9]*/environ'";
    let text = |grant| format!("grant {grant} {{ {search} }}");
    script(&fixture, "", &text("[secrets: [`plain A_TOKEN]]")).says(SECRET);
    for tier in TIERS {
        let outcome = script(&fixture, tier, &text("[secrets: []]"));
        outcome.says("started").says("PLAIN=1").lacks(SECRET);
    }
}

#[test]
fn a_malformed_name_is_an_error() {
    let fixture = Fixture::new();
    for (record, cause) in [
        ("[env: [allow: ['A=1']]]", "A=1"),
        ("[secrets: [`plain '']]", "plain"),
        ("[secrets: [A_TOKEN]]", "plain"),
        ("[env: [alow: []]]", "did you mean `allow`"),
    ] {
        let profile = fixture.profile("bad", record);
        firn(&fixture, &format!("run --base {profile} true"))
            .exits(125)
            .says(cause);
    }
}
