//! Taking paths apart and putting them together, without asking the disk.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use firn_lang::Builtin as B;

use crate::error::{Result, misdirected};
use crate::meter::Meter;
use crate::value::Value;

pub(super) fn call(builtin: B, args: &[Value], meter: &mut Meter) -> Result<Value> {
    meter.charge_bytes(args.iter().map(Value::surface_size).sum())?;
    let paths = args.iter().map(|arg| arg.as_str().map(Path::new));
    let part = |part: Option<&OsStr>| Value::path(part.unwrap_or_default());
    match (builtin, &paths.collect::<Result<Vec<_>>>()?[..]) {
        (B::ParentPath, [path]) => Value::path(or_here(&parent(path))),
        (B::FileName, [path]) => part(path.file_name()),
        (B::FileStem, [path]) => part(path.file_stem()),
        (B::FileExtension, [path]) => part(path.extension()),
        (B::JoinPath, [directory, path]) => Value::path(directory.join(path)),
        _ => misdirected(builtin),
    }
}

pub(super) fn or_here(directory: &Path) -> &Path {
    if directory.as_os_str().is_empty() {
        Path::new(".")
    } else {
        directory
    }
}

/// Above `.` is `..`, so that asking again always climbs.
fn parent(path: &Path) -> PathBuf {
    match path.components().next_back() {
        None | Some(Component::CurDir) => "..".into(),
        Some(Component::ParentDir) => path.join(".."),
        _ => path.parent().unwrap_or(path).to_owned(),
    }
}

pub(super) fn folded(absolute: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for component in absolute.components() {
        match component {
            Component::ParentDir => drop(folded.pop()),
            other => folded.push(other),
        }
    }
    folded
}

/// Both are absolute and folded.
pub(super) fn way(from: &Path, to: &Path) -> PathBuf {
    let pairs = from.components().zip(to.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    or_here(&way).to_owned()
}
