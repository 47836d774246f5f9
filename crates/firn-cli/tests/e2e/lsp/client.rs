//! An editor's side of the protocol.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::fixture::{FIRN, Fixture};

/// Marks the cursor in a text.
const CURSOR: char = '‸';

pub(super) struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    project: PathBuf,
    id: i32,
    /// The latest `publishDiagnostics` for each URI.
    pub(super) published: HashMap<String, Value>,
}

impl Client {
    pub(super) fn start(fixture: &Fixture) -> Self {
        let mut command = fixture.command(FIRN);
        command
            .args(["lsp", "--stdio"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        Self {
            replies: BufReader::new(server.stdout.take().unwrap()),
            server,
            project: fixture.project.clone(),
            id: 0,
            published: HashMap::new(),
        }
    }

    pub(super) fn ready(fixture: &Fixture) -> Self {
        let mut client = Self::start(fixture);
        client.initialize(json!({"textDocument": {
            "hover": {"contentFormat": ["markdown"]},
            "publishDiagnostics": {"relatedInformation": true},
        }}));
        client
    }

    pub(super) fn initialize(&mut self, capabilities: Value) -> Value {
        let params = json!({"rootUri": self.uri(""), "capabilities": capabilities});
        let reply = self.ask("initialize", params);
        self.tell("initialized", json!({}));
        reply["result"].clone()
    }

    /// A name with a colon is a URI already.
    pub(super) fn uri(&self, name: &str) -> String {
        match name.contains(':') {
            true => name.to_owned(),
            false => format!("file://{}/{name}", self.project.display()),
        }
    }

    pub(super) fn write(&mut self, bytes: &[u8]) {
        self.server
            .stdin
            .as_mut()
            .unwrap()
            .write_all(bytes)
            .unwrap();
    }

    pub(super) fn send(&mut self, body: &[u8]) {
        self.write(
            &[
                format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(),
                body,
            ]
            .concat(),
        );
    }

    pub(super) fn receive(&mut self) -> Value {
        let lines = (&mut self.replies).lines().map(Result::unwrap);
        let header: String = lines.take_while(|line| !line.is_empty()).collect();
        let mut body = vec![
            0;
            header
                .strip_prefix("Content-Length: ")
                .unwrap()
                .parse()
                .unwrap()
        ];
        self.replies.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    pub(super) fn tell(&mut self, method: &str, params: Value) {
        self.send(
            json!({"jsonrpc": "2.0", "method": method, "params": params})
                .to_string()
                .as_bytes(),
        );
    }

    pub(super) fn ask(&mut self, method: &str, params: Value) -> Value {
        self.id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.id, "method": method, "params": params});
        self.send(request.to_string().as_bytes());
        loop {
            let message = self.receive();
            if message["id"] == self.id {
                return message;
            }
            if message["method"] == "textDocument/publishDiagnostics" {
                let uri = message["params"]["uri"].as_str().unwrap().to_owned();
                self.published.insert(uri, message["params"].clone());
            }
        }
    }

    pub(super) fn open(&mut self, name: &str, text: &str) {
        let item = json!({"uri": self.uri(name), "languageId": "ral", "version": 1, "text": text});
        self.tell("textDocument/didOpen", json!({"textDocument": item}));
    }

    pub(super) fn change(&mut self, name: &str, version: i32, changes: Value) {
        let document = json!({"uri": self.uri(name), "version": version});
        self.tell(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": changes}),
        );
    }

    pub(super) fn close(&mut self, name: &str) {
        self.tell(
            "textDocument/didClose",
            json!({"textDocument": {"uri": self.uri(name)}}),
        );
    }

    /// Each as `LINE:FROM-TO SEVERITY MESSAGE`. They are all published before any reply.
    pub(super) fn diagnostics(&mut self, name: &str) -> Vec<String> {
        self.ask("test/barrier", Value::Null);
        let all = self.published[&self.uri(name)]["diagnostics"]
            .as_array()
            .unwrap();
        let shown = |it: &Value| {
            let severity = if it["severity"] == 1 {
                "error"
            } else {
                "warning"
            };
            format!(
                "{} {severity} {}",
                range(&it["range"]),
                it["message"].as_str().unwrap()
            )
        };
        all.iter().map(shown).collect()
    }

    /// Asserts one diagnostic for each of `expected`, which gives its start and a later part of it.
    #[track_caller]
    pub(super) fn expect(&mut self, name: &str, expected: &[(&str, &str)]) {
        let found = self.diagnostics(name);
        let fits = |(found, (start, part)): (&String, &(&str, &str))| {
            found.starts_with(start) && found.contains(part)
        };
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(fits),
            "{found:#?}"
        );
    }

    /// Opens `text` as `s.ral`, and asks about the place of its cursor.
    pub(super) fn at_cursor(&mut self, method: &str, text: &str) -> Value {
        let (before, after) = text.split_once(CURSOR).unwrap();
        self.open("s.ral", &format!("{before}{after}"));
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": before.matches('\n').count(), "character": character});
        let params = json!({"textDocument": {"uri": self.uri("s.ral")}, "position": position});
        self.ask(&format!("textDocument/{method}"), params)["result"].clone()
    }

    /// Closes the server's input, and gives its status.
    pub(super) fn leave(mut self) -> i32 {
        self.server.wait().unwrap().code().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

pub(super) fn range(range: &Value) -> String {
    let (start, end) = (&range["start"], &range["end"]);
    format!(
        "{}:{}-{}",
        start["line"], start["character"], end["character"]
    )
}
