//! On a host that lacks something, and inside itself, firn holds the policy or refuses by name.

use std::fs;

use firn_sandbox::internal::doctor::diagnose;
use firn_sandbox::{Command, Enforcer};

use super::{GUARDED, PLAIN};
use crate::harness::calls::*;
use crate::harness::host::{self, Lack};
use crate::harness::{Lab, Probe};

cases! {
    everywhere: [the_doctor_finds_the_tier, firn_inside_firn_narrows_or_refuses, a_sandbox_of_the_commands_own_is_never_undone]
    once: [
        a_forced_envelope_is_refused_without_namespaces,
        a_session_asks_once_for_an_envelope_that_is_forbidden,
        a_covered_proc_is_no_obstacle,
        a_limit_of_no_network_namespaces_is_no_obstacle,
        a_kernel_without_landlock_is_refused,
        a_kernel_without_seccomp_is_refused,
    ]
}

/// Leaves the choice of tier to firn.
fn start_anyhow(lab: &Lab, grant: &str) -> Result<Probe, String> {
    let admitted = lab
        .stack(grant)
        .admit(&lab.program, &lab.tree, None)
        .unwrap();
    Lab::spawn(Command::new(admitted), |_| {}).map_err(|refusal| refusal.to_string())
}

#[track_caller]
fn assert_guarded(mut probe: Probe) {
    probe.run(|| fs::write("file", "")).unwrap();
    assert!(probe.run(|| fs::write(".env", "")).is_err());
    assert!(probe.run(|| fs::read("../out/secret")).is_err());
}

fn the_doctor_finds_the_tier(lab: &Lab) {
    let diagnosis = diagnose();
    assert!(
        diagnosis
            .system
            .ends_with(&format!("ABI {}", lab.setting.abi()))
    );
    assert!(diagnosis.enforcer.is_some());
    if lab.setting.lack.is_some() || lab.setting.in_envelope() {
        assert_eq!(diagnosis.enforcer, Some(lab.setting.tier));
    }
    assert!(
        diagnosis
            .findings
            .iter()
            .all(|finding| finding.held || finding.remedy.is_some())
    );
}

fn firn_inside_firn_narrows_or_refuses(lab: &Lab) {
    for outer in [
        "write ws, read home",
        "write ws, read home, deny ws/spare",
        "offline",
    ] {
        let nested = lab
            .start(outer)
            .with(outer == "offline", |reads_everything| {
                let inner = start_anyhow(&Lab::inherited(), "write ws, read out, deny ws/.env");
                Ok(inner.map(|mut probe| {
                    probe.run(|| fs::write("file", "")).unwrap();
                    assert!(probe.run(|| fs::write(".env", "")).is_err());
                    assert!(probe.run(|| fs::read("../home/notes")).is_err());
                    assert_eq!(
                        probe.run(|| fs::read("../out/secret")).is_ok(),
                        reads_everything
                    );
                }))
            });
        let is_supervised =
            lab.setting.without_namespaces() || lab.setting.abi() < 9 || outer.contains("deny");
        if let Err(refusal) = nested.unwrap() {
            assert!(
                is_supervised && refusal.contains("outside"),
                "under `{outer}`: {refusal}"
            );
        }
    }
}

fn a_sandbox_of_the_commands_own_is_never_undone(lab: &Lab) {
    const WRITE_FILE: u64 = 1 << 1;
    let forbid_writing = || {
        let rules = sys!(SYS_landlock_create_ruleset, [WRITE_FILE].as_ptr(), 8, 0)?;
        sys!(SYS_landlock_restrict_self, rules, 0)
    };
    for grant in [PLAIN, GUARDED] {
        let mut probe = lab.start(grant);
        match probe.run(forbid_writing) {
            Ok(_) => assert!(probe.run(|| fs::write("file", "")).is_err()),
            refused => assert_eq!(errno(refused), Some(EOPNOTSUPP)),
        }
    }
}

fn a_forced_envelope_is_refused_without_namespaces(lab: &Lab) {
    for lack in [Lack::Mounts, Lack::Namespaces] {
        host::simulate(lack);
        let refusal = lab
            .try_start(GUARDED, |command| _ = command.enforcer(Enforcer::Envelope))
            .err()
            .unwrap();
        assert!(
            refusal.to_string().contains("the call of `enforcer`"),
            "{refusal}"
        );
        assert_eq!(refusal.exit_code(), 125);
        assert_guarded(start_anyhow(lab, GUARDED).unwrap());
    }
}

fn a_session_asks_once_for_an_envelope_that_is_forbidden(lab: &Lab) {
    let has_envelope = |grant| {
        let admitted = lab.stack(grant).admit(&lab.program, &lab.tree, None);
        let mut command = Command::new(admitted.unwrap());
        command.reuse(&lab.residents);
        let mut probe = Lab::spawn(command, |_| {}).unwrap();
        assert!(probe.run(|| fs::read("../out/secret")).is_err());
        let namespace = probe.run(|| fs::read_link("/proc/self/ns/pid"));
        namespace.unwrap() != fs::read_link("/proc/self/ns/pid").unwrap()
    };
    // Only this thread lacks namespaces, so a second attempt from the other would work.
    std::thread::scope(|scope| {
        scope.spawn(|| {
            host::simulate(Lack::Namespaces);
            assert!(!has_envelope(GUARDED));
        });
    });
    assert!(!has_envelope(GUARDED));
    assert!(has_envelope(PLAIN));
}

/// Containers cover parts of `/proc`, and the kernel then refuses a fresh one.
fn a_covered_proc_is_no_obstacle(lab: &Lab) {
    host::enter_namespaces().unwrap();
    host::mount_tmpfs("/proc/driver", c"");
    let refusal = lab.try_start(GUARDED, |_| {}).err().unwrap();
    assert!(refusal.to_string().contains("/proc"), "{refusal}");
    assert_guarded(start_anyhow(lab, GUARDED).unwrap());
}

fn a_limit_of_no_network_namespaces_is_no_obstacle(lab: &Lab) {
    host::refuse(&[SYS_unshare], ENOSPC);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let call = |address| std::net::TcpStream::connect::<std::net::SocketAddr>(address).map(drop);
    call(address).unwrap();
    let mut probe = start_anyhow(lab, "write ws, deny ws/.env, offline").unwrap();
    assert!(probe.with(address, call).is_err());
    assert_guarded(probe);
}

fn a_kernel_without_landlock_is_refused(lab: &Lab) {
    host::refuse(&[SYS_landlock_create_ruleset], ENOSYS);
    let refusal = start_anyhow(lab, PLAIN).err().unwrap();
    assert!(
        refusal.contains("no Landlock") && refusal.contains("5.13"),
        "{refusal}"
    );
    assert_eq!(diagnose().enforcer, None);
}

fn a_kernel_without_seccomp_is_refused(lab: &Lab) {
    host::refuse(&[SYS_seccomp], ENOSYS);
    let refusal = start_anyhow(lab, PLAIN).err().unwrap();
    assert!(refusal.contains("seccomp"), "{refusal}");
}
