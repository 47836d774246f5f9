//! What each built-in base gets, in each tier and on each version of Landlock.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's set-up")]

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use firn_grant::{FreezeCtx, GrantStack};
use firn_host::{
    BaseRequest, Ceiling, Foundation, PolicyRequest, ProfileRef, UnfrozenPolicy, builtin,
};
use firn_sandbox::Enforcer;
use firn_sandbox::internal::doctor::plan_summary;
use firn_shell::Here;

const NEWEST_ABI: i32 = 11;

/// A new account with one repository, and nothing of this machine's environment.
fn ceiling(base: &str, home: &Path) -> Ceiling {
    let project = home.join("project");
    let variables = [("HOME", home), ("PATH", "/usr/bin:/bin".as_ref())];
    fs::create_dir_all(&project).unwrap();
    let mut git = Command::new("git");
    git.args(["init", "-q"]).current_dir(&project);
    assert!(git.env("HOME", home).status().unwrap().success());

    let request = PolicyRequest {
        foundation: Foundation::Base(BaseRequest {
            base: Some(ProfileRef::Name(base.into())),
            extend: Vec::new(),
            quick: Vec::new(),
        }),
        restrict: Vec::new(),
        keep_env: Vec::new(),
        settings: Vec::new(),
        pins: Vec::new(),
    };
    let ctx = FreezeCtx::new(&project, variables);
    let unfrozen = UnfrozenPolicy::evaluate(&request, &ctx, &Here::at(&ctx)).unwrap();
    Ceiling::freeze(&unfrozen, ctx, &GrantStack::root(), request.pins).unwrap()
}

#[test]
fn each_base_has_its_plan() {
    // The envelope's own /tmp would give a home under the host's another plan.
    let scratch = tempfile::tempdir_in("/var/tmp").unwrap();
    let home = scratch.path().canonicalize().unwrap();
    let tiers = [
        ("envelope", Enforcer::Envelope),
        ("supervised", Enforcer::Supervised),
    ];
    for (base, _) in builtin::BASES {
        let ceiling = ceiling(base, &home);
        let (stack, ctx, own) = (&ceiling.stack, &ceiling.ctx, ceiling.own_place());
        for (tier, enforcer) in tiers {
            let plan = |abi| plan_summary(stack.projection(), ctx.cwd(), enforcer, Some(abi));
            let plans: Vec<_> = (1..=NEWEST_ABI)
                .map(|abi| (abi, plan(abi).unwrap()))
                .collect();
            let mut text = String::new();
            for alike in plans.chunk_by(|(_, one), (_, other)| one == other) {
                let ((first, plan), (last, _)) = (&alike[0], &alike[alike.len() - 1]);
                writeln!(text, "# Landlock ABI {first} to {last}\n\n{plan:#}").unwrap();
            }
            if let Some(own) = &own {
                text = text.replace(
                    own.directory().to_str().unwrap(),
                    "~/.cache/firn/own/PROJECT",
                );
            }
            let text = text.replace(home.to_str().unwrap(), "~");
            insta::assert_snapshot!(format!("{base}-{tier}"), text);
        }
    }
}
