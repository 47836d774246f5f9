//! A host that wants a token, and a user who has it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::fixture::{FIRN, Fixture, Run};
use crate::outcome::Outcome;

/// Only its prefix may show inside.
pub(super) const TOKEN: &str = "ghp_dummyvalue0123456789abcdefghij";
pub(super) const TELLTALE: &str = "dummyvalue";

/// Without `--enforcer`, it is the envelope wherever there can be one.
pub(super) const TIERS: [&str; 2] = ["", "--enforcer=supervised"];

/// Makes `NAME-ca.crt`, and with it a certificate `NAME.crt` for every name that the tests use.
const CERTIFY: &str = "for name in site stranger; do
    new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    $new -keyout $name-ca.key -out $name-ca.crt -subj /CN=$name -addext keyUsage=keyCertSign
    $new -keyout $name.key -out $name.crt -subj /CN=a.test -CA $name-ca.crt -CAkey $name-ca.key \
        -addext basicConstraints=CA:false \
        -addext 'subjectAltName=DNS:a.test,DNS:b.test,DNS:*.a.test,DNS:localhost,IP:127.0.0.1'
done";

/// Shell text finds the service in these variables:
///
/// - `A` and `B` are two names for it, with its port. The user trusts its authority.
/// - `STRANGER` is a service of another authority's, and `PLAIN` one without TLS.
/// - `PROXY` is a port that tunnels to any of them.
/// - `PINS` has the flags that say where the names lead, and `SEAL` seals `API_TOKEN` for `A` too.
pub(super) struct Service {
    pub(super) fixture: Fixture,
    variables: Vec<(&'static str, String)>,
    server: Child,
}

impl Service {
    pub(super) fn start() -> Self {
        let fixture = Fixture::new();
        fixture
            .sh(&format!("cd ../outside; touch requests; {CERTIFY}"))
            .succeeds();
        let script = fixture.write("../outside/service.js", include_str!("service.js"));
        let mut node = fixture.command("node");
        node.arg(script)
            .current_dir(&fixture.outside)
            .env("TOKEN", TOKEN);
        let mut server = node
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next();
        let line = line.unwrap().unwrap();
        let [site, stranger, plain, proxy] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let pins = "--resolve=a.test=127.0.0.1 --resolve=b.test=127.0.0.1";
        let variables = vec![
            ("FIRN", FIRN.to_owned()),
            ("API_TOKEN", TOKEN.to_owned()),
            (
                "SSL_CERT_FILE",
                format!("{}/site-ca.crt", fixture.outside.display()),
            ),
            ("OUTSIDE", fixture.outside.display().to_string()),
            ("PORT", site.to_owned()),
            ("A", format!("a.test:{site}")),
            ("B", format!("b.test:{site}")),
            ("STRANGER", format!("b.test:{stranger}")),
            ("PLAIN", format!("a.test:{plain}")),
            ("PROXY", proxy.to_owned()),
            ("PINS", pins.to_owned()),
            ("SEAL", format!("--seal=API_TOKEN=a.test:{site} {pins}")),
        ];
        Self {
            fixture,
            variables,
            server,
        }
    }

    pub(super) fn variable(&self, name: &str) -> &str {
        &self
            .variables
            .iter()
            .find(|(known, _)| *known == name)
            .unwrap()
            .1
    }

    pub(super) fn shell(&self, script: &str) -> Command {
        let mut command = self.fixture.command("sh");
        command.envs(self.variables.clone()).args(["-c", script]);
        command
    }

    /// Unconfined.
    pub(super) fn sh(&self, script: &str) -> Outcome {
        self.shell(script).outcome()
    }

    /// Runs `script` under `firn run`, after `before`, and proves that it started. The shell outside
    /// expands `flags`, and the one inside expands `script`.
    #[track_caller]
    pub(super) fn inside_after(&self, before: &str, flags: &str, script: &str) -> Outcome {
        let mut command = self.shell(&format!("{before} $FIRN run {flags} -- sh -c \"$1\""));
        let mut outcome = command
            .args(["sh", &format!("echo started; {script}")])
            .outcome();
        assert!(
            outcome.stdout.starts_with("started\n"),
            "no start: {outcome}"
        );
        outcome.stdout.drain(.."started\n".len());
        outcome
    }

    #[track_caller]
    pub(super) fn inside(&self, flags: &str, script: &str) -> Outcome {
        self.inside_after("", flags, script)
    }

    /// Runs a script of firn's, in which `@A` and `@B` stand for those hosts.
    pub(super) fn script(&self, flags: &str, code: &str) -> Outcome {
        let code = code
            .replace("@A", self.variable("A"))
            .replace("@B", self.variable("B"));
        self.fixture.write("../script.ral", code);
        self.sh(&format!("$FIRN $PINS {flags} ../script.ral"))
    }

    /// What has arrived since the last call.
    pub(super) fn heard(&self) -> Vec<Value> {
        let log = self.fixture.read("../outside/requests");
        self.fixture.write("../outside/requests", "");
        log.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// For each request since the last call, whether it had the token anywhere.
    pub(super) fn got_token(&self) -> Vec<bool> {
        let requests = self
            .heard()
            .into_iter()
            .filter(|it| it.get("url").is_some());
        requests
            .map(|it| it.to_string().contains(TELLTALE))
            .collect()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}

/// A shell function that calls a URL with the program's own token.
pub(super) const CALL: &str = r#"call() { curl -sS -H "Authorization: Bearer $API_TOKEN" "$@"; };"#;

/// The flags for each tier, on an open network and on a Managed one.
pub(super) fn tiers_and_networks() -> impl Iterator<Item = String> {
    let networks = ["", "--allow-host=$B"];
    (TIERS.into_iter()).flat_map(move |tier| networks.map(|network| format!("{tier} {network}")))
}

/// The same, with the usual seal.
pub(super) fn settings() -> impl Iterator<Item = String> {
    tiers_and_networks().map(|flags| format!("$SEAL {flags}"))
}

/// Shell text that runs the next command as an ordinary user, if this is root.
pub(super) const AS_USER: &str = "as=; [ $(id -u) != 0 ] || { cp $FIRN ../firn && FIRN=$PWD/../firn \
    && chown -R 1:1 .. && as='setpriv --reuid 1 --regid 1 --clear-groups'; }; $as";
