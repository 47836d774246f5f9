//! `--git-signing`, and the user's agent that it and `--ssh` go through.

use std::process::{Child, Stdio};

use super::service::TIERS;
use crate::fixture::{Fixture, eventually};
use crate::outcome::Outcome;

/// A user whose agent holds `~/.ssh/key`.
pub(super) struct Signer {
    pub(super) fixture: Fixture,
    agent: Child,
}

impl Signer {
    pub(super) fn start() -> Self {
        let fixture = Fixture::new();
        let mut agent = fixture.command("ssh-agent");
        agent.arg("-Da").arg(fixture.outside.join("agent"));
        let agent = agent.stdout(Stdio::null()).spawn().unwrap();
        let signer = Self { fixture, agent };
        signer
            .sh("ssh-keygen -qt ed25519 -N '' -f ~/.ssh/key")
            .succeeds();
        eventually("the agent", || {
            signer.sh("ssh-add -q ~/.ssh/key").status == Some(0)
        });
        signer.fixture.repository(".");
        signer
    }

    /// Unconfined. `REAL` is the agent's socket too.
    pub(super) fn sh(&self, script: &str) -> Outcome {
        let socket = self.fixture.outside.join("agent");
        self.fixture.sh(&format!(
            "export SSH_AUTH_SOCK={0} REAL={0}; {script}",
            socket.display()
        ))
    }

    #[track_caller]
    pub(super) fn inside(&self, flags: &str, script: &str) -> Outcome {
        self.fixture
            .write("../inside.sh", format!("echo started; {script}"));
        let outcome = self.sh(&format!(
            "$FIRN run {flags} -- sh -c \"$(cat ../inside.sh)\""
        ));
        outcome.says("started");
        outcome
    }
}

impl Drop for Signer {
    fn drop(&mut self) {
        let _ = (self.agent.kill(), self.agent.wait());
    }
}

const COMMIT: &str = "git commit -qS --allow-empty -m signed";

#[test]
fn commits_and_tags_are_signed_under_the_users_usual_settings() {
    let signer = Signer::start();
    let settings =
        "git config --global gpg.format ssh; echo \"* $(cat ~/.ssh/key.pub)\" >../signers
        git config --global gpg.ssh.allowedSignersFile $PWD/../signers";
    signer.sh(settings).succeeds();
    for key in [
        "'~/.ssh/key.pub'",
        "~/.ssh/key",
        "\"key::$(cat ~/.ssh/key.pub)\"",
    ] {
        signer
            .sh(&format!("git config --global user.signingkey {key}"))
            .succeeds();
        signer.inside("", COMMIT).fails();
        for tier in TIERS {
            let script = format!("{COMMIT} && git tag -fsm signed latest");
            signer
                .inside(&format!("--git-signing --offline {tier}"), &script)
                .succeeds()
                .is_quiet();
            signer.sh("git verify-commit HEAD && git verify-tag latest && git commit -qm plain --allow-empty").succeeds();
        }
    }
}

#[test]
fn the_agent_does_nothing_else() {
    let signer = Signer::start();
    signer
        .sh("cp ~/.ssh/key.pub .; ssh-keygen -qt ed25519 -N '' -f other; echo x >file")
        .succeeds();
    let sign = "ssh-keygen -qY sign -f key.pub -n";
    for attempt in [
        &format!("{sign} file <file"),
        &format!("{sign} gits <file"),
        "ssh-add -T key.pub",
        "ssh-add -q other",
    ] {
        for tier in TIERS {
            signer
                .inside(&format!("--git-signing {tier}"), attempt)
                .fails()
                .says("refused a request to the ssh agent");
        }
        signer.sh(attempt).succeeds();
    }
    signer
        .inside("--explain", "true")
        .says("--keep-env SSH_AUTH_SOCK");
    signer.inside("--explain --git-signing", "true").is_quiet();
    for attempt in ["ssh-add -D", "ssh-add -d key.pub"] {
        signer.inside("--git-signing", attempt).fails();
    }
    signer
        .inside(
            "--git-signing",
            &format!("ssh-add -l | wc -l; {sign} git <file"),
        )
        .succeeds()
        .says("2\n");
}

#[test]
fn the_real_agent_and_the_key_stay_out_of_reach() {
    let signer = Signer::start();
    let real = "SSH_AUTH_SOCK=$REAL ssh-add -l";
    for tier in TIERS {
        signer
            .inside(&format!("--write ../outside {tier}"), real)
            .succeeds();
        signer
            .inside(&format!("--write ../outside --git-signing {tier}"), real)
            .fails();
        signer
            .inside(&format!("--git-signing {tier}"), "cat ~/.ssh/key")
            .fails()
            .lacks("PRIVATE");
    }
}

#[test]
fn a_narrower_grant_does_not_get_the_real_agent_back() {
    let signer = Signer::start();
    signer.fixture.write(
        "step.ral",
        "grant [secrets: []] { sh -c 'SSH_AUTH_SOCK=$REAL ssh-add -l' }",
    );
    for tier in TIERS {
        signer
            .sh(&format!("$FIRN --write ../outside {tier} step.ral"))
            .succeeds();
        signer
            .sh(&format!(
                "$FIRN --write ../outside --git-signing {tier} step.ral"
            ))
            .fails()
            .lacks("ED25519");
    }
    signer
        .inside("--base dangerous --git-signing", "true")
        .says("restrict fs too");
}

#[test]
fn the_socket_serves_nobody_outside_its_sandbox() {
    let signer = Signer::start();
    for tier in TIERS {
        let script = format!(
            "mkfifo done; $FIRN run --git-signing {tier} sh -c 'ssh-add -l >&2; echo $SSH_AUTH_SOCK; cat done' | {{
                read socket; test -S $socket && echo there; SSH_AUTH_SOCK=$socket ssh-add -l || echo refused; echo >done
                cat; echo $socket >last
            }}; rm done; test -e $(cat last) || echo gone"
        );
        signer
            .sh(&script)
            .prints("there\nrefused\n\ngone\n")
            .says("ED25519");
    }
}

#[test]
fn a_missing_agent_or_key_is_explained() {
    let signer = Signer::start();
    for before in ["unset SSH_AUTH_SOCK;", "SSH_AUTH_SOCK=/absent"] {
        let outcome = signer.sh(&format!("{before} $FIRN run --git-signing touch made"));
        outcome.exits(125).says("no ssh agent").says("ssh-add");
    }
    assert!(!signer.fixture.exists("made"));
    signer.sh("ssh-add -D").succeeds();
    signer
        .inside("--git-signing", "ssh-add -l")
        .says("your ssh agent has no key");
}
