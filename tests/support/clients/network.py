"""A private network that has loopback and nothing else."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from support.needs import find_program
from support.waiting import wait_until

# A socket stays in the namespace that made it. So the test process can serve the model on one
# that is made inside and handed out. The holder then lives until its channel closes.
HOLDER = """
import socket, subprocess, sys
subprocess.run([sys.argv[1], "link", "set", "lo", "up"], check=True)
channel, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", 0))
socket.send_fds(channel, [b"."], [listener.fileno()])
channel.recv(1)
"""
STRAGGLER_SECONDS = 5


@dataclass
class Network:
    """A command joins by starting with `prefix` and having `env`; `listener` is reachable there."""

    listener: socket.socket
    prefix: list = field(default_factory=list)
    env: dict = field(default_factory=dict)


@contextmanager
def private_network(wait_for_hooks=lambda: None):
    """Yield a Linux network namespace, or else the nearest thing.

    `wait_for_hooks` is called at the end, before what still runs in a namespace is killed.
    """
    if _namespaces_work():
        with _namespace(wait_for_hooks) as network:
            yield network
    else:
        with _dead_end_proxy() as network:
            yield network
        wait_for_hooks()


def _unshare():
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return [find_program("unshare"), "--net", *as_root]


@cache
def _namespaces_work():
    if not all(map(find_program, ("unshare", "nsenter", "ip"))):
        return False
    probe = [*_unshare(), find_program("ip"), "link", "set", "lo", "up"]
    return subprocess.run(probe, capture_output=True).returncode == 0


@contextmanager
def _namespace(wait_for_hooks):
    ours, theirs = socket.socketpair()
    command = [*_unshare(), sys.executable, "-ISc", HOLDER, find_program("ip")]
    with subprocess.Popen(command, stdin=theirs) as holder, ours:
        theirs.close()
        (descriptor,) = socket.recv_fds(ours, 1, 1)[1]
        as_root = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        prefix = [find_program("nsenter"), f"--target={holder.pid}", "--net", *as_root]
        with socket.socket(fileno=descriptor) as listener:
            try:
                yield Network(listener, prefix)
            finally:
                _end_stragglers(holder.pid, wait_for_hooks)


def _end_stragglers(holder, wait_for_hooks):
    """Let a client exit and its hooks finish, then end what is left, such as a service."""
    with suppress(TimeoutError):
        wait_until(lambda: not _started_inside(holder), STRAGGLER_SECONDS)
    try:
        wait_for_hooks()
    finally:
        for pid in _started_inside(holder):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def _started_inside(holder):
    namespace = os.readlink(f"/proc/{holder}/ns/net")
    pids = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(process / "ns" / "net") == namespace:
                pids.append(int(process.name))
    return [pid for pid in pids if pid != holder]


@contextmanager
def _dead_end_proxy():
    """Name the model's server, which forwards nothing, as the proxy for every other host."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = "http://{}:{}".format(*listener.getsockname())
        env = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1,localhost"}
        yield Network(listener, env={**env, **{name.upper(): env[name] for name in env}})
