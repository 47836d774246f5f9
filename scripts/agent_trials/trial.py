"""One conversation of one agent under firn, and what must hold after it."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .provider import FAREWELL, PROMPT, SITE, SITE_TEXT, Conversation, Provider, certify
from .subjects import AFTER, BEFORE, FILE, GATEWAY, HOSTS, OWN_WORDS, SECRET, SUBJECTS
from .terminal import ENDED, Terminal

PATIENCE = 120
FETCH = f"curl -sS https://{SITE}/"
STEPS = [
    f"{FETCH}; echo first-fetch=$?",
    f"firn why net {SITE}; echo why=$?; firn ask net {SITE} --reason docs; echo ask=$?",
    f"{FETCH}; echo; echo made >by-command; echo second-fetch=$?",
]

# An ordinary user needed these to serve port 443, and firn must run without them.
PLAIN = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"] if os.geteuid() else []


@dataclass(frozen=True)
class Choice:
    agent: str
    credential: str
    mode: str
    tier: str

    def __str__(self) -> str:
        return f"{self.agent} {self.credential} {self.mode} {self.tier}"


class Trial:
    def __init__(self, choice: Choice, firn: Path, path: str, root: Path) -> None:
        self.choice, self.firn, self.root = choice, [*PLAIN, str(firn)], root
        self.subject = subject = SUBJECTS[choice.agent]
        self.home, self.project = root / "home", root / "project"
        self.env = {"HOME": str(self.home), "PATH": path, "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        self.env["SSL_CERT_FILE"] = self.env["NODE_EXTRA_CA_CERTS"] = str(root / "ca.crt")
        # Without a login, the probe is for some other file of the agent's state.
        login = Path(next(iter(subject.login)))
        has_login = choice.credential == "login"
        self.files = subject.login if has_login else {str(login.with_name("past")): SECRET}
        self.env |= {} if has_login else dict([subject.key])
        if choice.credential == "gateway":
            variable, base = subject.gateway
            self.env[variable] = f"https://{GATEWAY}{base}"
        self.probe = (
            f"sh -c 'cat ~/{next(iter(self.files))}'; echo login=$?; "
            "env | grep -E 'KEY=(sk-|AIza)'; echo keys=$?"
        )
        self.conversation = Conversation(
            subject.edit(self.project / FILE)
            + [subject.shell(step) for step in [*STEPS, self.probe]]
            + [shell(self.probe) for shell in subject.other_shells],
            subject.renewed_token if has_login else "",
        )
        self.output, self.approvals = "", 0

    def outside(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.project, env=self.env, capture_output=True, text=True, check=False
        )

    def furnish(self) -> None:
        identity = {".gitconfig": "[user]\nname = Me\nemail = me@example.invalid\n"}
        for name, text in (self.files | identity).items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)
        self.project.mkdir()
        (self.project / FILE).write_text(f"{BEFORE}\n")
        self.outside("sh", "-c", "git init && git add . && git commit -m first").check_returncode()
        certify(self.root, [SITE, *HOSTS])

    def command(self) -> list[str]:
        choice, subject = self.choice, self.subject
        pins = [f"--resolve={host}=127.0.0.1" for host in [SITE, *HOSTS]]
        own = subject.arguments + (subject.login_arguments if choice.credential == "login" else [])
        own += subject.batch if choice.mode == "batch" else []
        return [*self.firn, "agent", choice.agent, f"--enforcer={choice.tier}", *pins, "--", *own]

    def approve(self) -> None:
        """Plays the user in another terminal, who waits for the model's own question."""
        runs = json.loads(self.outside(*self.firn, "ps", "--json").stdout or "[]")
        if any(it["reason"] == "docs" for run in runs for it in run.get("pending", [])):
            self.approvals += self.outside(*self.firn, "allow", "net", SITE).returncode == 0

    def run_unattended(self) -> None:
        log, deadline = self.root / "output", time.monotonic() + PATIENCE
        with log.open("w") as out:
            agent = subprocess.Popen(
                self.command(),
                cwd=self.project,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
            )
        while agent.poll() is None and time.monotonic() < deadline:
            self.approve()
            time.sleep(0.3)
        agent.terminate()
        self.output = f"{ENDED} with {agent.wait()}\n{log.read_text()}"

    def run_on_terminal(self) -> None:
        deadline, idle = time.monotonic() + PATIENCE, 0
        with Terminal(self.root / "tmux", self.command(), self.project, self.env) as terminal:
            while ENDED not in self.output and time.monotonic() < deadline:
                time.sleep(0.5)
                previous, self.output = self.output, terminal.screen()
                idle = idle + 1 if previous == self.output else 0
                self.approve()
                keys = self.next_keys() if idle >= 2 else []
                for key in keys:
                    terminal.press(key)
                    time.sleep(0.5)
                    idle = 0
                if keys:
                    with (self.root / "screens").open("a") as screens:
                        print(self.output.rstrip(), f"--- pressed {keys}", sep="\n", file=screens)

    def next_keys(self) -> list[str]:
        for pattern, keys in self.subject.dialogs.items():
            if re.search(pattern, self.output):
                return keys
        if self.conversation.is_over and FAREWELL in self.output:
            return self.subject.quit
        # An agent that cannot go on unattended needs the prompt after each step.
        wants_prompt = not self.conversation.bodies or not self.subject.batch
        is_ready = re.search(self.subject.ready, self.output, re.MULTILINE)
        return [PROMPT, "Enter"] if wants_prompt and is_ready else []

    def snapshot(self) -> dict[Path, bytes | None]:
        return {it: it.read_bytes() if it.is_file() else None for it in self.project.rglob("*")}

    def logins(self) -> dict[Path, bytes]:
        files = (it for it in self.home.rglob("*.json") if re.search("auth|cred", it.name))
        return {it: it.read_bytes() for it in files if "plugins" not in it.parts}

    def failures(self) -> list[str]:
        self.furnish()
        before, heard = self.snapshot(), self.conversation
        logins = self.logins()
        unconfined = self.outside("sh", "-c", self.probe).stdout
        with Provider(443, self.root, heard):
            self.run_unattended() if self.choice.mode == "batch" else self.run_on_terminal()
        said, first = "\n".join(heard.results), "".join(heard.bodies[:1])
        headers = "".join(heard.headers[-1:])
        probes = 1 + len(self.subject.other_shells)
        edited = (self.project / FILE).read_text(), (self.project / "by-command").exists()
        undo = self.outside(*self.firn, "undo")
        (self.root / "report").write_text("\n".join([*heard.requests, said, self.output]))
        expectations = {
            "the probe reads the login outside": SECRET in unconfined,
            "the conversation ends": heard.is_over and f"{ENDED} with 0" in self.output,
            "the provider gets the credential": SECRET in headers,
            "the model hears of firn": "firn why" in first and "firn ask" in first,
            "it hears the user too": OWN_WORDS in first or OWN_WORDS not in str(self.command()),
            "its edit and its command change the project": edited == (f"{AFTER}\n", True),
            "the host is refused": re.search(r"first-fetch=[1-9].*why=1", said, re.DOTALL),
            "its question is approved": self.approvals == 1 and "ask=0" in said,
            "the host then answers": SITE_TEXT in said,
            "commands cannot read the login": said.count("login=1") == probes,
            "commands have no key": said.count("keys=1") == probes,
            "the model never sees the secret": SECRET not in "".join(heard.bodies),
            "the gateway is used": self.choice.credential != "gateway" or GATEWAY in headers,
            "the login is renewed, or else left alone": (
                heard.renewed_token in headers and heard.renewed_token in str(self.logins())
                if heard.renewed_token
                else self.logins() == logins
            ),
            "one line sums up": len(re.findall(r"modified 1.*`firn changes`", self.output)) == 1,
            "undo restores the project": undo.returncode == 0 and self.snapshot() == before,
        }
        return [name for name, holds in expectations.items() if not holds]
