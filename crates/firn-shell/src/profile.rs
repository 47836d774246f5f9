//! Evaluates a profile, with no authority and a limit on its steps.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::{Data, GrantStack};
use firn_lang::ast::{self, Statement};
use firn_lang::{Diagnostic, Resolver, Source, Span, check_profile, check_script};

use crate::compile::{Product, compile};
use crate::error::{Error, Result};
use crate::machine::{Machine, Want, World};
use crate::meter::Meter;
use crate::modules::Modules;
use crate::packed::{PackedScript, Packer};
use crate::source::{Library, Script};
use crate::streams::Streams;
use crate::surroundings::Surroundings;
use crate::value::Fields;

type Check =
    fn(Arc<Source>, &mut dyn Resolver) -> std::result::Result<Arc<ast::Script>, Diagnostic>;

/// Loads profiles for one place.
pub struct Loader<'a> {
    /// Where the profile will apply.
    pub surroundings: &'a dyn Surroundings,
    /// The built-in profiles.
    pub library: Library,
}

/// What a profile came to, before it is decoded.
#[derive(Clone, Debug)]
pub struct Profile {
    /// Its value.
    pub data: Data,
    /// The real paths of the regular files that were read: its own, then its modules'.
    pub files: Vec<PathBuf>,
    /// The names of the built-in profiles that it uses.
    pub built_ins: Vec<String>,
    /// A module that it took from the working directory, as it came from no file.
    pub borrowed: Option<String>,
    /// The line of the statement that gave its value.
    pub line: usize,
    /// Its own source and its modules', without the built-in ones.
    pub sources: PackedScript,
}

impl Loader<'_> {
    /// Loads the profile in a file or a pipe.
    pub fn file(&self, path: &Path) -> Result<Profile> {
        self.load(&Script::file(path)?, &GrantStack::root())
    }

    /// Loads a profile from its text. `name` is what messages call it.
    pub fn text(&self, name: &str, text: &str) -> Result<Profile> {
        self.load(&Script::text(name, text), &GrantStack::root())
    }

    /// Loads a profile from the [`Profile::sources`] that it once had.
    pub fn packed(&self, sources: &PackedScript) -> Result<Profile> {
        self.load(&sources.unpack()?, &GrantStack::root())
    }

    /// As [`Self::text`], for an author who is confined: it can use only the modules that `stack` reads.
    pub fn text_under(&self, stack: &GrantStack, name: &str, text: &str) -> Result<Profile> {
        self.load(&Script::text(name, text), stack)
    }

    /// As [`Self::text`], for a value that need not be a grant.
    pub fn value(&self, name: &str, text: &str) -> Result<Data> {
        let script = Script::text(name, text);
        Ok(self
            .evaluate(&script, &[], &GrantStack::root(), check_script)?
            .data)
    }

    /// Loads a profile that is open in an editor, where `drafts` stand in for their files.
    pub fn among(&self, profile: &Script, drafts: &[Script]) -> Result<Profile> {
        self.evaluate(profile, drafts, &GrantStack::root(), check_profile)
    }

    fn load(&self, profile: &Script, stack: &GrantStack) -> Result<Profile> {
        self.evaluate(profile, &[], stack, check_profile)
    }

    fn evaluate(
        &self,
        profile: &Script,
        drafts: &[Script],
        stack: &GrantStack,
        check: Check,
    ) -> Result<Profile> {
        let source = &profile.source;
        let modules = Modules::new(profile, self.surroundings.cwd(), self.library, stack)
            .for_profile()
            .among(drafts);
        let mut packer = Packer::new(profile, modules).without_built_ins();
        let script = check(source.clone(), &mut packer)?;
        let Packer { modules, sent, .. } = packer;
        let span = match script.statements.last() {
            Some(Statement::Run(command)) => command.span,
            _ => Span::default(),
        };
        let world = World::Profile(self.surroundings);
        let mut machine = Machine::new(
            world,
            Streams::for_profile(),
            Meter::for_profile(),
            source.clone(),
        );
        let data = compile(
            source,
            &script.statements,
            &Fields::new(),
            Product::Value,
            &mut machine.meter,
        )
        .and_then(|block| machine.call(block, None, Want::CAPTURE))
        .and_then(|value| value.to_data(&mut machine.meter));
        Ok(Profile {
            data: data.map_err(|error| Error::before_running(error.at(source, span)))?,
            files: modules.files,
            built_ins: modules.built_ins,
            borrowed: modules.borrowed,
            line: source.line(span),
            sources: PackedScript::of(sent),
        })
    }
}
