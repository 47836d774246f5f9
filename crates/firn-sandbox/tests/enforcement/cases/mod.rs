//! The cases, by subject.

mod accommodations;
mod agreement;
mod allowances;
mod approvals;
mod clean_start;
mod crowds;
mod debuggers;
mod exclusions;
mod faults;
mod fidelity;
mod folding;
mod habits;
mod hosts;
mod interrupts;
mod ipc;
mod lifetimes;
mod loopback;
mod nesting;
mod network;
mod owners;
mod patterns;
mod private_tmp;
mod process_ids;
mod processes;
mod programs;
mod read_rules;
mod replacement;
mod residents;
mod single_files;
mod sockets;
mod supervision;
mod undumpable;
mod unlisted;
mod ways;

use crate::harness::Case;

/// A project that the kernel holds by itself in an envelope.
const PLAIN: &str = "write ws";
/// One that needs the supervisor in either tier.
const GUARDED: &str = "write ws, deny ws/.env";
/// Under a pattern that denies, the supervisor performs every open in either tier.
const DENYING: &str = "write ws, deny:*.pem ws";

pub(crate) fn all() -> Vec<Case> {
    [
        allowances::CASES,
        unlisted::CASES,
        private_tmp::CASES,
        single_files::CASES,
        exclusions::CASES,
        folding::CASES,
        patterns::matches::CASES,
        patterns::moves::CASES,
        patterns::races::CASES,
        patterns::habits::CASES,
        approvals::places::CASES,
        approvals::races::CASES,
        nesting::plans::CASES,
        nesting::hostile::CASES,
        replacement::CASES,
        read_rules::CASES,
        programs::CASES,
        network::CASES,
        loopback::CASES,
        sockets::CASES,
        processes::CASES,
        process_ids::CASES,
        owners::CASES,
        ipc::CASES,
        undumpable::CASES,
        lifetimes::CASES,
        clean_start::CASES,
        residents::CASES,
        hosts::CASES,
        supervision::CASES,
        crowds::CASES,
        interrupts::CASES,
        debuggers::CASES,
        faults::CASES,
        fidelity::CASES,
        agreement::CASES,
        habits::CASES,
        accommodations::CASES,
    ]
    .concat()
}
