//! Making programs trust the run's authority, beside all that the user's tools trust.

pub(crate) mod java;
pub(crate) mod pem;

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::internal::enforcer::Access;
use firn_grant::{FreezeCtx, GrantStack};
use firn_tools::Authorities;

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
    /// The real path of Java's store, and that store with the run's authority in it.
    java_store: Option<(PathBuf, Vec<u8>)>,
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
        let java_store = tools.java.store.as_ref().and_then(|store| {
            let real = store.canonicalize().ok()?;
            let store = bytes_of(&real, &everything)?;
            Some((
                real,
                java::with_certificate(&store, authority, password(&tools))?,
            ))
        });
        Self {
            java_store,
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
        stack: &GrantStack,
    ) -> io::Result<Vec<Furnishing>> {
        let Authorities {
            naming_all,
            naming_more,
            java,
            ..
        } = &self.tools;
        let own = pem::of_certificate(&self.own);
        let all = directory.write("authorities", [&own, &*self.users_own].concat())?;
        // Node reads every one of these at each start.
        let more = match self.users_own.split_at(self.named_length) {
            (_, "") => all.clone(),
            (named, _) => directory.write("more-authorities", own + named)?,
        };
        let store = directory.write("java-authorities", self.java_store(stack))?;
        let option = format!("-Djavax.net.ssl.trustStore={store}");
        let option = if store.contains(' ') {
            format!("\"{option}\"")
        } else {
            option
        };
        let others = java.variables.iter().filter(|name| **name != JAVA_OPTIONS);
        let of_java = [&JAVA_OPTIONS].into_iter().chain(others);
        Ok((naming_all
            .iter()
            .map(|name| Furnishing::Set(name, all.clone())))
        .chain(
            naming_more
                .iter()
                .map(|name| Furnishing::Set(name, more.clone())),
        )
        .chain(of_java.map(|name| Furnishing::Append(name, option.clone())))
        .collect())
    }

    /// A store may hold keys, so only one that the sandbox could read anyway is copied.
    fn java_store(&self, stack: &GrantStack) -> Cow<'_, [u8]> {
        match &self.java_store {
            Some((real, store)) if stack.projection().permits_object(Access::Read, real, false) => {
                store.into()
            }
            _ => {
                let others = pem::certificates(&self.users_own).filter_map(pem::decoded);
                java::new_store(others.chain([self.own.clone()]), password(&self.tools)).into()
            }
        }
    }
}

fn password(tools: &Authorities) -> &str {
    tools
        .java
        .password
        .as_deref()
        .unwrap_or(java::USUAL_PASSWORD)
}
