//! What comes back from a sealed host: at once, whole, and without the value.

use super::service::{CALL, Service, TELLTALE};

const VERSIONS: [&str; 2] = ["--http1.1", "--http2"];

#[test]
fn an_answer_shows_the_stand_in_wherever_it_has_the_value() {
    let service = Service::start();
    let direct = format!(
        "{CALL} call -i --raw --http1.1 --resolve $A:127.0.0.1 https://$A/echo | grep -c {TELLTALE}"
    );
    service.sh(&direct).prints("5\n");
    for version in VERSIONS {
        let script = format!(
            r#"{CALL} call -i --raw {version} https://$A/echo | sed "s/$API_TOKEN/STAND-IN/"
            call {version} https://$A/split | sed "s/$API_TOKEN/STAND-IN/""#
        );
        let outcome = service.inside("$SEAL", &script);
        outcome
            .succeeds()
            .lacks(TELLTALE)
            .says("x-echo: Bearer STAND-IN");
        outcome.says("you sent Bearer STAND-IN").says("<STAND-IN>");
    }
}

#[test]
fn so_it_does_for_a_login_even_in_a_later_answer() {
    let service = Service::start();
    for user in ["a", "ab", "abc"] {
        let script = format!(
            r#"own=$(printf {user}:$API_TOKEN | base64 -w0)
            curl -sS -u {user}:$API_TOKEN https://$A/echo | grep -cF $own
            curl -sS https://$A/remembered | grep -o 'Basic [^"]*' | cut -c7- | base64 -d"#
        );
        let outcome = service.inside("$SEAL", &script);
        outcome.says(&format!("1\n{user}:ghp_")).lacks(TELLTALE);
        service.heard();
    }
}

#[test]
fn an_answer_that_cannot_be_searched_is_withheld() {
    let service = Service::start();
    let script = format!("{CALL} call --compressed https://$A/compressed");
    service
        .sh(&format!("{script} --resolve $A:127.0.0.1"))
        .says(TELLTALE);
    service
        .inside("$SEAL", &script)
        .says("compressed its answer")
        .lacks(TELLTALE);
}

/// The server sends no more until the client has read the last event, so a delay would be for ever.
#[test]
fn each_event_arrives_before_the_next_is_sent() {
    let service = Service::start();
    for version in VERSIONS {
        let script = format!(
            "{CALL} call -N -m 60 {version} https://$A/events | {{
                for length in 11 14; do dd bs=1 count=$length status=none; call https://$A/acknowledge; done; cat
            }}"
        );
        let events = "data: one\n\ndata: two ghp_\n\ndata: three\n\n";
        service.inside("$SEAL", &script).succeeds().prints(events);
    }
}

#[test]
fn a_websocket_gets_the_value_only_in_its_first_request() {
    let service = Service::start();
    let client = r#"
import asyncio, os, websockets
async def talk():
    token = os.environ["API_TOKEN"]
    name = "additional_headers" if int(websockets.__version__.split(".")[0]) >= 14 else "extra_headers"
    async with websockets.connect(f"wss://{os.environ['A']}/", **{name: {"Authorization": token}}) as socket:
        for text in ["ghp_dummy", token, "who"]:
            await socket.send(text)
            print((await asyncio.wait_for(socket.recv(), 60)).replace(token, "STAND-IN"))
asyncio.run(talk())
"#;
    service.fixture.write("client.py", client);
    for network in ["", "--allow-host=$B"] {
        let outcome = service.inside(&format!("$SEAL {network}"), "/usr/bin/python3 client.py");
        outcome.succeeds().prints("ghp_dummy\nSTAND-IN\nSTAND-IN\n");
        let heard = service.heard();
        let has_value: Vec<_> = heard
            .iter()
            .map(|it| it.to_string().contains(TELLTALE))
            .collect();
        assert_eq!(has_value, [true, false, false, false]);
        assert!(
            heard[0]["headers"]
                .get("sec-websocket-extensions")
                .is_none()
        );
    }
}

#[test]
fn large_bodies_pass_whole_both_ways_and_side_by_side() {
    let service = Service::start();
    service.sh("head -c 9000000 /dev/urandom >data").succeeds();
    for version in VERSIONS {
        let script = format!(
            "{CALL} call {version} --parallel --no-progress-meter --data-binary @data -o 'copy#1' https://$A/mirror/[1-4] \
             && for copy in copy?; do cmp data $copy && rm $copy && echo same; done"
        );
        service.inside("$SEAL", &script).prints(&"same\n".repeat(4));
    }
}

#[test]
fn a_connection_ends_as_the_hosts_does() {
    let service = Service::start();
    for version in VERSIONS {
        service
            .inside("$SEAL", &format!("{CALL} call {version} https://$A/cut"))
            .fails();
        let again = format!(
            "{CALL} call {version} --rate 3/s https://$A/last https://$A/last https://$A/ping"
        );
        service
            .inside("$SEAL", &again)
            .succeeds()
            .prints("pongpongpong");
        let head = format!("{CALL} call {version} --head https://$A/ping");
        service.inside("$SEAL", &head).succeeds().says(" 200");
    }
}

#[test]
fn an_answer_may_end_by_the_host_hanging_up() {
    let service = Service::start();
    let server = r#"
import socket, ssl, subprocess, sys, threading
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("../outside/site.crt", "../outside/site.key")
listener = context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True)
def answer():
    with listener.accept()[0] as client:
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\r\n\r\nall of it")
threading.Thread(target=answer, daemon=True).start()
host = f"127.0.0.1:{listener.getsockname()[1]}"
sys.exit(subprocess.call([sys.argv[1], "run", f"--seal=API_TOKEN={host}", "curl", "-sS", f"https://{host}"]))
"#;
    service.fixture.write("server.py", server);
    service
        .sh("python3 server.py $FIRN")
        .succeeds()
        .prints("all of it");
}

#[test]
fn an_upload_waits_until_the_host_wants_it() {
    let service = Service::start();
    service.sh("head -c 3000000 /dev/urandom >data").succeeds();
    let script = format!(
        "{CALL} how='--http1.1 -H Expect:100-continue --expect100-timeout 60 -T data -o /dev/null -w %{{http_code}}:%{{size_upload}},'
        curl -sS $how https://$A/ping; call $how https://$A/ping"
    );
    service
        .inside("$SEAL", &script)
        .prints("401:0,200:3000000,");
}

#[test]
fn the_pieces_of_an_answer_do_not_tell_a_right_guess_from_a_wrong_one() {
    let service = Service::start();
    let client = "const session = require('http2').connect(`https://${process.env.A}`);
        const pieces = (guess) => new Promise((done) => {
            const lengths = [];
            session.request({':method': 'POST', ':path': '/mirror'}).end(`x ${guess}`)
                .on('data', (piece) => lengths.push(piece.length)).on('end', () => done(lengths.join()));
        });
        (async () => { for (const guess of process.argv.slice(2)) console.log(await pieces(guess)); session.close(); })()";
    service.fixture.write("guess.js", client);
    let outcome = service.inside("$SEAL", "node guess.js ghp_dummyv ghp_dummyX ghp_QQQQQQ");
    let lines: Vec<_> = outcome.succeeds().stdout.lines().collect();
    assert_eq!(lines, [lines[0]; 3]);
}

#[test]
fn a_request_that_is_meant_to_be_sent_back_keeps_the_stand_in() {
    let service = Service::start();
    let script = format!("{CALL} call https://$A/ping; call -X TRACE https://$A/ping");
    let outcome = service.inside("$SEAL", &script);
    outcome
        .prints("pongpong")
        .says("sends a TRACE request back");
    assert_eq!(service.got_token(), [true, false]);
}
