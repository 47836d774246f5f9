//! Where Landlock holds a command's reads by itself, without namespaces.
//!
//! A read that is handed back may turn out to be of any path. So none is, unless every rule that
//! lets the command read lies clear of all that the policy withholds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::enforcer::{Access, Allowance, Excluded, floor, within};

use super::Plan;
use super::path_map::PathMap;
use crate::linux::paths::Identity;

/// What the supervisor judges by who is asking.
const SYSTEM_TREES: [&str; 2] = [floor::PROCESSES, "/dev"];

/// The rules for reading that a command's ruleset was given.
pub(in crate::linux) struct ReadRules {
    /// Running needs reading, so each rule for that is one.
    programs: Vec<ProgramRule>,
    /// The allowances that may be read and listed, each with the directory that has the rule.
    trees: PathMap<Identity>,
}

pub(in crate::linux) struct ProgramRule {
    pub(in crate::linux) path: PathBuf,
    pub(in crate::linux) object: Identity,
    /// Where the object waits, if `path` was absent at launch.
    pub(in crate::linux) spare: Option<PathBuf>,
}

impl ReadRules {
    pub(in crate::linux) fn for_programs(programs: Vec<ProgramRule>) -> Self {
        let trees = PathMap::new();
        Self { programs, trees }
    }

    pub(in crate::linux) fn add_tree(&mut self, path: &Path, directory: Identity) {
        self.trees.insert(path, directory);
    }

    /// A rule stays with its object, wherever that goes and whatever takes its name.
    pub(in crate::linux) fn are_in_place(&self, find: impl Fn(&Path) -> Option<Identity>) -> bool {
        let is_at = |path: &Path, object| find(path) == Some(object);
        self.trees().all(|(path, object)| is_at(path, *object))
            && self.programs.iter().all(|rule| {
                let mut places = rule.spare.iter().chain([&rule.path]);
                places.any(|path| is_at(path, rule.object))
            })
    }

    fn trees(&self) -> impl Iterator<Item = (&Path, &Identity)> {
        self.trees.beneath(Path::new("/"))
    }
}

impl Plan {
    /// The allowances that can have a rule, which is none if `rules` already let too much be read.
    pub(in crate::linux) fn trees_to_read(&self, rules: &ReadRules) -> Vec<&Path> {
        let allowances = self.projection.allowances(Access::Read).iter();
        let trees = allowances.filter(|it| it.is_tree()).map(Allowance::path);
        match self.refuse_enough(rules) {
            true => trees.filter(|tree| self.may_read_all_of(tree)).collect(),
            false => Vec::new(),
        }
    }

    /// With `None`, or with rules that let too much be read, no read is handed back any more.
    pub(in crate::linux) fn with_read_rules(mut self, rules: Option<Arc<ReadRules>>) -> Self {
        self.read_rules = rules.filter(|rules| self.refuse_enough(rules));
        self
    }

    pub(in crate::linux) fn read_rules(&self) -> Option<&ReadRules> {
        self.read_rules.as_deref()
    }

    /// Whether an open that only reads, and cannot come to ask for more, may go back to the kernel.
    pub(in crate::linux) fn hands_back_reads_at(&self, path: &Path) -> bool {
        (self.read_rules()).is_some_and(|it| it.trees.enclosing(path).is_some())
            && !self.missing_names.are_missing_from(path)
            && !floor::has_name_of_a_process_secret(path)
    }

    pub(in crate::linux) fn has_read_rule_within(&self, directory: &Path) -> bool {
        (self.read_rules()).is_some_and(|it| it.trees.beneath(directory).next().is_some())
    }

    fn refuse_enough(&self, rules: &ReadRules) -> bool {
        let projection = &self.projection;
        let mut denied = projection.followed();
        // An inner firn's layers name what is in the scratch by other paths.
        let denies_in_scratch = self.inherited().is_some()
            && denied.any(|it| it.kind() == Excluded::Deny && self.is_scratch_as_seen(it.real()));
        let mut patterns = projection.pattern_trees().iter();
        let programs = rules.programs.iter().map(|rule| &*rule.path);
        let mut ruled = programs.chain(rules.trees().map(|(tree, _)| tree));
        !self.has_namespaces()
            && projection.restricts_fs()
            && !denies_in_scratch
            && !patterns.any(|it| it.under().kind() == Excluded::Deny)
            && ruled.all(|tree| self.may_read_all_of(tree))
    }

    fn may_read_all_of(&self, tree: &Path) -> bool {
        let is_own = self.own_directories().any(|own| within(own, tree));
        let mut system = SYSTEM_TREES.map(Path::new).into_iter();
        let mut exclusions = self.projection.exclusions().iter();
        (is_own || self.projection.allows(Access::Read, tree))
            && !system.any(|it| within(tree, it) || (within(it, tree) && !is_own))
            && !self.projection.excludes(Access::Read, tree)
            && !exclusions.any(|it| it.kind() == Excluded::Deny && it.depends_on(tree))
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{LATEST, envelope, plan_of, supervised, with_read_rules};

    /// Those of some paths at which reads are handed back, when `programs` have rules for running.
    fn handed_back(grant: &str, programs: &[&str]) -> Vec<&'static str> {
        let plan = with_read_rules(plan_of(grant, supervised(LATEST)), programs);
        let paths = [
            "/p/f",
            "/p/lib/f",
            "/q/f",
            "/q/environ",
            "/r/f",
            "/proc/1",
            "/dev/f",
        ];
        let paths = paths.into_iter();
        Vec::from_iter(paths.filter(|it| plan.hands_back_reads_at(it.as_ref())))
    }

    #[test]
    fn only_a_tree_that_is_clear_of_what_is_withheld_has_a_rule() {
        let all = ["/p/f", "/p/lib/f", "/q/f"];
        assert_eq!(handed_back("write /p, read /q", &["/q"]), all);
        assert_eq!(handed_back("write /p, read /q, readonly /p/a", &[]), all);
        assert_eq!(handed_back("write /p, read /q, deny /p/a", &[]), ["/q/f"]);
        assert_eq!(handed_back("read /p/lib, read /q, deny /p", &[]), ["/q/f"]);
        assert_eq!(handed_back("read /q, read /proc, read /dev", &[]), ["/q/f"]);
    }

    #[test]
    fn nothing_is_handed_back_while_any_rule_lets_too_much_be_read() {
        for (grant, programs) in [
            ("write /p, read /q, deny /p/a", &["/p"][..]),
            ("read /q", &["/r"]),
            ("read /", &[]),
            ("write /p, read /q, deny-matching /p *.pem", &[]),
            ("offline", &[]),
        ] {
            assert_eq!(handed_back(grant, programs), [""; 0], "{grant}");
        }
        let envelope = with_read_rules(plan_of("read /q", envelope(LATEST)), &[]);
        assert!(envelope.read_rules().is_none());
    }

    #[test]
    fn an_exclusion_that_comes_to_lie_under_a_rule_ends_it_for_good() {
        let plan_under = |grant| plan_of(grant, supervised(LATEST));
        let clear = with_read_rules(plan_under("read /p, read /q"), &[]);
        let has_rule = ["/", "/q", "/q/d"].map(|it| clear.has_read_rule_within(it.as_ref()));
        assert_eq!(has_rule, [true, true, false]);
        let same = clear.with_projection(clear.projection.clone());
        assert!(same.hands_back_reads_at("/q/f".as_ref()));
        let spoiled = clear.with_projection(plan_under("read /p, read /q, deny /p/a").projection);
        assert!(!spoiled.hands_back_reads_at("/q/f".as_ref()));
        assert!((spoiled.with_projection(clear.projection).read_rules()).is_none());
    }
}
