"""`firn mcp` with the official Python client. $FIRN is the binary."""

import asyncio
import fcntl
import os
import shlex
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

FIRN = os.environ["FIRN"]
SECRET = "dummy-secret-value"


async def eventually(holds: Callable[[], bool]) -> None:
    async with asyncio.timeout(60):
        while not holds():
            await asyncio.sleep(0.01)


async def call(client: Client, tool: str, **arguments: object) -> Any:
    return (await client.call_tool(tool, arguments)).structured_content


class Negotiated(unittest.IsolatedAsyncioTestCase):
    """The newest revision of the protocol that both sides know."""

    mode = "auto"
    flags: tuple[str, ...] = ()

    def setUp(self) -> None:
        # Not under /tmp, which a sandbox replaces.
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/var/tmp")))
        self.project = self.home / "project"
        self.project.mkdir()
        (self.home / "secret").write_text(SECRET)

    def connect(self, *flags: str) -> Client:
        server = StdioServerParameters(
            command=FIRN,
            args=["mcp", *self.flags, *flags],
            cwd=self.project,
            env={"HOME": str(self.home), "PATH": "/usr/bin:/bin"},
        )
        return Client(server, mode=self.mode)

    def lock_is_free(self) -> bool:
        with (self.project / "lock").open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

    async def test_the_model_is_told_the_tools_and_the_policy(self) -> None:
        async with self.connect("--offline") as client:
            tools = (await client.list_tools()).tools
            self.assertEqual([tool.name for tool in tools], ["shell", "ral", "why"])
            self.assertIn("offline", client.instructions or "")

    async def test_a_refusal_names_the_flag_that_then_permits_it(self) -> None:
        async with self.connect() as client:
            result = await call(client, "shell", command="echo up; cat ~/secret")
            self.assertEqual((result["status"], result["stdout"]), (1, "up\n"))
            self.assertIn("--read", result["refusals"])
            verdict = await call(client, "why", request="read ~/secret")
            self.assertFalse(verdict["permitted"])
        async with self.connect("--read", "../secret") as client:
            result = await call(client, "shell", command="cat ~/secret")
            self.assertEqual(result["stdout"], SECRET)

    async def test_bindings_stay_and_a_grant_does_not(self) -> None:
        async with self.connect() as client:
            await call(client, "ral", code="let n = 21")
            code = "echo $[$n * 2] > made"
            await call(client, "ral", code=code, grant="[fs: [read: [`cwd .]]]")
            self.assertFalse((self.project / "made").exists())
            await call(client, "ral", code=code)
            self.assertEqual((self.project / "made").read_text(), "42\n")

    async def test_cancelling_ends_the_command_and_not_the_server(self) -> None:
        async with self.connect() as client:
            command = "flock lock sh -c 'touch up; sleep 600'"
            running = asyncio.create_task(call(client, "shell", command=command))
            await eventually((self.project / "up").exists)
            self.assertFalse(self.lock_is_free())
            running.cancel()
            await eventually(self.lock_is_free)
            result = await call(client, "shell", command="sleep 600", timeout=0.1)
            self.assertTrue(result["timed_out"])


class Handshake(Negotiated):
    """The revisions that begin with `initialize`."""

    mode = "legacy"


class OnAnEngine(Negotiated):
    flags = ("--engine", f"{shlex.quote(FIRN)} engine")
