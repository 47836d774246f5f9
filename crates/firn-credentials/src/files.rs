//! Reading the user's own files, in bounded space.

use std::io::Read;
use std::path::Path;

use firn_grant::GrantStack;
use firn_grant::internal::guard::Guard;

/// A `known_hosts` of a hundred thousand hosts is smaller.
const LONGEST: u64 = 64 << 20;

/// `None` unless it is a regular file that `reader` may read, and is not too long.
pub(crate) fn bytes_of(file: &Path, reader: &GrantStack) -> Option<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    let found = file
        .metadata()
        .ok()
        .filter(|it| it.is_file() && it.len() <= LONGEST)?;
    let mut bytes = Vec::with_capacity(found.len() as usize + 1);
    let opened = Guard::new(reader, Path::new("/")).open(file).ok()?;
    opened
        .take(LONGEST)
        .read_to_end(&mut bytes)
        .ok()
        .map(|_| bytes)
}

pub(crate) fn text_of(file: &Path, reader: &GrantStack) -> Option<String> {
    Some(
        encoding_rs::UTF_8
            .decode(&bytes_of(file, reader)?)
            .0
            .into_owned(),
    )
}
