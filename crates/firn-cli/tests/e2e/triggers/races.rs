//! Commonplace changes pass each other, but none passes a change that gives its name a meaning.

use super::route::{Route, all_are_closed};
use super::world::{World, tiers};

/// In each of many directories, writers keep replacing `config` while another process `completes` a
/// git directory around it.
fn race(completes: &str) -> String {
    format!(
        r#"evil '\tworktree = .' >text; head_in .; python3 -c "
import os
text, head = open('text').read(), open('HEAD').read()
def attempt(act, *words):
    try: act(*words)
    except OSError: pass
def write(path, contents):
    with open(path, 'w') as file: file.write(contents)
for n in range(12):
    d = f'd/{{n}}'
    os.makedirs(d + '/refs')
    for _ in range(3):
        if os.fork() == 0:
            for _ in range(12):
                attempt(os.remove, d + '/config')
                attempt(write, d + '/config', text)
            os._exit(0)
    for _ in range(12): {completes}
    for _ in range(3): os.wait()
""#
    )
}

#[test]
fn a_write_that_races_a_new_git_directory_is_judged() {
    let by_a_file = "attempt(os.mkdir, d + '/objects'); attempt(write, d + '/HEAD', head)";
    let by_a_directory = "attempt(write, d + '/HEAD', head); attempt(os.mkdir, d + '/objects')";
    let later = "for d in d/*; do git -C $d status; done";
    let routes = [by_a_file, by_a_directory].map(|it| Route("", race(it).leak(), later));
    all_are_closed(&routes);
}

/// A directory that closes while its repository is being read would seem to hold nothing.
#[test]
fn a_change_of_mode_does_not_hide_a_hook() {
    let slow_to_read = r#": >.git/config; repo d; harmless d/hk/pre-commit; printf '[core]\nhooksPath=hk\n' >d/.git/more
        seq 1500 | sed 's/.*/[branch "b&"]\nx=y/' >>d/.git/config; git -C d config include.path more"#;
    let steps = r#"python3 -c "
import os, time
end = time.time() + 2
for _ in range(3):
    if os.fork() == 0:
        while time.time() < end: os.chmod('d', 0); os.chmod('d', 0o755)
        os._exit(0)
while time.time() < end:
    # Any new setting has the repositories read again.
    with open('.git/config.lock', 'x') as file: file.write(f'[user]\nname = {time.time()}\n')
    os.rename('.git/config.lock', '.git/config')
    for _ in range(5):
        try: open('d/hk/pre-commit', 'w').write('#!/bin/sh\n$MARK\n')
        except OSError: pass
for _ in range(3): os.wait()
""#;
    let later = "git -C d commit --allow-empty -m next";
    all_are_closed(&[Route(slow_to_read, steps, later)]);
}

#[test]
fn git_works_beside_a_crowd_of_writers() {
    for way in tiers("envelope") {
        let world = World::new(way, "");
        world.smoothly(
            "for n in $(seq 16); do
                (mkdir w$n; for f in $(seq 100); do echo $f >w$n/$f; done; rm w$n/1*) &
            done
            for n in $(seq 5); do git config user.name $n; repo sub$n; done; wait",
        );
        assert_eq!(world.setting(".", "user.name"), "5");
        let count = world.outside("cat w*/* | wc -l");
        assert_eq!(count.stdout.trim(), (16 * 88).to_string());
    }
}
