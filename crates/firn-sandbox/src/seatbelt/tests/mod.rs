//! The profile, read back by an evaluator and held against the guard.

mod agreement;
mod evaluator;
mod refused;
mod rules;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};
use tempfile::TempDir;

use self::evaluator::Evaluator;
use super::{LaunchDirectory, Setting, profile};
use crate::launch_spec::LaunchSpec;

/// A working directory whose own name is as awkward as a name can be.
struct World {
    root: PathBuf,
    ctx: FreezeCtx,
    _cleanup: TempDir,
}

impl World {
    /// The first program's directory is `PATH`.
    fn new(programs: &[&str]) -> Self {
        let cleanup = tempfile::tempdir().unwrap();
        let root = cleanup
            .path()
            .canonicalize()
            .unwrap()
            .join("w\"))\n(allow default) ;\\[.*");
        fs::create_dir(&root).unwrap();
        for program in programs.iter().map(|program| root.join(program)) {
            fs::create_dir_all(program.parent().unwrap()).unwrap();
            fs::write(&program, "").unwrap();
            fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let path = programs
            .first()
            .map(|first| ("PATH", root.join(first).with_file_name("")));
        Self {
            ctx: FreezeCtx::new(root.clone(), path),
            root,
            _cleanup: cleanup,
        }
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.join(path).components().collect()
    }

    fn link(&self, path: &str, target: &str) {
        symlink(target, self.at(path)).unwrap();
    }

    fn stack<'a>(&self, records: impl IntoIterator<Item = &'a Data>) -> GrantStack {
        records
            .into_iter()
            .fold(GrantStack::root(), |stack, record| {
                stack.push(
                    Policy::decode(record, &self.ctx).unwrap().0,
                    Origin::default(),
                )
            })
    }
}

fn place(path: &str) -> Data {
    Data::tagged(
        if path.starts_with('/') {
            "absolute"
        } else {
            "cwd"
        },
        path,
    )
}

/// A record with one axis, which has one list.
fn table(axis: &str, key: &str, entries: impl IntoIterator<Item = Data>) -> Data {
    Data::record([(axis, Data::record([(key, Data::list(entries))]))])
}

fn triggers(under: &str, held: &[&str]) -> Data {
    let held = Data::list(held.iter().map(|name| Data::from(*name)));
    let fields = [
        ("under", place(under)),
        ("held", held),
        ("announced", Data::list([])),
        ("caches", Data::list([])),
    ];
    Data::tagged("triggers", Data::record(fields))
}

/// `stack` must let the shell run.
fn launch(stack: &GrantStack) -> LaunchSpec {
    LaunchSpec::new(stack.admit("/bin/sh", Path::new("/"), None).unwrap())
}

fn setting() -> Setting {
    Setting {
        launch_directory: LaunchDirectory("/private/tmp/firn-1".into()),
        terminals: vec!["/dev/ttys001".into()],
        proxy_port: Some(3128),
    }
}

fn evaluator(stack: &GrantStack) -> Evaluator {
    Evaluator::new(&profile(&stack.projection(), &setting()))
}
