//! A download through the Managed network's proxy, beside the same one made directly.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use anyhow::Result;

use crate::lab::Lab;
use crate::row::compare;

const MEGABYTE: usize = 1_000_000;
const MEGABYTES: usize = 1000;

pub(crate) fn run(lab: &Lab) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || listener.incoming().try_for_each(|client| answer(client?)));

    let (host, direct) = (format!("site.test:{port}"), format!("127.0.0.1:{port}"));
    let flags = ["--allow-host", &host, "--resolve", "site.test=127.0.0.1"];
    let [direct, request, tunnel] = lab.medians(
        9,
        [
            lab.command(["curl", "-sSf", "--noproxy", "*", &direct]),
            lab.confined(&flags, &["curl", "-sSf", &host]),
            lab.confined(&flags, &["curl", "-sSf", "--proxytunnel", &host]),
        ],
    )?;
    for (how, time) in [("HTTP", request), ("CONNECT", tunnel)] {
        let work = format!("A 1 GB download through the proxy, by {how}");
        compare(&work, time, "direct loopback", direct, Some(2.0));
    }
    Ok(())
}

fn answer(mut client: TcpStream) -> io::Result<()> {
    let head = BufReader::new(&client).lines().map_while(Result::ok);
    head.take_while(|line| !line.is_empty()).for_each(drop);
    let (length, block) = (MEGABYTES * MEGABYTE, vec![b'x'; MEGABYTE]);
    write!(
        client,
        "HTTP/1.0 200 OK\r\nContent-Length: {length}\r\n\r\n"
    )?;
    (0..MEGABYTES).try_for_each(|_| client.write_all(&block))
}
