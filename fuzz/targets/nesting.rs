//! What a confined program sends to the firn outside. Its launch is planned, but nothing starts.

#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use firn_fuzz::assert_harmless;
use firn_fuzz::records::Records;
use firn_fuzz::tree::{self, ROOT};
use firn_grant::{Data, GrantStack, Origin, Policy, Request};
use firn_sandbox::internal::fuzz::{examine, requests};
use libfuzzer_sys::arbitrary::{Result, Unstructured};

/// No request begins with a byte from here on, so such an input is read as records.
const FIRST_OF_RECORDS: u8 = 0x80;
const SEEDS: usize = 60;

static OUTER: LazyLock<[GrantStack; 2]> = LazyLock::new(|| {
    let here = |paths: &[&str]| Data::list(paths.iter().map(|it| Data::tagged("cwd", *it)));
    let keys = Data::record([
        ("under", Data::tagged("cwd", "src")),
        ("names", Data::list(["*.pem".into()])),
    ]);
    let denied = [Data::tagged("cwd", "file"), Data::tagged("matching", keys)];
    let files = [
        ("read", here(&["."])),
        ("write", here(&["src"])),
        ("deny", Data::list(denied)),
    ];
    let programs = [
        (
            "allow",
            Data::list([Data::tagged("dir", Data::tag("path"))]),
        ),
        ("deny", Data::list([Data::tagged("name", "file")])),
    ];
    let hosts = [("allow", Data::list([Data::tagged("host", "example.test")]))];
    let records = [
        Data::record([("fs", Data::record(files)), ("net", Data::tag("offline"))]),
        Data::record([
            ("fs", Data::record([("write", here(&["."]))])),
            ("exec", Data::record(programs)),
            ("connect", Data::record(hosts)),
            ("limits", Data::record([("processes", Data::Int(64))])),
        ]),
    ];
    records.map(|record| ceiling(&record).unwrap())
});

fn ceiling(record: &Data) -> Option<GrantStack> {
    let (policy, _) = Policy::decode(record, &tree::ctx()).ok()?;
    let origin = Origin::new("the run's").outermost();
    Some(GrantStack::root().push(policy, origin))
}

fn project() -> PathBuf {
    tree::ctx().cwd().into()
}

fn receive(bytes: &[u8], outer: &GrantStack) {
    match examine(bytes, outer, &project()) {
        // The run's log words each refusal, and quotes the inner layers in it.
        Ok(stack) => {
            let refusal = stack.judge(Request::Write(project().join("src/new")));
            refusal.err().inspect(|it| assert_harmless(&it.to_string()));
        }
        Err(complaint) => assert_harmless(&complaint),
    }
}

/// Up to two, as records that do not decode are left out.
fn layers(records: &mut Records) -> Result<GrantStack> {
    let mut stack = GrantStack::root();
    for _ in 0..2 {
        if let Ok((policy, _)) = Policy::decode(&records.grant()?, &tree::ctx()) {
            stack = stack.push(policy, Origin::new("a layer"));
        }
    }
    Ok(stack)
}

fn sound_requests(records: &mut Records) -> Result<Vec<Vec<u8>>> {
    let mut layers = layers(records)?;
    if records.bytes.arbitrary()? {
        layers = layers.with_session_scratch(&project().join(records.path()?));
    }
    let program = project().join(records.path()?);
    Ok(requests(&layers, &program, &project()))
}

/// Few mutations of a request keep its paths consistent, so both stacks can come from records too.
fn receive_records(mut records: Records) -> Result<()> {
    let outer = ceiling(&records.grant()?);
    let mut launch = sound_requests(&mut records)?.remove(0);
    for _ in 0..records.bytes.int_in_range(0..=3)? {
        let index = records.bytes.choose_index(launch.len())?;
        launch[index] = records.bytes.arbitrary()?;
    }
    OUTER
        .iter()
        .chain(&outer)
        .for_each(|it| receive(&launch, it));
    Ok(())
}

/// Requests hold the scratch tree's path, which is new in each run, so they cannot be kept as files.
fn write_seeds(corpus: &Path) {
    let mut random = fastrand::Rng::with_seed(0);
    let from_noise = || {
        let noise: Vec<_> = (0..400).map(|_| random.u8(..240)).collect();
        let (bytes, root) = (Unstructured::new(&noise), &**ROOT);
        sound_requests(&mut Records { bytes, root }).ok()
    };
    let tool = project().join("out/tool");
    let plain = OUTER.iter().flat_map(|it| requests(it, &tool, &project()));
    let launches = std::iter::repeat_with(from_noise).flatten();
    let launches = launches.map(|mut it| it.remove(0));
    let rich = launches.filter(|it| it.len() > 500).take(SEEDS);
    for (number, seed) in plain.chain(rich).enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(
    init: env::var_os("FIRN_FUZZ_CORPUS").inspect(|it| write_seeds(it.as_ref())),
    |bytes: &[u8]| match bytes {
        [FIRST_OF_RECORDS..=u8::MAX, rest @ ..] => {
            let bytes = Unstructured::new(rest);
            let _ = receive_records(Records { bytes, root: &ROOT });
        }
        _ => OUTER.iter().for_each(|outer| receive(bytes, outer)),
    }
);
