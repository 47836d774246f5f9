//! What runs later is held from an inner command as from an outer one.

use super::in_each_tier;

#[test]
fn git_works_across_inner_commands() {
    in_each_tier(|fixture, inside| {
        fixture.sh("git init -q").succeeds();
        let script = "set -e; git='git -c user.name=a -c user.email=a@b.test'
            firn run -- sh -c \"echo one > file; git add file; $git commit -qm first\"
            firn run -- git init -q sub
            firn run -- firn run -- git config user.name inner
            firn run -- git worktree add -q tree
            firn run -- git config core.fsmonitor planted || echo refused";
        inside(&[], script).succeeds().says("refused");
        fixture
            .sh("git log --format=%s; git config user.name; cat tree/file .git/config")
            .says("first\ninner\none")
            .lacks("planted");
    });
}

#[test]
fn an_inner_project_is_no_place_for_a_pointer_of_the_outer_one() {
    let script = r#"git init -q "$XDG_CACHE_HOME/planted"; mkdir sub; project=$PWD
        cd "$XDG_CACHE_HOME/planted"
        $INNER sh -c "echo started; echo gitdir: $PWD/.git > $project/sub/.git""#;
    in_each_tier(|fixture, inside| {
        fixture.sh("git init -q").succeeds();
        let unconfined = format!("XDG_CACHE_HOME=$PWD/../cache; {script}");
        fixture.sh(&unconfined).succeeds();
        fixture.sh("git -C sub status && rm -r sub").succeeds();
        for depth in [1, 2] {
            let firn = "firn run --write $PWD -- ".repeat(depth);
            inside(&[], &format!("INNER=\"{firn}\"; {script}")).says("started");
            fixture.sh("! test -s sub/.git && rm -r sub").succeeds();
        }
    });
}

#[test]
fn nor_is_the_project_of_a_later_layer() {
    let plant = r#"git init -q ../other; mkdir sub; echo "gitdir: $PWD/../other/.git" > sub/.git"#;
    in_each_tier(|fixture, inside| {
        fixture
            .sh(&format!(
                "git init -q; {plant}; git -C sub status && rm -r sub"
            ))
            .succeeds();
        let other = format!("`absolute '{}'", fixture.root.join("other").display());
        let layer = format!(
            "[fs: [write: [`absolute /], readonly: [`triggers [under: {other}, held: [], announced: [], caches: []]]]]"
        );
        let layer = format!("--restrict={}", fixture.profile("layer", &layer));
        inside(&["--write=../other", &layer], plant).says("sub/.git was not made");
        fixture.sh("test -d sub && ! test -s sub/.git").succeeds();
    });
}

#[test]
fn a_step_that_an_inner_command_plants_is_not_taken_for_the_users() {
    let script = r#"todo=.git/rebase-merge/git-rebase-todo; mkdir .git/rebase-merge
        mkfifo /tmp/written /tmp/touched
        firn run -- sh -c "echo exec planted > $todo; echo > /tmp/written; cat /tmp/touched" &
        cat /tmp/written; echo '# note' >> $todo; : > /tmp/touched; wait
        echo exec planted >> $todo; cat $todo"#;
    in_each_tier(|fixture, inside| {
        fixture.sh("git init -q").succeeds();
        inside(&[], script).succeeds().says("exec planted");
        fixture
            .sh("cat .git/rebase-merge/git-rebase-todo")
            .says("# note")
            .lacks("planted");
    });
}
