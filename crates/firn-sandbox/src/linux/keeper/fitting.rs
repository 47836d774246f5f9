//! Fitting a command, as its caller spelled it, to the sandbox that it is to run in.

use std::ffi::OsString;
use std::path::Path;

use firn_grant::internal::enforcer::Access;
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use super::state::KeptSandbox;
use crate::linux::channel::CommandRequest;
use crate::linux::failure::Failure;
use crate::linux::paths::pin;

impl KeptSandbox<'_> {
    /// Fits a request to the sandbox: its directory, its program's spelling and its scratch.
    pub(super) fn fit(&self, mut request: CommandRequest) -> Result<CommandRequest, Failure> {
        let real = |path: &OsString| match pin(path.as_ref()) {
            Err(Errno::LOOP) => std::fs::canonicalize(path).map(OsString::from).ok(),
            _ => None,
        };
        let plan = self.plan.current();
        if plan.inherited().is_some() {
            // It is spelled as a confined program saw it, and the host's links are not for that to see.
            if let Some((view, layout)) = self.view(&plan) {
                view.show_directory(layout, &self.blueprint.directory)?;
            }
        } else if let Some((view, layout)) = self.view(&plan) {
            request.directory = real(&request.directory).unwrap_or(request.directory);
            view.show_directory(layout, request.directory.as_ref())?;
            let spelled = request.environment.iter().find(|(name, _)| name == "PWD");
            if let Some((_, spelled)) = spelled
                && real(spelled).as_ref() == Some(&request.directory)
            {
                view.show_way(layout, spelled.as_ref());
            }
            // It may be spelled through a link that the policy does not show.
            let flags = OFlags::PATH | OFlags::CLOEXEC;
            if openat2(
                view.root(),
                &request.program,
                flags,
                Mode::empty(),
                ResolveFlags::IN_ROOT,
            )
            .is_err()
            {
                request.program = real(&request.program).unwrap_or(request.program);
            }
        } else if plan.rewrites_names() {
            // These may be spelled through a link in the host's `/tmp`.
            let has_detour = |name: &Path| {
                let mut parts = name.parent().into_iter().zip(name.file_name());
                parts.any(|(directory, name)| plan.detour(directory, name).is_some())
            };
            for path in [&mut request.directory, &mut request.program] {
                if Path::new(path).ancestors().any(has_detour) {
                    *path = real(path).unwrap_or_else(|| path.clone());
                }
            }
        }
        self.name_scratch(&mut request.environment);
        Ok(request)
    }

    /// Points `TMPDIR` at the scratch, unless the policy lets the caller's choice be written.
    fn name_scratch(&self, environment: &mut Vec<(OsString, OsString)>) {
        let plan = self.plan.current();
        let projection = plan.projection();
        let session = projection
            .session_scratch()
            .filter(|session| projection.restricts_fs() && session.is_dir());
        let Some(scratch) = session.or(plan.scratch()) else {
            return;
        };
        let usable = |chosen: &Path| {
            let is_shared = plan.inherited().is_some() && plan.is_scratch_as_seen(chosen);
            let is_granted = || pin(chosen).is_ok() && projection.permits(Access::Write, chosen);
            chosen.is_absolute() && (is_shared || is_granted())
        };
        environment.retain(|(name, value)| name != "TMPDIR" || usable(value.as_ref()));
        if !environment.iter().any(|(name, _)| name == "TMPDIR") {
            environment.push(("TMPDIR".into(), scratch.into()));
        }
    }
}
