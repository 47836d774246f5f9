//! Inside tokio, in both its flavours.

use std::future::poll_fn;
use std::io::Read;
use std::pin::pin;
use std::task::Poll;

use firn::{Command, Stdio};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::runtime::Builder;
use tokio::task::{spawn, spawn_blocking};

use super::Cases;
use crate::service::{Service, TOKEN};
use crate::world::{World, printed_by};

pub(super) fn all() -> Cases {
    cases![
        runs_in_a_task_and_on_a_blocking_thread,
        awaits_a_child_while_other_tasks_run,
        ends_a_child_that_a_task_drops,
    ]
}

fn in_each_flavour(case: impl AsyncFn()) {
    let mut threaded = Builder::new_multi_thread();
    threaded.worker_threads(1);
    for mut flavour in [Builder::new_current_thread(), threaded] {
        flavour.enable_all().build().unwrap().block_on(case());
    }
}

/// It has the only handle on a policy whose proxy has a runtime of its own.
fn sealed_call(world: &World, service: &Service, then: &str) -> impl FnOnce() -> Command + use<> {
    let mut builder = service.builder(world);
    builder
        .seal("T", [service.host("a.test")])
        .sealed_value("T", TOKEN)
        .record();
    builder.allow_host(service.host("a.test"));
    let script = format!("{}; {then}", service.call("a.test", "T"));
    move || {
        let mut command = builder.build().unwrap().command("sh");
        command.args(["-c", &script]).stdout(Stdio::piped());
        command
    }
}

fn runs_in_a_task_and_on_a_blocking_thread(world: &World) {
    let service = Service::start();
    in_each_flavour(async || {
        let [direct, blocking] = [(); 2].map(|()| sealed_call(world, &service, ""));
        let direct = spawn(async { printed_by(&mut direct()) });
        let blocking = spawn_blocking(|| printed_by(&mut blocking()));
        assert_eq!(
            [direct.await.unwrap(), blocking.await.unwrap()],
            ["hello"; 2]
        );
        assert_eq!(service.heard(), [TOKEN; 2]);
    });
}

fn awaits_a_child_while_other_tasks_run(world: &World) {
    let service = Service::start();
    in_each_flavour(async || {
        let mut command = sealed_call(world, &service, "read status; exit $status")();
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = Sender::from_owned_fd(child.stdin.take().unwrap().into()).unwrap();
        let mut stdout = Receiver::from_owned_fd(child.stdout.take().unwrap().into()).unwrap();
        let waiter = spawn(async move {
            // A wait that is given up loses nothing.
            let first = poll_fn(|context| Poll::Ready(pin!(child.wait_async()).poll(context)));
            assert!(first.await.is_pending());
            // The runtime has one thread, and the child ends only once this task has had it.
            spawn(async move { stdin.write_all(b"7\n").await.unwrap() });
            child.wait_async().await.unwrap()
        });
        let mut answer = String::new();
        stdout.read_to_string(&mut answer).await.unwrap();
        assert_eq!((&*answer, waiter.await.unwrap().code()), ("hello", Some(7)));
    });
}

fn ends_a_child_that_a_task_drops(world: &World) {
    let service = Service::start();
    in_each_flavour(async || {
        let mut child = sealed_call(world, &service, "sleep 1000")()
            .spawn()
            .unwrap();
        let mut stdout = child.stdout.take().unwrap();
        stdout.read_exact(&mut [0; "hello".len()]).unwrap();
        let task = spawn(async move { child.wait_async().await });
        tokio::task::yield_now().await;
        task.abort();
        assert!(task.await.unwrap_err().is_cancelled());
        assert_eq!(stdout.read(&mut [0]).unwrap(), 0);
    });
}
