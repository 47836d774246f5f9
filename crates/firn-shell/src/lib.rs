//! The evaluator, builtins and profile loader of the firn shell.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! A [`Loader`] evaluates a profile, with no authority. A [`Session`] runs scripts: it touches
//! files only through `firn-grant`'s guard, and starts programs only through `firn-sandbox`.

mod advice;
mod builtins;
mod bundled;
mod cancel;
mod compile;
mod context;
mod editor;
mod error;
mod json_size;
mod limits;
mod machine;
mod meter;
mod modules;
mod packed;
mod process;
mod profile;
mod sent_modules;
mod session;
mod source;
mod streams;
mod surroundings;
mod value;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

pub use advice::{Advice, WORDING};
pub use bundled::run_bundled_tool;
pub use cancel::Cancel;
pub use context::TrailHook;
pub use editor::{Block, Editor};
pub use error::Error;
pub use firn_grant::internal::guard::Kind;
pub use firn_lang::Purpose;
pub use json_size::count_json_marks;
pub use packed::PackedScript;
pub use profile::{Loader, Profile};
pub use session::{Answer, Config, Session};
pub use source::{Library, Script};
pub use streams::Streams;
pub use surroundings::{Here, Surroundings};

/// Nothing here is left half-changed by a panic, and clean-ups must still run after one.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// With as much stack as a main thread, which compiling the deepest module needs.
fn new_thread() -> thread::Builder {
    thread::Builder::new().stack_size(8 << 20)
}

fn join<T>(thread: thread::ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
