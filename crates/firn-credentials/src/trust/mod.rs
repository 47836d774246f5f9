//! Making programs trust the run's authority, beside all that the user's tools trust.

pub(crate) mod java;
pub(crate) mod pem;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::enforcer::{Access, Projection};
use firn_grant::{FreezeCtx, GrantStack};
use firn_tools::{Authorities, TrustSetting};

use crate::files::{bytes_of, text_of};
use crate::loan::{Directory, Furnishing};

const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// As the files stood before the first program with a sealed secret started.
pub(crate) struct Trust {
    tools: Authorities,
    /// The run's authority.
    own: Vec<u8>,
    /// The certificates that the user has named, and then the system's.
    users_own: Arc<str>,
    named_length: usize,
    /// Java's store, with the run's authority in it.
    java_store: Option<Duplicate>,
    settings: Vec<(&'static TrustSetting, Option<Duplicate>)>,
}

/// What is made of a file that may hold more than certificates, such as a key or a password.
struct Duplicate {
    real: PathBuf,
    bytes: Vec<u8>,
}

impl Duplicate {
    fn of(file: &Path, change: impl FnOnce(Vec<u8>) -> Option<Vec<u8>>) -> Option<Self> {
        let real = file.canonicalize().ok()?;
        let bytes = change(bytes_of(&real, &GrantStack::root())?)?;
        Some(Self { real, bytes })
    }

    /// Only a sandbox that could read the file itself gets it.
    fn shown_to(&self, sandbox: &Projection) -> Option<&[u8]> {
        (sandbox.permits_object(Access::Read, &self.real, false)).then_some(&self.bytes)
    }
}

impl Trust {
    pub(crate) fn gather(ctx: &FreezeCtx, authority: &[u8]) -> Self {
        let (tools, everything) = (Authorities::of_user(ctx), GrantStack::root());
        let add = |mut all: String, file: &PathBuf| {
            // A file may hold a private key beside them.
            let text = text_of(file, &everything).unwrap_or_default();
            all.extend(pem::certificates(&text).flat_map(|it| [it, "\n"]));
            all
        };
        let named = tools.named.iter().fold(String::new(), add);
        let extended = |store: Vec<u8>| java::with_certificate(&store, authority, password(&tools));
        let settings = tools.settings.iter().map(|setting| {
            let file = ctx
                .var(setting.variable)
                .unwrap_or(setting.usual_file.as_ref());
            (*setting, Duplicate::of(file.as_ref(), Some))
        });
        Self {
            java_store: (tools.java.store.as_ref()).and_then(|it| Duplicate::of(it, extended)),
            settings: settings.collect(),
            named_length: named.len(),
            users_own: tools.system.iter().fold(named, add).into(),
            own: authority.to_vec(),
            tools,
        }
    }

    pub(crate) fn users_own(&self) -> &Arc<str> {
        &self.users_own
    }

    pub(crate) fn write(
        &self,
        directory: &Directory,
        sandbox: &Projection,
    ) -> io::Result<Vec<Furnishing>> {
        let own = pem::of_certificate(&self.own);
        let all = directory.write("authorities", [&own, &*self.users_own].concat())?;
        // Node reads every one of these at each start.
        let more = match self.users_own.split_at(self.named_length) {
            (_, "") => all.clone(),
            (named, _) => directory.write("more-authorities", own + named)?,
        };
        let mut furnishings = self.write_for_java(directory, sandbox)?;
        for (names, file) in [
            (&self.tools.naming_all, &all),
            (&self.tools.naming_more, &more),
        ] {
            furnishings.extend(names.iter().map(|name| Furnishing::Set(name, file.clone())));
        }
        for (setting, usual) in &self.settings {
            let (variable, start) = (setting.variable, setting.start);
            let usual = usual.as_ref().and_then(|it| it.shown_to(sandbox));
            let text = [
                usual.unwrap_or_default(),
                format!("\n{start}{all}\n").as_bytes(),
            ]
            .concat();
            furnishings.push(Furnishing::Set(variable, directory.write(variable, text)?));
        }
        Ok(furnishings)
    }

    fn write_for_java(
        &self,
        directory: &Directory,
        sandbox: &Projection,
    ) -> io::Result<Vec<Furnishing>> {
        const NAME: &str = "java-authorities";
        let store = match self.java_store.as_ref().and_then(|it| it.shown_to(sandbox)) {
            Some(store) => directory.write(NAME, store),
            None => {
                let others = pem::certificates(&self.users_own).filter_map(pem::decoded);
                let all = others.chain([self.own.clone()]);
                directory.write(NAME, java::new_store(all, password(&self.tools)))
            }
        }?;
        let quote = if store.contains(' ') { "\"" } else { "" };
        let option = format!("{quote}-Djavax.net.ssl.trustStore={store}{quote}");
        let others = self
            .tools
            .java
            .variables
            .iter()
            .filter(|name| **name != JAVA_OPTIONS);
        let names = [&JAVA_OPTIONS].into_iter().chain(others);
        Ok(names
            .map(|name| Furnishing::Append(name, option.clone()))
            .collect())
    }
}

fn password(tools: &Authorities) -> &str {
    tools
        .java
        .password
        .as_deref()
        .unwrap_or(java::USUAL_PASSWORD)
}
