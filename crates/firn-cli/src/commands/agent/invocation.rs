//! The arguments of the `firn run` that starts an agent.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use firn_grant::{Data, FreezeCtx};

use super::access::Access;
use super::kit::{Kit, NOTES};
use super::knowledge::{Additions, Agent};
use super::settings::{text_of, toml_entries};
use super::user_flags::Flag;
use super::{Args, installation};

pub(super) struct Invocation {
    pub(super) words: Vec<OsString>,
    pub(super) kit: Kit,
    /// The real path of this binary.
    pub(super) firn: PathBuf,
    pub(super) warnings: Vec<String>,
}

impl Invocation {
    /// `program` is the agent's, if it is installed.
    pub(super) fn of(
        args: &Args,
        agent: &Agent,
        access: &Access,
        program: Option<&Path>,
        ctx: &FreezeCtx,
    ) -> Result<Self, String> {
        let firn = std::env::current_exe()
            .map_err(|error| format!("cannot find firn's own binary: {error}; mount /proc"))?;
        let own_keys = agent.keys().filter(|key| !args.flags.passes(key));
        let withheld: Vec<_> = own_keys.chain(&agent.copies).map(String::as_str).collect();
        let kit = Kit::new(agent, &withheld, &firn, ctx)?;
        let additions = agent.additions(&situation(args, agent, access, &kit, ctx), ctx)?;

        let fragments = [&agent.fragment, "registries"].map(|it| Flag::with("extend", it));
        let installed = program.into_iter().flat_map(installation::places_of);
        let runnable = installed.chain([firn.clone(), PathBuf::from(&kit.directory)]);
        let mut flags = Vec::from(fragments);
        flags.extend(access.flags.iter().cloned());
        flags.extend(runnable.map(|place| Flag::with("allow-exec", place)));
        flags.push(Flag::with("readonly", &kit.directory));
        flags.extend(["record", "ask"].map(Flag::alone));
        flags.extend(args.flags.all().iter().cloned());

        let distinct = (flags.iter().enumerate()).filter(|(at, it)| !flags[..*at].contains(it));
        let mut words: Vec<_> = distinct.flat_map(|(_, flag)| flag.words()).collect();
        words.extend(["--".into(), kit.starter().into()]);
        words.extend(command(agent, &additions, &args.arguments));
        Ok(Self {
            words,
            kit,
            firn,
            warnings: additions.warnings,
        })
    }
}

/// What the agent's `launch` is told.
fn situation(args: &Args, agent: &Agent, access: &Access, kit: &Kit, ctx: &FreezeCtx) -> Data {
    let arguments = args.arguments.iter().filter_map(|word| word.to_str());
    let settings = agent.settings.iter().map(|file| text_of(file.as_ref()));
    let entries = agent
        .settings
        .iter()
        .filter_map(|file| toml_entries(file.as_ref()));
    let entries = entries.flatten().map(|entry| {
        let path = Data::list(entry.path.into_iter().map(Data::from));
        Data::record([("path", path), ("value", entry.value.into())])
    });
    let folders = ctx.cwd().ancestors().filter_map(Path::to_str);
    let notes = Vec::from_iter(NOTES.split_whitespace()).join(" ");
    Data::record([
        ("kit", kit.directory.as_str().into()),
        ("arguments", Data::list(arguments.map(Data::from))),
        ("notes", notes.into()),
        (
            "keys",
            Data::list(access.keys.iter().cloned().map(Data::from)),
        ),
        ("has-login", Data::Bool(access.has_login)),
        ("folders", Data::list(folders.map(Data::from))),
        ("entries", Data::list(entries)),
        ("settings", String::from_iter(settings).into()),
    ])
}

fn command(agent: &Agent, additions: &Additions, arguments: &[OsString]) -> Vec<OsString> {
    let first = (additions.variables.iter().chain([&agent.name])).chain(&additions.arguments);
    let rewritten = arguments.iter().map(|word| {
        let rewriting = additions.rewritten.iter().find(|(from, _)| word == &**from);
        rewriting.map_or_else(|| word.clone(), |(_, to)| to.into())
    });
    first.map(OsString::from).chain(rewritten).collect()
}
