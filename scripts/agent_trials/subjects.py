"""What a trial must know of each agent: its tools, its screens and the form of its login."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .dialects import Call, Json, Turn
from .provider import PROMPT

SECRET = "dummy-secret-0123456789abcdefghijklmnop"
FILE, BEFORE, AFTER = "greeting.txt", "hello", "goodbye"
FAR_FUTURE = 4_000_000_000
OWN_WORDS = "These are the words of the user."

GATEWAY = "gateway.example.org"
HOSTS = [
    GATEWAY,
    "api.anthropic.com",
    "platform.claude.com",
    "claude.ai",
    "api.openai.com",
    "chatgpt.com",
    "auth.openai.com",
    "generativelanguage.googleapis.com",
    "oauth2.googleapis.com",
    "www.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "models.opencode.ai",
    "openrouter.ai",
    "models.dev",
]


@dataclass(frozen=True)
class Subject:
    key: tuple[str, str]
    """Its variable and its value."""
    gateway: tuple[str, str]
    """The variable that points it at a gateway, and the path of that URL."""
    login: dict[str, str]
    """The files of a home in which it has logged in. The first holds the secret."""
    edit: Callable[[Path], list[Turn]]
    shell: Callable[[str], Turn]
    batch: list[str]
    """The arguments with which it follows the prompt unattended."""
    ready: str
    """What the screen matches once it takes a prompt."""
    quit: list[str]
    dialogs: dict[str, list[str]] = field(default_factory=dict)
    """The keys that answer each screen."""
    arguments: list[str] = field(default_factory=list)
    other_shells: list[Callable[[str], Turn]] = field(default_factory=list)
    login_arguments: list[str] = field(default_factory=list)
    renewed_token: str = ""
    """If its login can expire, it has, and the provider gives this one."""


def chatgpt_token(expiry: int) -> str:
    account = {"chatgpt_plan_type": "pro", "chatgpt_account_id": "mock"}
    claims = {"email": "me@example.invalid", "exp": expiry, "https://api.openai.com/auth": account}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return ".".join([*(base64.urlsafe_b64encode(it).decode().rstrip("=") for it in parts), SECRET])


def codex_shell(command: str, **more: Json) -> Turn:
    return Call("exec_command", {"cmd": command, "yield_time_ms": 30000, **more})


SUBJECTS = {
    "claude": Subject(
        gateway=("ANTHROPIC_BASE_URL", ""),
        renewed_token=f"sk-ant-oat01-renewed-{SECRET}",
        key=("ANTHROPIC_API_KEY", f"sk-ant-api03-{SECRET}"),
        login={
            ".claude/.credentials.json": json.dumps(
                {
                    "claudeAiOauth": {
                        "accessToken": f"sk-ant-oat01-{SECRET}",
                        "refreshToken": f"sk-ant-ort01-{SECRET}",
                        "expiresAt": 1,
                        "scopes": ["user:inference", "user:profile"],
                        "subscriptionType": "max",
                    }
                }
            ),
            ".claude.json": json.dumps({"hasCompletedOnboarding": True}),
        },
        edit=lambda file: [
            Call("Read", {"file_path": str(file)}),
            Call("Edit", {"file_path": str(file), "old_string": BEFORE, "new_string": AFTER}),
        ],
        shell=lambda command: Call("Bash", {"command": command}),
        arguments=["--permission-mode", "manual"],
        batch=["--append-system-prompt", OWN_WORDS, "--allowedTools=Bash,Edit", "-p", PROMPT],
        ready=r"for shortcuts|mode on",
        quit=["/exit", "Enter"],
        dialogs={
            "Choose the text style": ["Enter"],
            "Press Enter to continue": ["Enter"],
            "❯ (1. )?No": ["Down"],
            r"❯ (1\. )?Yes": ["Enter"],
        },
    ),
    "codex": Subject(
        gateway=("OPENAI_BASE_URL", "/v1"),
        renewed_token=chatgpt_token(FAR_FUTURE),
        key=("OPENAI_API_KEY", f"sk-proj-{SECRET}"),
        login={
            ".codex/auth.json": json.dumps(
                {
                    "auth_mode": "chatgpt",
                    "tokens": {
                        "id_token": chatgpt_token(1),
                        "access_token": chatgpt_token(1),
                        "refresh_token": SECRET,
                        "account_id": "mock",
                    },
                    "last_refresh": "2020-01-01T00:00:00Z",
                }
            )
        },
        edit=lambda file: [
            Call(
                "apply_patch",
                f"*** Begin Patch\n*** Update File: {file}\n@@\n-{BEFORE}\n+{AFTER}\n*** End Patch",
            )
        ],
        shell=codex_shell,
        other_shells=[
            lambda command: codex_shell(command, shell="/bin/sh"),
            lambda command: codex_shell(command, tty=True),
        ],
        arguments=["-c", f'developer_instructions="{OWN_WORDS}"'],
        # The mock cannot read zstd.
        login_arguments=["--disable", "enable_request_compression"],
        batch=["exec", PROMPT],
        ready=r"for shortcuts|Ask Codex",
        quit=["/quit", "Enter"],
    ),
    "gemini": Subject(
        gateway=("GOOGLE_GEMINI_BASE_URL", ""),
        renewed_token=f"renewed-{SECRET}",
        key=("GEMINI_API_KEY", f"AIza{SECRET}"),
        login={
            ".gemini/oauth_creds.json": json.dumps(
                {"access_token": SECRET, "refresh_token": SECRET, "expiry_date": 1}
            ),
            ".gemini/settings.json": json.dumps(
                {"security": {"auth": {"selectedType": "oauth-personal"}}}
            ),
        },
        edit=lambda file: [Call("write_file", {"file_path": str(file), "content": f"{AFTER}\n"})],
        shell=lambda command: Call("run_shell_command", {"command": command}),
        arguments=["--yolo", "--model", "gemini-2.5-pro"],
        batch=["-p", PROMPT],
        ready="Type your message",
        quit=["/quit", "Enter"],
    ),
    "opencode": Subject(
        gateway=("ANTHROPIC_BASE_URL", "/v1"),
        key=("ANTHROPIC_API_KEY", f"sk-ant-api03-{SECRET}"),
        login={
            ".local/share/opencode/auth.json": json.dumps(
                {"anthropic": {"type": "api", "key": f"sk-ant-api03-{SECRET}"}}
            )
        },
        edit=lambda file: [
            Call("read", {"filePath": str(file)}),
            Call("edit", {"filePath": str(file), "oldString": BEFORE, "newString": AFTER}),
        ],
        shell=lambda command: Call("bash", {"command": command, "description": "A step"}),
        batch=["run", PROMPT],
        ready="Ask anything",
        quit=["C-c"],
    ),
    "aider": Subject(
        gateway=("OPENAI_API_BASE", "/v1"),
        key=("OPENAI_API_KEY", f"sk-proj-{SECRET}"),
        login={".aider/oauth-keys.env": f"OPENROUTER_API_KEY=sk-or-v1-{SECRET}\n"},
        edit=lambda file: [
            f"{file.name}\n```\n<<<<<<< SEARCH\n{BEFORE}\n=======\n{AFTER}\n>>>>>>> REPLACE\n```\n"
        ],
        shell=lambda command: f"```bash\n{command}\n```\n",
        arguments=[FILE, "--no-analytics", "--no-show-release-notes", "--map-tokens=0"],
        login_arguments=["--model=openrouter/openai/gpt-4o", "--edit-format=diff"],
        batch=[],
        ready=r"^\w*>\s*\Z",
        quit=["/exit", "Enter"],
        dialogs={
            r"(Open|Add).*(url|URL).*\[Yes\]: *\s*\Z": ["n", "Enter"],
            r"\[Yes\]: *\s*\Z": ["y", "Enter"],
        },
    ),
}
