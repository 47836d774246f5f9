//! Jinja's test suite.

use anyhow::{Context, Result};

use super::TARGETS;
use crate::lab::Lab;
use crate::tiers::Job;
use crate::tools::require;

const FETCH: &str = "
    .venv/bin/pip install --quiet pytest==8.3.5 trio==0.27.0 jinja2==3.1.6
    .venv/bin/pip download --quiet --no-deps --no-binary jinja2 --dest .. jinja2==3.1.6
    tar -xf ../jinja2-3.1.6.tar.gz --strip-components 1 --no-same-owner";

pub(crate) fn test_suite(lab: &Lab) -> Result<()> {
    require("python3", "Python 3")?;
    lab.shell("python3 -m venv .venv")
        .context("cannot make a virtual environment; install python3-venv")?;
    lab.shell(FETCH)?;
    let job = Job {
        name: "`pytest` of Jinja's 909 tests",
        // Each run compiles the tests and writes their bytecode, as after an edit.
        variables: &[("PYTHONDONTWRITEBYTECODE", "")],
        reset: "rm -rf report.txt .pytest_cache tests/__pycache__",
        script: ".venv/bin/pytest -q >report.txt || { cat report.txt >&2; exit 1; }",
        check: "grep -q '^909 passed' report.txt",
        rounds: 7,
        targets: TARGETS,
    };
    job.beside_bare(lab)
}
