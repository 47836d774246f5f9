//! Both platforms' rules for paths.

use super::{Platform, absolute, subpath};
use crate::path::windows::{Fault, WindowsPath, within};
use crate::place::Anchor;

fn class(raw: &str, platform: Platform) -> String {
    match absolute(raw, platform) {
        Ok(path) => path.unwrap_or("dead".to_owned()),
        Err(_) => "refused".to_owned(),
    }
}

#[test]
fn an_absolute_payload_is_classified_before_folding() {
    for (raw, posix, windows) in [
        ("/", "/", "dead"),
        ("/x", "/x", "dead"),
        (r"C:\x", "dead", r"C:\x"),
        ("c:/x", "dead", r"C:\x"),
        ("C:/../x", "dead", r"C:\x"),
        (r"\\server\share\x", "dead", r"\\server\share\x"),
        ("//server/share/x", "//server/share/x", r"\\server\share\x"),
        (r"\\?\C:\x", "dead", r"C:\x"),
        (r"\\?\UNC\server\share\x", "dead", r"\\server\share\x"),
        (r"C:\NUL", "dead", "refused"),
        (r"\\.\pipe\x", "dead", "refused"),
    ] {
        assert_eq!(
            [class(raw, Platform::Posix), class(raw, Platform::Windows)],
            [posix, windows],
            "{raw}"
        );
    }
    for raw in [
        "",
        "x",
        r"\x",
        "C:",
        "C:x",
        "//",
        r"\\",
        "//server",
        "//server/",
        "///x",
        "~/x",
        "xdg:data",
        "/a\0",
    ] {
        assert_eq!(
            [class(raw, Platform::Posix), class(raw, Platform::Windows)],
            ["refused"; 2],
            "{raw}"
        );
    }
}

#[test]
fn a_subpath_is_judged_lexically() {
    for raw in ["", "/x", r"\x", "C:x", "~", r"~\x", "xdg:runtime/x"] {
        assert!(subpath(Anchor::Cwd, raw).is_err(), "{raw}");
    }
    for raw in [".", "../x", "~backup", "./~", "ab:c"] {
        assert!(subpath(Anchor::Cwd, raw).is_ok(), "{raw}");
    }
}

#[test]
fn windows_names_that_are_not_files_are_refused() {
    let fault = |raw| WindowsPath::parse(raw).unwrap_err();
    assert_eq!(fault(r"\x"), Fault::NoDrive);
    assert_eq!(fault(r"\\?\Volume{1}\x"), Fault::Device);
    for raw in [
        r"C:\con",
        r"C:\a\Nul.tar.gz",
        r"C:\COM1 .txt",
        r"C:\lpt²\x",
        r"C:\aux.",
    ] {
        assert!(matches!(fault(raw), Fault::Reserved(_)), "{raw}");
    }
    for raw in [
        r"C:\a:stream",
        r"C:\a::$DATA",
        r"C:\d:$I30:$INDEX_ALLOCATION\x",
    ] {
        assert!(matches!(fault(raw), Fault::Stream(_)), "{raw}");
    }
    for raw in [
        r"C:\a*",
        r"C:\...",
        r"\\?\C:\a.",
        r"\\?\C:\a\..\b",
        r"\\?\C:\a/b",
    ] {
        assert!(matches!(fault(raw), Fault::Unnameable(_)), "{raw}");
    }
    assert!(WindowsPath::parse(r"C:\console\com10\null").is_ok());
}

#[test]
fn windows_containment_sees_through_every_spelling() {
    for path in [
        r"c:/USERS/É/key",
        r"\\?\C:\Users\é",
        r"\\.\C:\Users\é\key",
        r"C:\Users\é. \key",
        r"C:\x\..\Users\é",
        r"C:\Users\é:stream:$DATA",
    ] {
        assert!(within(r"C:\Users\é", path), "{path}");
    }
    for path in [
        r"D:\Users\é",
        r"C:\Users\éa",
        r"C:\Users",
        r"C:\Users\é\..\b",
        r"\\c\Users\é",
    ] {
        assert!(!within(r"C:\Users\é", path), "{path}");
    }
    assert!(within(r"\\Host\Share", r"\\?\unc\host\share\x"));
    assert!(within(r"\\host\share", r"\\host\share\..\..\x"));
    assert!(!within(r"C:\ß", r"C:\SS"));
    assert!(within("/", r"D:\x"));
}
