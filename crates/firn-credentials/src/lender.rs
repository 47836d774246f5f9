//! What an invocation holds, and the part of it that one stack may use.

use std::io;
use std::sync::{Arc, OnceLock};
use std::thread;

use firn_grant::internal::secrets::Credentials;
use firn_grant::{FreezeCtx, GrantStack};
use firn_proxy::{NetRefusal, Proxy};
use firn_sandbox::internal::{Lender, Loan};

use crate::loan::SandboxLoan;
use crate::outside::{Outside, Running};
use crate::trust::Trust;

/// The user's side, for every sandbox of one invocation. It reads nothing unless a layer has a secret.
pub struct Holder {
    pub(crate) ctx: FreezeCtx,
    pub(crate) proxy: Arc<Proxy>,
    ceiling: GrantStack,
    trust: OnceLock<Trust>,
}

impl Holder {
    /// `ctx` is firn's own, whatever a script sets later.
    pub fn new(ctx: FreezeCtx, ceiling: GrantStack, proxy: Arc<Proxy>) -> Arc<Self> {
        let holder = Arc::new(Self {
            ctx,
            proxy,
            ceiling,
            trust: OnceLock::new(),
        });
        if holder.ceiling.credentials().opens_tls() {
            // This overlaps with the rest of the first launch, which would otherwise do it itself.
            let holder = Arc::clone(&holder);
            let _ = thread::Builder::new().spawn(move || holder.trust().map(drop));
        }
        holder
    }

    pub(crate) fn trust(&self) -> io::Result<&Trust> {
        let authority = self.proxy.vault().certificate()?;
        let trust = self
            .trust
            .get_or_init(|| Trust::gather(&self.ctx, authority));
        self.proxy.vault().trust(trust.users_own());
        Ok(trust)
    }
}

#[derive(Clone)]
pub struct StackLender {
    pub(crate) holder: Arc<Holder>,
    pub(crate) stack: GrantStack,
    pub(crate) credentials: Credentials,
    pub(crate) running: Running,
    pub(crate) report: Arc<dyn Fn(&NetRefusal) + Send + Sync>,
}

impl StackLender {
    /// `report` hears of each use that is refused.
    pub fn new(
        holder: &Arc<Holder>,
        stack: &GrantStack,
        credentials: Credentials,
        report: impl Fn(&NetRefusal) + Send + Sync + 'static,
    ) -> Self {
        Self {
            holder: Arc::clone(holder),
            stack: stack.clone(),
            credentials,
            running: Running::default(),
            report: Arc::new(report),
        }
    }

    /// Another step of a script may write more than this one, up to the ceiling.
    pub(crate) fn outside(&self) -> Outside<'_> {
        let Holder { ctx, ceiling, .. } = &*self.holder;
        let widest = [ceiling, &self.stack]
            .into_iter()
            .find(|it| it.restricts_fs());
        Outside::new(ctx, widest, &self.running)
    }
}

impl Lender for StackLender {
    fn credentials(&self) -> &Credentials {
        &self.credentials
    }

    fn open(&self) -> io::Result<Box<dyn Loan>> {
        Ok(Box::new(SandboxLoan::open(self.clone())?))
    }
}
