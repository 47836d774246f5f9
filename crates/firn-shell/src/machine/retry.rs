//! `with-retries`: running a block again while it fails.

use std::time::Duration;

use firn_grant::internal::messages::word;

use super::{Machine, Pending, Step, Want};
use crate::error::{Error, Result};
use crate::value::Value;

pub(crate) struct Retries {
    body: Value,
    want: Want,
    made: usize,
    times: usize,
    /// In seconds, before the next attempt.
    delay: f64,
    backoff: f64,
}

impl Machine<'_> {
    pub(crate) fn with_retries(
        &mut self,
        settings: &Value,
        body: &Value,
        want: Want,
    ) -> Result<Step> {
        self.meter.charge_bytes(settings.surface_size())?;
        let mut retries = Retries {
            body: body.clone(),
            want,
            made: 0,
            times: 3,
            delay: 0.0,
            backoff: 1.0,
        };
        for (name, value) in &settings.as_table_or_nothing()? {
            match &**name {
                "times" => retries.times = value.as_positive("times")?,
                "delay" => retries.delay = amount(name, value)?,
                "backoff" => retries.backoff = amount(name, value)?,
                other => {
                    let message = format!("with-retries has no setting {}", word(other));
                    return Err(Error::new(message).with_help("it takes times, delay and backoff"));
                }
            }
        }
        Ok(self.next_attempt(Box::new(retries)))
    }

    pub(super) fn retry(&mut self, mut retries: Box<Retries>, failure: &Error) -> Result<Step> {
        self.meter.check()?;
        let Retries {
            made, times, delay, ..
        } = *retries;
        let cause = failure.headline();
        let when = if delay > 0.0 {
            format!(" in {delay:.1} s")
        } else {
            String::new()
        };
        let news = format!("firn: {cause}; trying again{when}, after attempt {made} of {times}\n");
        self.warn(news.as_bytes())?;
        let delay = Duration::try_from_secs_f64(delay).unwrap_or(Duration::MAX);
        self.meter.token()?.sleep(delay)?;
        retries.delay *= retries.backoff;
        Ok(self.next_attempt(retries))
    }

    fn next_attempt(&mut self, mut retries: Box<Retries>) -> Step {
        retries.made += 1;
        let attempt = Step::force(retries.body.clone(), retries.want);
        if retries.made < retries.times {
            self.then(Pending::Retry(retries));
        }
        attempt
    }
}

fn amount(name: &str, value: &Value) -> Result<f64> {
    match value.as_number()? {
        amount if amount >= 0.0 => Ok(amount),
        amount => Err(Error::new(format!(
            "{name} must be 0 or more, but it is {amount}"
        ))),
    }
}
