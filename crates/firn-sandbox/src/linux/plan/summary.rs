//! A plan in words.

use strum::VariantArray;

use super::{Guarantee, Mechanism, Plan};
use crate::diagnosis::{HandBack, PlanSummary};
use crate::linux::accommodations::Accommodation;

impl Plan {
    pub(in crate::linux) fn summary(&self) -> PlanSummary {
        let holders = Guarantee::VARIANTS.iter();
        let accommodations = Accommodation::VARIANTS.iter();
        PlanSummary {
            holders: holders.map(|g| (g.into(), self.mechanisms(*g))).collect(),
            hand_back: self.hand_back(),
            accommodations: accommodations
                .filter(|accommodation| self.accommodates(**accommodation))
                .map(|accommodation| accommodation.entry())
                .map(|entry| (entry.tools, entry.reason))
                .collect(),
        }
    }

    pub(in crate::linux) fn mechanisms(&self, guarantee: Guarantee) -> Vec<&'static str> {
        let all = Mechanism::VARIANTS.iter();
        all.filter(|mechanism| self.holds(guarantee, **mechanism))
            .map(Into::into)
            .collect()
    }

    fn hand_back(&self) -> HandBack {
        match self.layout() {
            _ if !self.supervises(Guarantee::Writes) => HandBack::Untrapped,
            Some(layout) if self.may_hand_back_writes() => HandBack::Except(
                layout
                    .mounts()
                    .filter_map(|(path, mount)| Some((path.into(), mount.supervised?.into())))
                    .collect(),
            ),
            _ => HandBack::Never,
        }
    }
}
