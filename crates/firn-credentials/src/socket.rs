//! A socket in a loan's directory, which answers one sandbox and nobody else.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use firn_process::Pid;
use rustix::net::{Shutdown, shutdown};

/// Past this many at once, a client is hung up on.
const MOST_CLIENTS: usize = 256;

/// Serves until it is dropped.
pub(crate) struct ServedSocket(Arc<UnixListener>);

impl ServedSocket {
    pub(crate) fn new(
        path: &Path,
        keeper: Pid,
        answer: impl Fn(UnixStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = Arc::new(UnixListener::bind(path)?);
        let (served, answer) = (Self(Arc::clone(&listener)), Arc::new(answer));
        thread::Builder::new().spawn(move || {
            for client in listener.incoming() {
                match client {
                    Ok(client) if Arc::strong_count(&answer) <= MOST_CLIENTS => {
                        let answer = Arc::clone(&answer);
                        let serve = move || is_kept_by(keeper, &client).then(|| answer(client));
                        let _ = thread::Builder::new().spawn(serve);
                    }
                    Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
                    Ok(_) => {}
                    // A descriptor or some memory may come free.
                    Err(_) => thread::sleep(Duration::from_millis(50)),
                }
            }
        })?;
        Ok(served)
    }
}

impl Drop for ServedSocket {
    fn drop(&mut self) {
        // This ends the wait in `accept`.
        let _ = shutdown(&*self.0, Shutdown::Both);
    }
}

/// Another sandbox that may write the temporary directory can reach the socket too.
#[cfg(target_os = "linux")]
fn is_kept_by(keeper: Pid, client: &UnixStream) -> bool {
    rustix::net::sockopt::socket_peercred(client).is_ok_and(|peer| {
        peer.pid == keeper || firn_process::descendants::lies_beneath(keeper, peer.pid.as_raw_pid())
    })
}

/// No other system's sandbox takes a loan.
#[cfg(not(target_os = "linux"))]
fn is_kept_by(_: Pid, _: &UnixStream) -> bool {
    false
}
