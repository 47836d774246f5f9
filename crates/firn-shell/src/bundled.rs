//! The tools that the `bundled` feature builds in. Each runs as a child like any other program:
//! firn's own binary, called by the tool's name.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

#[cfg(feature = "bundled")]
macro_rules! tools {
    ($($name:ident from $library:ident),*) => {
        $(mod $name {
            uucore::bin!($library);
        })*

        const TOOLS: &[(&str, fn())] = &[$((stringify!($name), $name::main)),*];
    };
}

#[cfg(feature = "bundled")]
tools! {
    cat from uu_cat, cp from uu_cp, head from uu_head, ln from uu_ln, ls from uu_ls,
    mkdir from uu_mkdir, mv from uu_mv, rm from uu_rm, tail from uu_tail, wc from uu_wc
}

#[cfg(not(feature = "bundled"))]
const TOOLS: &[(&str, fn())] = &[];

/// Only a binary that asked [`run_bundled_tool`] at its start can stand in for a tool.
static CAN_STAND_IN: AtomicBool = AtomicBool::new(false);

pub(crate) fn binary_for(name: &str) -> Option<PathBuf> {
    find(name)
        .filter(|_| CAN_STAND_IN.load(Ordering::Relaxed))
        .and_then(|_| env::current_exe().ok())
}

/// If this process was started as a bundled tool, runs it. Call it first thing in `main`.
pub fn run_bundled_tool() -> Option<ExitCode> {
    CAN_STAND_IN.store(true, Ordering::Relaxed);
    let tool = find(env::args_os().next()?.to_str()?)?;
    tool();
    Some(ExitCode::SUCCESS)
}

fn find(name: &str) -> Option<fn()> {
    TOOLS
        .iter()
        .find(|(tool, _)| *tool == name)
        .map(|(_, main)| *main)
}
