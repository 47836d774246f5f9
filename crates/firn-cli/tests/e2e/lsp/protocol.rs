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
fn an_invalid_request_gets_its_id_or_null_and_a_response_gets_no_answer() {
    let fixture = Fixture::new();
    let mut client = Client::ready(&fixture);
    client.send(br#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": ""}}"#);
    for (body, id) in [
        (r#"{"id": 7, "method": 1}"#, json!(7)),
        (r#"{"id": null, "method": "exit"}"#, Value::Null),
        (r#"{"id": {}, "method": "shutdown"}"#, Value::Null),
        (r#"[8, "shutdown", null]"#, Value::Null),
    ] {
        client.send(body.as_bytes());
        let reply = client.receive();
        assert_eq!(reply["error"]["code"], -32600, "{body}");
        assert_eq!(reply.get("id"), Some(&id), "{body}");
    }
}

#[test]
fn a_charset_other_than_utf_8_is_an_error() {
    let fixture = Fixture::new();
    let mut client = Client::ready(&fixture);
    for (charset, code) in [("latin-1", -32600), ("utf8", -32601), ("\"UTF-8\"", -32601)] {
        let header = format!("Content-Type: application/vscode-jsonrpc; charset={charset}\r\n");
        client.write(header.as_bytes());
        assert_eq!(client.ask("$/unknown", json!({}))["error"]["code"], code);
    }
}

#[test]
fn half_of_a_surrogate_pair_loses_no_edit() {
    let fixture = Fixture::new();
    let mut client = Client::ready(&fixture);
    client.open("s.ral", "");
    let document = json!({"uri": client.uri("s.ral"), "version": 2});
    let params = json!({"textDocument": document, "contentChanges": [{"text": "TEXT"}]});
    let change = json!({"jsonrpc": "2.0", "method": "textDocument/didChange", "params": params});
    let text = r"echo '\ud83d \ud83d\ude00 \ude00 \\ud83d' $a";
    client.send(change.to_string().replace("TEXT", text).as_bytes());
    client.expect("s.ral", &[("0:21-23 error", "$a")]);
}

#[test]
fn a_client_gets_only_what_its_capabilities_name() {
    let fixture = Fixture::new();
    fixture.write("lib.ral", "upper 1");
    let (mut plain, mut able) = (Client::start(&fixture), Client::ready(&fixture));
    plain.initialize(json!({}));
    for (client, format, has_related) in [
        (&mut plain, "plaintext", false),
        (&mut able, "markdown", true),
    ] {
        let hover = client.at_cursor("hover", "let a = use 'lib.ral'; let ‸b = 1");
        assert_eq!(hover["contents"]["kind"], format);
        let error = &client.published[&client.uri("s.ral")]["diagnostics"][0];
        assert!(error["message"].as_str().unwrap().contains("lib.ral:1"));
        assert_eq!(error.get("relatedInformation").is_some(), has_related);
    }
    let tags = plain.at_cursor("completion", "return [fs: [read: [`‸]]]");
    let kinds = tags
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["kind"].as_u64());
    assert!(kinds.max().flatten().unwrap() <= 18);
}

#[test]
fn a_completion_stays_on_its_line_and_an_underscore_asks_again() {
    let fixture = Fixture::new();
    let mut client = Client::start(&fixture);
    let server = client.initialize(json!({}));
    let triggers = &server["capabilities"]["completionProvider"]["triggerCharacters"];
    assert!(triggers.as_array().unwrap().contains(&json!("_")));
    let mut offers = |text, label| {
        client
            .at_cursor("completion", text)
            .to_string()
            .contains(label)
    };
    assert!(offers("echo $_‸", "_ed-") && !offers("echo $‸", "\"_ed-"));
    assert!(offers("let r = [port: 1]\necho $r['p‸']", "port"));
    assert!(!offers("let r = [port: 1]\necho $r['p\n‸']", "port"));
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
