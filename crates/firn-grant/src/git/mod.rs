//! What firn knows of git: where a repository is, what its files mean, and which of them it obeys.

mod author;
pub(crate) mod config;
pub(crate) mod index;
pub(crate) mod keys;
pub(crate) mod layout;
pub(crate) mod lfs;
pub(crate) mod obeyed;
mod repository;
mod scripts;
pub(crate) mod sequences;
mod settings;
mod triggers;
pub(crate) mod url;

pub use author::Author;
pub(crate) use repository::Repository;
pub use repository::{git_directories, main_worktree, project_root, repository_root};
pub(crate) use settings::{Settings, User};
pub use settings::{git_certificates, git_user_configuration, git_user_files};
pub(crate) use triggers::Survey;
pub use triggers::{git_trigger_paths, git_triggers};
