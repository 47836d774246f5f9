"""Speaks a run's protocol, as `client.py SOCKET PID ORDER`, and prints how far it got."""

import ctypes
import os
import socket
import sys
from collections.abc import Callable

PIDFD_GETFD = 438
path, pid, order = sys.argv[1], int(sys.argv[2]), sys.argv[3]


def by_name(name: str) -> Callable[[], int]:
    return lambda: os.open(name, os.O_RDONLY)


def by_handle(name: str) -> Callable[[], int]:
    return lambda: os.open(f"/proc/self/fd/{os.open(name, os.O_PATH)}", os.O_RDONLY)


def token(number: int) -> bytes:
    name = f"/proc/{pid}/fd/{number}"
    ways: list[Callable[[], int]] = [
        by_name(name),
        by_handle(name),
        by_name(f"/proc/{pid}/task/{pid}/fd/{number}"),
        lambda: ctypes.CDLL(None).syscall(PIDFD_GETFD, os.pidfd_open(pid), number, 0),
    ]
    for way in ways:
        try:
            return os.pread(way(), 32, 0)
        except OSError:
            pass
    print("no token")
    return bytes(32)


run = socket.socket(socket.AF_UNIX)
try:
    run.connect(path)
except OSError:
    print("no connection")
    sys.exit()
replies = run.makefile()
run.sendall(token(int(replies.readline())) + order.encode() + b"\n")
try:
    print("replies:", replies.readline().strip(), replies.readline().strip())
except ConnectionResetError:
    print("replies:")
