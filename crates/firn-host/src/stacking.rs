//! Turning the records of one invocation into layers.

use firn_grant::internal::authoring::{Authorship, Doubter};
use firn_grant::internal::secrets::Secret;
use firn_grant::{Data, Fragment, FreezeCtx, GrantStack, Origin, Policy, PolicyError, Warning};
use firn_shell::Here;

use crate::advice::Advice;
use crate::request::Setting;
use crate::unfrozen::{Author, Base, Record, UnfrozenPolicy};
use crate::{ComposeError, Remark, rules};

pub(crate) struct Freezer<'a> {
    ctx: &'a FreezeCtx,
    pub(crate) remarks: Vec<Remark>,
}

/// A layer that is not stacked yet, with the record of its base and of each fragment.
struct Draft<'r> {
    policy: Policy,
    origin: Origin,
    records: Vec<&'r Record>,
}

type Decoder<T> = fn(&Data, &FreezeCtx) -> Result<(T, Vec<Warning>), PolicyError>;

impl<'a> Freezer<'a> {
    pub(crate) fn new(ctx: &'a FreezeCtx) -> Self {
        let remarks = Vec::new();
        Self { ctx, remarks }
    }

    /// One profile, as it would stand with no flags.
    pub(crate) fn alone(&mut self, record: &Record) -> Result<GrantStack, ComposeError> {
        let mut unfrozen = UnfrozenPolicy::default();
        unfrozen.layers.push(record.clone());
        self.stack(&unfrozen, &GrantStack::root())
    }

    pub(crate) fn stack(
        &mut self,
        unfrozen: &UnfrozenPolicy,
        beneath: &GrantStack,
    ) -> Result<GrantStack, ComposeError> {
        let fragments = unfrozen.base.iter().flat_map(|base| &base.fragments);
        let (denials, fragments): (Vec<_>, Vec<_>) = fragments.partition(|it| denies_a_host(it));
        let mut drafts = Vec::new();
        if let Some(Base { record, .. }) = &unfrozen.base {
            let mut base = self.draft(record, rules::annotated(record))?;
            if let Some(trusted) = &unfrozen.trusted {
                self.extend(&mut base, &trusted.root_exclusions)?;
                trusted.vet(&base.policy, self.ctx, &Here::new(self.ctx.cwd().into()))?;
            }
            // An engine's base has its owner's name before it, and a client's flags do not add to it.
            if [Advice::Base, Advice::TrustedProfile]
                .map(Advice::text)
                .contains(&&*record.flag)
            {
                base.origin = base.origin.extensible();
            }
            base.origin = base.origin.outermost();
            self.extend(&mut base, fragments)?;
            drafts.push(base);
        }
        for record in &unfrozen.layers {
            drafts.push(self.draft(record, record.origin())?);
        }
        let kept = unfrozen.keep_env.iter();
        let kept: Vec<_> = kept
            .map(|it| Setting::Secret(Secret::Plain(it.clone())).record())
            .collect();
        let the_rest = denials.first().map(|denial| every_other_host(denial));
        self.deny_hosts(&mut drafts, denials, the_rest.as_ref())?;
        self.list_secrets(&mut drafts, &kept)?;

        let (mut stack, mut records) = (beneath.clone(), Vec::new());
        for draft in drafts {
            stack = stack.push(draft.policy, draft.origin);
            records.push(draft.records);
        }
        self.note_doubts(&stack, beneath, &records);
        Ok(stack)
    }

    fn draft<'r>(&mut self, record: &'r Record, origin: Origin) -> Result<Draft<'r>, ComposeError> {
        Ok(Draft {
            policy: self.decode(record, Policy::decode)?,
            origin,
            records: vec![record],
        })
    }

    fn extend<'r>(
        &mut self,
        draft: &mut Draft<'r>,
        records: impl IntoIterator<Item = &'r Record>,
    ) -> Result<(), ComposeError> {
        for record in records {
            let fragment = self.decode(record, Fragment::decode)?;
            let fragment = fragment.with_origin(record.origin().extension());
            draft.policy = std::mem::take(&mut draft.policy).extend(fragment);
            draft.records.push(record);
        }
        Ok(())
    }

    /// A flag that denies a host closes no other. So it joins a layer that manages the network
    /// already, or else brings `the_rest` with it.
    fn deny_hosts<'r>(
        &mut self,
        drafts: &mut [Draft<'r>],
        denials: Vec<&'r Record>,
        the_rest: Option<&'r Record>,
    ) -> Result<(), ComposeError> {
        let managing = drafts.iter().position(|it| it.policy.writes_connect());
        let the_rest = the_rest.filter(|_| managing.is_none());
        match drafts.get_mut(managing.unwrap_or(0)) {
            Some(draft) => self.extend(draft, denials.into_iter().chain(the_rest)),
            None => Ok(()),
        }
    }

    /// Once anything is restricted, credentials pass only where they are named. The first layer
    /// that has a say holds that list, with the variables that flags keep.
    fn list_secrets<'r>(
        &mut self,
        drafts: &mut [Draft<'r>],
        kept: &'r [Record],
    ) -> Result<(), ComposeError> {
        if !drafts.iter().any(|draft| draft.policy.is_restrictive()) {
            return Ok(());
        }
        let has_a_say = |it: &Policy| it.is_restrictive() || it.secrets().next().is_some();
        let Some(draft) = drafts.iter_mut().find(|draft| has_a_say(&draft.policy)) else {
            return Ok(());
        };
        draft.policy = std::mem::take(&mut draft.policy).guarding_credentials();
        self.extend(draft, kept)
    }

    fn note_doubts(&mut self, stack: &GrantStack, beneath: &GrantStack, records: &[Vec<&Record>]) {
        let mut doubter = Doubter::new(stack, beneath, self.ctx);
        let newest = stack.layers().iter().rev().take(records.len());
        for (layer, records) in newest.rev().zip(records) {
            let authors: Vec<Authorship<'_>> = records.iter().map(|it| it.authorship()).collect();
            for (record, warnings) in records.iter().zip(doubter.about(layer, &authors)) {
                self.note(record, &warnings);
            }
        }
    }

    pub(crate) fn decode<T>(
        &mut self,
        record: &Record,
        decoder: Decoder<T>,
    ) -> Result<T, ComposeError> {
        let ctx = match record.follows_host_rules() {
            true => self.ctx.clone().for_built_in(),
            false => self.ctx.clone(),
        };
        let (decoded, warnings) =
            decoder(&record.data, &ctx).map_err(|error| ComposeError::Freeze {
                origin: record.origin(),
                error,
            })?;
        self.note(record, &warnings);
        Ok(decoded)
    }

    fn note(&mut self, record: &Record, warnings: &[Warning]) {
        self.remarks.extend(warnings.iter().map(|warning| Remark {
            text: format!("{}: {warning}", record.origin()),
            routine: warning.is_routine(),
        }));
    }
}

fn denies_a_host(record: &Record) -> bool {
    let denied = record.data.field("connect").and_then(|it| it.field("deny"));
    matches!(record.author, Author::Flag) && denied.is_some()
}

/// What a denial implies on an open network.
fn every_other_host(denial: &Record) -> Record {
    let allow = Data::list([Data::tagged("host", "*")]);
    let data = Data::record([("connect", Data::record([("allow", allow)]))]);
    Record::of_flag(&denial.flag, data)
}
