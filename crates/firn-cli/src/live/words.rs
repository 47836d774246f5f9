//! Live runs in a person's terms. Whatever came from a socket is escaped here.

use firn_grant::internal::messages::escaped;
use firn_live::{Logged, Reply, Status, Unreachable};

use super::survey::{LiveRun, Standing};
use crate::records::words::{age, command, count};

/// It chooses the wording of a failure, and protects nothing.
pub(crate) fn seems_confined() -> bool {
    std::env::var_os("FIRN_RUN").is_some()
}

pub(crate) fn locked_out() -> String {
    match seems_confined() {
        true => "this is inside a sandbox, where no run can be listed, read, stopped or answered; use a terminal outside it, or request more with `firn ask`",
        false => "the live runs cannot be reached from here; run this as their user, outside any sandbox or container that they are not in",
    }
    .into()
}

pub(crate) fn unreachable(id: &str, reason: &Unreachable) -> String {
    match reason {
        Unreachable::Ended => format!("run {id} has ended"),
        Unreachable::LockedOut => locked_out(),
        Unreachable::Silent { process, .. } if process.is_stopped() => format!(
            "run {id} does not answer, as it is stopped; continue it with `fg`, or end it with `firn stop`"
        ),
        Unreachable::Silent { process, .. } => format!(
            "run {id} does not answer; try again, or look at process {}",
            process.id()
        ),
        Unreachable::OtherVersion { process, .. } => format!(
            "run {id} belongs to another version of firn; use that one, which is /proc/{}/exe",
            process.id()
        ),
        Unreachable::Broken(error) => format!("run {id} cannot be reached: {error}"),
    }
}

/// One word, for a table.
pub(crate) fn state(run: &LiveRun) -> &'static str {
    match &run.standing {
        _ if run.process.is_stopped() => "stopped",
        Standing::Answering(status) if !status.pending.is_empty() => "asking",
        Standing::Silent { .. } => "silent",
        _ => "live",
    }
}

/// Its command, or why that is not known.
pub(crate) fn activity(run: &LiveRun) -> String {
    match &run.standing {
        Standing::Answering(status) => command(&status.about.command),
        Standing::Silent { .. } => "(it does not answer)".into(),
        Standing::OtherVersion { .. } => "(another version of firn)".into(),
    }
}

pub(crate) fn started(status: &Status) -> String {
    age(status.started.elapsed().unwrap_or_default())
}

/// As in "run 3fa9c1d2 (npm install, 5 minutes ago) in /home/me/app".
pub(crate) fn run(run: &LiveRun) -> String {
    let details = match run.status() {
        Some(status) => format!("({}, {})", activity(run), started(status)),
        None => activity(run),
    };
    let (id, project) = (&run.entry.id, escaped(run.project()));
    format!("run {id} {details} in {project}")
}

/// Keeps the breaks between lines, and no other control.
pub(crate) fn lines(text: &str) -> Vec<String> {
    text.lines().map(escaped).collect()
}

/// What came of an answer, and whether that is what the user wanted.
pub(crate) fn reply(id: &str, reply: &Reply) -> Result<String, String> {
    match reply {
        Reply::Done(text) => Ok(lines(text).join("\n")),
        Reply::Declined(text) => Err(lines(text).join("\n")),
        Reply::DoesNotAsk => Err(format!(
            "run {id} was not started with --ask, so nothing widens it; start it again with --ask, or with a wider policy"
        )),
    }
}

/// A heading, and then any details.
pub(crate) fn logged(logged: &Logged) -> Vec<String> {
    match logged {
        Logged::Refusal(refusal) => {
            let program = refusal.program.as_ref().map(escaped);
            let program = program.map_or_else(String::new, |it| format!(" ({it})"));
            let heading = format!("refused {}{program}", escaped(&refusal.request));
            let is_news = |flag: &&String| !refusal.reasons.iter().any(|it| it.contains(*flag));
            let flag = refusal.flag.iter().filter(is_news);
            let flag = flag.map(|it| format!("to permit it: {it}"));
            let details = refusal.reasons.iter().cloned().chain(flag);
            let details = details.map(|it| format!("  {}", escaped(it)));
            [heading].into_iter().chain(details).collect()
        }
        Logged::Notice(text) => lines(text),
        Logged::Omitted(number) => vec![format!(
            "the log no longer holds {}; --audit records every refusal",
            count(*number as usize, "earlier line")
        )],
    }
}
