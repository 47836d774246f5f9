//! Typed grants for firn: the schema, the decoder, the stack and its judgments.
//!
//! A grant starts as [`Data`]. [`Policy::decode`] checks it and freezes its places to real paths,
//! a [`GrantStack`] layers policies so that each narrows the last, and the stack judges requests
//! and admits programs for `firn-sandbox` to launch.
//!
//! ```
//! use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy, Request};
//!
//! let write = Data::list([Data::tagged("cwd", "target")]);
//! let record = Data::record([("fs", Data::record([("write", write)]))]);
//! let (policy, _warnings) = Policy::decode(&record, &FreezeCtx::of_process()?)?;
//! let stack = GrantStack::root().push(policy, Origin::new("the build step"));
//!
//! assert!(stack.judge(Request::Write("target/out".into())).is_ok());
//! let refusal = stack.judge(Request::Write("src/lib.rs".into())).unwrap_err();
//! assert!(refusal.to_string().contains("add fs: [write: [`cwd src/lib.rs]]"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admit;
mod advice;
mod approvals;
mod capabilities;
mod complaint;
mod data;
mod decode;
mod diff;
mod doubts;
mod entry;
mod exclusion;
mod floor;
mod freeze;
mod git;
#[cfg(unix)]
mod guard;
#[doc(hidden)]
pub mod internal;
mod interpreter;
mod judge;
mod layers;
mod limits;
mod network;
mod origin;
mod path;
mod pattern;
mod payload;
mod place;
mod policy;
mod projection;
mod request;
mod schema;
mod secrets;
mod selector;
mod sent;
mod stack;
mod text;
mod triggers;
mod variables;
mod verb;
mod warning;
mod wire;
mod witness;
mod wording;

pub use admit::{AdmitError, Admitted};
pub use data::Data;
pub use decode::PolicyError;
pub use freeze::FreezeCtx;
pub use judge::Refusal;
pub use origin::Origin;
pub use policy::{Fragment, Policy};
pub use request::Request;
pub use stack::GrantStack;
pub use verb::Verb;
pub use warning::Warning;
