//! The scratch and the loopback that an inner command shares with the outer run.

use super::in_each_tier;
use crate::fixture::SECRET;
use crate::network::Site;

/// Answers on a TCP and a UDP port, whose numbers it writes to `$1`.
const SERVER: &str = "import os, select, socket, sys
tcp, udp = socket.create_server(('127.0.0.1', 0)), socket.socket(type=socket.SOCK_DGRAM)
udp.bind(('127.0.0.1', 0))
open('new', 'w').write(f'{tcp.getsockname()[1]} {udp.getsockname()[1]}')
os.rename('new', 'ports')
while True:
    if tcp in select.select([tcp, udp], [], [])[0]: tcp.accept()[0].sendall(b'tcp ')
    else: udp.sendto(b'udp', udp.recvfrom(9)[1])";

const CLIENT: &str = "import socket
tcp, udp = map(int, open('ports').read().split())
print(socket.create_connection(('127.0.0.1', tcp)).recv(9).decode(), end='')
client = socket.socket(type=socket.SOCK_DGRAM)
client.sendto(b'?', ('127.0.0.1', udp))
print(client.recv(9).decode())";

#[test]
fn both_see_one_scratch() {
    in_each_tier(|_, inside| {
        let inner = "cat $TMPDIR/a /tmp/b; echo c >$TMPDIR/c; echo d >/tmp/d";
        let script = format!(
            "echo a >$TMPDIR/a; echo b >/tmp/b; firn run -- firn run -- sh -c '{inner}'; cat $TMPDIR/c /tmp/d"
        );
        inside(&[], &script).prints("a\nb\nc\nd\n");
    });
}

#[test]
fn a_command_runs_in_the_scratch_and_from_it() {
    in_each_tier(|_, inside| {
        for place in ["$TMPDIR", "/tmp"] {
            let script = format!(
                "mkdir {place}/work; cd {place}/work; cp /bin/touch .; firn run ./touch made; ls"
            );
            inside(&[], &script).prints("made\ntouch\n");
        }
    });
}

#[test]
fn inner_exclusions_hold_in_the_scratch() {
    in_each_tier(|_, inside| {
        for place in ["$TMPDIR", "/tmp"] {
            for flags in [
                "--deny a.pem --readonly kept --deny new.pem",
                "--deny '*.pem' --readonly 'kep*'",
            ] {
                let attempts = "cat a.pem; rm a.pem; echo x >kept; touch new.pem; touch made";
                let script = format!(
                    "mkdir {place}/d; cd {place}/d; echo {SECRET} >a.pem; echo kept >kept
                    firn run {flags} -- sh -c '{attempts}' 2>/dev/null; ls; cat kept"
                );
                inside(&[], &script).prints("a.pem\nkept\nmade\nkept\n");
            }
        }
    });
}

#[test]
fn the_outer_runs_places_in_tmp_are_not_shared_and_stay_in_place() {
    in_each_tier(|fixture, inside| {
        let directory = tempfile::tempdir_in("/tmp").unwrap();
        let place = directory.path().to_str().unwrap();
        fixture.write(format!("{place}/data/file"), SECRET);
        let attempts = format!(
            "cat {place}/data/file; rmdir {place}/data; mv {place} /tmp/moved; echo b >/tmp/b"
        );
        let flag = format!("--read={place}/data");
        let outcome = inside(
            &[&flag],
            &format!("firn run -- sh -c '{attempts}' 2>/dev/null; cat /tmp/b {place}/data/file"),
        );
        outcome.prints(&format!("b\n{SECRET}"));
        inside(&[&flag], &format!("firn run {flag} cat {place}/data/file")).prints(SECRET);
    });
}

#[test]
fn the_loopback_is_shared_unless_the_network_is_narrowed() {
    in_each_tier(|fixture, inside| {
        fixture.write("server.py", SERVER);
        fixture.write("client.py", CLIENT);
        let meet = |network, [server, client]: [&str; 2]| {
            let wait = "until [ -e ports ]; do sleep 0.02; done";
            inside(
                &[network],
                &format!(
                    "rm -f ports; {server} python3 server.py & {wait}; {client} python3 client.py"
                ),
            )
        };
        for network in ["--offline", "--allow-host=a.test"] {
            for sides in [
                ["", "firn run"],
                ["firn run", ""],
                ["firn run", "firn run firn run"],
            ] {
                meet(network, sides).prints("tcp udp\n");
            }
        }
        meet("--offline", ["", "firn run --offline"]).prints("tcp udp\n");
        for narrower in ["firn run --offline", "firn run --allow-host a.test"] {
            meet("--allow-host=a.test", ["", narrower]).says("ConnectionRefused");
        }
    });
}

#[test]
fn hosts_and_ports_are_those_that_both_allow() {
    in_each_tier(|fixture, inside| {
        let site = Site::start(fixture);
        let [a, b] = ["a.test", "b.test"].map(|name| format!("--allow-host={name}:{}", site.port));
        let port = format!("--allow-port={}", site.port);
        let outer = [
            &a,
            &port,
            "--resolve=a.test=127.0.0.1",
            "--resolve=b.test=127.0.0.1",
        ];
        for client in ["curl -fs", "curl -fs --noproxy '*'"] {
            let reaches = |inner: &str, host| {
                inside(
                    &outer,
                    &format!("firn run {inner} -- {client} {}", site.url(host)),
                )
                .stdout
                    == "pong"
            };
            assert!(reaches("", "a.test") && reaches("", "localhost") && reaches(&a, "a.test"));
            assert!(!reaches(&b, "b.test") && !reaches(&b, "a.test") && !reaches(&a, "localhost"));
            assert!(!reaches("--offline", "a.test"));
        }
    });
}

#[test]
fn both_have_the_same_caches() {
    in_each_tier(|_, inside| {
        let script = r#"firn run -- sh -c 'mkdir -p "$XDG_CACHE_HOME/tool" && echo kept > "$XDG_CACHE_HOME/tool/entry"'
            cat "$XDG_CACHE_HOME/tool/entry""#;
        inside(&[], script).succeeds().says("kept");
    });
}
