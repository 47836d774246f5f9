//! This process's signal handler, which passes signals on to the program, and holds a stop back
//! until the program has stopped too.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU8};

use rustix::process::{Pid, Signal, kill_current_process_group, kill_process_group};

use super::launch::Launch;
use crate::group::group_apart;
use crate::{Signaller, signals, terminal};

/// A terminal sends these to a whole group.
const KEYS_AND_WINDOW: [Signal; 4] = [Signal::INT, Signal::QUIT, Signal::TSTP, Signal::WINCH];
const OTHERS: [Signal; 6] = [
    Signal::HUP,
    Signal::TERM,
    Signal::USR1,
    Signal::USR2,
    Signal::ALARM,
    Signal::CONT,
];

struct Program {
    signaller: Signaller,
    id: Option<Pid>,
    launch: u32,
}

static PROGRAM: OnceLock<Program> = OnceLock::new();
/// What arrived while the program was starting, or zero.
static EARLY_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Which of the two halves of a stop have happened since the job was last continued.
static STOPPING: AtomicU8 = AtomicU8::new(0);
const ASKED_TO_STOP: u8 = 1;
const PROGRAM_STOPPED: u8 = 2;

pub(super) fn listen() {
    KEYS_AND_WINDOW.into_iter().chain(OTHERS).for_each(hear);
}

fn hear(signal: Signal) {
    if !signals::is_ignored(signal) {
        // SAFETY: `forward` uses atomics and makes system calls.
        unsafe { signals::handle(signal.as_raw(), forward, libc::SA_RESTART) };
    }
}

pub(super) fn begin(child: &impl Launch) {
    let program = PROGRAM.get_or_init(|| Program {
        signaller: child.signaller(),
        id: child.program_id(),
        launch: child.id(),
    });
    if let Some(signal) = Signal::from_named_raw(EARLY_SIGNAL.load(SeqCst)) {
        program.tell(signal, false);
    }
}

impl Program {
    fn tell(&self, signal: Signal, from_terminal: bool) {
        match self.id.and_then(|id| group_apart(id, self.launch)) {
            // It is continued once it has the terminal back.
            Some(_) if signal == Signal::CONT && terminal::is_on_a_stream() => {}
            // The keys come here if that group never had the terminal, or after `bg` and `fg`.
            Some(group) if from_terminal || matches!(signal, Signal::TSTP | Signal::CONT) => {
                let _ = kill_process_group(group, signal);
            }
            Some(_) => self.signaller.send(signal),
            None => {
                if !from_terminal {
                    self.signaller.send(signal);
                }
                note(signal);
            }
        }
    }
}

extern "C" fn forward(number: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let Some(signal) = Signal::from_named_raw(number) else {
        return;
    };
    // SAFETY: the kernel passes a valid `siginfo_t` to an `SA_SIGINFO` handler.
    let from_kernel = unsafe { (*info).si_pid() == 0 && (*info).si_code > 0 };
    let from_terminal = KEYS_AND_WINDOW.contains(&signal)
        && match cfg!(target_os = "macos") {
            // macOS names the terminal emulator as the sender.
            true => terminal::in_foreground(),
            false => from_kernel,
        };
    let replace = |old, new| _ = EARLY_SIGNAL.compare_exchange(old, new, SeqCst, SeqCst);
    match (PROGRAM.get(), signal) {
        (Some(program), _) => program.tell(signal, from_terminal),
        (None, Signal::WINCH) => {}
        // Neither may take the place of a signal that ends the program.
        (None, Signal::TSTP) => replace(0, number),
        (None, Signal::CONT) => replace(libc::SIGTSTP, 0),
        (None, _) => EARLY_SIGNAL.store(number, SeqCst),
    }
}

/// Takes note of a signal to a job whose program is in this process's group. Safe in a handler.
fn note(signal: Signal) {
    match signal {
        Signal::TSTP => stop_after_both(ASKED_TO_STOP),
        Signal::CONT => STOPPING.store(0, SeqCst),
        _ => {}
    }
}

pub(super) fn note_program_stopped() {
    stop_after_both(PROGRAM_STOPPED);
}

pub(super) fn was_asked_to_stop() -> bool {
    STOPPING.load(SeqCst) & ASKED_TO_STOP != 0
}

fn stop_after_both(half: u8) {
    if STOPPING.fetch_or(half, SeqCst) | half == ASKED_TO_STOP | PROGRAM_STOPPED {
        STOPPING.store(0, SeqCst);
        stop_self();
    }
}

pub(super) fn stop_self() {
    if !signals::is_ignored(Signal::TSTP) {
        signals::raise_uncaught(Signal::TSTP);
        hear(Signal::TSTP);
    }
}

pub(super) fn stop_own_group() {
    if !signals::is_ignored(Signal::TSTP) {
        signals::restore_default(libc::SIGTSTP);
    }
    let _ = kill_current_process_group(Signal::TSTP);
    hear(Signal::TSTP);
}
