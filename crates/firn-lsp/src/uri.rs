//! Between `file:` URIs and paths.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

/// `None` unless it names a file of this machine.
pub(crate) fn to_path(uri: &str) -> Option<PathBuf> {
    let (_, rest) =
        (uri.split_once(':')).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//"));
    let path = Some(path.unwrap_or(rest)).filter(|path| path.starts_with('/'))?;
    Some(OsString::from_vec(percent_decode_str(path).collect()).into())
}

/// `None` for the name of a source that is no file.
pub(crate) fn of_source(name: &str) -> Option<String> {
    let path = name
        .starts_with('/')
        .then(|| utf8_percent_encode(name, ESCAPED))?;
    Some(format!("file://{path}"))
}
