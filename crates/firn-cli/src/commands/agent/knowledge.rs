//! Reads what firn knows of an agent. `agents/README.md` says what each field means.

use std::path::PathBuf;

use firn_grant::{Data, FreezeCtx};
use firn_shell::{Here, Loader};

macro_rules! modules {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../agents/", $name, ".ral")))),*]
    };
}

const AGENTS: &[(&str, &str)] = modules!["claude", "codex", "gemini", "opencode", "aider"];
const SHARED: &[(&str, &str)] = modules!["common"];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    AGENTS.iter().map(|(name, _)| *name)
}

fn module(name: &str) -> Option<&'static str> {
    let mut modules = AGENTS.iter().chain(SHARED);
    modules.find_map(|&(known, text)| (known == name).then_some(text))
}

pub(super) struct Agent {
    /// Its program's too.
    pub(super) name: String,
    pub(super) title: String,
    pub(super) fragment: String,
    pub(super) install: String,
    pub(super) log_in: String,
    pub(super) moved_by: Vec<String>,
    pub(super) hosts: Vec<String>,
    pub(super) providers: Vec<Provider>,
    pub(super) logins: Vec<Login>,
    pub(super) gateways: Vec<Gateway>,
    pub(super) declined: Vec<Declined>,
    pub(super) keyless: Vec<String>,
    pub(super) seeds: Vec<(PathBuf, String)>,
    pub(super) settings: Vec<String>,
    /// These two are for the script that narrows commands.
    pub(super) state: Data,
    pub(super) private: Data,
    pub(super) copies: Vec<String>,
    pub(super) prelude: String,
    pub(super) shells: Vec<String>,
    pub(super) scripts: Vec<(String, String)>,
    pub(super) notes: String,
}

pub(super) struct Provider {
    pub(super) keys: Vec<String>,
    pub(super) bases: Vec<String>,
    pub(super) hosts: Vec<String>,
}

pub(super) struct Login {
    pub(super) file: PathBuf,
    pub(super) mentions: String,
    pub(super) hosts: Vec<String>,
}

pub(super) struct Gateway {
    pub(super) file: PathBuf,
    pub(super) beside: String,
    pub(super) setting: String,
    pub(super) keys: Vec<String>,
}

pub(super) struct Declined {
    pub(super) file: PathBuf,
    pub(super) pointer: String,
    pub(super) key: String,
}

/// What an agent's `launch` makes of one start.
pub(super) struct Additions {
    pub(super) variables: Vec<String>,
    pub(super) arguments: Vec<String>,
    pub(super) rewritten: Vec<(String, String)>,
    pub(super) warnings: Vec<String>,
}

impl Agent {
    pub(super) fn named(name: &str, ctx: &FreezeCtx) -> Result<Self, String> {
        let facts = evaluate(name, "return $agent[facts]", ctx)?;
        let it = Fields(&facts);
        Ok(Self {
            name: name.into(),
            title: it.text("title")?,
            fragment: it.text("fragment")?,
            install: it.text("install")?,
            log_in: it.text("log-in")?,
            moved_by: it.texts("moved-by")?,
            hosts: it.texts("hosts")?,
            providers: it.each("providers", |it| {
                Ok(Provider {
                    keys: it.texts("keys")?,
                    bases: it.texts("bases")?,
                    hosts: it.texts("hosts")?,
                })
            })?,
            logins: it.each("logins", |it| {
                Ok(Login {
                    file: it.text("file")?.into(),
                    mentions: it.text("mentions")?,
                    hosts: it.texts("hosts")?,
                })
            })?,
            gateways: it.each("gateways", |it| {
                Ok(Gateway {
                    file: it.text("file")?.into(),
                    beside: it.text("beside")?,
                    setting: it.text("setting")?,
                    keys: it.texts("keys")?,
                })
            })?,
            declined: it.each("declined", |it| {
                Ok(Declined {
                    file: it.text("file")?.into(),
                    pointer: it.text("pointer")?,
                    key: it.text("key")?,
                })
            })?,
            keyless: it.texts("keyless")?,
            seeds: it.each("seeds", |it| {
                Ok((it.text("file")?.into(), it.text("text")?))
            })?,
            settings: it.texts("settings")?,
            state: it.field("state")?.clone(),
            private: it.field("private")?.clone(),
            copies: it.texts("copies")?,
            prelude: it.text("prelude")?,
            shells: it.texts("shells")?,
            scripts: it.each("scripts", |it| Ok((it.text("name")?, it.text("text")?)))?,
            notes: it.text("notes")?,
        })
    }

    pub(super) fn additions(&self, start: &Data, ctx: &FreezeCtx) -> Result<Additions, String> {
        let additions = evaluate(&self.name, &format!("$agent[launch] {start}"), ctx)?;
        let it = Fields(&additions);
        Ok(Additions {
            variables: it.texts("variables")?,
            arguments: it.texts("arguments")?,
            rewritten: it.each("rewritten", |it| Ok((it.text("from")?, it.text("to")?)))?,
            warnings: it.texts("warnings")?,
        })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.providers.iter().flat_map(|provider| &provider.keys)
    }
}

fn evaluate(name: &str, statement: &str, ctx: &FreezeCtx) -> Result<Data, String> {
    let loader = Loader {
        surroundings: &Here::at(ctx),
        library: module,
    };
    let text = format!("let agent = use 'firn:{name}'\n{statement}");
    (loader.value(name, &text)).map_err(|error| error.render(false))
}

#[derive(Clone, Copy)]
struct Fields<'a>(&'a Data);

impl<'a> Fields<'a> {
    fn field(self, key: &str) -> Result<&'a Data, String> {
        self.0.field(key).ok_or_else(|| misfit(key))
    }

    fn text(self, key: &str) -> Result<String, String> {
        text_of(self.field(key)?).ok_or_else(|| misfit(key))
    }

    fn texts(self, key: &str) -> Result<Vec<String>, String> {
        self.each(key, |item| text_of(item.0).ok_or_else(|| misfit(key)))
    }

    fn each<T>(
        self,
        key: &str,
        read: impl Fn(Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        match self.field(key)? {
            Data::List(items) => items.iter().map(Self).map(read).collect(),
            _ => Err(misfit(key)),
        }
    }
}

fn text_of(data: &Data) -> Option<String> {
    match data {
        Data::String(text) => Some(text.clone()),
        _ => None,
    }
}

fn misfit(key: &str) -> String {
    format!("firn's own description of this agent has no usable `{key}`; please report that")
}
