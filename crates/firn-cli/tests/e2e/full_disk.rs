//! A redirect that fills the disk fails, and leaves the old file whole.

use crate::fixture::Fixture;
use crate::outcome::Outcome;

/// Runs a firn script in a small file system that holds only `file`, and then shows what is there.
/// `None` on a host where a user cannot have mounts of its own.
fn on_a_small_disk(options: &str, script: &str) -> Option<Outcome> {
    let fixture = Fixture::new();
    if fixture
        .command("unshare")
        .args(["-Urm", "true"])
        .status()
        .is_ok_and(|status| !status.success())
    {
        return None;
    }
    fixture.write("big", "x".repeat(300_000));
    fixture.write("script.ral", script);
    let steps = format!(
        "mkdir disk && mount -t tmpfs -o {options} tmpfs disk && cd disk && echo old > file || exit
        \"$FIRN\" ../script.ral; echo \"status $?\"; ls -A; head -c 9 file"
    );
    fixture.write("steps", steps);
    Some(fixture.sh("unshare -Urm sh steps"))
}

#[test]
fn the_old_file_survives_a_full_disk() {
    let writers = [
        "cat ../big > file",
        "let big = from-string < ../big\necho $big > file",
        "grant [fs: [read: [`cwd ..], write: [`cwd .], deny: [`cwd .env]]] { cat ../big > file }",
    ];
    for script in writers {
        let Some(roomy) = on_a_small_disk("size=1m", script) else {
            return;
        };
        roomy.prints("status 0\nfile\nxxxxxxxxx");
        // No room for the contents, and none for the new file itself.
        for options in ["size=64k", "nr_inodes=2"] {
            let full = on_a_small_disk(options, script).unwrap();
            full.prints("status 1\nfile\nold\n")
                .says("No space left on device");
        }
    }
}
