//! On a volume that ignores case, an exclusion holds under every spelling of its name.

use std::fs;

use crate::harness::calls::*;
use crate::harness::{Lab, folding_volume, host};

cases! {
    in_each_way: [an_exclusion_holds_under_another_spelling]
}

fn an_exclusion_holds_under_another_spelling(lab: &Lab) {
    let may_mount = open("/dev/fuse", O_RDWR).is_ok() && host::enter_namespaces().is_ok();
    if !may_mount {
        return lab.report("not tried, as this user cannot mount with FUSE");
    }
    folding_volume::mount("empty", &["secret", "other"]);
    let may_read_and_change = |name: String| {
        let path = format!("empty/{name}");
        let reads = fs::read_to_string(&path).is_ok_and(|it| it.eq_ignore_ascii_case(&name));
        Ok([reads, chmod(&path, 0o600).is_ok()])
    };
    for (grant, secret, other) in [
        ("write ws", [true, true], [true, true]),
        (
            "write ws, deny ws/empty/secret",
            [false, false],
            [true, true],
        ),
        (
            "write ws, readonly ws/empty/secret",
            [true, false],
            [true, true],
        ),
        (
            "read ws, deny ws/empty/secret",
            [false, false],
            [true, false],
        ),
    ] {
        let mut probe = lab.start(grant);
        for (name, expected) in [("secret", secret), ("SECRET", secret), ("OTHER", other)] {
            let found = probe.with(name.into(), may_read_and_change).unwrap();
            assert_eq!(found, expected, "{name} under `{grant}`");
        }
        // A filter cannot read the flags of this call.
        let opens = probe.run(|| open2("empty/SECRET", O_RDONLY).map(drop));
        assert_eq!(opens.is_ok(), secret[0], "under `{grant}`");
    }
    // The volume itself can make no file, and says so with another error.
    let mut probe = lab.start("write ws, deny ws/empty/absent");
    let mut make = |name: &str| errno(probe.with(format!("empty/{name}"), |it| fs::write(it, "")));
    assert_eq!((make("NEW"), make("ABSENT")), (Some(ENOSYS), Some(EACCES)));
}
