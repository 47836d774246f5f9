fn main() -> Result<(), Box<dyn std::error::Error>> {
use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};

let fs = Data::record([("read", Data::list([Data::tagged("cwd", "src")]))]);
let record = Data::record([("fs", fs), ("net", Data::tag("offline"))]);
let (policy, _warnings) = Policy::decode(&record, &FreezeCtx::of_process()?)?;
let stack = GrantStack::root().push(policy, Origin::new("the example"));

let sh = stack.admit("/bin/sh", &std::env::current_dir()?, None)?;
let script = "cat src/lib.rs >/dev/null && ! cat Cargo.toml";
let status = firn_sandbox::Command::new(sh).args(["-c", script]).status()?;
assert!(status.success());
Ok::<(), Box<dyn std::error::Error>>(())
}
