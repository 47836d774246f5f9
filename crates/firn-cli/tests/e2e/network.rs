//! The Managed network with real clients. Every server is started here, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use crate::fixture::{FIRN, Fixture, Run};

pub(crate) const TIERS: [&str; 2] = ["--enforcer=envelope", "--enforcer=supervised"];

/// Serves the files in `outside/site`, and remembers what was asked for.
pub(crate) struct Site {
    pub(crate) port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub(crate) fn start(fixture: &Fixture) -> Self {
        fixture.write("../outside/site/index.html", "pong");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
        };
        let (root, requests) = (fixture.outside.join("site"), site.requests.clone());
        thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|client| answer(client, &root, &requests))
        });
        site
    }

    pub(crate) fn url(&self, host: &str) -> String {
        format!("http://{host}:{}", self.port)
    }

    /// Runs a script where `site.test` is open, and `other.test` leads to the same server.
    pub(crate) fn managed(
        &self,
        fixture: &Fixture,
        more: &[&str],
        script: &str,
    ) -> crate::outcome::Outcome {
        let host = format!("--allow-host=site.test:{}", self.port);
        let flags = [
            &host,
            "--allow-host=other.test:1",
            "--resolve=site.test=127.0.0.1",
            "--resolve=other.test=127.0.0.1",
        ];
        fixture.inside(&[&flags, more].concat(), script)
    }

    pub(crate) fn heard(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn answer(mut client: TcpStream, root: &Path, requests: &Mutex<Vec<String>>) {
    let lines = BufReader::new(&client).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .unwrap_or("/");
    requests.lock().unwrap().push(target.to_owned());
    let path = root.join(target.split('?').next().unwrap().trim_start_matches('/'));
    let (kind, file) = if path.is_dir() {
        ("html", path.join("index.html"))
    } else {
        ("plain", path)
    };
    let (status, body) = fs::read(file).map_or((404, Vec::new()), |body| (200, body));
    let head = format!(
        "HTTP/1.0 {status} X\r\nContent-Type: text/{kind}\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    let _ = client.write_all(&[head.as_bytes(), &body].concat());
}

#[test]
fn curl_passes_by_request_tunnel_and_socks() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let ways = [
        "",
        "--proxytunnel",
        "--socks5-hostname ${http_proxy#http://}",
    ];
    for (tier, how) in TIERS.iter().flat_map(|tier| ways.map(|how| (tier, how))) {
        let fetch = |host| {
            site.managed(
                &fixture,
                &[tier],
                &format!("curl -sf {how} {0} {0}", site.url(host)),
            )
        };
        fetch("site.test").succeeds().prints("pongpong").is_quiet();
        site.heard();
        let refused = fetch("other.test");
        let remedy = format!("--allow-host other.test:{}", site.port);
        assert_eq!(
            refused.fails().stderr.matches(&remedy).count(),
            1,
            "{refused}"
        );
        assert!(site.heard().is_empty());
    }
}

#[test]
fn git_clones_over_http() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    fixture.repository("../outside/origin");
    fixture.sh("cd ../outside && git clone -q --bare origin site/r.git && git -C site/r.git update-server-info").succeeds();
    let script = format!(
        "git clone -q {}/r.git && git -C r log --format=%s",
        site.url("site.test")
    );
    site.managed(&fixture, &[], &script)
        .succeeds()
        .prints("first\n");
}

/// Puts an index with the package `demo` in `outside/site`.
pub(crate) fn publish_wheel(fixture: &Fixture) {
    let wheel = "demo-1.0-py3-none-any.whl";
    fixture.write(
        "../outside/site/simple/demo/index.html",
        format!("<!DOCTYPE html><a href='/{wheel}'>{wheel}</a>"),
    );
    for (name, text) in [
        ("demo.py", "print('installed')"),
        (
            "demo-1.0.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n",
        ),
        (
            "demo-1.0.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        ),
        ("demo-1.0.dist-info/RECORD", ""),
    ] {
        fixture.write(format!("../outside/wheel/{name}"), text);
    }
    fixture
        .sh(&format!(
            "cd ../outside/wheel && python3 -m zipfile -c ../site/{wheel} *"
        ))
        .succeeds();
}

#[test]
fn pip_installs_from_an_index() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    publish_wheel(&fixture);
    let script = format!(
        "PIP_CONFIG_FILE=/dev/null python3 -m pip install -q --disable-pip-version-check --target lib \
         --trusted-host site.test --index-url {}/simple demo && python3 lib/demo.py",
        site.url("site.test")
    );
    site.managed(&fixture, &[], &script)
        .succeeds()
        .prints("installed\n");
}

#[test]
fn the_hosts_loopback_is_closed_but_for_allowed_ports() {
    let fixture = Fixture::new();
    let (site, closed) = (Site::start(&fixture), Site::start(&fixture));
    let fetch = |site: &Site, host| format!("curl -sf --noproxy '*' {}", site.url(host));
    fixture.sh(&fetch(&closed, "127.0.0.1")).prints("pong");
    closed.heard();
    for flag in ["--allow-port=", "--allow-host=127.0.0.1:"] {
        for tier in TIERS {
            let flag = format!("{flag}{}", site.port);
            let reach = |site, host| fixture.inside(&[&flag, tier], &fetch(site, host));
            reach(&site, "127.0.0.1").prints("pong");
            reach(&site, "localhost").prints("pong");
            reach(&closed, "127.0.0.1").fails();
        }
    }
    assert!(closed.heard().is_empty());
}

#[test]
fn a_published_port_reaches_a_server_inside() {
    let dual_stack =
        "socket.create_server(('::', port), family=socket.AF_INET6, dualstack_ipv6=True)";
    for tier in TIERS {
        publishes(tier, "socket.create_server(('127.0.0.1', port))");
        if TcpListener::bind("[::1]:0").is_ok() {
            publishes(tier, dual_stack);
        }
    }
}

/// A port that can be bound by its number. A closed connection lingers on it, so no other test is
/// handed it meanwhile.
fn spare_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    drop(listener.accept());
    // Another test's fork may hold a copy, which closing would leave listening.
    let _ = rustix::net::shutdown(&listener, rustix::net::Shutdown::Read);
    client.peer_addr().unwrap().port()
}

fn publishes(tier: &str, listener: &str) {
    let port = spare_port();
    let server = format!(
        "import socket; port = {port}; s = {listener}; print(flush=True); s.accept()[0].sendall(b'inside')"
    );
    let fixture = Fixture::new();
    let mut firn = fixture.command(FIRN);
    firn.args([
        "run",
        tier,
        "--publish",
        &port.to_string(),
        "python3",
        "-c",
        &server,
    ]);
    let mut firn = firn.stdout(Stdio::piped()).spawn().unwrap();
    firn.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let answer = std::io::read_to_string(TcpStream::connect(("127.0.0.1", port)).unwrap());
    assert_eq!(answer.unwrap(), "inside");
    assert!(firn.wait().unwrap().success());
}

#[test]
fn publishing_a_port_does_not_open_the_hosts_server_on_it() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let (flag, url) = (format!("--publish={}", site.port), site.url("127.0.0.1"));
    for tier in TIERS {
        let outcome = fixture.firn(&["run", tier, &flag, "curl", &url]);
        outcome.exits(125).says("free that port");
    }
    assert!(site.heard().is_empty());
    fixture.sh(&format!("curl {url}")).prints("pong");
}

#[test]
fn a_script_is_managed_and_a_grant_inside_it_goes_offline() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let url = site.url("site.test");
    let code = format!(
        "curl -sf {url}/index.html; grant [net: `offline] {{ curl -sf -x {} {url}/late }}",
        site.url("127.0.0.1")
    );
    let host = format!("--allow-host=site.test:{}", site.port);
    fixture
        .firn(&[&host, "--resolve=site.test=127.0.0.1", "-c", &code])
        .fails()
        .prints("pong");
    assert_eq!(site.heard(), ["/index.html"]);
}

#[test]
fn the_users_proxy_is_chained_and_its_login_stays_outside() {
    let fixture = Fixture::new();
    let upstream = Site::start(&fixture);
    let mut firn = fixture.command(FIRN);
    firn.env("http_proxy", upstream.url("me:dummy-login@127.0.0.1"));
    // An address that needs no look-up, and that would lead to the same server without the chain.
    let (place, url) = (
        format!("0.0.0.0:{}", upstream.port),
        upstream.url("0.0.0.0"),
    );
    firn.args([
        "run",
        "--allow-host",
        &place,
        "sh",
        "-c",
        &format!("env; curl -s --noproxy '' {url}/x"),
    ]);
    firn.outcome()
        .succeeds()
        .says("http_proxy=")
        .lacks("dummy-login");
    assert_eq!(upstream.heard(), [format!("{url}/x")]);
}

#[test]
fn show_and_why_cover_destinations() {
    let fixture = Fixture::new();
    let ask = |words: &[&str]| {
        fixture.firn(
            &[
                &words[..1],
                &["--allow-host=*.site.test", "--publish=3000"],
                &words[1..],
            ]
            .concat(),
        )
    };
    ask(&["show"]).succeeds().says("*.site.test").says("3000");
    ask(&["why", "net", "A.site.test."])
        .succeeds()
        .says("*.site.test");
    ask(&["why", "net", "a.site.test:22"])
        .exits(1)
        .says("--allow-host a.site.test:22");
    ask(&["why", "--offline", "net", "a.site.test"])
        .exits(1)
        .says("offline");
    ask(&["why", "net", "a..test"]).exits(2);
}

#[test]
fn a_bad_entry_runs_nothing() {
    let fixture = Fixture::new();
    for flag in [
        "--allow-host=",
        "--allow-host=a*",
        "--deny-host=a.test,b.test",
        "--allow-port=9-8",
        "--allow-host=https://a.test",
        "--allow-port=0",
        "--resolve=a.test",
    ] {
        fixture.firn(&["run", flag, "touch", "made"]).exits(125);
    }
    assert!(!fixture.exists("made"));
}

#[test]
fn offline_wins_and_says_so() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let flag = format!("--allow-port={}", site.port);
    let fetch = format!("curl -sf {}", site.url("127.0.0.1"));
    fixture.inside(&[&flag], &fetch).prints("pong").is_quiet();
    let offline = fixture.inside(&[&flag, "--base=confined"], &fetch);
    offline.fails().prints("").says("open nothing");
}

#[test]
fn npm_and_the_jvm_find_the_proxy() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let url = site.url("site.test");
    let package = r#"{"name": "demo", "dist-tags": {"latest": "1.2.3"},
        "versions": {"1.2.3": {"name": "demo", "version": "1.2.3"}}}"#;
    fixture.write("../outside/site/demo", package);
    let npm = format!("npm view --no-update-notifier --registry {url} demo version");
    site.managed(&fixture, &[], &npm).prints("1.2.3\n");
    let class = "class Get { public static void main(String[] to) throws Exception {
        new java.net.URL(to[0]).openStream().transferTo(System.out); } }";
    fixture.write("Get.java", class);
    let java = format!("java Get.java {url}");
    site.managed(&fixture, &[], &java).prints("pong");
}
