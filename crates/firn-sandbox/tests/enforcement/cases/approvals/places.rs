//! The places that random trees do not have, and the shortest forms of faults that those found.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;

use super::Asking;
use crate::harness::calls::run;
use crate::harness::{Lab, tree};

cases! {
    in_each_way: [
        a_program_that_may_not_run_can_be_written,
        a_new_name_beside_a_granted_file_reaches_the_host,
        a_place_can_be_removed_from_inside_an_approved_one,
        a_place_in_tmp_is_the_hosts_and_the_rest_stays_private,
        a_link_planted_in_tmp_leads_no_approval_astray,
        a_place_in_tmp_that_an_inner_run_denies_can_be_approved,
        the_working_directory_needs_no_entering_again,
    ]
    in_envelope: [a_listed_program_runs_once_it_can_be_read]
    without_namespaces: [a_place_that_a_rename_replaces_can_be_read_at_once]
}

fn append(path: String) -> io::Result<()> {
    File::options().append(true).open(path)?.write_all(b"!")
}

fn write(path: String) -> io::Result<()> {
    fs::write(path, "new")
}

fn read(path: String) -> io::Result<String> {
    fs::read_to_string(path)
}

fn a_program_that_may_not_run_can_be_written(lab: &Lab) {
    lab.make("out/tool*");
    let mut asking = Asking::start(lab, "read out, run-dir /, ban out/tool");
    let tool = lab.absolute("out/tool");
    assert!(asking.probe.with(tool.clone(), append).is_err());
    asking.approve("write out");
    asking.probe.with(tool.clone(), append).unwrap();
    assert!(asking.probe.with(tool.clone(), run).is_err());
    lab.bare().with(tool, run).unwrap();
}

fn a_listed_program_runs_once_it_can_be_read(lab: &Lab) {
    lab.make("out/tool*");
    let mut asking = Asking::start(lab, "write ws | read ., run-dir out");
    let tool = lab.absolute("out/tool");
    assert!(asking.probe.with(tool.clone(), run).is_err());
    asking.approve("read out");
    asking.probe.with(tool, run).unwrap();
}

fn a_place_that_a_rename_replaces_can_be_read_at_once(lab: &Lab) {
    let mut asking = Asking::start(lab, "read out/empty");
    asking.approve("write out");
    let replace = |out: String| {
        fs::rename(format!("{out}/dir"), format!("{out}/empty"))?;
        read(format!("{out}/empty/inner"))
    };
    let found = asking.probe.with(lab.absolute("out"), replace);
    assert_eq!(found.unwrap(), "out/dir/inner");
}

fn a_new_name_beside_a_granted_file_reaches_the_host(lab: &Lab) {
    for grant in ["write out/secret", "read out, write out/secret"] {
        let mut asking = Asking::start(lab, grant);
        asking.approve("write out");
        asking.probe.with(lab.absolute("out/new"), write).unwrap();
        assert_eq!(read(lab.absolute("out/new")).unwrap(), "new", "{grant}");
        fs::remove_file(lab.absolute("out/new")).unwrap();
    }
}

fn a_place_can_be_removed_from_inside_an_approved_one(lab: &Lab) {
    let mut asking = Asking::start(lab, "write out/dir/inner");
    asking.approve("write out");
    let inner = lab.absolute("out/dir/inner");
    (asking.probe.with(inner.clone(), fs::remove_file::<String>)).unwrap();
    assert!(!fs::exists(inner).unwrap());
}

fn a_place_in_tmp_is_the_hosts_and_the_rest_stays_private(lab: &Lab) {
    let top = tempfile::tempdir_in("/tmp").unwrap();
    tree::make(top.path(), "given/file, given/secret, other");
    let at = |name: &str| format!("{}/{name}", top.path().display());
    let mut asking = Asking::start(lab, &format!("write ws, deny {}", at("given/secret")));
    let own = format!("{}-own", top.path().display());
    asking.probe.with(own.clone(), write).unwrap();
    assert!(asking.probe.with(at("given/file"), read).is_err());

    asking.approve(&format!("read {}", at("given")));
    assert_eq!(
        asking.probe.with(at("given/file"), read).unwrap(),
        "given/file"
    );
    assert!(asking.probe.with(at("given/file"), append).is_err());
    assert!(asking.probe.with(at("given/new"), write).is_err());

    asking.approve(&format!("write {}", at("given")));
    asking.probe.with(at("given/new"), write).unwrap();
    assert_eq!(read(at("given/new")).unwrap(), "new");
    for hidden in [at("given/secret"), at("other")] {
        assert!(asking.probe.with(hidden.clone(), read).is_err(), "{hidden}");
        lab.bare().with(hidden, read).unwrap();
    }
    assert_eq!(asking.probe.with(own.clone(), read).unwrap(), "new");
    assert!(!fs::exists(own).unwrap());
}

/// The run's own `/tmp` has a link where the way to the place will go. The approval may fail.
fn a_link_planted_in_tmp_leads_no_approval_astray(lab: &Lab) {
    let top = tempfile::tempdir_in("/tmp").unwrap();
    tree::make(top.path(), "dir/inner");
    let mut asking = Asking::start(lab, "write ws, read out");
    let plant = |(target, link): (String, String)| symlink(target, link);
    let link = top.path().display().to_string();
    let before = lab.snapshot();
    (asking
        .probe
        .with((lab.absolute("out"), link.clone()), plant))
    .unwrap();
    let fragment = lab.fragment(&format!("write {link}/dir"));
    let is_given = asking.run.approve(&asking.stack, fragment).is_ok();

    let inner = lab.absolute("out/dir/inner");
    assert_eq!(
        asking.probe.with(inner.clone(), read).unwrap(),
        "out/dir/inner"
    );
    assert!(asking.probe.with(inner.clone(), append).is_err());
    let appended = asking.probe.with(format!("{link}/dir/inner"), append);
    assert_eq!(appended.is_ok(), is_given, "{appended:?}");
    assert_eq!(before.differences(&lab.snapshot()), [""; 0]);
    lab.bare().with(inner, append).unwrap();
}

fn a_place_in_tmp_that_an_inner_run_denies_can_be_approved(lab: &Lab) {
    let top = tempfile::tempdir_in("/tmp").unwrap();
    tree::make(top.path(), "denied/old, denied/dir/new, other");
    let at = |name: &str| format!("{}/{name}", top.path().display());
    let mut asking = Asking::start(lab, &format!("write ws, read {}", at("denied/old")));
    let layers = lab.stack(&format!("write /, deny {}", at("denied")));
    let here = lab.tree.join("ws");
    (asking
        .run
        .nest(lab, &mut asking.probe, &layers, &here, None))
    .unwrap();
    asking.approve(&format!(
        "read {}, read {}",
        at("denied/dir/new"),
        at("other")
    ));
    assert_eq!(asking.probe.with(at("other"), read).unwrap(), "other");
    assert!(asking.probe.with(at("denied/dir/new"), read).is_err());
}

fn the_working_directory_needs_no_entering_again(lab: &Lab) {
    for (grant, given) in [
        ("read ws", "write ws"),
        ("read .", "write ws"),
        ("read ws", "write ."),
    ] {
        let mut asking = Asking::start(lab, grant);
        assert!(asking.probe.with("new".into(), write).is_err());
        asking.approve(given);
        asking.probe.with("new".into(), write).unwrap();
        fs::remove_file("new").unwrap();
    }
}
