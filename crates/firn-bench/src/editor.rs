//! The language server: the time from a keystroke to its diagnostics.

use std::io::BufReader;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::measure::median;
use crate::row::absolute;

const LINES: usize = 2000;
const KEYSTROKES: usize = 51;

pub(crate) fn run(lab: &Lab) -> Result<()> {
    let step = |n| {
        format!(
            "let step-{n} = {{ |job|
    let files = filter {{ |name| re-match '[.]rs$' $name }} !{{list-dir $job[dir]}}
    grant [fs: [read: [`cwd .], write: [`cwd out/{n}]], exec: [allow: [`dir `system]]] {{
        for $files {{ |name| wc -l \"$job[dir]/$name\" >> out/{n}/sizes }}
    }}
    return $[!{{length $files}} * $job[weight]]
}}
echo !{{step-{n} [dir: src, weight: {n}]}}\n"
        )
    };
    let script: String = (0..LINES / 8).map(step).collect();
    let places: String = (3..LINES)
        .map(|n| format!("    `cwd part-{n},\n"))
        .collect();
    let profile = format!("let base = use 'firn:reasonable'\nreturn [fs: [read: [\n{places}]]]\n");
    for (what, text, errors) in [
        ("script", script.clone(), 0),
        (
            "script with 100 errors",
            script.replacen("$files {", "$fils {", 100),
            100,
        ),
        ("profile", profile, 0),
    ] {
        let time = per_keystroke(lab, &text, errors)?;
        let work = format!("Diagnostics for a 2,000-line {what}");
        absolute(&work, time.as_secs_f64() * 1e3, "ms", 100.0);
    }
    Ok(())
}

fn per_keystroke(lab: &Lab, text: &str, errors: usize) -> Result<Duration> {
    let mut firn = (lab
        .firn(["lsp"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped()))
    .spawn()?;
    let mut input = firn.stdin.take().context("no input")?;
    let mut output = BufReader::new(firn.stdout.take().context("no output")?);
    let mut exchange = |message: Message| {
        message.write(&mut input)?;
        Message::read(&mut output)?.context("the server has ended")
    };
    let tell = |method: &str, params: Value| {
        Notification::new(format!("textDocument/{method}"), params).into()
    };
    let uri = format!("file://{}/long.ral", lab.project.display());
    exchange(Request::new(1.into(), "initialize".into(), json!({"capabilities": {}})).into())?;
    exchange(tell(
        "didOpen",
        json!({"textDocument": {"uri": uri, "version": 0, "text": text}}),
    ))?;

    let start = json!({"line": 0, "character": 0});
    let space = json!([{"range": {"start": start, "end": start}, "text": " "}]);
    let mut times = Vec::new();
    for version in 1..=lab.rounds(KEYSTROKES) {
        let change =
            json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": space});
        let began = Instant::now();
        let published = serde_json::to_value(exchange(tell("didChange", change))?)?;
        times.push(began.elapsed());
        let found = published["params"]["diagnostics"].as_array().map(Vec::len);
        ensure!(
            found == Some(errors),
            "expected {errors} errors: {published}"
        );
    }
    drop(input);
    firn.wait()?;
    Ok(median(times))
}
