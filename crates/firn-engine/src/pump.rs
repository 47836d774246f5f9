//! Carrying a job's output from its pipes to a sink.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

use super::frame::LONGEST_CHUNK;
use super::job::{Sink, Stream};

/// Gives `work` a standard output and error, and returns once all that it wrote has reached
/// `sink`. A process that outlives `work` and still holds the pipes is not waited for.
pub(super) fn pumped<T>(
    sink: Sink<'_>,
    work: impl FnOnce(PipeWriter, PipeWriter) -> T,
) -> io::Result<T> {
    let ((out, stdout), (err, stderr)) = (io::pipe()?, io::pipe()?);
    let (finished, mut finish) = io::pipe()?;
    let pipes = vec![(Stream::Stdout, out), (Stream::Stderr, err)];
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || pump(pipes, &finished, sink))?;
        let outcome = work(stdout, stderr);
        finish.write_all(&[0]).map(|()| outcome)
    })
}

fn pump(
    mut pipes: Vec<(Stream, PipeReader)>,
    finished: &PipeReader,
    sink: Sink<'_>,
) -> io::Result<()> {
    let mut buffer = vec![0; LONGEST_CHUNK];
    let mut pass = |stream, pipe: &mut dyn Read| {
        pipe.read(&mut buffer)
            .is_ok_and(|count| count > 0 && sink(stream, &buffer[..count]).is_ok())
    };
    loop {
        let mut ready = readable(
            [finished]
                .into_iter()
                .chain(pipes.iter().map(|(_, pipe)| pipe)),
        )?;
        if ready.next() == Some(true) {
            break;
        }
        pipes.retain_mut(|(stream, pipe)| ready.next() == Some(false) || pass(*stream, pipe));
    }
    for (stream, pipe) in pipes {
        let mut rest = (&pipe).take(ioctl_fionread(&pipe)?);
        while pass(stream, &mut rest) {}
    }
    Ok(())
}

fn readable<'a>(
    pipes: impl Iterator<Item = &'a PipeReader>,
) -> io::Result<std::vec::IntoIter<bool>> {
    let mut watched: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    retry_on_intr(|| poll(&mut watched, None))?;
    Ok(watched
        .iter()
        .map(|pipe| !pipe.revents().is_empty())
        .collect::<Vec<_>>()
        .into_iter())
}
