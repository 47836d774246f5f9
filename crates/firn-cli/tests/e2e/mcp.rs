//! `firn mcp`, in raw JSON-RPC, so that bad input can be sent too. `tests/mcp` has the official client.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::engine::{STUBBORN, kill_engine, mortal_engine};
use crate::fixture::{FIRN, Fixture, SECRET, eventually};
use crate::terminal::{POLICIES, reader_is_gone};

pub(crate) struct Server {
    firn: Child,
    replies: BufReader<ChildStdout>,
    id: u32,
    instructions: String,
}

impl Server {
    pub(crate) fn start(fixture: &Fixture, flags: &[&str]) -> Self {
        Self::speaking("2025-11-25", fixture, flags)
    }

    fn speaking(revision: &str, fixture: &Fixture, flags: &[&str]) -> Self {
        let mut firn = fixture.command(FIRN);
        firn.arg("mcp").args(flags).env("A_TOKEN", SECRET);
        firn.env("OLDPWD", &fixture.outside);
        firn.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut firn = firn.stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self {
            replies: BufReader::new(firn.stdout.take().unwrap()),
            firn,
            id: 0,
            instructions: String::new(),
        };
        let client = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
        server.request("initialize", &hello);
        server.instructions = server.result()["instructions"].as_str().unwrap().into();
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        server
    }

    /// Here, and on an engine.
    fn both_ways(test: impl Fn(&Fixture, &mut Self)) {
        for flags in [&[][..], &["--engine", &format!("{FIRN} engine")]] {
            let fixture = Fixture::new();
            test(&fixture, &mut Self::start(&fixture, flags));
        }
    }

    fn send(&mut self, line: impl ToString) {
        let stdin = self.firn.stdin.as_mut().unwrap();
        writeln!(stdin, "{}", line.to_string()).unwrap();
    }

    fn request(&mut self, method: &str, params: &Value) {
        self.id += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.id, "method": method, "params": params}));
    }

    fn reply(&mut self) -> Value {
        let line = (&mut self.replies).lines().next().unwrap();
        line.unwrap().parse().unwrap()
    }

    /// Of the last request.
    fn result(&mut self) -> Value {
        let lines = (&mut self.replies).lines();
        let mut replies = lines.map(|line| line.unwrap().parse::<Value>().unwrap());
        replies.find(|reply| reply["id"] == self.id).unwrap()["result"].take()
    }

    fn begin(&mut self, tool: &str, arguments: &Value) {
        self.request("tools/call", &json!({"name": tool, "arguments": arguments}));
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: &Value) -> Answer {
        self.begin(tool, arguments);
        Answer(self.result())
    }

    pub(crate) fn shell(&mut self, command: &str) -> Answer {
        self.call("shell", &json!({"command": command}))
    }

    pub(crate) fn ral(&mut self, code: &str) -> Answer {
        self.call("ral", &json!({"code": code}))
    }

    pub(crate) fn tools(&mut self) -> Vec<String> {
        self.request("tools/list", &json!({}));
        let tools = self.result()["tools"].take();
        let names = tools
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["name"].as_str().unwrap());
        names.map(str::to_owned).collect()
    }

    fn still_serves(&mut self) {
        self.shell("echo a").prints("a\n");
        self.ral("echo b").prints("b\n");
    }

    fn count(&self, directory: &str) -> usize {
        let entries = fs::read_dir(format!("/proc/{}/{directory}", self.firn.id()));
        entries.unwrap().count()
    }

    fn peak_megabytes(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.firn.id())).unwrap();
        let (_, rest) = status.split_once("VmHWM:").unwrap();
        rest.split_whitespace()
            .next()
            .unwrap()
            .parse::<usize>()
            .unwrap()
            / 1024
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input.
        let status = self.firn.wait().unwrap();
        assert!(status.success() || std::thread::panicking(), "{status}");
    }
}

pub(crate) struct Answer(pub(crate) Value);

impl Answer {
    pub(crate) fn field(&self, name: &str) -> &Value {
        &self.0["structuredContent"][name]
    }

    pub(crate) fn text(&self) -> &str {
        self.0["content"][0]["text"].as_str().unwrap()
    }

    #[track_caller]
    pub(crate) fn prints(&self, text: &str) {
        assert!(
            self.0["isError"] == false && self.field("stdout") == text,
            "{}",
            self.0
        );
    }

    #[track_caller]
    pub(crate) fn fails_with(&self, text: &str) {
        let is_clear = self.text().contains(text) && !self.text().contains(SECRET);
        assert!(self.0["isError"] == true && is_clear, "{}", self.0);
    }
}

#[test]
fn each_call_has_limits_of_its_own() {
    let fixture = Fixture::new();
    let mut server = Server::start(&fixture, &["--timeout=2"]);
    server.shell("sleep 600").fails_with("time limit");
    server.ral("sleep 600").fails_with("status: 124");
    server.still_serves();
    let forks = "sleep 600 & sleep 600 & wait";
    let call = json!({"command": forks, "grant": "[limits: [processes: 2]]"});
    let answer = server.call("shell", &call);
    answer.fails_with("limit of 2 processes, set by this call's grant");
}

#[test]
fn a_result_has_the_status_both_streams_and_the_refusals() {
    Server::both_ways(|_, server| {
        let answer = server.shell("echo out; echo err >&2; exit 3");
        assert_eq!(answer.text(), "status: 3\nstdout:\nout\nstderr:\nerr\n");
        server.shell("cat ../outside/secret").fails_with("--read");
        server.ral("cat ../outside/secret").fails_with("--read");
        server.ral("echo x > ../outside/x").fails_with("--write");
        server.shell("echo \"[$A_TOKEN]\"; cat").prints("[]\n");
        let verdict = server.call("why", &json!({"request": "read ~/.ssh/id_test"}));
        assert_eq!(verdict.field("permitted"), false);
    });
}

#[test]
fn the_instructions_hold_what_show_prints() {
    let fixture = Fixture::new();
    let server = Server::start(&fixture, &["--base=confined"]);
    let shown = fixture.sh("A_TOKEN=x $FIRN show --base confined").stdout;
    assert!(shown.contains(".env") && server.instructions.ends_with(&shown));
}

#[test]
fn bindings_outlast_a_call_and_its_mistakes() {
    Server::both_ways(|_, server| {
        server.ral("let n = 21").prints("");
        server.ral("echo $[$n + 'a']").fails_with("status: 2");
        server.ral("exit 4").fails_with("status: 4");
        server.ral("return $[$n * 2]").prints("42\n");
    });
}

#[test]
fn scratch_lasts_as_long_as_the_server() {
    for policy in POLICIES {
        let fixture = Fixture::new();
        let mut server = Server::start(&fixture, policy);
        let made =
            server.shell("cd $TMPDIR; echo kept >f; mkdir -p d/e; chmod 0 d; printf %s $PWD");
        server.shell("cat $TMPDIR/f").prints("kept\n");
        server.ral("sh -c 'cat $TMPDIR/f'").prints("kept\n");
        let scratch = made.field("stdout").as_str().unwrap();
        assert!(fixture.exists(scratch));
        drop(server);
        assert!(!fixture.exists(scratch));
    }
}

#[test]
fn a_grant_narrows_one_call_and_widens_none() {
    Server::both_ways(|fixture, server| {
        let (narrow, wide) = ("[fs: [read: [`cwd .]]]", "[fs: [write: [`absolute /]]]");
        for (tool, key) in [("shell", "command"), ("ral", "code")] {
            let mut call = |text, grant| server.call(tool, &json!({key: text, "grant": grant}));
            call("echo x > f", narrow).fails_with("this call's grant");
            call("echo x > f", "[nett: `offline]").fails_with("nett");
            assert!(!fixture.exists("f"));
            call("echo x > f; rm f", "").prints("");
            call("cat ../outside/secret", wide).fails_with("refused");
        }
    });
}

#[test]
fn the_shell_is_bash_or_else_sh() {
    let fixture = Fixture::new();
    let mut server = Server::start(&fixture, &[]);
    let mut under = |grant| server.call("shell", &json!({"command": "echo $0", "grant": grant}));
    under("").prints("bash\n");
    under("[exec: [allow: [`name sh]]]").prints("sh\n");
    under("[exec: [allow: [`name ls]]]").fails_with("`name bash");
}

#[test]
fn no_call_alters_a_profile_in_use() {
    let fixture = Fixture::new();
    let profile = "return [fs: [write: [`cwd .]]]";
    fixture.write("p.ral", profile);
    let mut server = Server::start(&fixture, &["--base=p.ral"]);
    server.shell("echo >other").prints("");
    server
        .shell("echo >p.ral || mv other p.ral")
        .fails_with("p.ral");
    server.ral("echo > p.ral").fails_with("p.ral");
    assert_eq!(fixture.read("p.ral"), profile);
}

#[test]
fn bad_input_is_answered_and_the_server_goes_on() {
    let fixture = Fixture::new();
    let mut server = Server::start(&fixture, &[]);
    for (mut arguments, complaint) in [
        (json!({"grnat": "[]"}), "grnat"),
        (json!({"grant": {"net": "offline"}}), "is a string"),
        (json!({"timeout": 0}), "seconds"),
        (json!({"timeout": 1e300}), "seconds"),
    ] {
        arguments["command"] = "touch made".into();
        server.call("shell", &arguments).fails_with(complaint);
    }
    assert!(!fixture.exists("made"));
    server.shell("echo \0").fails_with("NUL");
    server.shell(&"x".repeat(7 << 20)).fails_with("too long");
    let unknown = server.call("why", &json!({"request": "eat it"}));
    unknown.fails_with("read PATH");
    for line in ["garbage", "{}", "[1]", "", &"x".repeat(17 << 20)] {
        server.send(line);
    }
    server.still_serves();
}

#[test]
fn a_request_that_cannot_be_read_gets_an_error_with_its_id() {
    let fixture = Fixture::new();
    let mut server = Server::start(&fixture, &[]);
    let call = |command: &str| {
        let params = format!(r#"{{"name": "shell", "arguments": {{"command": "{command}"}}}}"#);
        format!(r#"{{"jsonrpc": "2.0", "id": "c", "method": "tools/call", "params": {params}}}"#)
    };
    // None of these is answered.
    server.send(r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 1}"#);
    server.send(r#"{"jsonrpc": "2.0", "id": null, "error": 1}"#);
    server.send(" \r");
    for (line, code, id) in [
        ("{", -32700, Value::Null),
        (&call(r"echo \ud83d"), -32700, json!("c")),
        (&call(&"x".repeat(17 << 20)), -32600, json!("c")),
        (r#"{"method": "ping", "id": 7}"#, -32600, json!(7)),
        (
            r#"{"jsonrpc": "2.0", "id": null, "method": "ping"}"#,
            -32600,
            Value::Null,
        ),
        ("[]", -32600, Value::Null),
        (&format!("[{}1]", "1,".repeat(1000)), -32600, Value::Null),
        (
            r#"{"jsonrpc": "2.0", "id": 8, "method": "tools/list", "params": {"cursor": "x"}}"#,
            -32602,
            json!(8),
        ),
    ] {
        server.send(line);
        let reply = server.reply();
        assert!(
            reply["error"]["code"] == code && reply["id"] == id,
            "{line:.80}\n{reply}"
        );
    }
    server.still_serves();
}

#[test]
fn a_batch_gets_one_answer_without_the_calls_that_were_cancelled() {
    let fixture = Fixture::new();
    let mut server = Server::speaking("2025-03-26", &fixture, &[]);
    let call = |id: &str, command: &str| {
        let params = json!({"name": "shell", "arguments": {"command": command}});
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
    };
    let cancel = |id: &str| json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    server.send(json!([cancel("unknown")]));
    server.send(json!([
        call("quick", "echo a"),
        1,
        cancel("unknown"),
        call("slow", STUBBORN)
    ]));
    eventually("the job's start", || fixture.exists("up"));
    server.send(cancel("slow"));
    let answers = server.reply();
    let [invalid, quick] = &answers.as_array().unwrap()[..] else {
        panic!("{answers}");
    };
    assert_eq!(invalid["error"]["code"], -32600);
    assert_eq!(quick["id"], "quick");
    Answer(quick["result"].clone()).prints("a\n");
    eventually("the job's end", || reader_is_gone(&fixture));
    server.still_serves();
}

#[test]
fn a_command_that_never_ends_is_killed_with_its_children() {
    for policy in POLICIES {
        let fixture = Fixture::new();
        fixture.program("stubborn", STUBBORN);
        let mut server = Server::start(&fixture, policy);
        for (tool, key) in [("shell", "command"), ("ral", "code")] {
            let answer = server.call(tool, &json!({key: "./stubborn", "timeout": 1}));
            answer.fails_with("timed out after 1 s");
            eventually("the job's end", || {
                !fixture.exists("up") || reader_is_gone(&fixture)
            });
        }
        let spin = json!({"code": "let spin = { spin }; spin", "timeout": 0.2});
        server.call("ral", &spin).fails_with("timed out");
        server.still_serves();
    }
}

#[test]
fn cancelling_a_call_or_hanging_up_ends_its_processes() {
    Server::both_ways(|fixture, server| {
        for hangs_up in [false, true] {
            server.begin("shell", &json!({"command": STUBBORN, "timeout": 3600}));
            eventually("the job's start", || fixture.exists("up"));
            server.still_serves();
            assert!(!reader_is_gone(fixture));
            if hangs_up {
                drop(server.firn.stdin.take());
            } else {
                let params = json!({"requestId": server.id - 2});
                server.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
            }
            eventually("the job's end", || reader_is_gone(fixture));
            fixture.sh("rm up").succeeds();
        }
    });
}

#[test]
fn a_gigabyte_of_output_is_cut_in_bounded_memory() {
    Server::both_ways(|_, server| {
        let answer = server.shell("echo first; head -c 1000000000 /dev/zero; echo last");
        assert_eq!(answer.field("truncated"), true);
        for part in ["first", "bytes of output were cut", "last"] {
            assert!(answer.text().contains(part));
        }
        assert!(answer.text().len() < 30_000 && server.peak_megabytes() < 60);
        server.still_serves();
    });
}

#[test]
fn a_killed_engine_fails_each_call_with_the_remedy() {
    let fixture = Fixture::new();
    let mut server = Server::start(&fixture, &[&mortal_engine(&fixture)]);
    server.begin("shell", &json!({"command": STUBBORN}));
    eventually("the job's start", || fixture.exists("up"));
    kill_engine(&fixture);
    Answer(server.result()).fails_with("lost");
    server.shell("true").fails_with("restart this server");
}

#[test]
fn a_mistake_in_a_grant_with_a_later_word_ends_only_its_own_call() {
    Server::both_ways(|_, server| {
        let arguments = json!({"command": "true", "grant": "[env: [alow: []]]"});
        server.call("shell", &arguments).fails_with("allow");
        server.still_serves();
    });
}

#[test]
fn calls_leak_no_descriptor_or_thread() {
    let fixture = Fixture::new();
    let mut server = Server::start(&fixture, &[]);
    server.still_serves();
    let before = server.count("fd") + server.count("task");
    (0..50).for_each(|_| server.still_serves());
    let is_level = || server.count("fd") + server.count("task") <= before + 4;
    eventually("the counts to settle", is_level);
}

#[test]
fn a_command_may_be_longer_than_one_argument() {
    Server::both_ways(|fixture, server| {
        let text = "é '$x' \"y\" \\n %s\n".repeat(20_000);
        let command = format!("cat >big <<'END'\n{text}END\necho $# >count");
        server.call("shell", &json!({"command": command}));
        assert!(fixture.read("big") == text);
        assert_eq!(fixture.read("count"), "0\n");
    });
}

#[test]
fn both_tools_share_one_tmp() {
    Server::both_ways(|fixture, server| {
        if crate::grant_blocks::shares_envelopes(fixture) {
            server.call("ral", &json!({"code": "sh -c 'echo kept >/tmp/note'"}));
            server.shell("cp /tmp/note .");
            assert_eq!(fixture.read("note"), "kept\n");
        }
    });
}

#[test]
fn a_calls_grant_narrows_its_variables_and_paths_and_gets_back_no_credential() {
    Server::both_ways(|fixture, server| {
        fixture.write("a.pem", SECRET);
        let pattern =
            "[fs: [write: [`cwd .], deny: [`matching [under: `cwd ., names: ['*.pem']]]]]";
        for (tool, key) in [("shell", "command"), ("ral", "code")] {
            let mut call = |text, grant| server.call(tool, &json!({key: text, "grant": grant}));
            call("printenv LANG", "[env: [allow: ['*'], deny: [LANG]]]").fails_with("status: 1");
            call("printenv LANG", "[net: `offline]").prints("C.UTF-8\n");
            call("printenv A_TOKEN", "[secrets: [`plain A_TOKEN]]").fails_with("status: 1");
            call("cat a.pem", pattern).fails_with("*.pem");
            call("cat a.pem", "[net: `offline]").prints(SECRET);
        }
    });
}

#[test]
fn a_refused_host_is_told_to_the_call_that_asked_for_it() {
    let fixture = Fixture::new();
    let mut server = Server::start(&fixture, &[]);
    server.begin(
        "shell",
        &json!({"command": "touch up; until [ -e done ]; do sleep 0.1; done"}),
    );
    eventually("the first call", || fixture.exists("up"));
    let grant = "[connect: [allow: [`host a.test]]]";
    for _ in 0..2 {
        let answer = server.call(
            "shell",
            &json!({"command": "curl -sf b.test", "grant": grant}),
        );
        assert!(
            answer
                .field("refusals")
                .as_str()
                .unwrap()
                .contains("b.test")
        );
    }
    fixture.write("done", "");
    let latest = std::mem::replace(&mut server.id, 2);
    assert_eq!(Answer(server.result()).field("refusals"), "");
    server.id = latest;
}
