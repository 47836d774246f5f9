//! Refused connections as questions, and what their approval opens.

use super::{await_question, in_each_tier, pending};
use crate::network::Site;
use crate::terminal::Terminal;

const CLOSED: [&str; 2] = ["--allow-host=other.test", "--resolve=site.test=127.0.0.1"];
/// With the proxy's variables, and as a program that knows none.
const CLIENTS: [&str; 2] = ["curl -fsS", "curl -fsS --noproxy '*'"];

#[test]
fn a_refused_connection_fails_at_once_and_leaves_a_question() {
    for client in CLIENTS {
        in_each_tier(|fixture, start| {
            let (site, mut run) = (Site::start(fixture), start(&CLOSED));
            let (fetch, host) = (
                format!("{client} {}", site.url("site.test")),
                format!("site.test:{}", site.port),
            );
            run.sh(&fetch).fails();
            run.sh(&fetch).fails();
            assert_eq!(pending(fixture).len(), 1);
            assert_eq!(await_question(fixture)["request"], format!("net {host}"));
            fixture.firn(&["allow", "net", &host]).succeeds();
            run.sh(&fetch).prints("pong");
            assert!(pending(fixture).is_empty());
            run.end()
                .says(&format!("`firn ask net {host}`"))
                .says(&format!("add: --allow-host {host}"));
        });
    }
}

#[test]
fn a_port_of_the_hosts_loopback_is_opened() {
    in_each_tier(|fixture, start| {
        let (site, mut run) = (Site::start(fixture), start(&CLOSED));
        let fetch = format!("curl -fsS {}", site.url("localhost"));
        run.sh(&fetch).fails();
        fixture
            .firn(&["allow", "net", &format!("localhost:{}", site.port)])
            .succeeds();
        run.sh(&fetch).prints("pong");
        run.sh(&format!("firn run -- {fetch}")).prints("pong");
        run.end().says(&format!("--allow-port {}", site.port));
    });
}

#[test]
fn a_connection_waits_while_somebody_watches() {
    for (client, answer) in CLIENTS
        .into_iter()
        .flat_map(|it| [(it, "allow"), (it, "refuse")])
    {
        in_each_tier(|fixture, start| {
            let (site, mut run) = (Site::start(fixture), start(&CLOSED));
            let id = run.sh("printf $FIRN_RUN").stdout;
            let mut watch = Terminal::open(fixture, &[]);
            watch.press("firn watch\r");
            watch.await_screen(|screen| screen.contains(&id));
            run.begin(&format!("{client} {}", site.url("site.test")));
            await_question(fixture);
            fixture
                .firn(&[answer, "net", &format!("site.test:{}", site.port)])
                .succeeds();
            assert_eq!(run.finish().stdout == "pong", answer == "allow", "{client}");
            watch.press("q");
        });
    }
}

#[test]
fn a_run_ends_while_its_questions_wait() {
    in_each_tier(|fixture, start| {
        let mut run = start(&CLOSED);
        let id = run.sh("printf $FIRN_RUN").stdout;
        let mut watch = Terminal::open(fixture, &[]);
        watch.press("firn watch\r");
        watch.await_screen(|screen| screen.contains(&id));
        run.sh("curl -s site.test & firn ask read ../outside --wait 100000 &")
            .succeeds();
        crate::fixture::eventually("both questions", || pending(fixture).len() == 2);
        run.end().succeeds();
        watch.press("q");
    });
}

#[test]
fn a_denied_host_is_no_question() {
    in_each_tier(|fixture, start| {
        let site = Site::start(fixture);
        let mut run = start(&[CLOSED[0], CLOSED[1], "--deny-host=site.test"]);
        for client in CLIENTS {
            run.sh(&format!("{client} {}", site.url("site.test")))
                .fails();
        }
        run.sh("firn ask net site.test")
            .exits(1)
            .says("nobody was asked");
        assert!(pending(fixture).is_empty());
        run.end().lacks("firn ask");
    });
}

#[test]
fn an_approval_does_not_close_an_open_network() {
    in_each_tier(|fixture, start| {
        let (site, mut run) = (Site::start(fixture), start(&[]));
        fixture
            .firn(&["allow", "net", "other.test"])
            .succeeds()
            .says("already");
        run.sh(&format!("curl -fsS {}", site.url("127.0.0.1")))
            .prints("pong");
    });
}
