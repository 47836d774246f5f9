//! Noticing additions that can have no effect.

use super::Judge;
use super::evidence::Objection;
use crate::entry::List;
use crate::layers::Layers;
use crate::request::Access;
use crate::warning::Warning;

pub(crate) fn shadowed(stack: &Layers) -> Vec<Warning> {
    let mut judge = Judge::new(stack);
    let mut warnings = Vec::new();
    let lists = [
        (List::Read, Access::Read),
        (List::Write, Access::Write),
        (List::AllowExec, Access::Run),
    ];
    for (list, access) in lists {
        let entries = stack.policies().flat_map(|policy| policy.entries(list));
        for (entry, origin) in entries.filter_map(|(entry, added)| Some((entry, added?))) {
            let paths = entry.real_paths().into_iter();
            let objections: Option<Vec<_>> = paths
                .map(|real| {
                    judge
                        .exclusions(access, &real, &real)
                        .against
                        .first()
                        .copied()
                })
                .collect();
            if let Some([Objection::Entry(cited), ..]) = objections.as_deref() {
                warnings.push(Warning::new(format!(
                        "{origin} adds {}, which lies wholly under an exclusion that no allowance lifts: {} has {}",
                        list.holding(entry.target()),
                        cited.origin,
                        cited.list.holding(cited.entry.target()),
                    )));
            }
        }
    }
    warnings
}
