//! Layers as they cross between a run and a firn inside it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::entry::List;
use crate::layers::Layer;
use crate::origin::{Details, Origin};
use crate::policy::Policy;
use crate::stack::GrantStack;

/// A stack without its seals, its witness or anything else that its process holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SentStack {
    layers: Vec<SentLayer>,
    #[serde(with = "crate::path::lossless")]
    session_scratch: Option<PathBuf>,
}

/// With what a policy leaves out when it is serialized.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct SentLayer {
    policy: Policy,
    guards_credentials: bool,
    origin: Details,
    fragment_origins: Vec<Option<Details>>,
}

impl SentStack {
    /// Exclusions go by their names alone, as where those lead may be hidden from the receiver.
    pub fn of(stack: &GrantStack) -> Self {
        let send = |Layer { policy, origin }: &Layer| SentLayer {
            guards_credentials: policy.guards_credentials(),
            origin: origin.details(),
            fragment_origins: (policy.parts().skip(1))
                .map(|(_, origin)| origin.map(Origin::details))
                .collect(),
            policy: policy.with_exclusions_as_spelled(),
        };
        Self {
            layers: stack.layers().iter().map(|layer| send(layer)).collect(),
            session_scratch: stack.session_scratch().map(PathBuf::from),
        }
    }

    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    /// The stack again, for a receiver that believes its sender.
    pub fn received(self) -> GrantStack {
        let stack = GrantStack::root();
        let stack = match &self.session_scratch {
            Some(directory) => stack.with_session_scratch(directory),
            None => stack,
        };
        let push = |stack: GrantStack, layer: SentLayer| {
            let Layer { policy, origin } = layer.received(Origin::from_details);
            stack.push(policy, origin)
        };
        self.layers.into_iter().fold(stack, push)
    }

    /// `outer` under these layers, which can only narrow it, whoever wrote them.
    pub fn narrowing(self, outer: &GrantStack) -> GrantStack {
        let scratch = self.session_scratch;
        let push = |stack: GrantStack, layer: SentLayer| {
            let Layer { mut policy, origin } = layer.received(Details::of_an_inner_firn);
            // The sender's own scratch is open only as far as `outer` lets it be.
            if let Some(directory) = scratch.as_ref().filter(|_| !policy.omits(List::Write)) {
                policy = policy.writing_in(directory);
            }
            stack.push(policy, origin)
        };
        // The first layer that lists a login would otherwise create it.
        let outer = outer.derived(|content| content.most_logins = Some(content.logins()));
        self.layers.into_iter().fold(outer, push)
    }
}

impl SentLayer {
    fn received(self, origin_of: fn(Details) -> Origin) -> Layer {
        let origins = self.fragment_origins.into_iter();
        let policy = (self.policy).with_fragment_origins(origins.map(|it| it.map(origin_of)));
        Layer {
            policy: match self.guards_credentials {
                true => policy.guarding_credentials(),
                false => policy,
            },
            origin: origin_of(self.origin),
        }
    }
}
