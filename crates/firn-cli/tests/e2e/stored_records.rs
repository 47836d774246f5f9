//! A record in each stored format opens whole. `tests/stored/make-record` makes such an archive.

use std::path::Path;

use crate::fixture::Fixture;

#[test]
fn a_record_of_the_first_format_is_listed_undone_and_redone() {
    let fixture = Fixture::new();
    if !fixture.sh("unshare -Urm true").stderr.is_empty() {
        return;
    }
    let archive = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/record-1.tar.gz");
    fixture.write(
        "../steps",
        format!(
            r#"mount --bind . /mnt && cd /mnt && tar --extract --preserve-permissions --xattrs --file '{}'
            cd project && export HOME=/mnt/home XDG_STATE_HOME=/mnt/state
            is() {{ sh ../describe | diff ../$1 - && echo $1; }}
            "$FIRN" changes --json | diff ../changes.json - && is after
            "$FIRN" undo >&2 && is before
            "$FIRN" redo >&2 && is after"#,
            archive.display()
        ),
    );
    let outcome = fixture.sh("unshare -Urm sh -e ../steps");
    outcome.succeeds().prints("after\nbefore\nafter\n");
}
