//! The life of a session with one client, and which message goes where.

use std::io::{self, Read, Write};

use firn_grant::FreezeCtx;
use firn_shell::Library;
use lsp_server::{ErrorCode, Message, Notification, Request, Response, ResponseError};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::{
    CompletionOptions, OneOf, ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::markup::Markup;
use crate::positions::Encoding;
use crate::profile::Evaluator;
use crate::transport::{self, Incoming};
use crate::workspace::{View, Workspace};
use crate::{completion, diagnostics, hover, params, subject, uri};

/// How the client left.
pub enum Ending {
    ShutDown,
    /// Without a `shutdown`.
    Abandoned,
}

/// Serves one client until it leaves. `here` is this process's directory and environment.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write,
    here: FreezeCtx,
    library: Library,
) -> io::Result<Ending> {
    let messages = transport::listen(input)?;
    let mut server = Server {
        output,
        here,
        library,
        state: State::New,
    };
    loop {
        // Changes that are already waiting make a check needless.
        let waiting = messages.try_recv().ok();
        if waiting.is_none() && server.publish_next()? {
            continue;
        }
        let Some(incoming) = waiting.or_else(|| messages.recv().ok()) else {
            break;
        };
        match incoming? {
            Incoming::Malformed(malformed) => malformed.answer(&mut server.output)?,
            Incoming::Message(Message::Request(request)) => server.answer(request)?,
            Incoming::Message(Message::Notification(it)) if it.method == told::Exit::METHOD => {
                break;
            }
            Incoming::Message(Message::Notification(it)) => server.hear(it)?,
            Incoming::Message(Message::Response(_)) | Incoming::Ignored => {}
        }
    }
    Ok(match server.state {
        State::ShutDown => Ending::ShutDown,
        _ => Ending::Abandoned,
    })
}

struct Server<W> {
    output: W,
    here: FreezeCtx,
    library: Library,
    state: State,
}

enum State {
    New,
    Running(Box<Session>),
    ShutDown,
}

struct Session {
    workspace: Workspace,
    evaluator: Evaluator,
    markup: Markup,
    can_watch_files: bool,
    takes_related_information: bool,
}

impl<W: Write> Server<W> {
    fn send(&mut self, message: impl Into<Message>) -> io::Result<()> {
        message.into().write(&mut self.output)
    }

    fn tell(&mut self, method: &str, params: Value) -> io::Result<()> {
        self.send(Notification::new(method.to_owned(), params))
    }

    /// Whether a document was due.
    fn publish_next(&mut self) -> io::Result<bool> {
        let State::Running(session) = &mut self.state else {
            return Ok(false);
        };
        let Some(view) = session.workspace.check_next() else {
            return Ok(false);
        };
        let params = diagnostics::of(view, &session.evaluator, session.takes_related_information);
        self.tell(told::PublishDiagnostics::METHOD, params)?;
        Ok(true)
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> io::Result<()> {
        while self.publish_next()? {}
        let response_result = match (&self.state, &*method) {
            (State::New, asked::Initialize::METHOD) => read(params).map(|it| self.initialize(it)),
            (State::New, _) => Err(error(
                ErrorCode::ServerNotInitialized,
                "send initialize first",
            )),
            (State::ShutDown, _) => Err(error(
                ErrorCode::InvalidRequest,
                "after shutdown, send only exit",
            )),
            (_, asked::Initialize::METHOD) => Err(error(
                ErrorCode::InvalidRequest,
                "send initialize only once",
            )),
            (_, asked::Shutdown::METHOD) => {
                self.state = State::ShutDown;
                Ok(Value::Null)
            }
            (State::Running(session), method) => session.answer(method, params),
        };
        self.send(Response {
            id,
            response_result,
        })
    }

    fn initialize(&mut self, params: params::Initialize) -> Value {
        let capability = |pointer| params.capabilities.pointer(pointer);
        let texts = |pointer| {
            let items = capability(pointer).and_then(Value::as_array);
            items.into_iter().flatten().filter_map(Value::as_str)
        };
        let encoding = Encoding::chosen_from(texts("/general/positionEncodings"));
        let folders = params.workspace_folders.iter().flatten().map(|it| &it.uri);
        let folders = folders
            .chain(&params.root_uri)
            .filter_map(|it| uri::to_path(it));
        let has = |pointer| capability(pointer) == Some(&Value::Bool(true));
        self.state = State::Running(Box::new(Session {
            workspace: Workspace::new(encoding, self.library, self.here.clone(), folders.collect()),
            evaluator: Evaluator::default(),
            markup: Markup::chosen_from(texts("/textDocument/hover/contentFormat")),
            can_watch_files: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            takes_related_information: has("/textDocument/publishDiagnostics/relatedInformation"),
        }));
        let about = json!({"name": "firn", "version": env!("CARGO_PKG_VERSION")});
        json!({"capabilities": capabilities(encoding), "serverInfo": about})
    }

    fn hear(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        let State::Running(session) = &mut self.state else {
            return Ok(());
        };
        let workspace = &mut session.workspace;
        let heard = match &*method {
            told::Initialized::METHOD if session.can_watch_files => return self.watch_files(),
            told::DidOpenTextDocument::METHOD => {
                read(params).map(|it: params::Open| workspace.open(it.text_document))
            }
            told::DidChangeTextDocument::METHOD => read(params).map(|it| workspace.change(it)),
            told::DidCloseTextDocument::METHOD => match read::<params::Close>(params) {
                Ok(params::Close { text_document }) => {
                    workspace.close(&text_document.uri);
                    let cleared = json!({"uri": text_document.uri, "diagnostics": []});
                    return self.tell(told::PublishDiagnostics::METHOD, cleared);
                }
                Err(error) => Err(error),
            },
            told::DidSaveTextDocument::METHOD | told::DidChangeWatchedFiles::METHOD => {
                workspace.forget_all();
                Ok(())
            }
            _ => Ok(()),
        };
        heard.or_else(|error| {
            let message = format!("{method} was ignored: {}", error.message);
            let entry = json!({"type": lsp_types::MessageType::ERROR, "message": message});
            self.tell(told::LogMessage::METHOD, entry)
        })
    }

    /// A module may change on disk without being open.
    fn watch_files(&mut self) -> io::Result<()> {
        let registration = json!({
            "id": "modules",
            "method": told::DidChangeWatchedFiles::METHOD,
            "registerOptions": {"watchers": [{"globPattern": "**/*.ral"}]},
        });
        let (id, method) = ("watch".to_owned().into(), asked::RegisterCapability::METHOD);
        self.send(Request::new(
            id,
            method.to_owned(),
            json!({"registrations": [registration]}),
        ))
    }
}

impl Session {
    fn answer(&self, method: &str, params: Value) -> Result<Value, ResponseError> {
        let at_cursor = |answer: &dyn Fn(View<'_>, usize) -> Value| {
            let at: params::At = read(params)?;
            let view = self.workspace.view(&at.text_document.uri);
            Ok(view.map_or(Value::Null, |it| answer(it, it.lines().offset(at.position))))
        };
        match method {
            asked::Completion::METHOD => at_cursor(&|view, at| json!(completion::at(view, at))),
            asked::HoverRequest::METHOD => {
                at_cursor(&|view, at| json!(hover::at(view, at, self.markup)))
            }
            asked::GotoDefinition::METHOD => {
                at_cursor(&|view, at| json!(subject::definition(view, at)))
            }
            _ => Err(error(
                ErrorCode::MethodNotFound,
                format!("firn does not answer {method}"),
            )),
        }
    }
}

fn capabilities(encoding: Encoding) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(lsp_types::SaveOptions::default().into()),
        ..TextDocumentSyncOptions::default()
    };
    ServerCapabilities {
        position_encoding: Some(encoding.kind()),
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions {
            // A client filters the list that it has, which lacks the names that begin with `_`.
            trigger_characters: Some(["$", "`", "[", "_"].map(String::from).into()),
            ..CompletionOptions::default()
        }),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        ..ServerCapabilities::default()
    }
}

fn read<P: DeserializeOwned>(params: Value) -> Result<P, ResponseError> {
    serde_json::from_value(params)
        .map_err(|cause| error(ErrorCode::InvalidParams, cause.to_string()))
}

fn error(code: ErrorCode, message: impl Into<String>) -> ResponseError {
    ResponseError {
        code: code as i32,
        message: message.into(),
        data: None,
    }
}
