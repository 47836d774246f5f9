//! The tools as a model sees them, and their arguments.

use std::time::Duration;

use firn_host::Question;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Job, Work};

const USUAL_SECONDS: f64 = 120.0;
const MOST_SECONDS: f64 = 86_400.0;

pub(super) const INSTRUCTIONS: &str = "\
These tools run commands in a sandbox. Its policy is fixed until the server ends, and no call can \
widen it. When something is refused, the result says which rule refused it and which flag would \
permit it. Only the user can add a flag, so tell them; do not look for a way round. The policy:";

pub(super) const INSTRUCTIONS_WHEN_ASKING: &str = "\
These tools run commands in a sandbox. No call can widen its policy. When something is refused, the \
result says which rule refused it. If you need it, use `ask`, and the user decides; do not look for \
a way round. The policy at the start:";

const SHELL: &str = "\
Runs a command with `bash -c` (`sh -c` where there is no bash) in the sandbox, and returns its \
status, its output and what it was refused. Each call starts afresh in the project's directory, \
with no input; its background processes end with it. Files in $TMPDIR stay between calls.";

const RAL: &str = "\
Runs code in firn's typed shell, in the sandbox. Bindings stay between calls. Data is never split \
or globbed. `let n = wc -l < f` binds a command's output; `let s = 'text'`, `let xs = [a, b]`, \
`let r = [port: 80]`; \"$r[port]\" splices; `$[1 + 2]` computes; `!{cmd}` gives a command's value; \
`for $xs { |x| echo $x }`; `let c = from-json < f`; `a ? b` runs b if a fails, and there is no && \
or ||. The first failure stops the code. `help` lists the builtins.";

const WHY: &str = "Says whether the sandbox permits a request, which rule decides, and what would change that. It runs nothing.";

const GRANT: &str = "\
A grant record that narrows this call alone, such as [net: `offline] or \
[fs: [read: [`cwd .], write: [`cwd build]], exec: [allow: [`dir `system], deny: [`name curl]]]. \
An omitted key restricts nothing more.";

pub(super) fn all() -> Vec<Tool> {
    let job = |main: &str| {
        let timeout = format!("Seconds until it is killed; {USUAL_SECONDS} unless given.");
        schema(
            &[main],
            json!({
                main: { "type": "string" },
                "timeout": { "type": "number", "description": timeout },
                "grant": { "type": "string", "description": GRANT },
            }),
        )
    };
    let why = schema(
        &["request"],
        json!({ "request": { "type": "string", "description": Question::FORMS } }),
    );
    vec![
        Tool::new("shell", SHELL, job("command")),
        Tool::new("ral", RAL, job("code")),
        Tool::new("why", WHY, why).annotate(ToolAnnotations::new().read_only(true)),
    ]
}

pub(super) fn schema(required: &[&str], properties: Value) -> JsonObject {
    rmcp::model::object(json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    }))
}

// Unknown fields are errors: a misspelled `grant` must not run the call wider than was meant.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shell {
    command: String,
    timeout: Option<f64>,
    grant: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ral {
    code: String,
    timeout: Option<f64>,
    grant: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Why {
    request: String,
}

pub(super) enum ToolCall {
    Run(Job, Duration),
    Why(String),
}

impl ToolCall {
    /// `None` when there is no such tool.
    pub(super) fn parse(tool: &str, arguments: JsonObject) -> Option<Result<Self, String>> {
        Some(match tool {
            "shell" => decode(arguments).and_then(
                |Shell {
                     command,
                     timeout,
                     grant,
                 }| Self::job(Work::Shell(command), timeout, grant),
            ),
            "ral" => decode(arguments).and_then(
                |Ral {
                     code,
                     timeout,
                     grant,
                 }| Self::job(Work::Session(code), timeout, grant),
            ),
            "why" => decode(arguments).map(|Why { request }| Self::Why(request)),
            _ => return None,
        })
    }

    fn job(work: Work, seconds: Option<f64>, grant: Option<String>) -> Result<Self, String> {
        let seconds = seconds.unwrap_or(USUAL_SECONDS);
        if seconds <= 0.0 || seconds > MOST_SECONDS {
            return Err(format!(
                "`timeout` is in seconds, above 0 and at most {MOST_SECONDS}"
            ));
        }
        if matches!(&work, Work::Shell(line) if line.contains('\0')) {
            return Err("a command cannot hold a NUL character".to_owned());
        }
        // Some models fill in every parameter.
        let grant = grant.filter(|grant| !grant.trim().is_empty());
        Ok(Self::Run(
            Job {
                work,
                grant,
                explain: true,
            },
            Duration::from_secs_f64(seconds),
        ))
    }
}

pub(super) fn decode<T: serde::de::DeserializeOwned>(arguments: JsonObject) -> Result<T, String> {
    if arguments
        .get("grant")
        .is_some_and(|grant| !grant.is_string() && !grant.is_null())
    {
        return Err(format!("`grant` is a string, not JSON. {GRANT}"));
    }
    serde_json::from_value(arguments.into()).map_err(|error| error.to_string())
}
