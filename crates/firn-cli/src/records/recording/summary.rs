//! The one line that ends an agent's run.

use firn_host::run_id;
use firn_journal::{Changed, Effect, Shape, Store, git_directory_of};

use crate::records::listing::by_urgency;
use crate::records::words::count;

pub(super) fn line(agent: &str, store: &Store) -> String {
    let id = run_id();
    match deeds(store).as_deref() {
        // An undo would now take back the run before.
        Some("") => format!("firn: {agent} changed nothing in run {id}; see `firn changes`"),
        deeds => format!(
            "firn: {agent} {} in run {id}; see `firn changes`, or `firn undo`",
            deeds.unwrap_or("was recorded")
        ),
    }
}

/// As in "created 2 files and modified 1 file (1 file can run later)".
fn deeds(store: &Store) -> Option<String> {
    let record = store.open(run_id()).ok()?;
    let changes = record.changes().ok()?;
    let mut all = changes.list(|_| true);
    all.retain(|it| it.effect != Effect::Touched);
    let (runs_later, _) = by_urgency(&all, &record.about, &firn_host::here().ok()?);
    let is_gits = |it: &&Changed<'_>| git_directory_of(it.path, &record.about).is_some();
    let (gits, mut own): (Vec<_>, Vec<_>) = all.iter().partition(is_gits);
    let has_files = own.iter().any(|it| it.shape != Shape::Directory);
    own.retain(|it| !has_files || it.shape != Shape::Directory);

    let verbs = [
        (Effect::Created, "created"),
        (Effect::Modified, "modified"),
        (Effect::Deleted, "deleted"),
    ];
    let deed = |(effect, verb)| {
        let number = own.iter().filter(|it| it.effect == effect).count();
        let noun = if has_files { "file" } else { "folder" };
        (number > 0).then(|| format!("{verb} {}", count(number, noun)))
    };
    let mut deeds: Vec<_> = verbs.into_iter().filter_map(deed).collect();
    deeds.extend((!gits.is_empty()).then(|| "changed git's state".into()));
    let mut text = deeds.pop().unwrap_or_default();
    if !deeds.is_empty() {
        text = format!("{} and {text}", deeds.join(", "));
    }
    if !runs_later.is_empty() {
        text += &format!(" ({} can run later)", count(runs_later.len(), "file"));
    }
    Some(text)
}
