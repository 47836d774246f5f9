//! The builtins that speak to the user, or act on the shell and its workers.

use std::time::UNIX_EPOCH;

use firn_grant::Verb;
use firn_grant::internal::authoring::Anchor;
use firn_grant::internal::messages::{nearest, word};
use firn_lang::Builtin as B;

use crate::cancel::Cancel;
use crate::error::{Error, Result, misdirected};
use crate::machine::Machine;
use crate::value::{Value, Worker};

impl Machine<'_> {
    pub(super) fn say(&mut self, builtin: B, words: &[Value]) -> Result<Value> {
        self.trace(builtin.name(), words)?;
        let mut line = String::new();
        for (index, value) in words.iter().enumerate() {
            let text = value.to_text(&mut self.meter)?;
            self.meter.charge_growth(line.len(), text.len())?;
            line.extend([if index > 0 { " " } else { "" }, &text]);
        }
        line.push('\n');
        let write = if builtin == B::Warn {
            Self::warn
        } else {
            Self::write
        };
        write(self, line.as_bytes()).map(|()| Value::Unit)
    }

    pub(super) fn shell_builtin(&mut self, builtin: B, args: &[Value]) -> Result<Value> {
        match (builtin, args) {
            (B::Args, []) => {
                let shared = &self.world.context("read a script's arguments")?.shared;
                return Ok(Value::list(shared.args.iter().map(String::as_str)));
            }
            (B::ScriptPath, []) => return self.script_path(),
            (B::UnixTime, []) => {
                self.world.context("ask the time")?;
                return Ok(Value::count(
                    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
                ));
            }
            (B::Env, []) => return self.variables(),
            (B::Cwd, []) => return Value::path(self.surroundings().cwd()),
            (B::Home, []) => return self.directory(Anchor::Home),
            (B::Ask, [prompt]) => {
                self.world.context("ask a question")?;
                self.warn(prompt.as_word()?.as_bytes())?;
                return self.read_line();
            }
            (B::Spawn, [block]) => {
                return self
                    .fork("use `spawn`")?
                    .spawn(block.clone())
                    .map(Value::Handle);
            }
            (B::Await, [handle]) => return self.await_worker(as_worker(handle)?),
            (B::Cancel, [handle]) => self.cancel_worker(as_worker(handle)?),
            (B::Cd, directory) => self.change_directory(directory.first()),
            (B::Exit, status) => {
                self.world.context("use `exit`")?;
                Err(Error::exit(
                    status
                        .first()
                        .map_or(Ok(0), |status| to_status(status, 0))?,
                ))
            }
            (B::Fail, [failure]) => Err(to_failure(failure)?),
            (B::Help, topic) => self.write(help(topic.first())?.as_bytes()),
            (B::Jobs, []) => {
                let list = self.world.context("list jobs")?.shared.jobs.list();
                self.write(list.as_bytes())
            }
            (B::Fg, number) => {
                let number = number.first().map(Value::as_count).transpose()?;
                self.world
                    .context("continue a job")?
                    .shared
                    .jobs
                    .bring_back(number)
                    .map(drop)
            }
            _ => misdirected(builtin),
        }?;
        Ok(Value::Unit)
    }

    fn script_path(&mut self) -> Result<Value> {
        let source = self.site.source.clone();
        let shared = &self.world.context("use `script-path`")?.shared;
        Value::path(shared.sources.file_of(&source).ok_or_else(|| {
            Error::new("this code has no path, as it is not a file on this machine")
                .with_help("run it as `firn FILE`, or start from `cwd` or `project-root`")
        })?)
    }

    fn variables(&mut self) -> Result<Value> {
        let variables = self.surroundings().variables();
        let size =
            |(name, value): &(String, String)| name.len() + value.len() + 2 * size_of::<Value>();
        self.meter.charge_bytes(variables.iter().map(size).sum())?;
        Ok(Value::table(
            variables
                .into_iter()
                .map(|(name, value)| (name, value.into())),
        ))
    }

    fn change_directory(&mut self, directory: Option<&Value>) -> Result<()> {
        self.world.context("use `cd`")?.require(Verb::Chdir)?;
        let directory = directory
            .cloned()
            .map_or_else(|| self.directory(Anchor::Home), Ok)?;
        self.trace("cd", [&directory])?;
        let directory = directory.as_word()?;
        let moved = (self.world.context("use `cd`")?).move_to((*directory).as_ref());
        moved.map_err(|error| match &*directory {
            "-" => {
                error.with_help("to visit a directory and come back, write within [dir: D] { … }")
            }
            _ => error,
        })
    }

    fn await_worker(&mut self, worker: &Worker) -> Result<Value> {
        let outcome = worker.wait(self.meter.token()?);
        if outcome
            .as_ref()
            .is_err_and(|it| it.is_recoverable() || it.is_overrun())
        {
            // A limit has stopped this code too, and it could otherwise write nothing.
            let lasting = self.meter.cancel().map(Cancel::for_clean_up);
            (self.streams.errors).write(&worker.take_output(), lasting.as_ref())?;
        }
        outcome
    }

    fn cancel_worker(&mut self, worker: &Worker) -> Result<()> {
        worker.stop();
        let _ = worker.wait(self.meter.token()?);
        self.meter.check()
    }
}

fn as_worker(handle: &Value) -> Result<&Worker> {
    match handle {
        Value::Handle(worker) => Ok(worker),
        other => Err(other.is_not("a handle")),
    }
}

fn to_status(status: &Value, least: u8) -> Result<u8> {
    let status = status.as_int()?;
    let valid = u8::try_from(status).ok().filter(|&status| status >= least);
    valid.ok_or_else(|| {
        Error::new(format!(
            "the status must be from {least} to 255, but it is {status}"
        ))
    })
}

fn to_failure(record: &Value) -> Result<Error> {
    if let Value::String(message) = record {
        return Ok(Error::new(&**message));
    }
    let field = |name| record.as_table().map(|fields| fields.get(name));
    let status = field("status")?.map_or(Ok(1), |status| to_status(status, 1))?;
    let message = field("message")?.map_or(Ok("failed"), Value::as_str)?;
    let command = field("cmd")?.map_or(Ok(""), Value::as_str)?;
    Ok(Error::new(message).with_status(status).in_command(command))
}

fn help(topic: Option<&Value>) -> Result<String> {
    let Some(name) = topic.map(Value::as_str).transpose()? else {
        return Ok(B::ALL
            .iter()
            .map(|builtin| format!("{:16}{}\n", builtin.name(), builtin.help()))
            .collect());
    };
    let builtin = B::named(name).ok_or_else(|| {
        let near = nearest(name, B::ALL.iter().map(|builtin| builtin.name()));
        let advice = near.map_or("`help` lists them".to_owned(), |near| {
            format!("did you mean `{near}`?")
        });
        Error::new(format!("there is no builtin named {}", word(name))).with_help(advice)
    })?;
    Ok(format!(
        "{name} : {}\n{}\n",
        builtin.signature(),
        builtin.help()
    ))
}
