//! A firn inside gets through, whatever the sandbox around it is made of.

use std::sync::Arc;

use super::assert_nests;
use crate::cases::{DENYING, GUARDED, PLAIN};
use crate::harness::{Lab, Run};

cases! {
    everywhere: [each_kind_of_sandbox_has_a_door]
}

fn each_kind_of_sandbox_has_a_door(lab: &Lab) {
    // Under this one, an envelope's supervisor only looks at programs.
    let listing = "write ws, run-dir ws/dir";
    for grant in [PLAIN, GUARDED, DENYING, listing, "offline"] {
        for is_observed in [false, true] {
            eprintln!("under `{grant}`, observed: {is_observed}");
            let run = Run::default();
            let probe = run.try_launch(lab, &lab.stack(grant), |command| {
                if is_observed {
                    command.observe(Arc::new(|_| {}));
                }
            });
            let mut probe = probe.unwrap();
            assert_nests(lab, &run, &mut probe);
            assert!(probe.end().success());
        }
    }
}
