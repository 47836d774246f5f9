//! `--ssh`: real logins to sshd on loopback, to the listed host and to no other.

use super::service::TIERS;
use super::signing::Signer;
use crate::carriers::start_sshd;

/// An sshd that accepts the user's key, and whose host key is `../NAME`, made with these options.
fn server(signer: &Signer, name: &str, options: &str, settings: &str) -> u16 {
    let keys = format!("ssh-keygen -q {options} -N '' -f ../{name}; cp ~/.ssh/key.pub ../user.pub");
    signer.sh(&keys).succeeds();
    start_sshd(&signer.fixture, name, settings)
}

fn know(signer: &Signer, host: &str, port: u16, name: &str) {
    let line = format!("echo \"[{host}]:{port} $(cat ../{name}.pub)\" >>~/.ssh/known_hosts");
    signer.sh(&line).succeeds();
}

fn log_in(port: u16) -> String {
    format!("ssh -o BatchMode=yes -p {port} 127.0.0.1 echo in side")
}

/// For a client that would take any host's key.
fn log_in_blindly(port: u16) -> String {
    log_in(port).replace(
        "ssh ",
        "ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null ",
    )
}

#[test]
fn git_pushes_with_no_set_up_inside() {
    let signer = Signer::start();
    let port = server(&signer, "host", "-t ed25519", "");
    let remote = signer.fixture.outside.join("app");
    signer.sh("git init -q --bare ../outside/app").succeeds();
    for host in ["127.0.0.1", "git.test"] {
        know(&signer, host, port, "host");
    }
    let narrow = signer.fixture.profile(
        "narrow",
        "[fs: [write: [`cwd .], read: [`home .gitconfig]]]",
    );
    let policies = ["", "--allow-host=other.test", &format!("--base={narrow}")];
    let mut commits = 1;
    for (tier, policy) in TIERS.iter().flat_map(|tier| policies.map(|it| (tier, it))) {
        for (host, pin) in [
            ("127.0.0.1", ""),
            ("git.test", "--resolve=git.test=127.0.0.1"),
        ] {
            let push = format!(
                "git commit -qm more --allow-empty && git push -q ssh://{host}:{port}{} main",
                remote.display()
            );
            signer
                .inside(&format!("--ssh={host}:{port} {pin} {tier} {policy}"), &push)
                .succeeds()
                .is_quiet();
            commits += 1;
            signer
                .sh("git -C ../outside/app rev-list --count main")
                .prints(&format!("{commits}\n"));
        }
    }
}

#[test]
fn a_second_host_with_another_key_is_refused() {
    let signer = Signer::start();
    let [listed, other] = ["listed", "other"].map(|name| {
        let port = server(&signer, name, "-t ed25519", "");
        know(&signer, "127.0.0.1", port, name);
        port
    });
    signer.sh(&log_in_blindly(other)).succeeds().says("in side");
    for tier in TIERS {
        let flags = format!("--ssh=127.0.0.1:{listed} {tier}");
        signer
            .inside(&flags, &log_in(listed))
            .succeeds()
            .says("in side");
        let refused = signer.inside(&flags, &log_in_blindly(other));
        refused
            .fails()
            .lacks("in side")
            .says("not the known key")
            .says("--ssh HOST");
        signer
            .inside(&format!("--git-signing {tier}"), &log_in_blindly(listed))
            .fails()
            .says("--ssh HOST");
    }
    let jump = log_in(other).replace("ssh ", &format!("ssh -J 127.0.0.1:{listed} "));
    let both = format!("--ssh=127.0.0.1:{listed} --ssh=127.0.0.1:{other}");
    signer.inside(&both, &jump).succeeds().says("in side");
    // The listed address now shows another key.
    signer
        .sh("cp ../other ../listed; cp ../other.pub ../listed.pub")
        .succeeds();
    signer
        .inside(
            &format!("--ssh=127.0.0.1:{listed}"),
            &log_in_blindly(listed),
        )
        .fails()
        .says("not the known key");
}

#[test]
fn each_step_of_a_script_logs_in_to_its_own_host() {
    let signer = Signer::start();
    let ports = ["first", "second"].map(|name| {
        let port = server(&signer, name, "-t ed25519", "");
        know(&signer, "127.0.0.1", port, name);
        port
    });
    let attempts =
        ports.map(|port| format!("{} 2>/dev/null || echo refused;", log_in_blindly(port)));
    signer.fixture.write("both.sh", attempts.concat());
    let step = |port| format!("grant [secrets: [`ssh '127.0.0.1:{port}']] {{ sh both.sh }}\n");
    signer.fixture.write("steps.ral", ports.map(step).concat());
    for tier in TIERS {
        let outcome = signer.sh(&format!("$FIRN {tier} steps.ral"));
        outcome.prints("in side\nrefused\nrefused\nin side\n");
    }
}

#[test]
fn it_signs_no_commit_and_nothing_for_another_machine() {
    let signer = Signer::start();
    let port = server(&signer, "host", "-t ed25519", "");
    know(&signer, "127.0.0.1", port, "host");
    signer.sh("cp ~/.ssh/key.pub .").succeeds();
    let flags = format!("--ssh=127.0.0.1:{port}");
    let sign = "echo x | ssh-keygen -qY sign -f key.pub -n git";
    signer
        .inside(&flags, sign)
        .fails()
        .says("pass --git-signing");
    signer
        .inside(
            &format!("{flags} --git-signing"),
            &format!("{sign} && {}", log_in(port)),
        )
        .succeeds();
    let onward =
        log_in_blindly(port).replace("echo in side", &format!("-A {}", log_in_blindly(port)));
    signer.sh(&onward).succeeds().says("in side");
    signer
        .inside(&flags, &onward)
        .fails()
        .says("another machine");
}

#[test]
fn each_usual_kind_of_host_key_and_of_known_hosts_line_works() {
    let signer = Signer::start();
    let kinds = [
        (
            "rsa",
            "-t rsa -b 2048",
            "ssh-keygen -qHf ~/.ssh/known_hosts",
        ),
        (
            "p256",
            "-t ecdsa -b 256",
            "sed -i '1s/^/\\xef\\xbb\\xbf/; s/ /\\t/; s/$/\\r/' ~/.ssh/known_hosts",
        ),
        (
            "p384",
            "-t ecdsa -b 384",
            "sed -i 's/^[^ ]*/# a note\\nother.test,127.0.?.*/' ~/.ssh/known_hosts",
        ),
    ];
    for (name, options, respell) in kinds {
        let port = server(&signer, name, options, "");
        signer.sh("rm -f ~/.ssh/known_hosts").succeeds();
        know(&signer, "127.0.0.1", port, name);
        signer.sh(respell).succeeds();
        signer
            .inside(&format!("--ssh=127.0.0.1:{port}"), &log_in(port))
            .succeeds()
            .says("in side");
    }
}

#[test]
fn a_hosts_certificate_counts_if_it_is_for_that_host_and_current() {
    let signer = Signer::start();
    let root = signer.fixture.root.display();
    let port = server(
        &signer,
        "host",
        "-t ed25519",
        &format!("HostCertificate {root}/host-cert.pub\n"),
    );
    let authority = "for name in ca rogue; do ssh-keygen -qt ed25519 -N '' -f ../$name; done
        echo \"@cert-authority * $(cat ../ca.pub)\" >~/.ssh/known_hosts";
    signer.sh(authority).succeeds();
    for (options, is_accepted) in [
        ("-s ../ca -n 127.0.0.1", true),
        ("-s ../ca -n other.test", false),
        ("-s ../ca -n '*.test'", false),
        ("-s ../ca -n 127.0.0.1 -V -2w:-1w", false),
        ("-s ../rogue -n 127.0.0.1", false),
    ] {
        signer
            .sh(&format!("ssh-keygen -qh -I host {options} ../host.pub"))
            .succeeds();
        let script = if is_accepted {
            log_in(port)
        } else {
            log_in_blindly(port)
        };
        let outcome = signer.inside(&format!("--ssh=127.0.0.1:{port}"), &script);
        assert_eq!(
            outcome.stdout.contains("in side"),
            is_accepted,
            "{options}\n{outcome}"
        );
    }
    // Only a recent ssh takes this one by itself.
    signer
        .sh("ssh-keygen -qh -I host -s ../ca -n '127.0.0.*' ../host.pub")
        .succeeds();
    signer
        .inside(&format!("--ssh=127.0.0.1:{port}"), &log_in_blindly(port))
        .succeeds()
        .says("in side");
}

#[test]
fn a_host_without_a_usable_known_key_is_explained() {
    let signer = Signer::start();
    signer
        .sh("ssh-keygen -qt ed25519 -N '' -f ../host; ssh-keygen -qt ecdsa -b 521 -N '' -f ../odd")
        .succeeds();
    for (lines, why) in [
        ("", "no known host key"),
        ("other.test $(cat ../host.pub)", "no known host key"),
        ("*.test,!git.test $(cat ../host.pub)", "no known host key"),
        (
            "git.test $(cat ../host.pub)\n@revoked * $(cat ../host.pub)",
            "no known host key",
        ),
        ("git.test $(cat ../odd.pub)", "cannot check"),
    ] {
        let script =
            format!("echo \"{lines}\" >~/.ssh/known_hosts; $FIRN run --ssh=git.test touch made");
        signer
            .sh(&script)
            .exits(125)
            .says(why)
            .says("ssh -p 22 git.test");
    }
    assert!(!signer.fixture.exists("made"));
}

#[test]
fn an_inner_command_logs_in_only_if_its_layers_keep_the_login() {
    let signer = Signer::start();
    signer.fixture.put_firn_on_path();
    let port = server(&signer, "host", "-t ed25519", "");
    know(&signer, "127.0.0.1", port, "host");
    let flag = format!("--ssh=127.0.0.1:{port}");
    for tier in TIERS {
        let inside = |inner: &str| {
            signer.inside(
                &format!("{flag} {tier}"),
                &format!("firn run {inner} {}", log_in_blindly(port)),
            )
        };
        inside(&flag).succeeds().says("in side");
        inside("-- env SSH_AUTH_SOCK=$SSH_AUTH_SOCK").says("Permission denied");
    }
}

#[test]
fn known_hosts_mean_what_they_mean_to_ssh() {
    let signer = Signer::start();
    let root = signer.fixture.root.display();
    let settings = format!("HostCertificate {root}/host-cert.pub\n");
    let port = server(&signer, "host", "-t ed25519", &settings);
    let certify = "for name in ca other; do ssh-keygen -qt ed25519 -N '' -f ../$name; done
        ssh-keygen -qh -I host -s ../ca -n 127.0.0.1 ../host.pub";
    signer.sh(certify).succeeds();
    let (key, others) = ("$(cat ../host.pub)", "$(cat ../other.pub)");
    for (lines, is_known) in [
        (format!("@cert-authority * {others}\n127.0.0.1 {key}"), true),
        (
            format!("[127.0.0.1]:{port} {others}\n@cert-authority 127.0.0.1 $(cat ../ca.pub)"),
            true,
        ),
        (
            format!("@revoked * $(cat ../host-cert.pub)\n* {key}\n* {others}"),
            false,
        ),
    ] {
        let strictly =
            log_in(port).replace("ssh ", "ssh -o UserKnownHostsFile=$HOME/.ssh/known_hosts ");
        let outside = signer.sh(&format!("echo \"{lines}\" >~/.ssh/known_hosts; {strictly}"));
        let inside = signer.inside(&format!("--ssh=127.0.0.1:{port}"), &log_in_blindly(port));
        for outcome in [outside, inside] {
            assert_eq!(
                outcome.stdout.contains("in side"),
                is_known,
                "{lines}\n{outcome}"
            );
        }
    }
    // The usual port's key does not count beside this port's own.
    let both = format!("echo \"[127.0.0.1]:{port} {others}\n127.0.0.1 {key}\" >~/.ssh/known_hosts");
    signer.sh(&both).succeeds();
    let refused = signer.inside(&format!("--ssh=127.0.0.1:{port}"), &log_in_blindly(port));
    refused.fails().says("not the known key");
}

#[test]
fn a_users_certificate_works_with_the_plain_key_in_the_agent() {
    let signer = Signer::start();
    let settings = format!(
        "TrustedUserCAKeys {}/ca.pub\n",
        signer.fixture.root.display()
    );
    let port = server(&signer, "host", "-t ed25519", &settings);
    know(&signer, "127.0.0.1", port, "host");
    let certify = "ssh-keygen -qt ed25519 -N '' -f ../ca; mv ../user.pub .
        ssh-keygen -q -I me -s ../ca -n $(id -un) user.pub";
    signer.sh(certify).succeeds();
    let flag = format!("--ssh=127.0.0.1:{port}");
    signer.inside(&flag, &log_in(port)).fails();
    let certified = log_in(port).replace("ssh ", "ssh -o CertificateFile=user-cert.pub ");
    signer.inside(&flag, &certified).succeeds().says("in side");
}

#[test]
fn another_machine_signs_no_commit_and_sees_no_key_that_is_tied_to_a_host() {
    let signer = Signer::start();
    let port = server(&signer, "host", "-t ed25519", "");
    know(&signer, "127.0.0.1", port, "host");
    let tie = "ssh-keygen -qt ed25519 -N '' -C tied -f ../tied; echo \"a.test $(cat ../tied.pub)\" >../hosts
        ssh-add -q -H ../hosts -h a.test ../tied";
    signer.sh(tie).succeeds();
    let flags = format!("--ssh=127.0.0.1:{port} --git-signing");
    signer.inside(&flags, "ssh-add -l").says(" tied ");
    let there = format!(
        "-A 'ssh-add -l; echo x | ssh-keygen -qY sign -n git -f {}/user.pub'",
        signer.fixture.root.display()
    );
    let script = log_in_blindly(port).replace("echo in side", &there);
    signer.sh(&script).says("SSH SIGNATURE").lacks(" tied ");
    let refused = signer.inside(&flags, &script);
    refused.says("another machine").says("ED25519");
    refused.lacks("SSH SIGNATURE").lacks(" tied ");
}
