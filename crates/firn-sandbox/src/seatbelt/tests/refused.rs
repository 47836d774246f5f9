//! What a launch on macOS is refused, or warned of.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::recording::{Change, Outcome, Witness};
use firn_grant::{Data, GrantStack};

use super::{World, launch, place, table, triggers};
use crate::Enforcer;
use crate::launch_spec::LaunchSpec;
use crate::seatbelt::refusals::{check, shortfall};

fn ports(to: i64) -> Data {
    let range = Data::record([("from", Data::Int(1)), ("to", Data::Int(to))]);
    table("connect", "allow", [Data::tagged("ports", range)])
}

fn secret(entry: Data) -> Data {
    Data::record([("secrets", Data::list([entry]))])
}

fn limit(key: &str, value: impl Into<Data>) -> Data {
    Data::record([("limits", Data::record([(key, value.into())]))])
}

#[test]
fn each_axis_that_seatbelt_cannot_hold_is_refused_with_its_reason() {
    let world = World::new(&[]);
    let sealed = [
        ("name", Data::from("A_TOKEN")),
        ("hosts", Data::list(["example.org".into()])),
    ];
    let names = Data::list(["*.pem".into()]);
    let pattern = Data::record([("under", place(".")), ("names", names)]);
    let pattern = Data::tagged("matching", pattern);
    let (lent, moves) = ("a sandbox's proxy", "moving a directory");
    for (record, reason) in [
        (secret(Data::tagged("sealed", Data::record(sealed))), lent),
        (secret(Data::tagged("git-login", "example.org")), lent),
        (secret(Data::tagged("ssh", "example.org")), lent),
        (secret(Data::tag("git-signing")), lent),
        (table("fs", "deny", [pattern.clone()]), moves),
        (table("fs", "readonly", [pattern]), moves),
        (
            table("connect", "publish", [Data::Int(3000)]),
            "other machines",
        ),
        (ports(1025), "at most 1,024"),
        (limit("memory", "4G"), "limits only time"),
        (limit("processes", Data::Int(100)), "limits only time"),
    ] {
        let refusal = check(&launch(&world.stack([&record]))).unwrap_err();
        assert!(refusal.to_string().contains(reason), "{refusal}");
    }
    for record in [
        secret(Data::tagged("plain", "A_TOKEN")),
        ports(1024),
        limit("seconds", Data::Int(60)),
    ] {
        check(&launch(&world.stack([&record]))).unwrap();
    }
}

#[derive(Debug)]
struct Bystander(File);

impl Witness for Bystander {
    fn trees(&self) -> &[PathBuf] {
        &[]
    }

    fn presence(&self) -> &File {
        &self.0
    }

    fn around(
        &self,
        _: &Change,
        _: Option<&Path>,
        _: &mut dyn FnMut() -> Outcome,
    ) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[test]
fn watching_recording_and_linuxs_tiers_are_refused() {
    let refusal = |change: &dyn Fn(&mut LaunchSpec)| {
        let mut spec = launch(&GrantStack::root());
        check(&spec).unwrap();
        change(&mut spec);
        check(&spec).unwrap_err().to_string()
    };
    let witness = Arc::new(Bystander(tempfile::tempfile().unwrap()));
    assert!(refusal(&|it| it.observer = Some(Arc::new(|_| ()))).contains("log stream"));
    assert!(refusal(&|it| it.witness = Some(witness.clone())).contains("before it is made"));
    for tier in [Enforcer::Envelope, Enforcer::Supervised] {
        assert!(refusal(&|it| it.enforcer = Some(tier)).contains("one of Linux's"));
    }
}

#[test]
fn held_files_come_with_a_warning_and_plain_exclusions_do_not() {
    let world = World::new(&[]);
    let warning = |entry| {
        shortfall(
            &world
                .stack([&table("fs", "readonly", [entry])])
                .projection(),
        )
    };
    assert!(warning(triggers(".", &[])).unwrap().contains("nested"));
    assert_eq!(warning(place(".git/hooks")), None);
}
