//! Every server here is started by the test, on loopback, and no real name is ever looked up.

mod chaining;
mod load;
mod names;
mod ports;
mod proxy;
mod rules;
mod tls;

use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use firn_grant::internal::network::Endpoint;
use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};

use super::egress::Serving;
use super::{Egress, Limits, NetError, Pin, head};

const PASS: firn_sandbox::internal::leading::Pass = [7; 16];

/// The values of one kind of flag, written `host=a.test deny=b.test pin=a.test=127.0.0.1 port=80-81
/// publish=81`.
fn values<'a>(flags: &'a str, kind: &'a str) -> impl Iterator<Item = &'a str> {
    let flags = flags.split_whitespace().filter_map(|it| it.split_once('='));
    flags.filter_map(move |(its, value)| (its == kind).then_some(value))
}

/// A layer for each part between bars.
fn stack(flags: &str) -> GrantStack {
    flags.split('|').fold(GrantStack::root(), |stack, flags| {
        let hosts = |kind| values(flags, kind).map(|host| Data::tagged("host", host));
        let ports = values(flags, "port").map(|it| Endpoint::Ports(it.parse().unwrap()).to_data());
        let published = values(flags, "publish").map(|it| Data::Int(it.parse().unwrap()));
        let table = Data::record([
            ("allow", Data::list(hosts("host").chain(ports))),
            ("deny", Data::list(hosts("deny"))),
            ("publish", Data::list(published)),
        ]);
        let record = Data::record([("connect", table)]);
        let (policy, _) = Policy::decode(&record, &FreezeCtx::of_process().unwrap()).unwrap();
        stack.push(policy, Origin::default().outermost())
    })
}

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn connect(port: u16) -> TcpStream {
    TcpStream::connect(("127.0.0.1", port)).unwrap()
}

fn server(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let (listener, port) = listener();
    rustix::net::listen(&listener, 1024).unwrap();
    let serve = Arc::new(serve);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(stream));
        }
    });
    port
}

fn echo_server() -> u16 {
    server(|stream| drop(io::copy(&mut &stream, &mut &stream)))
}

/// Answers `pong` once the request has ended, and reports all that it was sent.
fn recording_server() -> (u16, mpsc::Receiver<String>) {
    let (heard, requests) = mpsc::channel();
    let port = server(move |mut stream| {
        heard.send(rest(&stream)).unwrap();
        let _ = stream.write_all(
            b"HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: 4\r\n\r\npong",
        );
    });
    (port, requests)
}

fn rest(stream: &TcpStream) -> String {
    io::read_to_string(stream).unwrap()
}

fn next_head(stream: &TcpStream) -> String {
    String::from_utf8(head::read(stream, None).unwrap()).unwrap()
}

fn bytes<const N: usize>(mut stream: &TcpStream) -> [u8; N] {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).unwrap();
    bytes
}

/// Sends all of `text`, half-closes, and returns the whole answer.
fn exchange(mut stream: TcpStream, text: &str) -> String {
    stream.write_all(text.as_bytes()).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    rest(&stream)
}

type Log = Arc<Mutex<Vec<String>>>;

#[derive(Default)]
struct Setup {
    flags: String,
    variables: Vec<(&'static str, String)>,
    /// What the resolver answers for every name; with none, it fails.
    answers: Vec<IpAddr>,
    limits: Limits,
    authority: Option<rustls::pki_types::CertificateDer<'static>>,
    refusals: Log,
    lookups: Log,
}

impl Setup {
    fn new(flags: &str) -> Self {
        Self {
            flags: flags.to_owned(),
            ..Self::default()
        }
    }

    /// Opens `a.test:PORT`, which is on loopback.
    fn allowing(port: u16) -> Self {
        Self::new(&format!("host=a.test:{port} pin=a.test=127.0.0.1"))
    }

    fn egress(&self) -> Result<Egress, NetError> {
        let (refusals, lookups, answers) = (
            self.refusals.clone(),
            self.lookups.clone(),
            self.answers.clone(),
        );
        let proxy = super::Proxy::with(
            values(&self.flags, "pin")
                .map(|pin| pin.parse::<Pin>().unwrap())
                .collect(),
            Box::new(move |refusal| refusals.lock().unwrap().push(refusal.to_string())),
            &|name| {
                self.variables
                    .iter()
                    .find(|(set, _)| *set == name)
                    .map(|(_, value)| value.clone())
            },
            Box::new(move |name| {
                lookups.lock().unwrap().push(name.to_owned());
                if answers.is_empty() {
                    Err(io::Error::other("no such name"))
                } else {
                    Ok(answers.clone())
                }
            }),
            self.limits,
        );
        if let Some(authority) = &self.authority {
            proxy.trust.only(authority.clone());
        }
        let egress = Egress::new(&Arc::new(proxy), &stack(&self.flags));
        egress.check().map(|()| egress)
    }

    fn start(&self) -> Proxy {
        let (listener, port) = listener();
        Proxy {
            port,
            _serving: self
                .egress()
                .unwrap()
                .open(listener, Some(PASS), Vec::new(), None)
                .unwrap(),
        }
    }
}

struct Proxy {
    port: u16,
    _serving: Serving,
}

impl Proxy {
    fn ask(&self, request: &str) -> String {
        exchange(connect(self.port), request)
    }

    fn get(&self, authority: &str) -> String {
        self.ask(&format!("GET http://{authority}/ HTTP/1.1\r\n\r\n"))
    }

    fn tunnel(&self, port: u16) -> TcpStream {
        let mut stream = connect(self.port);
        write!(stream, "CONNECT a.test:{port} HTTP/1.1\r\n\r\n").unwrap();
        assert_status(&next_head(&stream), 200);
        stream
    }
}

#[track_caller]
fn assert_status(response: &str, status: u16) {
    assert!(
        response.starts_with(&format!("HTTP/1.1 {status} ")),
        "{response}"
    );
}
