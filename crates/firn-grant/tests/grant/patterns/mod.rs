//! `matching` means what a `.gitignore` means to git, on random lines and real trees.
//!
//! `FIRN_TEST_SCALE` multiplies the batches, and `FIRN_TEST_SEED` moves the first seed.

mod dice;
mod oracle;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::Access::{Read, Write};
use firn_grant::{Data, GrantStack, Origin, Policy};

use self::dice::Dice;
use self::oracle::Oracle;
use crate::fixture::World;

const BATCHES: f64 = 2.0;
const CASES_IN_BATCH: usize = 50;
const MOST_ENTRIES: usize = 3;
/// Over this many lines, the matcher builds an index.
const FEW_LINES: usize = 16;

/// One tree, and the entries that lie under it.
struct Case {
    under: PathBuf,
    /// Some do not exist.
    paths: Vec<PathBuf>,
    /// git is given every line, and firn those that it accepts.
    entries: Vec<Vec<String>>,
}

type Counts = BTreeMap<&'static str, usize>;

#[test]
fn patterns_mean_what_they_mean_to_git() {
    let number = |name, usual| env::var(name).map_or(usual, |text| text.parse::<f64>().unwrap());
    let first = number("FIRN_TEST_SEED", 0.0) as u64;
    let batches = (BATCHES * number("FIRN_TEST_SCALE", 1.0)).ceil() as u64;
    let mut counts = Counts::new();
    (first..first + batches).for_each(|seed| compare_batch(seed, &mut counts));
    println!("{counts:#?}");
    for (what, one_in) in [
        ("paths matched, with an index", 20),
        ("paths matched, without an index", 20),
        ("paths missed, with an index", 20),
        ("paths missed, without an index", 20),
        ("paths spared by an exception", 100),
        ("lines refused", 200),
    ] {
        let count = counts.get(what).unwrap_or(&0);
        assert!(count * one_in > counts["paths"], "too few {what}");
    }
}

/// These are all the lines that git gives a meaning and firn refuses, as likely mistakes.
#[test]
fn an_escaped_slash_and_a_start_from_home_are_refused() {
    let world = World::new();
    let oracle = Oracle::new(&world);
    for (line, path) in [
        (r"a\/b", "a/b"),
        ("~/b", "~/b"),
        ("xdg:data/b", "xdg:data/b"),
    ] {
        let case = Case {
            under: world.at("ws"),
            paths: vec![world.at("ws").join(path)],
            entries: vec![vec![line.into()]],
        };
        assert_eq!(oracle.deciding_lines(&[case], 0).len(), 1, "{line}");
        assert!(!is_accepted(&world, line), "{line}");
    }
}

fn compare_batch(seed: u64, counts: &mut Counts) {
    let (world, mut dice) = (World::new(), Dice::new(seed));
    let case = |number| {
        let under = world.at(&format!("ws/{number}"));
        let paths = dice.tree(&under, &world.at("out"));
        Case {
            entries: dice.entries(&paths),
            paths: paths.iter().map(|path| under.join(path)).collect(),
            under,
        }
    };
    let cases: Vec<_> = (0..CASES_IN_BATCH).map(case).collect();
    let oracle = Oracle::new(&world);
    let answers: Vec<_> = (0..MOST_ENTRIES)
        .map(|entry| oracle.deciding_lines(&cases, entry))
        .collect();
    let mut count = |what, more| *counts.entry(what).or_default() += more;

    for (case, (list, access)) in cases
        .iter()
        .zip([("deny", Read), ("readonly", Write)].iter().cycle())
    {
        let mut accepted = case.entries.clone();
        for lines in &mut accepted {
            lines.retain(|line| is_accepted(&world, line));
        }
        let [all, valid] = [&case.entries, &accepted].map(|entries| entries.concat());
        count("lines", all.len());
        count("lines refused", all.len() - valid.len());
        count("paths", case.paths.len());
        let is_indexed = valid.iter().filter(|line| is_pattern(line)).count() > FEW_LINES;
        let (policy, _) = Policy::decode(&grant(list, &case.under, &accepted), &world.ctx).unwrap();
        let stack = GrantStack::root().push(policy, Origin::default());
        let projection = stack.projection();

        for path in &case.paths {
            let deciding: Vec<_> = (answers.iter().zip(&case.entries))
                .filter_map(|(answer, lines)| Some(&lines[*answer.get(path)?]))
                .collect();
            let story = || {
                format!(
                    "seed {seed}: {path:?} under {:?}, where git cites {deciding:?}",
                    case.entries
                )
            };
            assert!(
                deciding.iter().all(|line| valid.contains(line)),
                "a refused line matches: {}",
                story()
            );
            let is_ignored = deciding.iter().any(|line| !line.starts_with('!'));
            let is_directory = path.symlink_metadata().is_ok_and(|found| found.is_dir());
            let by_guard = stack.judge(access.of(path)).is_err();
            let by_projection = projection
                .pattern_against(*access, path, is_directory)
                .is_some();
            assert_eq!([by_guard, by_projection], [is_ignored; 2], "{}", story());
            let outcome = match (is_ignored, is_indexed) {
                (true, true) => "paths matched, with an index",
                (true, false) => "paths matched, without an index",
                (false, true) => "paths missed, with an index",
                (false, false) => "paths missed, without an index",
            };
            count(outcome, 1);
            count(
                "paths spared by an exception",
                usize::from(!is_ignored && !deciding.is_empty()),
            );
        }
    }
}

fn is_pattern(line: &str) -> bool {
    !line.starts_with('#') && !line.trim().is_empty()
}

fn is_accepted(world: &World, line: &str) -> bool {
    let grant = grant("deny", &world.root, &[vec![line.into()]]);
    Policy::decode(&grant, &world.ctx).is_ok()
}

/// Everything may be written, but for the entries.
fn grant(list: &str, under: &Path, entries: &[Vec<String>]) -> Data {
    let place = |path: &Path| Data::tagged("absolute", path.to_str().unwrap());
    let entry = |lines: &Vec<String>| {
        let names = Data::list(lines.iter().map(|line| line.as_str().into()));
        Data::tagged(
            "matching",
            Data::record([("under", place(under)), ("names", names)]),
        )
    };
    let files = [
        ("write", Data::list([place("/".as_ref())])),
        (list, Data::list(entries.iter().map(entry))),
    ];
    Data::record([("fs", Data::record(files))])
}
