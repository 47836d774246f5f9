//! A plug-in that confines a command, as an extension of Python or Node would.

#![cfg(target_os = "linux")]
#![allow(unsafe_code, reason = "it exports a symbol, and has a constructor")]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};
use firn_sandbox::{Command, Enforcer};

/// Some libraries start a thread as they are loaded, so it runs before the keeper is made.
#[used]
#[unsafe(link_section = ".init_array.00099")]
static CONSTRUCTOR: extern "C" fn() = start_thread;

extern "C" fn start_thread() {
    std::thread::spawn(|| {
        loop {
            std::thread::park();
        }
    });
}

/// The status of a shell that may read `src`, and reads a file there and another outside.
#[unsafe(no_mangle)]
pub extern "C" fn read_two_files(supervised: bool) -> i32 {
    let fs = Data::record([("read", Data::list([Data::tagged("cwd", "src")]))]);
    let context = FreezeCtx::of_process().unwrap();
    let (policy, _) = Policy::decode(&Data::record([("fs", fs)]), &context).unwrap();
    let stack = GrantStack::root().push(policy, Origin::new("the plug-in"));
    let mut sh = Command::new(stack.admit("/bin/sh", context.cwd(), None).unwrap());
    if supervised {
        sh.enforcer(Enforcer::Supervised);
    }
    let script = "exec 2>/dev/null; read x <src/lib.rs || exit 1; read x <Cargo.toml || exit 42";
    match sh.args(["-c", script]).status() {
        Ok(status) => status.code().unwrap(),
        Err(error) => error.exit_code().into(),
    }
}
