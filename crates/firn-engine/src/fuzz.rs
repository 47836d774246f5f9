//! What must hold of the engine's frames, whatever they carry. `fuzz/` drives this. No job runs.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use firn_grant::internal::authoring::compare;
use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};
use firn_host::{Ceiling, UnfrozenPolicy};
use firn_shell::Purpose;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::frame::{self, Frame, Role};
use super::message::{ClientMessage, EngineMessage};
use super::{Job, Work};

/// Reads `bytes` as what a client sends and as what an engine does, and gives what would be
/// said about them.
pub fn examine(bytes: &[u8], ctx: &FreezeCtx) -> Vec<String> {
    let mut said = Vec::new();
    // Few mutations keep a frame's length right, so each line is tried in a frame too.
    let lines = bytes.split(|&byte| byte == b'\n').flat_map(framed);
    for stream in [bytes, &lines.collect::<Vec<_>>()] {
        messages::<EngineMessage>(stream, Role::Engine, &mut said);
        for request in messages(stream, Role::Client, &mut said) {
            match request {
                ClientMessage::Attach(policy) => said.extend(only_narrows(&policy, ctx)),
                ClientMessage::Run(Job {
                    work: Work::Script { sources, .. },
                    ..
                }) => {
                    let library = firn_host::builtin::source;
                    let script = sources.unpack();
                    match script.and_then(|it| it.examine(Purpose::Script, library)) {
                        Ok(findings) => {
                            said.extend(findings.errors.iter().map(ToString::to_string))
                        }
                        Err(error) => said.push(error.render(false)),
                    }
                }
                _ => {}
            }
        }
    }
    said
}

fn framed(json: &[u8]) -> Vec<u8> {
    [b"M\0\0\0\x01", &(json.len() as u32).to_be_bytes()[..], json].concat()
}

fn messages<M: Serialize + DeserializeOwned>(
    stream: &[u8],
    from: Role,
    said: &mut Vec<String>,
) -> Vec<M> {
    let mut rest = stream;
    if let Err(error) = frame::expect_greeting(&mut rest, from) {
        said.push(error.to_string());
        rest = stream;
    }
    let mut messages = Vec::new();
    while let Some(frame) = frame::read(&mut rest).transpose() {
        match frame {
            Ok((_, Frame::Message(message))) => messages.push(message),
            Ok(_) => {}
            Err(error) => {
                said.push(error.to_string());
                break;
            }
        }
    }
    for message in &messages {
        let sent = serde_json::to_string(message).unwrap();
        let received: M = serde_json::from_str(&sent).unwrap();
        assert_eq!(serde_json::to_string(&received).unwrap(), sent);
    }
    messages
}

fn only_narrows(client: &UnfrozenPolicy, ctx: &FreezeCtx) -> Vec<String> {
    let fs = Data::record([("write", Data::list([Data::tagged("cwd", "src")]))]);
    let record = Data::record([("fs", fs), ("net", Data::tag("offline"))]);
    let (policy, _) = Policy::decode(&record, ctx).unwrap();
    let own = GrantStack::root().push(policy, Origin::new("the engine's"));
    match Ceiling::freeze(client, ctx.clone(), &own, Vec::new()) {
        Ok(Ceiling { stack, remarks, .. }) => {
            assert!(compare(&own, &stack).gained.is_empty(), "a client widened");
            remarks.into_iter().map(|remark| remark.text).collect()
        }
        Err(error) => vec![error.to_string()],
    }
}

#[test]
fn each_kind_of_message_is_reached() {
    let ctx = FreezeCtx::new("/nowhere/project", [("HOME", "/nowhere")]);
    for (message, complaint) in [
        (
            r#"{"attach":{"layers":[{"data":{"int":1},"flag":"--odd","author":"flag"}]}}"#,
            "--odd",
        ),
        (
            r#"{"run":{"work":{"script":{"sources":[{"name":"s","text":"$x"}],"args":[]}}}}"#,
            "nothing is bound",
        ),
        ("firn-client 1\nM\0\0\0\0\x7f\0\0\0", "at most"),
    ] {
        let said = examine(message.as_bytes(), &ctx).join("\n");
        assert!(said.contains(complaint), "{said}");
    }
}
