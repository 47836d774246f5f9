//! What the fuzz targets share.

pub mod records;
pub mod tree;

/// Fails if a message could drive a terminal, or reorder the text around it.
#[track_caller]
pub fn assert_harmless(message: &str) {
    let drives = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let harmful = message.contains(drives) || message.contains(reorders);
    assert!(!harmful, "{message:?}");
}
