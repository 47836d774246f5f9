//! Launches from inside a sandbox. The differential test has the random ones.

pub(super) mod hostile;
mod line;
pub(super) mod plans;

use crate::harness::{Lab, Probe, Run};

/// The probe can launch another, which has its files but for one.
#[track_caller]
fn assert_nests(lab: &Lab, run: &Run, probe: &mut Probe) {
    let read = |name: String| std::fs::read_to_string(name);
    assert_eq!(probe.with("spare".into(), read).unwrap(), "ws/spare");
    let layers = lab.stack("write ., deny ws/spare");
    (run.nest(lab, probe, &layers, &lab.tree.join("ws"), None)).unwrap();
    assert_eq!(probe.with("file".into(), read).unwrap(), "ws/file");
    assert!(probe.with("spare".into(), read).is_err());
}
