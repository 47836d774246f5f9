//! `firn mcp`: an [`Executor`] offered to a model as tools.

mod capture;
mod extras;
mod outbox;
mod tools;
mod transport;

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use firn_process::signals::Listener;
use firn_process::{Signal, take_standard_streams};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::{Control, EngineError, Executor, Job, Outcome, STACK, Stop, Streams, Work, lock};
use capture::Capture;
pub use extras::{Extras, ListChanges};
use tools::ToolCall;
use transport::Lines;

/// Further calls wait their turn.
const CALLS_AT_ONCE: usize = 16;

/// How long a killed job may take to be gone. Only a hung engine needs it all.
const LAST_WAIT: Duration = Duration::from_secs(10);

const CANCELLED: &str = "the call was cancelled";

/// Serves standard input and output until the client hangs up, or a signal says to stop.
pub fn serve(executor: Arc<dyn Executor>, extras: Extras) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        // A sandbox's keeper takes the name of the thread that starts it.
        .thread_name("firn")
        .thread_stack_size(STACK)
        .build()?;
    let server = Server {
        summary: executor.show().map_err(io::Error::other)?.text,
        executor: Arc::downgrade(&executor),
        extras,
        turns: Semaphore::new(CALLS_AT_ONCE),
        session_turn: Semaphore::new(1),
    };
    let served = runtime.block_on(until_signalled(converse(server)));
    // Dropping the calls kills their jobs. A blocked write cannot be stopped, so
    // the jobs are awaited through the executor that they hold, which then removes its scratch.
    runtime.shutdown_background();
    let deadline = Instant::now() + LAST_WAIT;
    while Arc::strong_count(&executor) > 1 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
    served
}

async fn converse(server: Server) -> io::Result<()> {
    let (input, output) = take_standard_streams()?;
    match server.serve(Lines::open(input, output)?).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}

async fn until_signalled(work: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    let mut signals = Listener::new([Signal::TERM, Signal::INT, Signal::HUP])?;
    let (tell, signalled) = oneshot::channel();
    std::thread::Builder::new().spawn(move || tell.send(signals.next()))?;
    tokio::select! {
        outcome = work => outcome,
        _ = signalled => Ok(()),
    }
}

struct Server {
    summary: String,
    executor: Weak<dyn Executor>,
    extras: Extras,
    turns: Semaphore,
    /// So that `ral` calls run in order, and waiting does not count against their time.
    session_turn: Semaphore,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let instructions = match self.extras.asking {
            Some(_) => tools::INSTRUCTIONS_WHEN_ASKING,
            None => tools::INSTRUCTIONS,
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("firn", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{instructions}\n\n{}", self.summary))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page
            .and_then(|it| it.cursor)
            .is_some_and(|it| !it.is_empty())
        {
            let why = "the list has only one page, so leave the cursor out";
            return Err(ErrorData::invalid_params(why, None));
        }
        Ok(ListToolsResult::with_all_items(self.tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let answer = match ToolCall::parse(&request.name, arguments.clone()) {
            None => {
                let answer = tokio::select! {
                    () = context.ct.cancelled() => Some(Err(CANCELLED.to_owned())),
                    answer = self.extras.call(&request.name, arguments) => answer,
                };
                answer.ok_or_else(|| {
                    let names = Vec::from_iter(self.tools().into_iter().map(|it| it.name));
                    ErrorData::invalid_params(format!("the tools are {}", names.join(", ")), None)
                })?
            }
            Some(Ok(call)) => self.answer(call, context.ct.cancelled()).await,
            Some(Err(mistake)) => Err(format!("nothing ran: {mistake}")),
        };
        Ok(answer
            .unwrap_or_else(|why| CallToolResult::error(vec![ContentBlock::text(why)]))
            .into())
    }
}

/// Kills a job when its call goes away.
struct KillOnDrop(Arc<Control>);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.stop(Stop::Kill);
    }
}

impl Server {
    fn tools(&self) -> Vec<Tool> {
        tools::all()
            .into_iter()
            .chain(self.extras.tools())
            .collect()
    }

    async fn answer(
        &self,
        call: ToolCall,
        cancelled: impl Future<Output = ()>,
    ) -> Result<CallToolResult, String> {
        let executor = self.executor.upgrade().ok_or("the server is closing")?;
        let work = async {
            let _session = match &call {
                ToolCall::Run(
                    Job {
                        work: Work::Session(_),
                        ..
                    },
                    _,
                ) => Some(self.session_turn.acquire().await),
                _ => None,
            };
            let _turn = self.turns.acquire().await;
            match call {
                ToolCall::Run(job, limit) => run(executor, job, limit).await,
                ToolCall::Why(request) => why(executor, request).await,
            }
        };
        tokio::select! {
            biased;
            () = cancelled => Err(CANCELLED.to_owned()),
            answer = work => answer,
        }
    }
}

async fn why(executor: Arc<dyn Executor>, request: String) -> Result<CallToolResult, String> {
    let asked = timeout(
        LAST_WAIT,
        spawn_blocking(move || executor.why(request.trim())),
    )
    .await;
    let verdict = asked
        .map_err(|_| "the engine does not answer")?
        .map_err(|error| error.to_string())?
        .map_err(explain)?;
    let mut result = CallToolResult::success(vec![ContentBlock::text(verdict.text)]);
    result.structured_content = Some(verdict.json);
    Ok(result)
}

async fn run(
    executor: Arc<dyn Executor>,
    job: Job,
    limit: Duration,
) -> Result<CallToolResult, String> {
    let kill_on_drop = KillOnDrop(Arc::default());
    let capture = Arc::new(Mutex::new(Capture::default()));
    let (control, captured) = (kill_on_drop.0.clone(), capture.clone());
    let mut running = spawn_blocking(move || {
        let output = |stream, chunk: &[u8]| {
            lock(&captured).push(stream, chunk);
            Ok(())
        };
        // The server's own standard input is the client's messages.
        let stdin = File::open("/dev/null")?.into();
        executor.run(
            &job,
            Streams {
                stdin,
                output: &output,
            },
            &control,
        )
    });
    let (outcome, timed_out) = tokio::select! {
        outcome = &mut running => (outcome, None),
        () = sleep(limit) => {
            drop(kill_on_drop);
            let killed = Outcome { status: 137, refusals: String::new() };
            let outcome = match timeout(LAST_WAIT, running).await {
                // It was still waiting for its turn, or has not ended even now.
                Ok(Ok(Err(EngineError::Failed(_)))) | Err(_) => Ok(Ok(killed)),
                Ok(ended) => ended,
            };
            (outcome, Some(limit))
        }
    };
    let outcome = outcome
        .map_err(|error| error.to_string())?
        .map_err(explain)?;
    let result = lock(&capture).result(&outcome, timed_out);
    Ok(result)
}

fn explain(error: EngineError) -> String {
    match error {
        EngineError::Failed(why) => why,
        // Attaching again would freeze the policy again, over links that a command has planted.
        ended => format!("{ended}; ask the user to restart this server"),
    }
}
