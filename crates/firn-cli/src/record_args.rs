//! `--record`, and its limit.

use std::ffi::OsString;
use std::path::PathBuf;

use firn_grant::internal::enforcer::size_in_bytes;
use firn_host::Ceiling;

use crate::status::Failure;

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Recording")]
pub(crate) struct RecordArgs {
    /// Keep what `firn changes` and `firn undo` need, for the project and for each DIR
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true)]
    record: Option<Vec<PathBuf>>,
    /// The most that the record may take
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "record", default_value = "4G")]
    record_limit: u64,
}

fn size(text: &str) -> Result<u64, String> {
    size_in_bytes(text).map_err(|complaint| complaint.to_string())
}

impl RecordArgs {
    pub(crate) fn is_given(&self) -> bool {
        self.record.is_some()
    }

    /// Has every change under `ceiling` recorded from now on, if the flag asks for that.
    #[cfg(target_os = "linux")]
    pub(crate) fn begin(&self, ceiling: &mut Ceiling, command: &[OsString]) -> Result<(), Failure> {
        match &self.record {
            Some(more) => {
                crate::records::recording::begin(ceiling, more, self.record_limit, command)
            }
            None => Ok(()),
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn begin(&self, _: &mut Ceiling, _: &[OsString]) -> Result<(), Failure> {
        let why = "only on Linux does firn see each change before it is made";
        self.refuse(&format!("{why}; leave it out, or run in a Linux machine"))
    }

    pub(crate) fn refuse_for_engine(&self) -> Result<(), Failure> {
        self.refuse("an engine keeps no records; on its machine, use `firn run --record`")
    }

    fn refuse(&self, why: &str) -> Result<(), Failure> {
        match self.is_given() {
            true => Err(format!("--record cannot be used here, as {why}").into()),
            false => Ok(()),
        }
    }
}
