//! Today's firn against what each release stored and said, which `releases/` keeps.
//! `docs/compatibility.md` states the promises.

mod client;
mod commands;
mod comparison;
mod conversation;
mod engine;
mod stored;
mod upgrade;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::fixture::{FIRN, Fixture, Run};
use crate::manual::repository;
use comparison::{NewKeys, assert_keeps};

/// The directory of each release.
pub(crate) fn releases() -> Vec<PathBuf> {
    let mut releases = entries(&repository().join("releases"));
    releases.retain(|path| path.is_dir());
    assert!(!releases.is_empty());
    releases
}

fn entries(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap();
    let entries: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!entries.is_empty(), "{}", directory.display());
    entries
}

fn json_values(text: &str) -> Vec<Value> {
    let values = serde_json::Deserializer::from_str(text).into_iter();
    let values: Result<_, _> = values.collect();
    values.unwrap_or_else(|error| panic!("{error}:\n{text}"))
}

/// The scratch world that a release was recorded in, with today's binary as its `firn`.
struct World {
    release: PathBuf,
    fixture: Fixture,
}

impl World {
    fn of(release: &Path) -> Self {
        let (release, fixture) = (release.to_owned(), Fixture::new());
        fs::remove_file(fixture.home.join(".gitconfig")).unwrap();
        let mut fill = fixture.command("sh");
        fill.arg(release.join("world")).outcome().succeeds();
        std::os::unix::fs::symlink(FIRN, fixture.root.join("bin/firn")).unwrap();
        let world = Self { release, fixture };
        for profile in entries(&world.release.join("profiles")) {
            let copy = Path::new("../profiles").join(profile.file_name().unwrap());
            world.fixture.write(copy, world.recorded(profile));
        }
        world
    }

    /// A file of the release, as it would have been made in this world.
    fn recorded(&self, file: impl AsRef<Path>) -> String {
        let text = fs::read_to_string(self.release.join(file)).unwrap();
        let firn = fs::canonicalize(FIRN).unwrap();
        text.replace("@ROOT@", self.fixture.root.to_str().unwrap())
            .replace("@FIRN@", firn.to_str().unwrap())
    }

    fn recorded_json(&self, file: impl AsRef<Path>) -> Vec<Value> {
        json_values(&self.recorded(file))
    }

    /// Runs a recorded command, which must end and print as it did.
    fn replay(&self, record: &Value) {
        // Only a failing test waits this long.
        let mut shell = self.fixture.command("timeout");
        shell.args(["120", "sh", "-c", record["command"].as_str().unwrap()]);
        let outcome = shell.env("ENGINE", client::STAND_IN).outcome();
        outcome.exits(record["status"].as_i64().unwrap().try_into().unwrap());
        if let Some(text) = record["text"].as_str() {
            outcome.prints(text);
        } else {
            let today = json_values(&outcome.stdout).into();
            assert_keeps(&record["json"], &today, NewKeys::Allowed, &outcome);
        }
    }
}
