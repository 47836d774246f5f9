//! A run with an attendant: its sandboxes can be widened, and its probes can launch others.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{env, io};

use firn_grant::internal::enforcer::SentStack;
use firn_grant::{Fragment, GrantStack};
use firn_sandbox::internal::decisions::{Decision, Observer};
use firn_sandbox::internal::{Attendant, DestinationListener, Petition, Residents, Sandboxes};
use firn_sandbox::{Command, LaunchError};

use super::{Lab, Probe};

/// How many probes are around this one.
const DEPTH: &str = "FIRN_TEST_DEPTH";

#[derive(Clone, Default)]
pub(crate) struct Run(Arc<Shared>);

#[derive(Default)]
struct Shared {
    sandboxes: Sandboxes,
    next_observer: Mutex<Option<Observer>>,
    inner_launches: AtomicUsize,
}

impl Run {
    /// A probe that is known to have started, in a sandbox of this run.
    #[track_caller]
    pub(crate) fn try_launch(
        &self,
        lab: &Lab,
        stack: &GrantStack,
        adjust: impl FnOnce(&mut Command),
    ) -> Result<Probe, LaunchError> {
        lab.try_launch(stack, |command| {
            command.attend(Arc::new(self.clone())).env(DEPTH, "0");
            // An envelope keeps its first attendant, so those of other runs will not do.
            if lab.setting.reuses {
                command.reuse(&Residents::default());
            }
            adjust(command);
            insist_on_sandbox(command);
        })
    }

    /// Has `probe` launch another under `layers`, which answers in its place from then on.
    pub(crate) fn nest(
        &self,
        lab: &Lab,
        probe: &mut Probe,
        layers: &GrantStack,
        directory: &Path,
        observer: Option<Observer>,
    ) -> io::Result<()> {
        let (around, launches) = (probe.run(depth)?, self.inner_launches());
        *self.0.next_observer.lock().unwrap() = observer;
        let request = (SentStack::of(layers), lab.program.clone(), directory.into());
        probe.begin(request, serve_from_inside);
        // If the launch fails, its error is the next answer.
        assert_eq!(probe.run(depth)?, around + 1);
        assert_eq!(self.inner_launches(), launches + 1, "it was not delegated");
        Ok(())
    }

    /// Returns once every sandbox of the run has it.
    pub(crate) fn approve(&self, stack: &GrantStack, fragment: Fragment) -> Result<(), String> {
        stack.approve(fragment);
        self.sandboxes().widen()
    }

    /// How many have passed the outer firn's checks.
    pub(crate) fn inner_launches(&self) -> usize {
        self.0.inner_launches.load(SeqCst)
    }
}

impl Attendant for Run {
    fn sandboxes(&self) -> &Sandboxes {
        &self.0.sandboxes
    }

    fn prepare(&self, command: &mut Command, _: &GrantStack, _: Option<DestinationListener>) {
        self.0.inner_launches.fetch_add(1, SeqCst);
        command.attend(Arc::new(self.clone()));
        if let Some(observer) = self.0.next_observer.lock().unwrap().take() {
            command.observe(observer);
        }
    }

    fn ask(
        &self,
        _: &GrantStack,
        _: Petition,
        _: Option<String>,
        _: &dyn Fn() -> bool,
    ) -> Result<(), String> {
        Err("nobody is asked".into())
    }

    fn refused(&self, _: &GrantStack, _: &Decision) {}

    fn hold_back(&self, _: &str) -> bool {
        true
    }
}

/// Layers that withhold nothing would start a plain child.
fn insist_on_sandbox(command: &mut Command) {
    if !command.needs_sandbox() {
        command.observe(Arc::new(|_| {}));
    }
}

fn depth() -> io::Result<u32> {
    Ok(env::var(DEPTH).unwrap().parse().unwrap())
}

fn serve_from_inside(
    (layers, program, directory): (SentStack, PathBuf, PathBuf),
) -> io::Result<u32> {
    let admitted = layers.received().admit(program, &directory, None);
    let mut command = Command::new(admitted.map_err(io::Error::other)?);
    command.arg("--probe").current_dir(directory);
    command.env(DEPTH, (depth()? + 1).to_string());
    insist_on_sandbox(&mut command);
    let status = command.status().map_err(io::Error::other)?;
    Err(io::Error::other(format!("the inner probe ended: {status}")))
}
