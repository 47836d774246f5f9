//! A shell on a real pseudo-terminal, with what a user would see on its screen.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZero;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcgetpgrp, tcsetwinsize};

use crate::fixture::{FIRN, Fixture};

pub(crate) const CTRL_C: &str = "\x03";
pub(crate) const CTRL_D: &str = "\x04";
pub(crate) const CTRL_Z: &str = "\x1a";

/// No sandbox, and each tier.
pub(crate) const POLICIES: [&[&str]; 3] = [
    &["--base=dangerous"],
    &["--base=confined"],
    &["--base=confined", "--enforcer=supervised"],
];

/// Says that it is ready, and then copies one line of the terminal to its output.
pub(crate) const READER: &str = "sh -c 'exec 9>lock; flock 9; echo ready >&2; exec head -n 1'";

/// A lock tells this even of a process whose id means nothing outside its sandbox.
pub(crate) fn reader_is_gone(fixture: &Fixture) -> bool {
    File::open(fixture.project.join("lock"))
        .unwrap()
        .try_lock()
        .is_ok()
}

const ROWS: u16 = 200;
const COLUMNS: u16 = 120;
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const MOMENT: Duration = Duration::from_millis(20);

pub(crate) struct Terminal {
    shell: Child,
    keyboard: File,
    emulator: vt100::Parser,
    /// The process group that had the terminal at the last prompt.
    prompter: Option<Pid>,
}

impl Terminal {
    pub(crate) fn open(fixture: &Fixture, args: &[&str]) -> Self {
        Self::of(Self::command(fixture, FIRN).args(args))
    }

    pub(crate) fn command(fixture: &Fixture, shell: &str) -> Command {
        let mut command = fixture.command("setsid");
        command.args(["--ctty", shell]).env("TERM", "xterm");
        command
    }

    /// Starts `command`, and waits for its first prompt.
    pub(crate) fn of(command: &mut Command) -> Self {
        let keyboard = File::from(
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap(),
        );
        unlockpt(&keyboard).unwrap();
        set_width(&keyboard, COLUMNS);
        let name = ptsname(&keyboard, Vec::new()).unwrap();
        let device = || {
            rustix::fs::open(
                &name,
                OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
                Mode::empty(),
            )
            .unwrap()
        };
        let shell = command
            .stdin(device())
            .stdout(device())
            .stderr(device())
            .spawn()
            .unwrap();

        let mut terminal = Self {
            shell,
            keyboard,
            prompter: None,
            emulator: vt100::Parser::new(cells(ROWS), cells(COLUMNS), 0),
        };
        terminal.await_prompt_after(0);
        terminal
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.shell), signal).unwrap();
    }

    pub(crate) fn resize(&mut self, columns: u16) {
        self.emulator
            .screen_mut()
            .set_size(cells(ROWS), cells(columns));
        set_width(&self.keyboard, columns);
    }

    /// Closes the terminal, as closing its window does.
    pub(crate) fn hang_up(&mut self) {
        self.keyboard = File::open("/dev/null").unwrap();
    }

    pub(crate) fn echoes(&self) -> bool {
        tcgetattr(&self.keyboard)
            .unwrap()
            .local_modes
            .contains(LocalModes::ECHO)
    }

    /// Enters a line, and waits until it says that it is ready.
    #[track_caller]
    pub(crate) fn start(&mut self, line: &str) {
        let readies = |screen: &str| screen.lines().filter(|line| *line == "ready").count();
        let before = readies(&self.screen());
        self.press(format!("{line}\r"));
        self.await_screen(|screen| readies(screen) > before);
    }

    /// Wrapped rows are joined, and trailing spaces dropped.
    pub(crate) fn screen(&self) -> String {
        let contents = self.emulator.screen().contents();
        contents
            .lines()
            .map(str::trim_end)
            .collect::<Vec<_>>()
            .join("\n")
            .trim_end()
            .to_owned()
    }

    pub(crate) fn last_line(&self) -> String {
        self.screen().lines().last().unwrap_or_default().to_owned()
    }

    pub(crate) fn press(&mut self, keys: impl AsRef<[u8]>) {
        self.keyboard.write_all(keys.as_ref()).unwrap();
    }

    #[track_caller]
    pub(crate) fn await_screen(&mut self, holds: impl Fn(&str) -> bool) {
        self.await_state(|terminal| holds(&terminal.screen()));
    }

    #[track_caller]
    pub(crate) fn await_that(&mut self, holds: impl Fn() -> bool) {
        self.await_state(|_| holds());
    }

    #[track_caller]
    fn await_state(&mut self, holds: impl Fn(&mut Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            assert!(
                Instant::now() < deadline,
                "gave up, with this on the screen:\n{}",
                self.screen()
            );
            self.draw();
        }
    }

    /// Shows any output that arrives within a moment.
    fn draw(&mut self) {
        let moment = Timespec::try_from(MOMENT).unwrap();
        if poll(
            &mut [PollFd::new(&self.keyboard, PollFlags::IN)],
            Some(&moment),
        ) == Ok(1)
        {
            let mut chunk = [0; 4096];
            match self.keyboard.read(&mut chunk) {
                Ok(length @ 1..) => self.emulator.process(&chunk[..length]),
                _ => std::thread::sleep(MOMENT),
            }
        }
    }

    /// Waits until the shell has given the terminal away.
    #[track_caller]
    pub(crate) fn await_a_job(&mut self) {
        self.await_state(|terminal| tcgetpgrp(&terminal.keyboard).ok() != terminal.prompter);
    }

    #[track_caller]
    pub(crate) fn await_ending(&mut self, text: &str) {
        self.await_screen(|screen| screen.ends_with(text));
    }

    #[track_caller]
    fn await_prompt_after(&mut self, prompts: usize) {
        self.await_screen(|screen| screen.matches('❯').count() > prompts && screen.ends_with('❯'));
        self.prompter = tcgetpgrp(&self.keyboard).ok();
    }

    /// Presses keys that lead to a new prompt, and gives the lines between it and the last one.
    #[track_caller]
    pub(crate) fn until_prompt(&mut self, keys: impl AsRef<[u8]>) -> String {
        let prompts = self.screen().matches('❯').count();
        self.press(keys);
        self.await_prompt_after(prompts);
        let screen = self.screen();
        let lines: Vec<_> = screen.rsplit('❯').nth(1).unwrap().lines().collect();
        lines[1..lines.len() - 1].join("\n")
    }

    #[track_caller]
    pub(crate) fn enter(&mut self, line: &str) -> String {
        self.until_prompt(format!("{line}\r"))
    }

    #[track_caller]
    pub(crate) fn await_exit(&mut self) -> ExitStatus {
        self.await_state(|terminal| terminal.shell.try_wait().unwrap().is_some());
        self.shell.wait().unwrap()
    }
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap()
}

fn set_width(keyboard: &File, ws_col: u16) {
    tcsetwinsize(
        keyboard,
        Winsize {
            ws_row: ROWS,
            ws_col,
            ws_xpixel: 0,
            ws_ypixel: 0,
        },
    )
    .unwrap();
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
