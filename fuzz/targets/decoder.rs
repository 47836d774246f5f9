//! Records through the decoder, frozen against a scratch tree, and then judged.

#![no_main]

use firn_fuzz::assert_harmless;
use firn_fuzz::records::Records;
use firn_fuzz::tree::{self, ROOT};
use firn_grant::internal::authoring::{Difference, compare};
use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy, Request};
use firn_lang::{NoModules, Source, check_profile};
use libfuzzer_sys::arbitrary::{Result, Unstructured};

fn decode(record: &Data, ctx: &FreezeCtx) -> Option<Policy> {
    let decoded = Policy::decode(record, ctx);
    let decoded = decoded.inspect_err(|error| assert_harmless(&error.to_string()));
    let (policy, warnings) = decoded.ok()?;
    for warning in warnings {
        assert_harmless(&warning.to_string());
    }
    // The checker takes whatever the decoder does. An empty record has no spelling.
    let text = format!("return {record}");
    if !text.contains("[:]")
        && let Err(error) = check_profile(Source::new("profile", text), &mut NoModules)
    {
        panic!("{error}");
    }
    Some(policy)
}

fn over_the_wire(policy: &Policy) -> Policy {
    serde_json::from_str(&serde_json::to_string(policy).unwrap()).unwrap()
}

fn examine(mut records: Records) -> Result<()> {
    let ctx = tree::ctx();
    let push = |stack: &GrantStack, policy| stack.push(policy, Origin::new("a layer"));

    let (mut stack, mut remote) = (GrantStack::root(), GrantStack::root());
    while !records.bytes.is_empty() && stack.layers().len() < 3 {
        let record = records.grant()?;
        let Some(mut policy) = decode(&record, &ctx) else {
            break;
        };
        let is_base = stack.layers().is_empty();
        if is_base {
            policy = policy.guarding_credentials();
        }
        remote = push(&remote, over_the_wire(&policy));
        let narrowed = push(&stack, policy);
        let mut gained = compare(&stack, &narrowed).gained;
        // Without a sandbox, a program needs no login from firn: it has the user's own.
        gained.retain(|it| !(is_base && matches!(it, Difference::Request(Request::Secret(_)))));
        assert!(gained.is_empty(), "{record} gave {gained:?}");
        narrowed.projection();

        let path = ctx.cwd().join(records.path()?);
        let requests = [Request::Read, Request::Write, Request::Run];
        for request in requests.map(|request| request(path.clone())) {
            let verdict = narrowed.judge(request.clone());
            assert_eq!(verdict.is_ok(), remote.judge(request.clone()).is_ok());
            match verdict {
                Ok(()) => assert!(stack.judge(request).is_ok(), "a layer widened"),
                Err(refusal) => assert_harmless(&refusal.to_string()),
            }
        }
        stack = narrowed;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes = Unstructured::new(bytes);
    let _ = examine(Records { bytes, root: &ROOT });
});
