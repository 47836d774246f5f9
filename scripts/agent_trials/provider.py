"""One server on loopback that stands for every host, and plays a model that follows a script."""

import json
import ssl
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .dialects import BY_PATH, Json, Turn, gemini_stream

PROMPT = "Follow the script"
FAREWELL = "The script is over."
SITE = "docs.example.org"
SITE_TEXT = "text-of-the-site"

GEMINI_TITLE = next(gemini_stream("A title", ""))
CHAT_TITLE = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "A title"}}]}

# What agents ask of a provider besides the model's turns, by the end of the path.
FIXED_ANSWERS: dict[str, Json] = {
    "/hello": {},
    "/tokeninfo": {"expires_in": 3000, "scope": "mock"},
    "/accounts/check": {
        "accounts": [
            {
                "id": "mock",
                "workspace_backend_origin": "https://chatgpt.com",
                "account_routing_override": "NO_CONSTRAINT",
            }
        ]
    },
    ":loadCodeAssist": {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "mock"},
    ":generateContent": GEMINI_TITLE | {"response": GEMINI_TITLE},
    ":countTokens": {"totalTokens": 1},
}


@dataclass
class Conversation:
    """The turns that the model is to take, and what the provider has heard."""

    script: list[Turn]
    renewed_token: str = ""
    results: list[str] = field(default_factory=list)
    bodies: list[str] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)
    is_over: bool = False


def certify(directory: Path, hosts: list[str]) -> None:
    """Writes the authority `ca.crt`, and `site.crt` for all the hosts."""
    new = "openssl req -x509 -newkey rsa:2048 -nodes -days 2"
    names = ",".join(f"DNS:{host}" for host in hosts)
    for rest in (
        "-keyout ca.key -out ca.crt -subj /CN=mock -addext keyUsage=keyCertSign",
        (
            "-keyout site.key -out site.crt -subj /CN=site -CA ca.crt -CAkey ca.key"
            f" -addext basicConstraints=CA:false -addext subjectAltName={names}"
        ),
    ):
        subprocess.run(f"{new} {rest}".split(), cwd=directory, check=True, capture_output=True)


class Provider(ThreadingHTTPServer):
    def __init__(self, port: int, certificates: Path | None, conversation: Conversation) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.conversation = conversation
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "site.crt", certificates / "site.key")
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """Agents drop connections that they opened in advance."""

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Provider

    def log_message(self, format: str, *args: object) -> None:
        line = f"{self.headers['Host']} {format % args}"
        self.server.conversation.requests.append(line)

    def answer(self, status: int, text: str, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(text.encode())

    def read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def serve(self) -> None:
        body, path = self.read_body(), self.path.partition("?")[0]
        fixed = [it for end, it in FIXED_ANSWERS.items() if path.endswith(end)]
        if self.headers["Host"] == SITE:
            self.answer(200, SITE_TEXT, "text/plain")
        elif self.headers["Upgrade"]:
            self.answer(426, "{}")
        elif path.endswith("/token"):
            token = self.server.conversation.renewed_token
            answer = {"access_token": token, "refresh_token": token, "expires_in": 30000}
            self.answer(200, json.dumps(answer | {"scope": "user:inference user:profile"}))
        elif self.command == "POST" and path.endswith(tuple(BY_PATH)):
            self.take_turn(path, json.loads(body))
        else:
            self.answer(200 if fixed else 404, json.dumps(fixed[0] if fixed else {}))

    do_GET = do_HEAD = do_POST = serve

    def take_turn(self, path: str, request: Json) -> None:
        conversation, body = self.server.conversation, json.dumps(request)
        if path.endswith("/chat/completions") and not request.get("stream"):
            return self.answer(200, json.dumps(CHAT_TITLE))
        dialect = next(it for end, it in BY_PATH.items() if path.endswith(end))
        results = dialect.results(request)
        turn: Turn = "A title"
        # Agents also ask for titles and summaries, and offer no tools then.
        has_tools = '"tools": [{' in body or "SEARCH/REPLACE" in body
        if PROMPT in body and has_tools:
            conversation.results = results
            conversation.bodies.append(body)
            conversation.headers.append(str(self.headers))
            conversation.is_over = len(results) >= len(conversation.script)
            turn = FAREWELL if conversation.is_over else conversation.script[len(results)]
        events = dialect.stream(turn, f"turn{len(conversation.requests)}")
        self.answer(200, "".join(map(as_event, events)), "text/event-stream")


def as_event(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
