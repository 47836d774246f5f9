//! Completion, hover and going to a definition.

use serde_json::{Value, json};

use super::client::{Client, range};
use crate::fixture::Fixture;

const LIBRARY: &str = "# Helpers.\n\n# Doubles a number.\nlet twice = { |n| $[$n * 2] }\nlet inner = use 'in ner.ral'\n";

fn project() -> Fixture {
    let fixture = Fixture::new();
    fixture.write("lib.ral", LIBRARY);
    fixture.write("in ner.ral", "\u{feff}let deep = 1\r\n");
    fixture
}

#[test]
fn completion_offers_what_suits_the_place() {
    let fixture = project();
    let mut client = Client::ready(&fixture);
    for (text, offered, withheld) in [
        ("grant [‸", "fs", "read"),
        ("grant [fs: [wr‸]] { }", "write", "exec"),
        ("let p = [net: `offline, fs: [\n ‸", "readonly", "net"),
        ("return [fs: [read: [`‸]]]", "xdg-cache", "matching"),
        ("return [exec: [allow: [`dir `‸", "cargo", "name"),
        ("let p = [secrets: [`sealed [‸", "hosts", "fs"),
        ("within [dir: a, ‸] { }", "jobs", "fs"),
        ("let again = with-retries [‸", "backoff", "jobs"),
        ("let a = [1,\nlet mine = { }\nm‸", "mine", "fs"),
        ("let mine = { }\nls | ‸", "mine", "_ed-get"),
        ("wi‸", "within", "cwd:"),
        (
            "let f = { |gone| }\nlet a = 1\necho \"😀 $‸\"\nlet later = 1",
            "a",
            "later",
        ),
        (
            "let f = { |gone| }\necho [!{try { |item| echo $‸",
            "item",
            "gone",
        ),
        ("let f = { ‸ }\nlet ahead = { }", "ahead", "fs"),
        ("let lib = use 'lib.ral'\necho $lib[‸", "twice", "map"),
        (
            "let base = use 'firn:reasonable'\nreturn $base[‸]",
            "trigger-names",
            "map",
        ),
    ] {
        let items = client.at_cursor("completion", text);
        let has = |label| {
            items
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["label"] == label)
        };
        assert!(has(offered) && !has(withheld), "{text}\n{items}");
    }
    assert_eq!(client.at_cursor("completion", "ls # ‸"), json!([]));
}

#[test]
fn a_completion_replaces_what_was_typed_and_explains_itself() {
    let fixture = project();
    let mut client = Client::ready(&fixture);
    for (text, label, replaced, written, about) in [
        (
            "grant [fs: [read: [`xdg-c‸",
            "xdg-cache",
            "0:20-25",
            "xdg-cache",
            "XDG_CACHE_HOME",
        ),
        (
            "grant [net: o‸",
            "offline",
            "0:12-13",
            "`offline",
            "No network",
        ),
        ("grant [f‸", "fs", "0:7-8", "fs: ", "Which files"),
        (
            "echo é; is-‸",
            "is-dir",
            "0:8-11",
            "is-dir",
            "String -> Bool",
        ),
        ("let n = [1]\necho $‸", "n", "1:6-6", "n", "[Int]"),
    ] {
        let items = client.at_cursor("completion", text);
        let item = items
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["label"] == label)
            .unwrap();
        assert_eq!(range(&item["textEdit"]["range"]), replaced);
        assert_eq!(item["textEdit"]["newText"], written);
        assert!(item.to_string().contains(about), "{item}");
    }
}

#[test]
fn hover_gives_the_type_the_documentation_and_the_real_path() {
    let fixture = project();
    fixture.sh("mkdir real; ln -s real link").succeeds();
    let (real, home) = (fixture.project.join("real"), fixture.home.join("x"));
    let (real, home) = (real.to_str().unwrap(), home.to_str().unwrap());
    let mut client = Client::ready(&fixture);
    for (text, parts) in [
        ("let x = 1\nlet x = [$x]\necho \"$‸x\"", &["x: [Int]"][..]),
        ("let x = 1\nlet x = [$‸x]", &["x: Int"]),
        ("for [a] { |it‸em|\n", &["item: String"]),
        (
            "ma‸p $upper [a]",
            &["(a -> b) -> [a] -> [b]", "Applies a function"],
        ),
        (
            "# Mine.\nlet map = { |s| upper $s }\nma‸p a",
            &["map: String -> String", "Mine."],
        ),
        (
            "let lib = use 'lib.ral'\n$lib[tw‸ice] 1",
            &["twice: Int -> Int", "Doubles a number."],
        ),
        ("use 'li‸b.ral'", &["/lib.ral", "Helpers."]),
        ("within [jo‸bs: 2] { }", &["at once"]),
        ("if not is-em‸pty [] { }", &["-> Bool"]),
        ("if true { } el‸se { }", &["no condition"]),
        ("let [tw‸ice: f] = use 'lib.ral'", &["Doubles a number."]),
        ("gu‸ard { } { }", &["clean-up"]),
        ("return [fs: [de‸ny: []]]", &["may not be read"]),
        (
            "return [fs: [read: [`c‸wd link]]]",
            &["working directory", real],
        ),
        ("let places = [`cwd 'li‸nk']", &[real]),
        ("let places = [`ho‸me x]", &[home]),
        ("let f = { |p| `c‸wd $p }", &["starts from"]),
        ("grant [exec: [allow: [`dir `sys‸tem]]] { }", &["/usr/bin"]),
        ("return [fs: [read: [`abs‸olute x]]]", &["cannot be frozen"]),
    ] {
        let hover = client.at_cursor("hover", text);
        let shown = hover["contents"]["value"].as_str().unwrap_or_default();
        assert!(parts.iter().all(|it| shown.contains(it)), "{text}\n{shown}");
    }
    for text in ["echo ma‸p", "ls # ma‸p", "echo '$‸map'", "‸"] {
        assert_eq!(client.at_cursor("hover", text), Value::Null, "{text}");
    }
}

#[test]
fn a_users_text_stays_text_in_a_hover() {
    let fixture = project();
    let text = "# ```\n# ![x](https://example.org/x) <b>\x1b\nlet ‸a = 1";
    let hover = Client::ready(&fixture).at_cursor("hover", text);
    let fenced = "````text\n```\n![x](https://example.org/x) <b>␛\n````";
    assert!(
        hover["contents"]["value"]
            .as_str()
            .unwrap()
            .ends_with(fenced),
        "{hover}"
    );

    let mut client = Client::start(&fixture);
    client.initialize(json!({"textDocument": {"hover": {"contentFormat": ["plaintext"]}}}));
    let plain = json!({"kind": "plaintext", "value": "a: Int"});
    assert_eq!(client.at_cursor("hover", "let ‸a = 1")["contents"], plain);
}

#[test]
fn a_definition_is_found_across_use() {
    let fixture = project();
    let mut client = Client::ready(&fixture);
    for (text, file, place) in [
        ("let a = 1\n{ |a| echo $‸a }", "s.ral", "1:3-4"),
        ("let a = 1\nlet f = { |a| }\necho $‸a [", "s.ral", "0:4-5"),
        ("let f = { ‸g }\nlet g = { f }", "s.ral", "1:4-5"),
        (
            "let lib = use 'lib.ral'\necho $l‸ib[twice]",
            "s.ral",
            "0:4-7",
        ),
        (
            "let lib = use 'lib.ral'\necho $lib[tw‸ice]",
            "lib.ral",
            "3:4-9",
        ),
        ("let [twice: f] = use 'lib.ral'\n‸f 1", "lib.ral", "3:4-9"),
        (
            "let lib = use 'lib.ral'\necho \"$lib[inner][de‸ep]\"",
            "in%20ner.ral",
            "0:4-8",
        ),
        ("let [tw‸ice: f] = use 'lib.ral'", "lib.ral", "3:4-9"),
        ("use 'l‸ib.ral'", "lib.ral", "0:0-0"),
        (
            "let [policy: p] = use 'firn:confined'\necho $‸p",
            "s.ral",
            "0:13-14",
        ),
    ] {
        let found = client.at_cursor("definition", text);
        assert_eq!(
            (&found["uri"], &*range(&found["range"])),
            (&json!(client.uri(file)), place),
            "{text}"
        );
    }
    for text in ["‸git\nls\nlet git = { }", "use 'firn:con‸fined'", "ec‸ho"] {
        assert_eq!(client.at_cursor("definition", text), Value::Null, "{text}");
    }
}
