//! Each way to change a file can be undone and redone.

use super::world::{ORDINARY, TIERS, World};

#[track_caller]
fn in_each_tier(setup: &str, script: &str) {
    for way in TIERS {
        World::new(way, setup).round_trip(script);
    }
}

#[track_caller]
fn as_an_ordinary_user(setup: &str, script: &str) {
    for way in ORDINARY {
        World::new(way, setup).round_trip(script);
    }
}

#[test]
fn writes_and_appends() {
    in_each_tier(
        "put a b c d/twice; : >empty",
        "echo new >a; echo more >>b; printf X 1<>c; echo 1 >d/twice; echo 2 >d/twice
        echo full >empty; echo made >made",
    );
}

#[test]
fn removals_of_files_and_trees() {
    in_each_tier(
        "put a .env d/e/f d/g; mkdir empty; ln -s a d/link",
        "rm -r a .env d; rmdir empty",
    );
}

#[test]
fn a_shared_mapping_that_outlives_its_descriptor() {
    in_each_tier(
        "put small; noise 300000 large",
        r#"for name in small large; do py "
libc.mmap.restype = ctypes.c_void_p
fd = os.open('$name', os.O_RDWR)
at = libc.mmap(None, ctypes.c_size_t(4), 3, mmap.MAP_SHARED, fd, ctypes.c_long(0))
os.close(fd)
open('between', 'w').close()
ctypes.memmove(at, b'new!', 4)"; done"#,
    );
}

#[test]
fn truncation_by_name_by_descriptor_and_on_opening() {
    in_each_tier(
        "put a b c d read-only",
        r#"py "os.truncate('a', 2); os.open('read-only', os.O_RDONLY | os.O_TRUNC)"
        truncate -s 1 b; truncate -s 100000 c; : >d"#,
    );
}

#[test]
fn punched_holes_and_allocations() {
    in_each_tier(
        "noise 200000 holed; put grown",
        "fallocate -p -o 8192 -l 65536 holed; fallocate -l 50000 grown",
    );
}

#[test]
fn renames_of_files() {
    in_each_tier(
        "put a b c d x y sub/keep saved",
        "mv a moved; mv b c; mv d sub; echo more >>sub/d; mv x t; mv y x; mv t y
        sed -i s/old/new/ saved",
    );
}

#[test]
fn renames_of_directories_with_changes_before_and_after() {
    in_each_tier(
        "put d/a d/b d/e/c f/g; mkdir empty",
        "echo 1 >d/a; mv d moved; echo 2 >moved/b; mv moved/e up; rm up/c; mkdir d; echo 3 >d/a
        mv -T f empty; mv moved up/down",
    );
}

#[test]
fn exchanges_of_files_and_directories() {
    in_each_tier(
        "put a b c d/x e/y f/z",
        r#"py "
for one, other in (b'a', b'b'), (b'd', b'e'), (b'c', b'f'):
    assert libc.renameat2(-100, one, -100, other, 2) == 0"
        echo more >>a; echo more >>d/y; rm c/z"#,
    );
}

#[test]
fn a_name_that_changes_its_kind() {
    in_each_tier(
        "put file dir/x linked; ln -s linked link",
        "rm -r file dir link; put file/inner link; ln -s file dir",
    );
}

#[test]
fn new_hard_links_and_writes_through_them() {
    in_each_tier(
        "put a b; mkdir d",
        "ln a d/a; echo new >d/a; ln b c; rm b; echo made >e; ln e f",
    );
}

#[test]
fn hard_links_that_were_there_before() {
    in_each_tier(
        "for it in a b c d; do put $it; ln $it $it.2; ln $it $it.3; done",
        "echo new >a.2; rm b b.2 b.3; rm c; echo apart >c; echo new >d; rm d d.2",
    );
}

#[test]
fn a_hard_link_to_a_file_outside_is_joined_to_it_again() {
    for way in TIERS {
        let world = World::new(way, "put a; ln a ../outside/a");
        world.round_trip("rm a; echo apart >a");
        world.sh("test a -ef ../outside/a").succeeds();
    }
}

#[test]
fn symbolic_links_and_writes_through_them() {
    in_each_tier(
        "put a d/b; ln -s a turned; ln -s a gone; ln -s d through; ln -s absent dangling",
        "ln -sfn d turned; rm gone; ln -s /nowhere made; echo new >through/b; echo new >dangling",
    );
}

#[test]
fn modes() {
    in_each_tier(
        "put a b d/c program; chmod 755 program",
        r#"chmod 755 a; chmod 700 d .; chmod 2750 d; chmod -x program
        py "os.fchmod(os.open('b', os.O_RDONLY), 0o600)""#,
    );
}

#[test]
fn files_and_directories_that_the_run_closes_to_their_owner() {
    as_an_ordinary_user(
        "put a b d/x e/y",
        "chmod 000 a; echo new >b; chmod 000 b; echo new >d/x; chmod 000 d; rm e/y; put e/z
        chmod 555 e; put made/deep/file; chmod 400 made/deep/file; chmod 500 made/deep; chmod 000 made",
    );
}

#[test]
fn files_and_directories_that_were_closed_to_their_owner() {
    as_an_ordinary_user(
        "put a b c w d/x e/y f/z; chmod 000 a b; chmod 444 c; chmod 200 w; chmod 555 d e f",
        "rm -f a; mv b moved; chmod 644 c; echo new >c; chmod 444 c; echo new >w; echo new >d/x
        chmod 755 e; rm -r e; chmod 755 f; put f/new; chmod 555 f",
    );
}

#[test]
fn times() {
    in_each_tier(
        "put a b d/c; ln -s a link",
        r#"touch a; touch -d @1000.5 d; touch -hd @2000 link
        py "os.utime(os.open('b', os.O_RDONLY), (1, 2))""#,
    );
}

#[test]
fn extended_attributes() {
    in_each_tier(
        r#"put changed stripped plain removed written d/x
        py "
for it in 'changed', 'stripped', 'removed', 'written', 'd': os.setxattr(it, 'user.k', b'old\0')""#,
        r#"rm removed; echo new >written; py "
os.setxattr('changed', 'user.k', b'new'); os.removexattr('stripped', 'user.k')
os.setxattr(os.open('plain', os.O_RDONLY), 'user.k', b''); os.setxattr('d', 'user.more', b'1')""#,
    );
}

#[test]
fn reopening_through_proc() {
    in_each_tier(
        "put named",
        "exec 3<named; echo new >/proc/self/fd/3; grep -q new named",
    );
}

#[test]
fn reopening_a_deleted_file_through_proc() {
    in_each_tier(
        "put small; noise 300000 large",
        "exec 3<small 4<large; rm small large; echo new >/proc/self/fd/3; echo new >/proc/self/fd/4",
    );
}

#[test]
fn writing_to_a_file_after_removing_or_moving_it() {
    in_each_tier(
        "put removed moved",
        "exec 3>>removed 4>>moved; rm removed; mv moved there; echo new >&3; echo new >&4",
    );
}

#[test]
fn a_nameless_file_that_is_given_a_name() {
    in_each_tier(
        "put replaced",
        r#"py "
for name in b'made', b'draft':
    fd = os.open('.', os.O_TMPFILE | os.O_WRONLY, 0o640)
    os.write(fd, b'before')
    assert libc.linkat(-100, b'/proc/self/fd/%d' % fd, -100, name, 0x400) == 0
    os.write(fd, b' and after')"
        mv draft replaced"#,
    );
}

#[test]
fn pipes_and_sockets() {
    in_each_tier(
        r#"mkfifo gone moved; py "socket.socket(socket.AF_UNIX).bind('old.sock')""#,
        r#"rm gone old.sock; mv moved there; mkfifo -m 600 made
        py "socket.socket(socket.AF_UNIX).bind('new.sock')""#,
    );
}

#[test]
fn moves_to_and_from_the_temporary_directory() {
    in_each_tier(
        "put a b d/c",
        "mv a d $TMPDIR; echo more >>$TMPDIR/a; echo more >>$TMPDIR/d/c
        put $TMPDIR/b $TMPDIR/tree/x; mv $TMPDIR/b $TMPDIR/tree .",
    );
}

#[test]
fn moves_to_and_from_a_directory_that_is_not_recorded() {
    for way in TIERS {
        let world = World::new(way, "put a b d/c");
        let script = "o=../outside; mv a d $o; echo more >>$o/a; echo more >>$o/d/c
            put $o/b $o/tree/x; mv $o/b $o/tree .";
        let mut outside = None;
        world.round_trip_of(&["."], || {
            world.record_with(&["--write=../outside"], script);
            outside = Some(world.tree_at("../outside"));
        });
        world.tree_at("../outside").is(&outside.unwrap());
    }
}

#[test]
fn large_files() {
    in_each_tier(
        "noise 20000000 patched; cp patched moved; cp patched removed",
        "printf new | dd of=patched bs=1 seek=9999999 conv=notrunc status=none; mv moved there
        rm removed",
    );
}

#[test]
fn a_sparse_file_stays_sparse() {
    for way in TIERS {
        let setup = "echo start >sparse; truncate -s 500M sparse; echo end >>sparse
            truncate -s 1G sparse";
        let world = World::new(way, setup);
        world.round_trip("echo new >sparse");
        let small = "for it in . $XDG_STATE_HOME; do test $(du -sk $it | cut -f1) -lt 5000; done";
        world.sh(small).succeeds();
    }
}

#[test]
fn names_that_are_not_text_and_paths_that_are_deep() {
    in_each_tier(
        r#"put "$(printf 'a\377\nb')" "$(printf '%0255d' 0)" "$(seq -s/ 200)""#,
        r#"rm -r a* 0* 1; put "$(printf 'c\376')" "$(seq -s/ 2 200)""#,
    );
}
