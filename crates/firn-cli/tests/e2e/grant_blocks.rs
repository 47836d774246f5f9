//! `grant` blocks, as the programs inside them meet them.

use crate::fixture::{Fixture, SECRET};

const HERE: &str = "grant [fs: [write: [`cwd .]]]";

#[test]
fn every_way_to_start_a_program_confines_it() {
    for way in [
        "leak",
        "let text = leak; echo $text",
        "leak | cat",
        "echo !{await !{spawn $leak}}[stdout]",
        "echo !{par { |_| leak } [1, 2]}",
        "guard { () } $leak",
        "audit $leak",
        "within [handlers: [git: { |_| leak }]] { git }",
        "grant [fs: [write: [`absolute /]]] $leak",
    ] {
        let fixture = Fixture::new();
        let leak = "let leak = { sh -c 'echo started; cat ../outside/secret; true' }";
        let run = |scope| fixture.firn(&["-c", &format!("{leak}; {scope} {{ {way} }}")]);
        run("").says(SECRET);
        run(HERE).succeeds().says("started").lacks(SECRET);
    }
}

#[test]
fn neighbouring_grants_do_not_share_authority() {
    let fixture = Fixture::new();
    let script = "mkdir a b
        for [a, b, a] { |place| grant [fs: [read: [`cwd .], write: [`cwd $place]]] {
            sh -c 'echo $0 >> a/f; echo $0 >> b/f; true' $place 2> /dev/null
        } }
        cat a/f b/f ../outside/secret";
    let expected = format!("a\na\nb\n{SECRET}");
    fixture.firn(&["-c", script]).prints(&expected);
}

#[test]
fn a_program_sees_what_the_script_has_just_written() {
    let fixture = Fixture::new();
    let script = "grant [fs: [write: [`cwd log]]] {
        for [a, b] { |text| echo $text > log; sh -c 'cat log; echo c >> log'; cat < log }
        let f = temp-file; echo d > $f; cat $f
        let d = temp-dir; touch \"$d/e\"; echo ...!{list-dir $d}
    }";
    let expected = "a\na\nc\nb\nb\nc\nd\ne\n";
    fixture.firn(&["-c", script]).succeeds().prints(expected);
}

#[test]
fn a_trail_holds_what_the_kernel_refused() {
    let fixture = Fixture::new();
    let script = format!(
        "let r = audit {{ {HERE} {{ sh -c 'touch made; cat ../outside/secret ../outside/secret' }} }}
        for $r[trail] {{ |refusal| echo $refusal[request] }}"
    );
    for flags in [&[][..], &["--explain"]] {
        let outcome = fixture.firn(&[flags, &["-c", &script]].concat());
        let trail: Vec<_> = outcome.succeeds().stdout.lines().collect();
        let secret = fixture.outside.join("secret");
        assert_eq!(trail, [format!("read {}", secret.display())], "{outcome}");
    }
}

#[cfg(feature = "bundled")]
#[test]
fn bundled_tools_need_no_path_and_are_confined() {
    let fixture = Fixture::new();
    let run = |script: &str| fixture.firn(&["-c", script]);
    let all = "mkdir d; to-lines [a, b] > f; cp f d; mv d/f d/g; ln -s g d/l; rm f
        ls d; cat d/l | head -n 1; tail -n 1 d/g; wc -l < d/g";
    run(&format!("within [env: [PATH: /nowhere]] {{ {all} }}")).prints("g\nl\na\nb\n2\n");

    let only_cat = "grant [fs: [read: [`cwd .]], exec: [allow: [`name cat]]]";
    run(&format!("{only_cat} {{ cat --version }}")).says("uutils");
    run("cat ../outside/secret").prints(SECRET);
    let outcome = run(&format!("{only_cat} {{ cat d/g ../outside/secret }}"));
    outcome.exits(1).prints("a\nb\n");
    run(&format!("{only_cat} {{ ls }}")).exits(126);
    run("grant [exec: [allow: [`dir `system], deny: [`name cat]]] { cat d/g }").exits(126);
}

/// Whether this host has resident envelopes.
pub(crate) fn shares_envelopes(fixture: &Fixture) -> bool {
    let host = fixture.firn(&["doctor", "--json"]).json();
    let abi = host["system"].as_str().unwrap().rsplit(' ').next().unwrap();
    let shares = host["enforcer"] == "envelope" && abi.parse::<u32>().unwrap() >= 6;
    if !shares {
        eprintln!("skipped: this host has no resident envelopes");
    }
    shares
}

#[test]
fn a_script_tests_offline_the_server_that_it_spawned() {
    let fixture = Fixture::new();
    if !shares_envelopes(&fixture) {
        return;
    }
    fixture.write("page", "served\n");
    let script = "grant [fs: [write: [`cwd .]], net: `offline] {
        let fetch = { curl -s --retry 60 --retry-delay 1 --retry-connrefused http://127.0.0.1:8000/page }
        let server = spawn { python3 -m http.server 8000 --bind 127.0.0.1 }
        let other = spawn { sh -c 'exec 9>lock; flock 9; (setsid sleep 600 &); touch up; sleep 600' }
        fetch
        sh -c 'until [ -e up ]; do sleep 0.02; done'
        cancel $other
        for [a, b, c, d, e, f, g, h, i] { |name| grant [fs: [write: [`cwd $name]]] { sh -c : } }
        flock lock echo cancelled
        fetch
        cancel $server
    }";
    fixture
        .firn(&["-c", script])
        .succeeds()
        .prints("served\ncancelled\nserved\n");
}

#[test]
fn a_grant_keeps_its_tmp_past_a_read_only_input_a_temp_file_and_a_failed_par() {
    let fixture = Fixture::new();
    if !shares_envelopes(&fixture) {
        return;
    }
    fixture.write("input", "");
    let script = "grant [fs: [read: [`cwd .]]] {
        sh -c 'echo kept >/tmp/note'
        cat < input
        let file = temp-file
        let steps = [': >/tmp/up; sleep 600', 'until [ -e /tmp/up ]; do sleep 0.02; done; exit 1']
        try { par { |step| sh -c $step } $steps; echo passed } { |_| echo failed }
        cat /tmp/note
    }";
    fixture
        .firn(&["-c", script])
        .succeeds()
        .prints("failed\nkept\n");
}
