//! `--record`, and its limit.

use std::path::PathBuf;

use firn::PolicyBuilder;
use firn_grant::internal::enforcer::size_in_bytes;

use crate::help::heading;
use crate::status::Failure;

#[derive(clap::Args, Debug)]
#[command(next_help_heading = heading::RECORDING)]
pub(crate) struct RecordArgs {
    /// Record the changes to the project and to each DIR, for `firn changes` and `firn undo`
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true)]
    record: Option<Vec<PathBuf>>,
    /// The most disk space that the record may use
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

    pub(crate) fn ask_of(&self, policy: &mut PolicyBuilder) {
        if let Some(directories) = &self.record {
            let policy = policy.record_limit(self.record_limit);
            directories.iter().fold(policy, PolicyBuilder::record_dir);
        }
    }

    pub(crate) fn refuse_for_engine(&self) -> Result<(), Failure> {
        let why = "an engine keeps no records; on its machine, use `firn run --record`";
        match self.is_given() {
            true => Err(format!("--record cannot be used here, as {why}").into()),
            false => Ok(()),
        }
    }
}
