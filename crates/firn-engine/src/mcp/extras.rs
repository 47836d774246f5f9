//! The tools that a server has only under some flags. None of them approves or undoes.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use firn_grant::Request;
use firn_host::{Ceiling, Question, USUAL_WAIT};
use firn_sandbox::internal::{Petition, Wish};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::json;
use tokio::task::spawn_blocking;

use super::tools::{decode, schema};
use crate::{Advice, Description};

const FORMS: &str = "`read PATH`, `write PATH` or `net HOST[:PORT]`";
/// The bytes of text in one result.
const LONGEST_TEXT: usize = 24 << 10;
const MOST_LISTED: usize = 500;

const ASK: &str = "\
Asks the user to add one place or host to the sandbox's policy, and waits for the answer. Ask for \
the least that will do. Tell the user that you are asking, as they answer outside this conversation, \
with";

const CHANGES: &str = "\
Lists the files that these tools have created, modified or deleted since the server started. Files \
that can run later come first.";

/// Lists a run's changes at or beneath some paths, or all of them, with or without their lines.
pub type ListChanges = fn(&[PathBuf], bool) -> Result<Description, String>;

#[derive(Clone, Default)]
pub struct Extras {
    /// Set if the run asks.
    pub asking: Option<Arc<Ceiling>>,
    /// Set if it is recorded.
    pub changes: Option<ListChanges>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ask {
    request: String,
    reason: Option<String>,
    wait: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Changes {
    paths: Option<Vec<PathBuf>>,
    diff: Option<bool>,
}

/// Ends a wait when its call goes away.
#[derive(Default)]
struct GoneOnDrop(Arc<AtomicBool>);

impl Drop for GoneOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Extras {
    pub(super) fn tools(&self) -> impl Iterator<Item = Tool> {
        let ask = self.asking.as_ref().map(|_| {
            let wait = format!("Seconds to wait; {} unless given.", USUAL_WAIT.as_secs());
            let properties = json!({
                "request": { "type": "string", "description": FORMS },
                "reason": { "type": "string", "description": "Why you need it, in a sentence." },
                "wait": { "type": "number", "description": wait },
            });
            Tool::new(
                "ask",
                format!("{ASK} {}.", Advice::Answer),
                schema(&["request"], properties),
            )
        });
        let changes = self.changes.map(|_| {
            let properties = json!({
                "paths": { "type": "array", "items": { "type": "string" }, "description": "Only these, and what lies in them." },
                "diff": { "type": "boolean", "description": "Show the lines that changed too." },
            });
            let tool = Tool::new("changes", CHANGES, schema(&[], properties));
            tool.annotate(ToolAnnotations::new().read_only(true))
        });
        ask.into_iter().chain(changes)
    }

    /// `None` when there is no such tool.
    pub(super) async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
    ) -> Option<Result<CallToolResult, String>> {
        Some(match tool {
            "ask" => ask(self.asking.clone()?, arguments).await,
            "changes" => changes(self.changes?, arguments).await,
            _ => return None,
        })
    }
}

async fn ask(ceiling: Arc<Ceiling>, arguments: JsonObject) -> Result<CallToolResult, String> {
    let Ask {
        request,
        reason,
        wait,
    } = decode(arguments)?;
    let absolute = |path| ceiling.ctx.cwd().join(path).into_os_string();
    let wish = match Question::parse(request.trim()).map(|it| it.with_home(ceiling.ctx.home())) {
        Ok(Question::Request(Request::Read(path))) => Wish::Read(absolute(path)),
        Ok(Question::Request(Request::Write(path))) => Wish::Write(absolute(path)),
        Ok(Question::Connect(destination)) => Wish::Net(destination.to_string()),
        _ => return Err(format!("nobody was asked: a request is {FORMS}")),
    };
    let wait = wait.map_or(Ok(USUAL_WAIT), Duration::try_from_secs_f64);
    let wait = wait.map_err(|_| "nobody was asked: `wait` is in seconds, from 0 up")?;
    let call = GoneOnDrop::default();
    let gone = Arc::clone(&call.0);
    let answer = spawn_blocking(move || {
        let live = ceiling.live.as_ref().ok_or("nobody can be asked")?;
        live.ask(&ceiling, Petition { wish, reason, wait }, &|| {
            gone.load(Ordering::Relaxed)
        })
    });
    let answer = answer.await.map_err(|error| error.to_string())?;
    let text = answer.clone().err().unwrap_or_else(|| "allowed".into());
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = Some(json!({ "allowed": answer.is_ok(), "why_not": answer.err() }));
    Ok(result)
}

async fn changes(list: ListChanges, arguments: JsonObject) -> Result<CallToolResult, String> {
    let Changes { paths, diff } = decode(arguments)?;
    let listed = spawn_blocking(move || list(&paths.unwrap_or_default(), diff.unwrap_or_default()));
    let Description { mut text, mut json } = listed.await.map_err(|error| error.to_string())??;
    let mut is_truncated = text.len() > LONGEST_TEXT;
    if is_truncated {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        text += "\n[the rest is cut; name some paths to see theirs]";
    }
    if let Some(all) = json["changes"].as_array_mut() {
        is_truncated |= all.len() > MOST_LISTED;
        all.truncate(MOST_LISTED);
    }
    json["truncated"] = is_truncated.into();
    json["text"] = text.as_str().into();
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = Some(json);
    Ok(result)
}
