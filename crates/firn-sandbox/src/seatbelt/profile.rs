//! A profile's text, and the parameters that keep every name out of it.

use std::ffi::OsString;
use std::path::PathBuf;

/// Apple's compiler refuses one very long expression, but not many short ones.
const FILTERS_PER_RULE: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Profile {
    pub(crate) text: String,
    /// Each parameter's name and value. A value is a string to Seatbelt, and is never parsed.
    pub(crate) parameters: Vec<(String, OsString)>,
}

/// What a rule applies to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Filter {
    /// This one path.
    Name(PathBuf),
    /// This path and all beneath it.
    Tree(PathBuf),
    /// A symbolic link at this path.
    Link(PathBuf),
    /// The paths that a regular expression matches.
    Pattern(String),
    /// A TCP port of this machine, as a connection's far end.
    RemotePort(u16),
}

impl Profile {
    pub(super) fn include(&mut self, rules: &'static str) {
        self.text.push_str(rules);
    }

    pub(super) fn allow(
        &mut self,
        operations: &'static str,
        filters: impl IntoIterator<Item = Filter>,
    ) {
        self.rule("allow", operations, filters);
    }

    pub(super) fn deny(
        &mut self,
        operations: &'static str,
        filters: impl IntoIterator<Item = Filter>,
    ) {
        self.rule("deny", operations, filters);
    }

    /// A rule with no filter would match everything, so no filters make no rule.
    fn rule(&mut self, action: &str, operations: &str, filters: impl IntoIterator<Item = Filter>) {
        let filters: Vec<_> = filters.into_iter().map(|f| self.spell(f)).collect();
        for some in filters.chunks(FILTERS_PER_RULE) {
            self.text += &format!("({action} {operations}\n  {})\n", some.join("\n  "));
        }
    }

    fn spell(&mut self, filter: Filter) -> String {
        match filter {
            Filter::Name(path) => format!("(literal {})", self.parameter(path)),
            Filter::Tree(path) => format!("(subpath {})", self.parameter(path)),
            Filter::Link(path) => {
                let name = self.spell(Filter::Name(path));
                format!("(require-all {name} (vnode-type SYMLINK))")
            }
            Filter::Pattern(regex) => format!("(regex {})", self.parameter(regex)),
            Filter::RemotePort(port) => format!("(remote tcp \"localhost:{port}\")"),
        }
    }

    fn parameter(&mut self, value: impl Into<OsString>) -> String {
        let name = format!("P{}", self.parameters.len());
        let reference = format!("(param \"{name}\")");
        self.parameters.push((name, value.into()));
        reference
    }
}
