//! Paths that name this process's open descriptors.

use std::path::Path;
use std::process;

/// The descriptor of this process that `real` names, as `/dev/fd/N` does once resolved.
pub(crate) fn descriptor(real: &Path) -> Option<u32> {
    let text = real.to_str()?;
    let number = match text.strip_prefix("/proc/") {
        Some(rest) => {
            rest.split_once("/fd/")
                .filter(|(pid, _)| pid.parse() == Ok(process::id()))?
                .1
        }
        None => text.strip_prefix("/dev/fd/")?,
    };
    number.parse().ok()
}

pub(crate) fn standard_stream(real: &Path) -> Option<u32> {
    descriptor(real).filter(|number| *number <= 2)
}
