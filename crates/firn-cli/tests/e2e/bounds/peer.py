"""Sends one message of a given size to a part of firn: peer.py KIND SIZE [ARG...]."""

import json
import os
import socket
import struct
import subprocess
import sys
from urllib.parse import urlsplit

Message = dict[str, object]


def converse(command: str, data: bytes, end: bytes, farewell: bytes = b"") -> None:
    """Hangs up after the answer that holds `end`, prints what it heard, and exits as the server does."""
    server = subprocess.Popen(["firn", command], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin and server.stdout
    heard = b""
    try:
        server.stdin.write(data)
        server.stdin.flush()
        while end not in heard and (more := os.read(server.stdout.fileno(), 65536)):
            heard += more
        server.stdin.write(farewell)
        server.stdin.close()
    except BrokenPipeError:
        pass
    heard += server.stdout.read()
    print(heard[-200000:].decode(errors="replace"), flush=True)
    os._exit(server.wait() % 256)


def engine(size: int, kind: str = "M") -> None:
    def frame(kind: str, call: int, payload: bytes) -> bytes:
        return kind.encode() + struct.pack(">II", call, len(payload)) + payload

    run = json.dumps({"run": {"work": {"shell": "echo ran"}}}).encode()
    frames = frame("M", 1, b'{"attach": {}}') + frame(kind, 2, run.ljust(size))
    converse("engine", b"firn-client 1\n" + frames, b'"done"')


def engine_values(count: int) -> None:
    message = b"[" + b"[]," * count + b"[]]"
    converse(
        "engine", b"firn-client 1\nM" + struct.pack(">II", 1, len(message)) + message, b'"done"'
    )


def mcp(size: int, command: str = "echo ran #") -> None:
    call_shell({"command": command.ljust(size, "x")})


def mcp_values(count: int) -> None:
    call_shell({"command": [[0]] * count})


def call_shell(arguments: Message) -> None:
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    call = {"name": "shell", "arguments": arguments}
    messages: list[Message] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    lines = (json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    converse("mcp", "".join(lines).encode(), b'"id":2')


def lsp(size: int, line: str) -> None:
    text = (line + "\n") * (size // (len(line) + 1)) + "echo $last"
    document = {
        "uri": f"file://{os.getcwd()}/s.ral",
        "languageId": "ral",
        "version": 1,
        "text": text,
    }
    messages: list[Message] = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "initialized", "params": {}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
    ]

    def framed(messages: list[Message]) -> bytes:
        bodies = (json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages)
        return b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies)

    farewell = framed([{"id": 2, "method": "shutdown"}, {"method": "exit"}])
    converse("lsp", framed(messages), b"publishDiagnostics", farewell)


def to_proxy() -> socket.socket:
    proxy = urlsplit(os.environ["http_proxy"])
    return socket.create_connection((proxy.hostname, proxy.port or 80))


def request(url: str, headers: str) -> None:
    connection = to_proxy()
    connection.sendall(
        f"GET {url} HTTP/1.1\r\nHost: {urlsplit(url).netloc}\r\n{headers}\r\n".encode()
    )
    print(connection.makefile().readline())


def head(size: int, url: str) -> None:
    request(url, f"Padding: {'x' * size}\r\n")


def headers(count: int, url: str) -> None:
    request(url, "".join(f"Header-{number}: x\r\n" for number in range(count)))


def connections(count: int, url: str) -> None:
    idle = [to_proxy() for _ in range(count)]
    request(url, "")
    del idle


def names(count: int) -> None:
    """Looks up that many names in the sandbox's name server, and counts those that get an address."""
    server = socket.create_connection(("127.0.0.53", 53)).makefile("rwb")
    header = struct.pack(">6H", 0, 0x100, 1, 0, 0, 0)
    found = 0
    for first in range(0, count, 500):
        batch = range(first, min(first + 500, count))
        for number in batch:
            query = header + b"\7n%06d\7invalid\0\0\1\0\1" % number
            server.write(struct.pack(">H", len(query)) + query)
        server.flush()
        for _ in batch:
            reply = server.read(int.from_bytes(server.read(2), "big"))
            found += int.from_bytes(reply[6:8], "big")
    print(found, "addresses")


kind, size, *arguments = sys.argv[1:]
globals()[kind](int(size), *arguments)
