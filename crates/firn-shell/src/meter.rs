//! Counts work, so that a profile ends and a script notices an interruption.

use firn_grant::internal::messages::{nearest, nearest_cost};

use crate::cancel::Cancel;
use crate::error::{Error, Result, no_authority};
use crate::limits::{CAPTURE_BYTES, DECODED_VALUES, PROFILE_STEPS};
use crate::value::{Fields, Value};

const STEPS_BETWEEN_CHECKS: usize = 4096;
/// Making a value costs steps too, which bounds a profile's memory.
const BYTES_PER_STEP: usize = 8;
const STEPS_PER_FAILURE: usize = 32;

pub(crate) struct Meter {
    left: usize,
    /// Without one, the steps are never topped up.
    cancel: Option<Cancel>,
}

impl Meter {
    pub(crate) fn for_profile() -> Self {
        Self {
            left: PROFILE_STEPS,
            cancel: None,
        }
    }

    pub(crate) fn until(cancel: Cancel) -> Self {
        Self {
            left: 0,
            cancel: Some(cancel),
        }
    }

    pub(crate) fn cancel(&self) -> Option<&Cancel> {
        self.cancel.as_ref()
    }

    /// The token of a script that has not been stopped.
    pub(crate) fn token(&self) -> Result<&Cancel> {
        self.check()?;
        self.cancel()
            .ok_or_else(|| no_authority("wait for anything"))
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.cancel().map_or(Ok(()), Cancel::check)
    }

    /// Lets a clean-up run although the script was stopped, and gives the meter to go back to.
    pub(crate) fn shield(&mut self) -> Option<Self> {
        let shielded = Self::until(self.cancel()?.for_clean_up());
        Some(std::mem::replace(self, shielded))
    }

    #[inline(always)]
    pub(crate) fn charge(&mut self, steps: usize) -> Result<()> {
        if steps > self.left {
            return self.top_up();
        }
        self.left -= steps;
        Ok(())
    }

    /// Pays for a failure that is caught, unless the script has been stopped meanwhile.
    pub(crate) fn recover_from(&mut self, failure: &Error) -> Result<()> {
        let bytes = failure.message().len() + failure.command().len();
        self.charge(STEPS_PER_FAILURE + bytes / BYTES_PER_STEP)?;
        self.check()
    }

    /// The key that `word` is most likely a misspelling of.
    pub(crate) fn nearest_key<'f>(
        &mut self,
        word: &str,
        fields: &'f Fields,
    ) -> Result<Option<&'f str>> {
        let keys = fields.keys().map(|key| &**key);
        self.charge(nearest_cost(word, fields.len()) / BYTES_PER_STEP)?;
        Ok(nearest(word, keys))
    }

    /// Pays for text of this size, before it is made or read.
    pub(crate) fn charge_bytes(&mut self, bytes: usize) -> Result<()> {
        self.charge_growth(0, bytes)
    }

    /// Pays for adding to a value that has been paid for.
    pub(crate) fn charge_growth(&mut self, size: usize, added: usize) -> Result<()> {
        self.charge(added / BYTES_PER_STEP)?;
        if size.saturating_add(added) > CAPTURE_BYTES {
            return Err(
                Error::new("this value would pass the size limit of 256 MiB")
                    .with_help("stream the data through a pipeline or a file"),
            );
        }
        Ok(())
    }

    /// Pays for a list of this length.
    pub(crate) fn charge_items(&mut self, items: usize) -> Result<()> {
        self.charge_bytes(items.saturating_mul(size_of::<Value>()))
    }

    #[cold]
    fn top_up(&mut self) -> Result<()> {
        self.left = 0;
        let Some(cancel) = &self.cancel else {
            return Err(
                Error::fatal("this profile passed the limit of 10 million steps").with_help(
                    "look for a function that calls itself without end, or for a very large value",
                ),
            );
        };
        cancel.check()?;
        self.left = STEPS_BETWEEN_CHECKS;
        Ok(())
    }
}

/// Counts the values of one input as they are decoded.
pub(crate) struct Tally<'m> {
    meter: &'m mut Meter,
    values: usize,
}

impl<'m> Tally<'m> {
    pub(crate) fn new(meter: &'m mut Meter) -> Self {
        Self { meter, values: 0 }
    }

    pub(crate) fn add(&mut self, values: usize) -> Result<()> {
        self.require_room(values)?;
        self.values += values;
        self.meter.charge(values)
    }

    pub(crate) fn require_room(&self, values: usize) -> Result<()> {
        if self.values + values > DECODED_VALUES {
            return Err(
                Error::new("the input passed the limit of 10 million values")
                    .with_help("select what you need first, with a program such as `jq` or `cut`"),
            );
        }
        Ok(())
    }
}
