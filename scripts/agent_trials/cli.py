"""Installs the agents, enters a network namespace with nothing but the mock, and runs trials."""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .subjects import SUBJECTS
from .trial import Choice, Trial

TARGET = Path(__file__).resolve().parents[2] / "target"
NODE_PACKAGES = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.4",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
]
AIDER = "aider-chat==0.86.2"
AXES = {
    "agent": list(SUBJECTS),
    "credential": ["key", "gateway", "login"],
    "mode": ["terminal", "batch"],
    "tier": ["envelope", "supervised"],
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Drives the real agents under `firn agent`, against mocks of their providers.",
        epilog="It needs npm, tmux, openssl, curl, git, ip, unshare and setpriv.",
    )
    for axis, values in AXES.items():
        parser.add_argument(f"--{axis}", choices=values, action="append", help="default: each")
    parser.add_argument("--firn", type=Path, default=TARGET / "debug/firn", help="the binary")
    parser.add_argument(
        "--installed", type=Path, default=TARGET / "agents", help="where the agents are, or go"
    )
    parser.add_argument("--keep", action="store_true", help="keep the files of trials that pass")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def install(directory: Path, agents: list[str]) -> None:
    if agents != ["aider"] and not (directory / "node_modules").exists():
        subprocess.run(["npm", "install", "--prefix", directory, *NODE_PACKAGES], check=True)
    if "aider" in agents and not (directory / "aider/bin/aider").exists():
        subprocess.run([sys.executable, "-m", "venv", directory / "aider"], check=True)
        subprocess.run([directory / "aider/bin/pip", "install", "--quiet", AIDER], check=True)


def main() -> int:
    options = parse()
    installed, firn = options.installed.resolve(), options.firn.resolve()
    if not firn.is_file():
        sys.exit(f"there is no {firn}; run `cargo build`, or pass --firn")
    if not options.isolated:
        install(installed, options.agent or AXES["agent"])
        user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        os.execvp("unshare", ["unshare", *user, "--net", sys.executable, *sys.argv, "--isolated"])
    subprocess.run([shutil.which("ip") or "/sbin/ip", "link", "set", "lo", "up"], check=True)

    node = Path(shutil.which("node") or "/usr/bin/node").parent
    path = f"{installed}/node_modules/.bin:{installed}/aider/bin:{node}:/usr/bin:/bin"
    axes = (getattr(options, axis) or values for axis, values in AXES.items())
    has_failed = False
    for choice in itertools.starmap(Choice, itertools.product(*axes)):
        if choice.mode == "batch" and not SUBJECTS[choice.agent].batch:
            continue
        # Not under /tmp, which a sandbox replaces.
        root = Path(tempfile.mkdtemp(prefix="firn-trial-", dir="/var/tmp"))
        failures = Trial(choice, firn, path, root).failures()
        has_failed |= bool(failures)
        print(f"{'FAILED' if failures else 'ok':6} {choice}", flush=True)
        for failure in failures:
            print(f"       untrue: {failure}")
        if failures or options.keep:
            print(f"       see {root}/report", flush=True)
        else:
            shutil.rmtree(root)
    return int(has_failed)
