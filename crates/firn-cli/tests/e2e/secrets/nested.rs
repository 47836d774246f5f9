//! Secrets of a run, for the commands of a firn inside it.

use super::service::{Service, TELLTALE, TIERS, settings};

const CALL: &str = r#"sh -c 'curl -sS -H "Authorization: Bearer ${API_TOKEN:-$COPY}" "$0"; env'"#;

fn service() -> Service {
    let service = Service::start();
    service.fixture.put_firn_on_path();
    service
}

#[test]
fn a_sealed_value_serves_the_inner_layers_that_keep_it() {
    let service = service();
    for flags in settings() {
        for inner in ["--keep-env API_TOKEN", "--seal API_TOKEN=$A"] {
            service
                .inside(&flags, &format!("firn run {inner} -- {CALL} https://$A/"))
                .succeeds()
                .lacks(TELLTALE);
            assert_eq!(service.got_token(), [true], "{flags} {inner}");
        }
    }
}

#[test]
fn inner_layers_that_withhold_it_cannot_use_a_copy_of_its_stand_in() {
    let service = service();
    for flags in settings() {
        let outer_proxy = "${https_proxy:+env https_proxy=$https_proxy}";
        for inner in ["--", "--seal API_TOKEN=$B --", &format!("-- {outer_proxy}")] {
            let script = format!("COPY=$API_TOKEN firn run {inner} {CALL} https://$A/");
            service
                .inside(&flags, &script)
                .says("COPY=")
                .lacks(TELLTALE);
            assert!(!service.got_token().contains(&true), "{flags} {inner}");
        }
    }
}

#[test]
fn without_the_loan_tls_works_as_it_did_outside() {
    let service = service();
    for flags in settings() {
        let flags = format!("{flags} --allow-host=$B");
        service
            .inside(&flags, "firn run -- curl -sS https://$B/")
            .succeeds();
        assert_eq!(service.got_token(), [false]);
    }
}

#[test]
fn an_inner_firn_seals_a_value_that_the_outer_run_holds() {
    let service = service();
    for tier in TIERS {
        let flags = format!("{tier} --keep-env API_TOKEN --allow-host=$A $PINS");
        let script = format!("firn run --seal API_TOKEN=$A -- {CALL} https://$A/; ls -A /tmp");
        service
            .inside(&flags, &script)
            .succeeds()
            .lacks(TELLTALE)
            .lacks("\nfirn-");
        assert_eq!(service.got_token(), [true]);
    }
}

#[test]
fn an_inner_firn_cannot_test_guesses_at_the_value() {
    let service = service();
    let guess = service.sh("printf %s \"$API_TOKEN\" | rev > guess; cat guess");
    guess.succeeds();
    for flags in settings() {
        let script = "firn run -- sh -c 'echo \"$0\" | rev' \"$(rev guess)\" | grep -Fxf guess";
        service.inside(&flags, script).succeeds();
    }
}
