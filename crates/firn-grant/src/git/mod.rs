//! What grants need to know of git: where a repository is, and which of its files git obeys.

mod config;
mod repository;
mod settings;
mod triggers;

pub(crate) use repository::Repository;
pub use repository::{main_worktree, project_root, repository_root};
pub use settings::git_user_files;
pub use triggers::git_triggers;
