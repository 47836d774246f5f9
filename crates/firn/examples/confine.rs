//! Tries a command offline, says what it was refused and what it changed, and takes that back.
//!
//! `cargo run --example confine -- make install`

use std::error::Error;
use std::process::ExitCode;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut words = std::env::args_os().skip(1);
    let program = words.next().ok_or("name a program to run")?;
    let policy = firn::Policy::builder().offline().record().build()?;
    for warning in policy.warnings() {
        eprintln!("warning: {warning}");
    }

    let mut command = policy.command(program);
    command.args(words).on_refusal(|it| eprintln!("{it}"));
    let mut child = command.spawn()?;
    let status = child.wait()?;

    let record = child.record().ok_or("the policy keeps no records")?;
    for change in record.changes()? {
        let path = change.path.to_string_lossy();
        eprintln!("{:?} {}", change.kind, path.escape_debug());
    }
    for conflict in record.undo()?.conflicts {
        eprintln!("left {:?}: {}", conflict.path, conflict.reason);
    }
    Ok(u8::from(!status.success()).into())
}
