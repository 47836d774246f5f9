//! A scratch home and working directory, and a short way to write grants.

use std::fs;
use std::iter::Peekable;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use firn_grant::internal::enforcer::Access;
use firn_grant::{Data, Fragment, FreezeCtx, GrantStack, Origin, Policy};
use tempfile::TempDir;

/// Holds `home`, `ws` (the working directory), `bin` (first on `PATH`) and `out/secret`.
pub(crate) struct World {
    _directory: TempDir,
    pub root: PathBuf,
    pub ctx: FreezeCtx,
}

impl World {
    pub(crate) fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let path = format!("{}/bin:/usr/bin:/bin", root.display());
        let ctx = FreezeCtx::new(
            root.join("ws"),
            [("HOME", root.join("home")), ("PATH", path.into())],
        );
        let world = Self {
            _directory: directory,
            root,
            ctx,
        };
        for name in ["home", "ws", "bin"] {
            world.mkdir(name);
        }
        world.write("out/secret", "dummy");
        world
    }

    pub(crate) fn at(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// `text` with `@` standing for the root.
    pub(crate) fn expand(&self, text: &str) -> String {
        text.replace('@', self.root.to_str().unwrap())
    }

    /// What `value` displays, with `@` standing for the root.
    pub(crate) fn shown(&self, value: impl ToString) -> String {
        value.to_string().replace(self.root.to_str().unwrap(), "@")
    }

    pub(crate) fn set(&mut self, variable: &str, value: &str) {
        self.ctx = self.ctx.clone().with_var(variable, self.expand(value));
    }

    pub(crate) fn cd(&mut self, path: &str) {
        self.mkdir(path);
        self.ctx = self.ctx.clone().with_cwd(self.at(path));
    }

    pub(crate) fn mkdir(&self, path: &str) {
        fs::create_dir_all(self.at(path)).unwrap();
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), self.expand(text)).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    pub(crate) fn program(&self, path: &str, text: &str) {
        self.write(path, text);
        fs::set_permissions(self.at(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub(crate) fn link(&self, path: &str, target: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        symlink(self.expand(target), self.at(path)).unwrap();
    }

    pub(crate) fn policy(&self, grant: &str) -> Policy {
        Policy::decode(&data(&self.expand(grant)), &self.ctx)
            .unwrap()
            .0
    }

    pub(crate) fn fragment(&self, grant: &str) -> Fragment {
        Fragment::decode(&data(&self.expand(grant)), &self.ctx)
            .unwrap()
            .0
    }

    pub(crate) fn warnings(&self, grant: &str) -> Vec<String> {
        let (_, warnings) = Policy::decode(&data(&self.expand(grant)), &self.ctx).unwrap();
        warnings.iter().map(|warning| self.shown(warning)).collect()
    }

    #[track_caller]
    pub(crate) fn rejects(&self, grant: &str, saying: &str) {
        let error = self.shown(Policy::decode(&data(&self.expand(grant)), &self.ctx).unwrap_err());
        assert!(error.contains(saying), "{grant} gave: {error}");
    }

    /// Its layers come from `1.ral`, `2.ral` and so on.
    pub(crate) fn stack(&self, grants: &[&str]) -> GrantStack {
        grants
            .iter()
            .zip(1..)
            .fold(GrantStack::root(), |stack, (grant, number)| {
                stack.push(
                    self.policy(grant),
                    Origin::default().with_file(format!("{number}.ral")),
                )
            })
    }

    pub(crate) fn permits(&self, stack: &GrantStack, access: Access, path: &str) -> bool {
        stack.judge(access.of(self.at(path))).is_ok()
    }

    pub(crate) fn refusal(&self, stack: &GrantStack, access: Access, path: &str) -> String {
        self.shown(stack.judge(access.of(self.at(path))).unwrap_err())
    }
}

/// Reads a literal whose words hold no spaces. `''` is the empty string.
pub(crate) fn data(literal: &str) -> Data {
    let spaced = literal
        .replace('[', " [ ")
        .replace(']', " ] ")
        .replace(',', " , ");
    value(&mut spaced.split_whitespace().peekable())
}

fn value<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Data {
    match words.next().unwrap() {
        "[" => bracketed(words),
        "()" => Data::Unit,
        "true" => Data::Bool(true),
        "''" => "".into(),
        word => match (word.strip_prefix('`'), words.peek()) {
            (Some(tag), None | Some(&"," | &"]")) => Data::tag(tag),
            (Some(tag), _) => Data::tagged(tag, value(words)),
            (None, _) => word.parse().map_or_else(|_| word.into(), Data::Int),
        },
    }
}

fn bracketed<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Data {
    let (mut items, mut fields) = (Vec::new(), Vec::new());
    while words.next_if_eq(&"]").is_none() {
        match words.next_if(|word| word.ends_with(':')) {
            Some(key) => fields.push((key.trim_end_matches(':'), value(words))),
            None => items.push(value(words)),
        }
        words.next_if_eq(&",");
    }
    if fields.is_empty() {
        Data::List(items)
    } else {
        Data::record(fields)
    }
}
