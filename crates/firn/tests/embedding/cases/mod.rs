//! Every case, by its name.

/// Lists functions of the calling module as cases.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {{
        let module = module_path!().rsplit("::").next().unwrap();
        vec![$((format!("{module}::{}", stringify!($case)), $case as fn(&World))),*]
    }};
}

mod commands;
mod guest;
pub(crate) mod nesting;
mod network;
mod policies;
mod records;
mod refusals;
mod runtimes;

use crate::world::World;

pub(crate) type Cases = Vec<(String, fn(&World))>;

pub(crate) fn all() -> Cases {
    let modules = [
        commands::all(),
        guest::all(),
        nesting::all(),
        network::all(),
        policies::all(),
        records::all(),
        refusals::all(),
        runtimes::all(),
    ];
    modules.concat()
}
