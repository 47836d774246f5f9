//! Installing a web application's packages from a warm cache.

use std::fs;

use anyhow::Result;

use super::TARGETS;
use crate::lab::Lab;
use crate::measure::timed;
use crate::tiers::Job;
use crate::tools::require;

const MANIFEST: &str = r#"{
  "name": "timed",
  "private": true,
  "dependencies": {
    "@mui/material": "5.16.7", "core-js": "3.38.1", "date-fns": "2.30.0", "eslint": "8.57.1",
    "express": "4.21.2", "jest": "29.7.0", "lodash": "4.17.21", "react": "18.3.1",
    "react-dom": "18.3.1", "rxjs": "7.8.1", "webpack": "5.95.0"
  }
}"#;

const QUIETLY: &str = "--ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error";
const LISTING: &str = "find node_modules -type f -printf '%p %s\\n' | sort";

pub(crate) fn clean_install(lab: &Lab) -> Result<()> {
    require("npm", "Node.js 20 or later, with npm")?;
    lab.write("project/package.json", MANIFEST)?;
    // The default profile shares the cache that this variable names.
    let cache = lab.project.with_file_name("npm-cache");
    let variables = [("npm_config_cache", &*cache.to_string_lossy())];
    // Without addresses in the lock file, `npm ci` would want metadata that is not in the cache.
    let addresses = "--omit-lockfile-registry-resolved=false";
    let install = format!(
        "npm install --package-lock-only {QUIETLY} {addresses}
        npm ci {QUIETLY}
        {LISTING} >../installed"
    );
    timed(lab.command(["sh", "-ec", &install]).envs(variables))?;
    let files = fs::read_to_string(lab.project.with_file_name("installed"))?
        .lines()
        .count();
    let job = Job {
        name: &format!("`npm ci` of {files} files, from a warm cache"),
        variables: &variables,
        reset: "rm -rf node_modules; sync",
        script: &format!("npm ci --offline {QUIETLY}"),
        check: &format!("{LISTING} | cmp - ../installed >&2"),
        rounds: 3,
        targets: TARGETS,
    };
    job.beside_bare(lab)
}
