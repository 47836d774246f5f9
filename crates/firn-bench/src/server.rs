//! A web server on loopback, for the rows that go through the proxy.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

const MEGABYTE: usize = 1_000_000;

/// Answers every request with a body of this size, at the port that it returns.
pub(crate) fn serve(megabytes: usize) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    let block = vec![b'x'; MEGABYTE];
    let answer = move |mut client: TcpStream| {
        let head = BufReader::new(&client).lines().map_while(Result::ok);
        head.take_while(|line| !line.is_empty()).for_each(drop);
        let length = megabytes * MEGABYTE;
        let head = format!("HTTP/1.0 200 OK\r\nContent-Length: {length}\r\n\r\n");
        client.write_all(head.as_bytes())?;
        (0..megabytes).try_for_each(|_| client.write_all(&block))
    };
    thread::spawn(move || listener.incoming().try_for_each(|client| answer(client?)));
    Ok(port)
}
