//! How a child comes by its stack, and what a long test of that must have met.

use super::approval::Approved;
use super::tally::Feature;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Course {
    /// Whether it is launched from inside another sandbox.
    pub nests: bool,
    /// Whether its run is given more places while it lasts.
    pub approves: bool,
    /// Whether its places lie in `/tmp`, among the run's own names.
    pub in_tmp: bool,
}

impl Course {
    pub(super) const PLAIN: Self = Self {
        nests: false,
        approves: false,
        in_tmp: false,
    };

    pub(super) fn widened(seed: u64) -> Self {
        Self {
            nests: false,
            approves: true,
            in_tmp: seed % 4 == 3,
        }
    }

    pub(super) fn nested(seed: u64) -> Self {
        Self {
            nests: true,
            approves: seed % 2 == 1,
            in_tmp: seed % 3 == 2,
        }
    }

    pub(super) fn features(self) -> Vec<Feature> {
        use Feature::*;
        let mut features = vec![RefusedAsMatch, MovedFullDirectory];
        if self == Self::PLAIN {
            features.extend([RefusedForItsContents, MovedDirectoryWithMatch]);
        }
        if self.in_tmp {
            features.push(InTmp);
        }
        if self.nests {
            features.extend([RefusedOnlyInside, ThreeLevels]);
        }
        if self.approves {
            features.push(PermittedByApproval);
            features.extend(self::Approved::ALL.map(Feature::Approved));
        }
        features
    }
}
