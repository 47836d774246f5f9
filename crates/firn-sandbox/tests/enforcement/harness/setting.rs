//! The hosts and tiers that cases run in.

use firn_sandbox::Enforcer::{self, Envelope, Supervised};

use super::host::{self, Lack};

#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub name: &'static str,
    /// Forced, unless the host lacks something: then firn must find it by itself.
    pub tier: Enforcer,
    pub lack: Option<Lack>,
    /// An older Landlock ABI for the kernel to claim.
    pub claimed_abi: Option<i64>,
    pub reuses: bool,
    pub reach: Reach,
}

/// How often a setting is tried.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    BothUsers,
    OrdinaryUser,
    OnRequest,
}

const fn plain(name: &'static str, tier: Enforcer) -> Setting {
    Setting {
        name,
        tier,
        lack: None,
        claimed_abi: None,
        reuses: false,
        reach: Reach::BothUsers,
    }
}

const fn older(name: &'static str, tier: Enforcer, abi: i64, reach: Reach) -> Setting {
    Setting {
        claimed_abi: Some(abi),
        reach,
        ..plain(name, tier)
    }
}

pub(super) const SETTINGS: &[Setting] = &[
    plain("envelope", Envelope),
    plain("supervised", Supervised),
    Setting {
        reuses: true,
        reach: Reach::OrdinaryUser,
        ..plain("resident", Envelope)
    },
    Setting {
        lack: Some(Lack::Namespaces),
        ..plain("docker", Supervised)
    },
    Setting {
        lack: Some(Lack::Mounts),
        ..older("ubuntu-abi4", Supervised, 4, Reach::OrdinaryUser)
    },
    older("envelope-abi1", Envelope, 1, Reach::OrdinaryUser),
    older("envelope-abi2", Envelope, 2, Reach::OnRequest),
    older("envelope-abi4", Envelope, 4, Reach::OnRequest),
    older("envelope-abi6", Envelope, 6, Reach::OnRequest),
    older("supervised-abi1", Supervised, 1, Reach::OnRequest),
    older("supervised-abi2", Supervised, 2, Reach::OnRequest),
    older("supervised-abi6", Supervised, 6, Reach::OnRequest),
    Setting {
        lack: Some(Lack::Namespaces),
        ..older("docker-abi4", Supervised, 4, Reach::OnRequest)
    },
];

/// The predicates of `cases!`.
impl Setting {
    pub(crate) fn everywhere(&self) -> bool {
        true
    }

    pub(crate) fn in_envelope(&self) -> bool {
        self.tier == Envelope
    }

    pub(crate) fn without_namespaces(&self) -> bool {
        self.tier == Supervised
    }

    /// Each tier on this kernel as it is.
    pub(crate) fn in_each_tier(&self) -> bool {
        self.lack.is_none() && self.claimed_abi.is_none() && !self.reuses
    }

    /// The same, and a resident envelope.
    pub(crate) fn in_each_way(&self) -> bool {
        self.in_each_tier() || self.when_resident()
    }

    /// Where the tracer can still see the arguments of a call that has ended with `EINTR`.
    pub(crate) fn where_waits_are_repeated(&self) -> bool {
        cfg!(target_arch = "x86_64")
    }

    /// For cases that set up a host of their own.
    pub(crate) fn once(&self) -> bool {
        self.in_each_tier() && self.in_envelope()
    }

    pub(crate) fn when_resident(&self) -> bool {
        self.reuses && self.abi() >= 6
    }

    pub(crate) fn abi(&self) -> i64 {
        self.claimed_abi.unwrap_or_else(host::landlock_abi)
    }
}
