//! The life of a session, and what clients do differently.

use serde_json::{Value, json};

use super::client::Client;
use crate::fixture::Fixture;

#[test]
fn requests_are_answered_only_between_initialize_and_shutdown() {
    let fixture = Fixture::new();
    let mut client = Client::start(&fixture);
    let code = |client: &mut Client, method| client.ask(method, json!({}))["error"]["code"].clone();
    assert_eq!(code(&mut client, "textDocument/hover"), -32002);
    client.initialize(json!({}));
    assert_eq!(code(&mut client, "initialize"), -32600);
    assert_eq!(code(&mut client, "textDocument/rename"), -32601);
    assert_eq!(code(&mut client, "textDocument/hover"), -32602);
    assert_eq!(
        client.ask("shutdown", Value::Null).get("result"),
        Some(&Value::Null)
    );
    assert_eq!(code(&mut client, "textDocument/hover"), -32600);
    client.tell("exit", Value::Null);
    assert_eq!(client.leave(), 0);
}

#[test]
fn a_client_that_leaves_without_shutdown_gets_status_1() {
    let fixture = Fixture::new();
    let mut client = Client::ready(&fixture);
    client.tell("exit", Value::Null);
    assert_eq!(client.leave(), 1);
    let mut client = Client::ready(&fixture);
    client.write(b"Content-Length: 100\r\n\r\n{");
    assert_eq!(client.leave(), 1);
}

#[test]
fn a_malformed_message_is_answered_and_the_session_goes_on() {
    let fixture = Fixture::new();
    let mut client = Client::ready(&fixture);
    let deep = "[".repeat(100_000);
    for (body, code) in [
        (&b"{"[..], -32700),
        (b"\"\xff\"", -32700),
        (deep.as_bytes(), -32700),
        (b"[]", -32600),
        (br#"{"id": 1.5, "method": "shutdown"}"#, -32600),
    ] {
        client.send(body);
        assert_eq!(client.receive()["error"]["code"], code);
    }
    client.tell("$/unknown", json!({}));
    client.change("never-opened.ral", 2, json!([{"text": "x"}]));
    client.tell("textDocument/didOpen", json!({"textDocument": 1}));
    assert_eq!(client.receive()["method"], "window/logMessage");
    client.open("s.ral", "echo $a");
    client.expect("s.ral", &[("0:5-7 error", "$a")]);
}

#[test]
fn input_that_is_no_protocol_ends_the_server_with_a_reason() {
    let fixture = Fixture::new();
    fixture.put_firn_on_path();
    for input in [
        "echo hello",
        r"printf 'Content-Length: 99999999999999\r\n\r\n'",
        "head -c 99999 /dev/zero",
    ] {
        let outcome = fixture.sh(&format!("{input} | firn lsp"));
        outcome.exits(2).says("Content-Length");
    }
}

#[test]
fn positions_are_in_the_encoding_that_was_agreed() {
    let fixture = Fixture::new();
    for (offered, agreed, first, second) in [
        (json!(null), "utf-16", "0:10-12", "1:7-9"),
        (
            json!(["latin-1", "utf-8", "utf-16"]),
            "utf-8",
            "0:15-17",
            "1:8-10",
        ),
        (json!(["utf-32"]), "utf-32", "0:9-11", "1:7-9"),
    ] {
        let mut client = Client::start(&fixture);
        let answer = client.initialize(json!({"general": {"positionEncodings": offered}}));
        assert_eq!(answer["capabilities"]["positionEncoding"], agreed);
        client.open("s.ral", "\u{feff}echo é😀 $a\r\necho é $b\r\n");
        client.expect("s.ral", &[(first, "$a"), (second, "$b")]);
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_refused_as_they_are_by_check() {
    let fixture = Fixture::new();
    let mut client = Client::ready(&fixture);
    client.open("s.ral", "# A comment.\recho $a\r");
    client.expect("s.ral", &[("0:0-0 error", "CR alone")]);
}

#[test]
fn a_burst_of_edits_ends_in_the_diagnostics_of_the_last() {
    let fixture = Fixture::new();
    let mut client = Client::ready(&fixture);
    let edit = |line, from, to, text: &str| {
        let at = |character| json!({"line": line, "character": character});
        json!({"range": {"start": at(from), "end": at(to)}, "text": text})
    };
    client.open("s.ral", "ls\r\necho 😀 $\r\n");
    for version in 2..=200 {
        client.change("s.ral", version, json!([edit(1, 999, 999, "a")]));
    }
    client.change(
        "s.ral",
        201,
        json!([edit(1, 11, 999, ""), edit(99, 0, 0, "upper 1")]),
    );
    client.expect("s.ral", &[("1:8-11", "`$aa`"), ("2:6-7", "found Int")]);
    assert_eq!(client.published[&client.uri("s.ral")]["version"], 201);
}

#[test]
fn any_uri_comes_back_as_it_was_sent() {
    let fixture = Fixture::new();
    fixture.write("é [a]/lib.ral", "let n = 1");
    fixture.write("lib.ral", "let n = 1");
    let mut client = Client::ready(&fixture);
    for name in [
        "%C3%a9%20%5Ba%5D/s.ral",
        "é [a]/t.ral",
        "untitled:Untitled-1",
        "git:/x/s.ral?%7B%7D",
    ] {
        client.open(name, "let lib = use 'lib.ral'\nupper $lib[n]");
        client.expect(name, &[("1:6-13", "found Int")]);
        client.close(name);
        client.expect(name, &[]);
    }
}
