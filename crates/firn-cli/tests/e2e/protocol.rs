//! `firn engine`, spoken to in the bytes that `docs/engine.md` describes.

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::engine::finish;
use crate::fixture::{FIRN, Fixture, SECRET};
use crate::manual::repository;

struct Client(Child);

fn frame(kind: u8, call: u32, payload: &[u8]) -> Vec<u8> {
    let length = u32::try_from(payload.len()).unwrap().to_be_bytes();
    [&[kind][..], &call.to_be_bytes(), &length, payload].concat()
}

fn message(call: u32, message: &Value) -> Vec<u8> {
    frame(b'M', call, message.to_string().as_bytes())
}

fn shell(line: &str) -> Value {
    json!({"run": {"work": {"shell": line}}})
}

fn attach(data: &Value) -> Value {
    json!({"attach": {"layers": [{"data": data, "flag": "--restrict", "author": "flag"}]}})
}

impl Client {
    fn greeting(fixture: &Fixture, greeting: &str) -> Self {
        let mut engine = fixture.command(FIRN);
        engine.arg("engine").stdin(Stdio::piped());
        engine.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut client = Self(engine.spawn().unwrap());
        assert_eq!(client.read(14), b"firn-engine 1\n");
        client.write(greeting.as_bytes());
        client
    }

    fn new(fixture: &Fixture) -> Self {
        Self::greeting(fixture, "firn-client 1\n")
    }

    fn attached(fixture: &Fixture, data: &Value) -> Self {
        let mut client = Self::new(fixture);
        let (reply, _) = client.ask(1, &attach(data));
        assert_eq!(reply, json!({"attached": {"warnings": []}}));
        client
    }

    /// An engine that has objected no longer reads.
    fn write(&mut self, bytes: &[u8]) {
        let _ = self.0.stdin.as_mut().unwrap().write_all(bytes);
    }

    fn read(&mut self, count: usize) -> Vec<u8> {
        let (mut bytes, stdout) = (vec![0; count], self.0.stdout.as_mut().unwrap());
        stdout.read_exact(&mut bytes).unwrap();
        bytes
    }

    /// The call's reply, and the standard output that came before it.
    fn ask(&mut self, call: u32, request: &Value) -> (Value, String) {
        self.write(&message(call, request));
        let mut output = String::new();
        loop {
            let head = self.read(9);
            assert_eq!(head[1..5], call.to_be_bytes());
            let payload = self.read(u32::from_be_bytes(head[5..].try_into().unwrap()) as usize);
            match head[0] {
                b'M' => return (serde_json::from_slice(&payload).unwrap(), output),
                b'1' => output += str::from_utf8(&payload).unwrap(),
                _ => {}
            }
        }
    }
}

#[test]
fn the_manuals_conversation_takes_place() {
    let page = std::fs::read_to_string(repository().join("docs/engine.md")).unwrap();
    let said = |arrow| -> Vec<Value> {
        let lines = page.lines().filter_map(|line| line.strip_prefix(arrow));
        let texts = lines.filter_map(|line| line.split_once(' '));
        texts.map(|(_, it)| it.parse().unwrap()).collect()
    };
    let (requests, replies) = (said("> M "), said("< M "));
    let fixture = Fixture::new();
    let mut client = Client::new(&fixture);
    let heard = (1..).zip(&requests).map(|(n, it)| client.ask(n, it).0);
    assert_eq!(heard.collect::<Vec<_>>(), replies);
    assert!(replies.len() >= 2);
    finish(client.0).succeeds().is_quiet();
}

#[test]
fn another_version_runs_nothing() {
    let fixture = Fixture::new();
    let mut client = Client::greeting(&fixture, "firn-client 2\n");
    client.write(
        &[
            message(1, &attach(&json!("unit"))),
            message(2, &shell("touch made")),
        ]
        .concat(),
    );
    finish(client.0).exits(2).says("version 2").prints("");
    assert!(!fixture.exists("made"));
}

#[test]
fn a_bad_frame_ends_the_connection_with_its_reason() {
    let touch = json!({"shell": "touch made"});
    let unread = message(2, &shell("sleep 600"));
    for (bytes, complaint) in [
        (b"GET / HTTP/1.1".to_vec(), "no frame begins"),
        (b"M\0\0\0\x02\xff\xff\xff\xff".to_vec(), "at most"),
        (b"M\0\0\0\x02\0\0\0\x09{".to_vec(), "lost"),
        (frame(b'M', 2, b"\x1b[2J"), "expected value"),
        (frame(b'M', 2, "[".repeat(100_000).as_bytes()), "broken"),
        (frame(b'1', 2, b"x"), "no output"),
        (
            message(2, &json!({"run": {"work": touch, "grnat": ""}})),
            "grnat",
        ),
        (message(2, &json!({"launch": touch})), "launch"),
        (message(2, &attach(&json!("unit"))), "already attached"),
        (unread.repeat(2), "used again"),
        (
            [unread.clone(), frame(b'0', 2, &[0; 65_536]).repeat(40)].concat(),
            "credit",
        ),
    ] {
        let fixture = Fixture::new();
        let mut client = Client::attached(&fixture, &json!("unit"));
        client.write(&bytes);
        finish(client.0).exits(2).says(complaint).lacks("\x1b");
        assert!(!fixture.exists("made"));
    }
}

#[test]
fn nothing_runs_before_a_policy_is_attached_or_after_one_is_refused() {
    let fixture = Fixture::new();
    let mut client = Client::new(&fixture);
    client.write(&message(1, &shell("touch made")));
    finish(client.0).exits(2).says("before `attach`");

    let mut client = Client::new(&fixture);
    let misspelled = json!({"record": {"nett": {"tag": ["offline", null]}}});
    let (reply, _) = client.ask(1, &attach(&misspelled));
    assert!(reply["failed"].as_str().unwrap().contains("nett"));
    client.write(&message(2, &shell("touch made")));
    finish(client.0).prints("");
    assert!(!fixture.exists("made"));
}

#[test]
fn a_link_planted_in_one_run_redirects_nothing_in_the_next() {
    let fixture = Fixture::new();
    fixture.write("data/secret", "plain");
    let place = |name| json!({"list": [{"tag": ["cwd", {"string": name}]}]});
    let fs = json!({"record": {"write": place("."), "read": place("data")}});
    let mut client = Client::attached(&fixture, &json!({"record": {"fs": fs}}));
    let plant = shell("cat data/secret; rm -r data && ln -s ../outside data");
    let (reply, output) = client.ask(2, &plant);
    assert_eq!((&reply["done"]["status"], &*output), (&json!(0), "plain"));
    fixture.sh("cat data/secret").prints(SECRET);
    let (reply, output) = client.ask(3, &shell("cat data/secret ../outside/secret"));
    assert_ne!(reply["done"]["status"], 0);
    assert_eq!(output, "");
    finish(client.0).succeeds();
}
