//! What `show`, `why`, `diff`, `init` and `learn` say of hosts, variables, limits and patterns.

use serde_json::json;

use crate::fixture::Fixture;

const WHOLE: &str = "[
    fs: [write: [`cwd .], deny: [`matching [under: `cwd ., names: ['*.pem']]]],
    connect: [allow: [`host '*.a.test', `port 5432], deny: [`host up.a.test], publish: [3000]],
    env: [allow: ['APP_*'], deny: [APP_URL]],
    secrets: [`plain A_TOKEN],
    limits: [seconds: 600, memory: 4G, processes: 512],
]";

#[test]
fn show_lists_every_axis() {
    let fixture = Fixture::new();
    let profile = fixture.profile("whole", WHOLE);
    let shown = fixture.firn(&["show", "--base", &profile]);
    let json = fixture.firn(&["show", "--json", "--base", &profile]);
    for entry in [
        "*.pem",
        "*.a.test",
        "`port 5432",
        "up.a.test",
        "3000",
        "APP_*",
        "APP_URL",
        "`plain A_TOKEN",
    ] {
        shown.succeeds().says(entry);
        json.succeeds().says(entry);
    }
    shown.says("seconds: 600  memory: 4G  processes: 512");
    let limits = json!({"seconds": 600.0, "memory": 4_u64 << 30, "processes": 512});
    assert_eq!(json.json()["limits"], limits);
    assert_eq!(json.json()["network"], "managed");
}

#[test]
fn why_answers_for_every_axis_and_names_the_rule_or_the_remedy() {
    let fixture = Fixture::new();
    let profile = fixture.profile("whole", WHOLE);
    for (request, status, reason) in [
        ("read absent/a.pem", 1, "*.pem"),
        ("net b.a.test", 0, "*.a.test"),
        ("net up.a.test", 1, "up.a.test]"),
        ("net b.test", 1, "--allow-host b.test"),
        ("net 127.0.0.1:5432", 0, "`port 5432"),
        ("net 127.0.0.1:5433", 1, "--allow-port 5433"),
        ("publish 3000", 0, "3000"),
        ("publish 3001", 1, "--publish 3001"),
        ("env APP_X", 0, "APP_*"),
        ("env PATH", 0, "PATH"),
        ("env A_TOKEN", 0, "`plain A_TOKEN"),
        ("env APP_URL", 1, "deny: [APP_URL]"),
        ("env APP_TOKEN", 1, "--keep-env APP_TOKEN"),
        ("seconds 10m", 0, "600"),
        ("seconds 601", 1, "seconds: 600"),
        ("memory 5G", 1, "memory: 4G"),
        ("processes 513", 1, "processes: 512"),
    ] {
        for way in ["", "--engine \"$FIRN engine\""] {
            let verdict = fixture.sh(&format!("$FIRN why {way} --base {profile} {request}"));
            verdict.exits(status).says(reason);
        }
    }
}

#[test]
fn diff_gates_a_gain_on_each_axis_and_passes_the_way_back() {
    let fixture = Fixture::new();
    let old = fixture.profile("old", WHOLE);
    for (before, after, gain) in [
        ("'*.pem'", "'*.pem', '!a.pem'", "/a.pem (and whatever"),
        (
            "`port 5432",
            "`port 5432, `host '*.b.test:21', `host '*.b.test:22'",
            "up to 22",
        ),
        ("`port 5432", "`port 5432, `host b.test", "+ net b.test"),
        ("`port 5432", "`ports [from: 5432, to: 5440]", "5433"),
        ("`host up.a.test", "", "+ net up.a.test"),
        ("[3000]", "[3000, 3001]", "+ publish 3001"),
        ("[APP_URL]", "[]", "+ env APP_URL"),
        ("'APP_*'", "'APP*'", "named APP*"),
        (
            "`plain A_TOKEN",
            "`plain A_TOKEN, `plain B_TOKEN",
            "+ env B_TOKEN",
        ),
        ("seconds: 600, ", "", "+ seconds"),
        ("4G", "5G", "+ memory"),
        ("512", "513", "+ processes"),
    ] {
        let new = fixture.profile("new", &WHOLE.replace(before, after));
        fixture.firn(&["diff", &old, &new]).exits(1).says(gain);
        fixture.firn(&["diff", &new, &old]).exits(0);
    }
}

#[test]
fn init_and_learn_start_from_the_project_only_in_a_repository() {
    let fixture = Fixture::new();
    fixture.write("sub/input", "");
    let written = || {
        let learned = fixture.sh("cd sub && $FIRN learn -o ../../p.ral -- sh -c 'cat input >output' && mv ../../p.ral ../../last.ral && cat ../../last.ral");
        let starter = fixture.sh("cd sub && $FIRN init -");
        [
            learned.succeeds().stdout.clone(),
            starter.succeeds().stdout.clone(),
        ]
    };
    for text in written() {
        assert!(
            text.contains("`cwd ") && !text.contains("`project "),
            "{text}"
        );
    }
    fixture.repository(".");
    let [learned, starter] = written();
    assert!(
        learned.contains("`project sub") && !learned.contains("`cwd "),
        "{learned}"
    );
    assert!(starter.contains("`project ."), "{starter}");
}
