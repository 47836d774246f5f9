//! Noticing additions that can have no effect.

use super::Inquiry;
use super::evidence::Objection;
use crate::entry::List;
use crate::request::Access;
use crate::stack::GrantStack;
use crate::warning::Warning;

impl GrantStack {
    /// A warning for each allowance that a fragment with an origin added wholly under an exclusion.
    #[doc(hidden)]
    pub fn shadowed(&self) -> Vec<Warning> {
        let mut inquiry = Inquiry::new(self);
        let mut warnings = Vec::new();
        let lists = [
            (List::Read, Access::Read),
            (List::Write, Access::Write),
            (List::AllowExec, Access::Run),
        ];
        for (list, access) in lists {
            let entries = self.policies().flat_map(|policy| policy.entries(list));
            for (entry, origin) in entries.filter_map(|(entry, added)| Some((entry, added?))) {
                let paths = entry.real_paths().into_iter();
                let objections: Option<Vec<_>> = paths
                    .map(|real| {
                        inquiry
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
}
