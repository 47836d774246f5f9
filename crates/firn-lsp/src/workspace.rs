//! The open documents, and what the checker found in each.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use firn_grant::FreezeCtx;
use firn_lang::{Findings, Purpose, Source};
use firn_shell::{Library, Script};
use serde_json::{Value, json};

use crate::document::Document;
use crate::params::{Change, Item};
use crate::positions::{Encoding, Lines};
use crate::uri;

/// The name of a project's own profile.
const PROJECT_PROFILE: &str = "firn.ral";

pub(crate) struct Workspace {
    pub(crate) encoding: Encoding,
    pub(crate) library: Library,
    here: FreezeCtx,
    folders: Vec<PathBuf>,
    documents: BTreeMap<String, Document>,
    /// By URI. A document that has none is due to be checked.
    analyses: BTreeMap<String, Analysis>,
}

pub(crate) struct Analysis {
    pub(crate) findings: Findings,
    pub(crate) purpose: Purpose,
    /// Where the document's places are taken from.
    pub(crate) ctx: FreezeCtx,
}

/// A document that has been checked.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) document: &'a Document,
    pub(crate) analysis: &'a Analysis,
}

impl Workspace {
    pub(crate) fn new(
        encoding: Encoding,
        library: Library,
        here: FreezeCtx,
        folders: Vec<PathBuf>,
    ) -> Self {
        Self {
            encoding,
            library,
            here,
            folders,
            documents: BTreeMap::new(),
            analyses: BTreeMap::new(),
        }
    }

    pub(crate) fn open(&mut self, item: Item) {
        let document = Document::new(item.identifier, item.text);
        self.forget_what_depends_on(&document);
        self.documents.insert(document.uri.clone(), document);
    }

    pub(crate) fn change(&mut self, change: Change) {
        if let Some(document) = self.documents.remove(&change.text_document.uri) {
            let document =
                document.changed(change.text_document, change.content_changes, self.encoding);
            self.forget_what_depends_on(&document);
            self.documents.insert(document.uri.clone(), document);
        }
    }

    pub(crate) fn close(&mut self, uri: &str) {
        if let Some(document) = self.documents.remove(uri) {
            self.forget_what_depends_on(&document);
        }
    }

    /// Something on disk has changed, which any module or place may be.
    pub(crate) fn forget_all(&mut self) {
        self.analyses.clear();
    }

    fn forget_what_depends_on(&mut self, document: &Document) {
        self.analyses.remove(&document.uri);
        self.analyses.retain(|_, Analysis { findings, .. }| {
            !findings.lacks_a_module && findings.use_of(document.source().name()).is_none()
        });
    }

    /// Checks one document that is due, if there is one.
    pub(crate) fn check_next(&mut self) -> Option<View<'_>> {
        let mut documents = self.documents.values();
        let document = documents.find(|it| !self.analyses.contains_key(&it.uri))?;
        let analysis = self.analyse(document);
        self.analyses.insert(document.uri.clone(), analysis);
        self.view(&document.uri)
    }

    pub(crate) fn view(&self, uri: &str) -> Option<View<'_>> {
        Some(View {
            workspace: self,
            document: self.documents.get(uri)?,
            analysis: self.analyses.get(uri)?,
        })
    }

    pub(crate) fn drafts(&self) -> Vec<Script> {
        self.documents
            .values()
            .map(|it| it.script.clone())
            .collect()
    }

    fn analyse(&self, document: &Document) -> Analysis {
        let (drafts, path) = (self.drafts(), document.path.as_deref());
        // Profiles count on a real path, as a process's own working directory is.
        let cwd = self.working_directory(path);
        let ctx = (self.here.clone()).with_cwd(cwd.canonicalize().unwrap_or_else(|_| cwd.into()));
        let examine = |purpose| {
            let findings =
                (document.script).examine_among(&drafts, ctx.cwd(), purpose, self.library);
            (findings, purpose)
        };
        let is_named_as_profile = path.is_some_and(|it| it.ends_with(PROJECT_PROFILE));
        let as_script = (!is_named_as_profile).then(|| examine(Purpose::Script));
        let (mut findings, purpose) = as_script
            .filter(|(findings, _)| !findings.looks_like_a_profile)
            .unwrap_or_else(|| examine(Purpose::Profile));
        if let Err(error) = document.source().check_line_ends() {
            findings.errors = vec![error];
        }
        Analysis {
            findings,
            purpose,
            ctx,
        }
    }

    /// Where the user would most likely run a file from.
    fn working_directory<'a>(&'a self, file: Option<&'a Path>) -> &'a Path {
        let folders = || self.folders.iter().map(PathBuf::as_path);
        let own = file
            .filter(|it| it.ends_with(PROJECT_PROFILE))
            .and_then(Path::parent);
        let around = folders().filter(|folder| file.is_some_and(|it| it.starts_with(folder)));
        own.or(around.max_by_key(|folder| folder.as_os_str().len()))
            .or(folders().next())
            .unwrap_or(self.here.cwd())
    }

    /// The protocol's location of some bytes of a source, if that is a file or is open.
    pub(crate) fn location(&self, source: &Source, bytes: Range<usize>) -> Option<Value> {
        let mut documents = self.documents.values();
        let (uri, lines) = match documents.find(|it| it.source().name() == source.name()) {
            Some(document) => (document.uri.clone(), document.lines(self.encoding)),
            None => (
                uri::of_source(source.name())?,
                Lines::new(source.text(), self.encoding),
            ),
        };
        Some(json!({"uri": uri, "range": lines.range(bytes)}))
    }
}

impl View<'_> {
    pub(crate) fn lines(&self) -> Lines<'_> {
        self.document.lines(self.workspace.encoding)
    }
}
