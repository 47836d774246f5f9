//! The decoder takes all that the schema declares, and nothing else.

use firn_grant::internal::messages::{escaped, nearest, shell_word, word};
use firn_grant::internal::schema::{EXEC, FS, Field, GRANT, Holds, Payload, Table, Vocabulary};
use firn_grant::{Data, Policy};

use crate::fixture::World;

fn members(vocabulary: Vocabulary) -> Vec<Data> {
    let with_payload = |(tag, payload)| match payload {
        Payload::None => vec![Data::tag(tag)],
        Payload::Scalar(kind) => vec![Data::tagged(tag, kind.example())],
        Payload::Record(table) => {
            let each = records(table, members);
            let first = |field: &Field| {
                (
                    field.key,
                    each.iter()
                        .find_map(|it| it.field(field.key))
                        .unwrap()
                        .clone(),
                )
            };
            let mut record = Data::record(table.fields.iter().map(first));
            // A range of one port is that port.
            if let Data::Record(fields) = &mut record {
                fields
                    .entry("to".into())
                    .and_modify(|last| *last = Data::Int(9000));
            }
            vec![Data::tagged(tag, record)]
        }
        Payload::Tag(inner) => members(inner)
            .into_iter()
            .map(|inner| Data::tagged(tag, inner))
            .collect(),
    };
    vocabulary
        .tags()
        .into_iter()
        .flat_map(with_payload)
        .collect()
}

/// One record for each key at each depth and each tag that `members` gives for it.
fn records(table: &Table, members: fn(Vocabulary) -> Vec<Data>) -> Vec<Data> {
    let values = |holds| match holds {
        Holds::Table(nested) => records(nested, members),
        Holds::One(vocabulary) => members(vocabulary),
        Holds::Scalar(kind) => vec![kind.example()],
        Holds::Scalars(kind) => vec![Data::list([kind.example()])],
        Holds::List(vocabulary) => members(vocabulary)
            .into_iter()
            .map(|member| Data::list([member]))
            .collect(),
    };
    let fields = table.fields.iter();
    fields
        .flat_map(|field| {
            values(field.holds)
                .into_iter()
                .map(|value| Data::record([(field.key, value)]))
        })
        .collect()
}

#[test]
fn every_declared_key_and_tag_decodes_to_something_of_its_own() {
    let world = World::new();
    let records = records(&GRANT, members);
    let decoded =
        |record| serde_json::to_string(&Policy::decode(record, &world.ctx).unwrap().0).unwrap();
    let distinct: std::collections::HashSet<_> =
        records.iter().chain([&Data::Unit]).map(decoded).collect();
    assert_eq!(distinct.len(), records.len() + 1);
}

#[test]
fn an_unknown_tag_is_refused_under_every_key() {
    let world = World::new();
    let mut records = records(&GRANT, |_| vec![Data::tagged("bogus", "x")]);
    records.retain(|record| record.to_string().contains("bogus"));
    assert_eq!(records.len(), 12);
    for record in records {
        world.rejects(&record.to_string(), "`bogus is not");
    }
    world.rejects(
        "[exec: [allow: [`dir `bogus]]]",
        &Vocabulary::DirTarget.unknown_tag("bogus").to_string(),
    );
}

#[test]
fn an_unknown_key_is_refused_at_each_depth_in_that_tables_words() {
    let world = World::new();
    world.rejects("[bogus: []]", &GRANT.unknown_key("bogus").to_string());
    world.rejects("[fs: [bogus: []]]", &FS.unknown_key("bogus").to_string());
    world.rejects(
        "[exec: [bogus: []]]",
        &EXEC.unknown_key("bogus").to_string(),
    );
}

#[test]
fn each_mistake_names_the_right_spelling() {
    let world = World::new();
    for (grant, saying) in [
        ("[]", "a grant is a record"),
        ("[exce: []]", "did you mean `exec`?"),
        ("[read: []]", "write fs: [read:"),
        ("[exec: ()]", "exec: [allow: []]"),
        ("[fs: []]", "fs: [read: []]"),
        ("[fs: [wirte: []]]", "did you mean `write`?"),
        ("[fs: [read: `cwd .]]", "read is a list"),
        ("[fs: [read: [/usr]]]", "write `absolute /usr"),
        ("[fs: [read: [~/x]]]", "write `home x"),
        ("[fs: [read: [`cwd]]]", "`cwd ."),
        (
            "[fs: [read: [`cwdd .]]]",
            "`cwdd is not a place; did you mean `cwd?",
        ),
        ("[fs: [read: [`xdg-runtime .]]]", "`xdg-state"),
        ("[fs: [write: [`path]]]", "fs lists take places"),
        ("[fs: [read: [`name git]]]", "belongs in an exec list"),
        ("[exec: [allow: [`path]]]", "write `dir `path"),
        ("[exec: [allow: [git]]]", "write `name git"),
        ("[exec: [allow: [`dir /opt]]]", "write `dir `absolute /opt"),
        (
            "[exec: [git: [status]]]",
            "argument filters are not supported",
        ),
        ("[net: true]", "omit net to inherit, or write net: `offline"),
        ("[net: `offline ()]", "`offline takes no payload"),
        ("[shell: [`chdri]]", "did you mean `chdir?"),
        ("[shell: [`tui]]", "write editor: [`tui]"),
    ] {
        world.rejects(grant, saying);
    }
}

#[test]
fn names_stay_text() {
    use std::os::unix::ffi::OsStrExt;
    assert_eq!(escaped("a\u{1b}[2J\n\u{202e}é"), r"a\u{1b}[2J\n\u{202e}é");
    assert_eq!(escaped(std::ffi::OsStr::from_bytes(b"a\xff")), r"a\xff");
    let words = ["src/a.rs", "a b", "12", "it's $x", "", "..."].map(word);
    assert_eq!(
        words,
        ["src/a.rs", "'a b'", "'12'", r#""it's \$x""#, "''", "'...'"]
    );
    assert_eq!(
        ["/a/b", "it's; rm", "a\nb"].map(shell_word),
        ["/a/b", r"'it'\''s; rm'", r"$'a\nb'"]
    );
}

#[test]
fn only_a_close_word_is_suggested() {
    assert_eq!(nearest("wirte", FS.keys()), Some("write"));
    assert_eq!(nearest("git", EXEC.keys()), None);
}
