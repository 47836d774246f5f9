fn main() -> Result<(), Box<dyn std::error::Error>> {
use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy, Request};

let write = Data::list([Data::tagged("cwd", "target")]);
let record = Data::record([("fs", Data::record([("write", write)]))]);
let (policy, _warnings) = Policy::decode(&record, &FreezeCtx::of_process()?)?;
let stack = GrantStack::root().push(policy, Origin::new("the build step"));

assert!(stack.judge(Request::Write("target/out".into())).is_ok());
let refusal = stack.judge(Request::Write("src/lib.rs".into())).unwrap_err();
assert!(refusal.to_string().contains("add fs: [write: [`cwd src/lib.rs]]"));
Ok::<(), Box<dyn std::error::Error>>(())
}
