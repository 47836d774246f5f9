//! What an agent's program needs to run besides itself, wherever it is installed.

use std::path::{Path, PathBuf};

pub(super) fn places_of(program: &Path) -> Vec<PathBuf> {
    let Ok(program) = program.canonicalize() else {
        return Vec::new();
    };
    let packages = program
        .ancestors()
        .filter(|it| it.ends_with("node_modules"));
    let environment = prefix_of(&program).filter(|it| it.join("pyvenv.cfg").is_file());
    let python = environment.and_then(python_behind).into_iter().flatten();
    let within = packages.last().into_iter().chain(environment);
    within.map(Path::to_owned).chain(python).collect()
}

fn prefix_of(program: &Path) -> Option<&Path> {
    program.parent().filter(|it| it.ends_with("bin"))?.parent()
}

/// The program and the library that a virtual environment links to, but not their whole prefix,
/// which may be `~/.local`.
fn python_behind(environment: &Path) -> Option<[PathBuf; 2]> {
    let link = environment.join("bin/python");
    let python = link.canonicalize().ok()?;
    let library = prefix_of(&python)?.join("lib");
    let is_python = library.join(python.file_name()?).join("os.py").is_file();
    is_python.then_some([link, library])
}
