//! A scratch tree to freeze records against.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::LazyLock;

use firn_grant::FreezeCtx;

pub static ROOT: LazyLock<String> = LazyLock::new(|| {
    let scratch = tempfile::tempdir().unwrap().keep().canonicalize().unwrap();
    // Deep enough that a path's `..` stay inside.
    let root = scratch.join("1/2/3/4");
    let project = root.join("home/project");
    fs::create_dir_all(project.join("src")).unwrap();
    fs::create_dir(root.join("bin")).unwrap();
    fs::write(project.join("file"), "").unwrap();
    fs::write(root.join("bin/tool"), "").unwrap();
    for (link, target) in [("out", "../../bin"), ("loop", "loop"), ("dangling", "none")] {
        symlink(target, project.join(link)).unwrap();
    }
    root.display().to_string()
});

pub fn ctx() -> FreezeCtx {
    let variables = [("HOME", "home"), ("PATH", "bin"), ("TMPDIR", "tmp")];
    let variables = variables.map(|(name, below)| (name, format!("{}/{below}", *ROOT)));
    FreezeCtx::new(format!("{}/home/project", *ROOT), variables)
}
