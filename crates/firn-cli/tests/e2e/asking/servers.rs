//! Approvals in a script and in the MCP server, whose runs have many sandboxes.

use serde_json::json;

use super::await_question;
use crate::conversation::Conversation;
use crate::fixture::{Fixture, SECRET};
use crate::mcp::Server;
use crate::network::TIERS;

#[test]
fn a_script_has_it_for_its_own_files_and_its_later_commands() {
    for tier in TIERS {
        let fixture = Fixture::new();
        let code =
            "temp-file; sh -c 'echo own >/tmp/own'; sh; let text = from-string < ../outside/secret
            echo $text >seen; sh -c 'cat /tmp/own ../outside/secret >>seen'";
        let mut script =
            Conversation::of(&fixture, &["--ask", "--base=reasonable", tier, "-c", code]);
        fixture.firn(&["allow", "read", "../outside"]).succeeds();
        script.end().succeeds();
        assert_eq!(fixture.read("seen"), format!("{SECRET}\nown\n{SECRET}"));
    }
}

#[test]
fn a_grant_that_narrowed_nothing_before_keeps_an_approval_out() {
    for tier in TIERS {
        let fixture = Fixture::new();
        let record = "[fs: [write: [`cwd .], read: [`absolute /usr]]]";
        let base = format!("--base={}", fixture.profile("base", record));
        let code = format!("true; grant {record} {{ sh }}");
        let mut script = Conversation::of(&fixture, &["--ask", &base, tier, "-c", &code]);
        fixture.firn(&["allow", "read", "../outside"]).succeeds();
        script.sh("cat ../outside/secret").fails();
    }
}

#[test]
fn the_server_asks_and_lists_changes_only_under_those_flags() {
    let fixture = Fixture::new();
    let tools = |flags| Server::start(&fixture, flags).tools();
    assert_eq!(tools(&[]), ["shell", "ral", "why"]);
    assert_eq!(tools(&["--ask"]), ["shell", "ral", "why", "ask"]);
    assert_eq!(tools(&["--record"]), ["shell", "ral", "why", "changes"]);
    fixture
        .firn(&["mcp", "--ask", "--engine=true"])
        .exits(2)
        .says("an engine takes no approvals");
}

#[test]
fn a_model_asks_and_then_reviews_its_changes() {
    for tier in TIERS {
        let fixture = Fixture::new();
        let mut server = Server::start(&fixture, &["--ask", "--record", tier]);
        server.shell("cat ../outside/secret").fails_with("--read");
        server
            .call("ask", &json!({"request": "run sh"}))
            .fails_with("read PATH");
        let at_once = server.call("ask", &json!({"request": "read ~/.ssh"}));
        assert_eq!(at_once.field("allowed"), false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                assert_eq!(await_question(&fixture)["reason"], "to copy it");
                fixture.firn(&["allow", "read", "../outside"]).succeeds();
            });
            let question = json!({"request": "read ../outside", "reason": "to copy it"});
            assert_eq!(server.call("ask", &question).field("allowed"), true);
        });
        server.shell("cp ../outside/secret copy").prints("");
        let changes = server.call("changes", &json!({"diff": true}));
        assert_eq!(changes.field("changes")[0]["path"], "copy");
        assert!(
            changes.text().contains(&format!("+{SECRET}")),
            "{}",
            changes.0
        );
    }
}
