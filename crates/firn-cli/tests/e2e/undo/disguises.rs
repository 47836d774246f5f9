//! A run cannot keep a change out of the list, or make a file pass for the old one.

use super::world::{OWN, TIERS, World};

#[track_caller]
fn is_listed_and_undone(world: &World, script: &str) {
    let before = world.tree().files();
    world.record(script);
    world.sh("grep -q NEW file").succeeds();
    world.sh("firn changes").says("modified  file");
    world.sh("firn undo").succeeds();
    world.tree().files().is(&before);
}

#[test]
fn a_write_through_a_second_descriptor_of_a_nameless_twin() {
    let script = r#"py "import time; old = os.stat('file'); a = os.open('.', os.O_TMPFILE | os.O_WRONLY, 0o644)
path = '/proc/self/fd/%d' % a; os.write(a, open('file', 'rb').read()); b = os.open(path, os.O_WRONLY | os.O_APPEND)
os.utime(a, ns=(old.st_atime_ns, old.st_mtime_ns)); os.unlink('file')
os.link(path, 'file', dst_dir_fd=os.open('.', 0), follow_symlinks=True); os.close(a); time.sleep(.1); os.write(b, b'NEW')""#;
    for way in TIERS {
        is_listed_and_undone(&World::new(way, "put file"), script);
    }
}

#[test]
fn a_write_through_a_second_descriptor_of_a_twin_that_was_moved_in() {
    let [_, supervised] = TIERS;
    let script = "twin=$TMPDIR/twin; cp -p file $twin; exec 3>>$twin 4>>$twin; mv $twin file
        exec 3>&-; sleep .1; echo NEW >&4";
    is_listed_and_undone(&World::new(supervised, "put file"), script);
}

const LARGE: &str = "{ seq 20000; echo OLD; seq 20000; } >file";
const IN_THE_MIDDLE: &str =
    "cp -p file $TMPDIR/old; sed -i s/OLD/NEW/ file; touch -r $TMPDIR/old file";

#[test]
fn a_change_in_the_middle_of_a_large_file_that_keeps_its_time() {
    is_listed_and_undone(&World::new(OWN, LARGE), IN_THE_MIDDLE);
}

#[test]
fn such_a_change_is_still_listed_after_a_later_edit() {
    let world = World::new(OWN, LARGE);
    world.record(IN_THE_MIDDLE);
    let listed = world.sh("echo mine >>file; firn changes");
    listed
        .says("modified  file")
        .says("also changed by something else");
    world.sh("firn undo --force; grep -q OLD file").succeeds();
}
