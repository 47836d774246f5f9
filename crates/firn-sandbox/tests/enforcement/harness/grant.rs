//! A short way to write grants: `write ws, deny ws/.env | offline` is two layers.

use std::path::{Path, PathBuf};

use firn_grant::{Data, Fragment, FreezeCtx, GrantStack, Origin, Policy};

/// A verb and what it names. `run` and `ban` allow and deny a program, and have the forms
/// `-dir` and `-name`; `run-set` takes a selector. `deny:*.pem:!ok.pem` and its like with
/// `readonly` are a `matching` entry with those lines.
pub(crate) type Rule = (String, PathBuf);

pub(crate) fn parse(grant: &str) -> Vec<Vec<Rule>> {
    let rule = |text: &str| {
        let (verb, path) = text.split_once(' ').unwrap_or((text, ""));
        (verb.into(), path.into())
    };
    grant
        .split(" | ")
        .map(|layer| layer.split_terminator(", ").map(rule).collect())
        .collect()
}

/// One layer of a stack.
#[derive(Debug)]
pub(crate) struct Layer {
    pub base: Vec<Rule>,
    pub fragments: Vec<Vec<Rule>>,
}

/// Relative paths start at `tree`. Every layer lets `probe` run.
pub(crate) fn stack(layers: &[Vec<Rule>], tree: &Path, probe: &Path) -> GrantStack {
    let plain = |rules: &Vec<Rule>| Layer {
        base: rules.clone(),
        fragments: Vec::new(),
    };
    stack_in(
        &context(tree),
        &Vec::from_iter(layers.iter().map(plain)),
        tree,
        probe,
    )
}

pub(crate) fn context(tree: &Path) -> FreezeCtx {
    let path = format!("{}/bin:/usr/bin:/bin", tree.display());
    FreezeCtx::new(
        tree.join("ws"),
        [("HOME", tree.join("home")), ("PATH", path.into())],
    )
}

/// As [`stack`], with fragments and an environment.
pub(crate) fn stack_in(
    context: &FreezeCtx,
    layers: &[Layer],
    tree: &Path,
    probe: &Path,
) -> GrantStack {
    narrowed(GrantStack::root(), context, layers, tree, probe)
}

/// `around`, with these layers too. The first of all is the one that approvals extend.
pub(crate) fn narrowed(
    around: GrantStack,
    context: &FreezeCtx,
    layers: &[Layer],
    tree: &Path,
    probe: &Path,
) -> GrantStack {
    let probe = vec![("read".into(), probe.into()), ("run".into(), probe.into())];
    layers.iter().fold(around, |stack, layer| {
        let (base, _) = Policy::decode(&record(&layer.base, tree), context).unwrap();
        let fragments = layer.fragments.iter().chain([&probe]);
        let fragments = fragments.map(|rules| fragment(context, rules, tree));
        let origin = match stack.layers().is_empty() {
            true => Origin::default().outermost().extensible(),
            false => Origin::default(),
        };
        stack.push(fragments.fold(base, Policy::extend), origin)
    })
}

pub(crate) fn fragment(context: &FreezeCtx, rules: &[Rule], tree: &Path) -> Fragment {
    Fragment::decode(&record(rules, tree), context).unwrap().0
}

fn record(rules: &[Rule], tree: &Path) -> Data {
    let (mut files, mut programs, mut axes) = (Vec::new(), Vec::new(), Vec::new());
    for (verb, path) in rules {
        let place = Data::tagged("absolute", tree.join(path).to_str().unwrap());
        if let Some((list, lines)) = verb.split_once(':') {
            let names = Data::list(lines.split(':').map(Data::from));
            let entry = Data::record([("under", place), ("names", names)]);
            files.push((list, Data::tagged("matching", entry)));
            continue;
        }
        let word = path.to_str().unwrap();
        let (verb, form) = verb.split_once('-').unwrap_or((verb, ""));
        let program = match form {
            "dir" => Data::tagged("dir", place.clone()),
            "set" => Data::tagged("dir", Data::tag(word)),
            "name" => Data::tagged("name", word),
            _ => place.clone(),
        };
        match verb {
            "offline" => axes.push(("net", Data::tag("offline"))),
            "managed" => axes.push(("connect", Data::record([("allow", Data::list([]))]))),
            "run" => programs.push(("allow", program)),
            "ban" => programs.push(("deny", program)),
            list => files.push((list, place)),
        }
    }
    for (axis, entries) in [("fs", files), ("exec", programs)] {
        let members = |list| {
            Data::list(
                entries
                    .iter()
                    .filter(|entry| entry.0 == list)
                    .map(|entry| entry.1.clone()),
            )
        };
        if !entries.is_empty() {
            axes.push((
                axis,
                Data::record(entries.iter().map(|(list, _)| (*list, members(*list)))),
            ));
        }
    }
    if axes.is_empty() {
        Data::Unit
    } else {
        Data::record(axes)
    }
}
