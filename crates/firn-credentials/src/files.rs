//! Reading the user's own files, in bounded space.

use std::path::Path;

use firn_grant::GrantStack;
use firn_grant::internal::guard::Guard;

/// A `known_hosts` of a hundred thousand hosts is smaller.
const LONGEST: u64 = 64 << 20;

/// `None` unless it is a regular file that `reader` may read, and is not too long.
pub(crate) fn bytes_of(file: &Path, reader: &GrantStack) -> Option<Vec<u8>> {
    Guard::new(reader, Path::new("/")).small_file(file, LONGEST)
}

pub(crate) fn text_of(file: &Path, reader: &GrantStack) -> Option<String> {
    Some(
        encoding_rs::UTF_8
            .decode(&bytes_of(file, reader)?)
            .0
            .into_owned(),
    )
}
