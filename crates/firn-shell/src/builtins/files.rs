//! Questions about files, and temporary ones.

use std::path::Path;

use firn_lang::Builtin as B;

use super::glob::glob;
use super::paths::{folded, way};
use crate::Kind;
use crate::context::Context;
use crate::error::{Result, misdirected};
use crate::machine::Machine;
use crate::value::Value;

/// What asking the disk costs a profile.
const STEPS_PER_TEST: usize = 100;
const STEPS_PER_SEARCH: usize = 10_000;

impl Machine<'_> {
    /// The builtins that a profile may use too.
    pub(super) fn ask_surroundings(&mut self, builtin: B, args: &[Value]) -> Result<Value> {
        let size = args.iter().map(Value::surface_size).sum();
        self.meter.charge(match args {
            [] => STEPS_PER_SEARCH,
            _ => STEPS_PER_TEST + size,
        })?;
        // Two paths can together pass the size limit.
        self.meter.charge_growth(size, 0)?;
        let place = self.surroundings();
        let kind = |path: &Value, follow| match path.as_str()? {
            "" => Ok(None),
            path => place.kind(&place.cwd().join(path), follow),
        };
        let absolute = |path: &Value| path.as_str().map(|it| folded(&place.cwd().join(it)));
        Ok(match (builtin, args) {
            (B::Exists, [path]) => kind(path, true)?.is_some().into(),
            (B::IsFile, [path]) => (kind(path, true)? == Some(Kind::File)).into(),
            (B::IsDir, [path]) => (kind(path, true)? == Some(Kind::Directory)).into(),
            (B::IsLink, [path]) => (kind(path, false)? == Some(Kind::Link)).into(),
            (B::AbsolutePath, [path]) => Value::path(absolute(path)?)?,
            (B::RelativePath, [from, to]) => Value::path(way(&absolute(from)?, &absolute(to)?))?,
            (B::ProjectRoot, []) => Value::path(place.project_root()?)?,
            (B::GitTriggers, []) => Value::from(&place.git_triggers()?),
            (B::GitSettings, []) => Value::from(&place.git_settings()?),
            (B::ToolPlaces, []) => Value::from(&place.tool_places()?),
            (B::PackageMirrors, []) => Value::from(&place.package_mirrors()?),
            _ => misdirected(builtin),
        })
    }

    pub(super) fn file_builtin(&mut self, builtin: B, args: &[Value]) -> Result<Value> {
        let context = &*self.world.context(&format!("use `{}`", builtin.name()))?;
        let (guard, failure) = (context.guard(), |error| context.failure(error));
        match (builtin, args) {
            (B::Glob, [pattern]) => paths(glob(context, pattern.as_str()?, &mut self.meter)?),
            (B::ListDir, [path]) => paths(guard.list(path.as_str()?.as_ref()).map_err(failure)?),
            (B::FileInfo, [path]) => describe(context, path.as_str()?.as_ref()),
            (B::ResolvePath, [path]) => {
                Value::path(guard.resolve(path.as_str()?.as_ref()).map_err(failure)?)
            }
            (B::TempFile, []) => Value::path(context.shared.scratch.new_file()?),
            (B::TempDir, []) => Value::path(context.shared.scratch.new_directory()?),
            _ => misdirected(builtin),
        }
    }
}

fn paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Value> {
    Ok(Value::List(
        paths.into_iter().map(Value::path).collect::<Result<_>>()?,
    ))
}

fn describe(context: &Context, path: &Path) -> Result<Value> {
    let info = context
        .guard()
        .link_info(path)
        .map_err(|error| context.failure(error))?;
    let kind = match info.kind {
        Kind::File => "file",
        Kind::Directory => "dir",
        Kind::Link => "link",
        Kind::Other => "other",
    };
    Ok(Value::table([
        (
            "name",
            Value::path(path.file_name().unwrap_or(path.as_os_str()))?,
        ),
        ("type", kind.into()),
        ("size", Value::count(info.size)),
        ("mtime", info.modified.into()),
        ("mode", Value::count(info.mode)),
    ]))
}
