"""A pseudo-terminal with a screen that can be read, which a private tmux server provides."""

import shlex
import subprocess
from pathlib import Path
from typing import Self

ENDED = "the command has ended"


class Terminal:
    def __init__(self, socket: Path, command: list[str], cwd: Path, env: dict[str, str]) -> None:
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", str(socket)]
        script = f'{shlex.join(command)}; echo "{ENDED} with $?"; exec sleep 1000'
        start = [*self.tmux, "new-session", "-d", "-x", "200", "-y", "50", "sh", "-c", script]
        subprocess.run(start, cwd=cwd, env=env, check=True)

    def screen(self) -> str:
        capture = [*self.tmux, "capture-pane", "-p", "-J"]
        return subprocess.run(capture, check=True, capture_output=True, text=True).stdout

    def press(self, key: str) -> None:
        """`key` is a name of tmux's, such as Enter or C-c, or else a text to type."""
        subprocess.run([*self.tmux, "send-keys", key], check=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run([*self.tmux, "kill-server"], check=True)
