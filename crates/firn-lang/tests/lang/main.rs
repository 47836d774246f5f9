//! Feeds text to the checker, and looks at the types, trees and errors that come back.

mod errors;
mod grants;
mod limits;
mod recovery;
mod session;
mod spot;
mod syntax;
mod typing;
mod warnings;

use std::sync::Arc;

use firn_lang::ast::Script;
use firn_lang::{Diagnostic, NoModules, Resolver, Session, Source, check_profile, check_script};

fn script(text: &str) -> Result<Arc<Script>, Diagnostic> {
    check_script(Source::new("s.ral", text), &mut NoModules)
}

fn profile(text: &str) -> Result<Arc<Script>, Diagnostic> {
    check_profile(Source::new("p.ral", text), &mut NoModules)
}

#[cfg(test)]
#[track_caller]
fn accepted(text: &str) -> Arc<Script> {
    script(text).unwrap_or_else(|error| panic!("{error}"))
}

#[cfg(test)]
#[track_caller]
fn refusal(result: Result<Arc<Script>, Diagnostic>) -> String {
    match result {
        Ok(script) => panic!("accepted: {:.200}", script.source.text()),
        Err(error) => error.to_string(),
    }
}

/// The type that `text` gives to the name `it`.
#[cfg(test)]
#[track_caller]
fn type_of_it(text: &str) -> String {
    let mut session = Session::new();
    if let Err(error) = session.check(Source::new("s.ral", text), &mut NoModules) {
        panic!("{error}");
    }
    session.type_of("it").unwrap()
}

struct Files<'a>(&'a [(&'a str, &'a str)]);

impl Resolver for Files<'_> {
    fn resolve(&mut self, _: &Source, path: &str) -> Result<Arc<Source>, String> {
        let file = self.0.iter().find(|(name, _)| *name == path);
        file.map(|(name, text)| Source::new(*name, *text))
            .ok_or_else(|| "no such file".to_owned())
    }
}
