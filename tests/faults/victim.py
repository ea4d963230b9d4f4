"""Running a command in a fork of this process, and killing it at a chosen step of its work.

A step is a change to a file, a lock or an SQL statement. Everything is imported beforehand, so no
kill is spent on Python's start-up.
"""

import io
import mmap
import os
import signal
import sqlite3
import sys
import threading
import time
import traceback
from typing import NamedTuple

from agentlog_cli.main import main

KINDS = ("file", "sql")
_FILE_EVENTS = {"os.rename", "os.remove", "os.truncate", "os.utime", "os.chmod", "fcntl.flock"}


class Kill(NamedTuple):
    """At the `step`th step of a kind, or `delay` seconds on: inside SQLite or a system call.

    If the step is a write, `share` of its bytes reach the file first, as the kernel allows.
    """

    kind: str
    step: int
    delay: float = 0
    share: float = 0
    # True to kill one of sync's two processes, and leave the other to notice.
    is_alone: bool = False


class Outcome(NamedTuple):
    was_killed: bool
    code: int
    steps: dict


def run(arguments, payload=b"", kill=None, *, counting=False):
    # Shared, so that the steps of sync's second process count too. The last one counts kills.
    counts = memoryview(mmap.mmap(-1, 8 * (len(KINDS) + 1))).cast("q")
    ended, alive = os.pipe()
    if not (pid := os.fork()):
        code = 0
        try:
            os.setpgid(0, 0)
            _become_command(arguments, payload)
            if kill or counting:
                _watch(counts, kill)
            main()
        except SystemExit as exit:
            code = exit.code
        except BaseException:
            code = 99
            traceback.print_exc(file=sys.__stderr__)
        os._exit(code)
    os.close(alive)
    os.read(ended, 1)
    os.close(ended)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return Outcome(bool(counts[-1]), code, dict(zip(KINDS, counts)))


def _become_command(arguments, payload):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.argv = ["agentlog", *arguments]
    sys.stdin, sys.stderr = io.TextIOWrapper(io.BytesIO(payload)), io.StringIO()
    # A hook would detach, and wait for a client that is not there.
    os.environ["AGENTLOG_HOOK_SUCCESSOR"] = "1"
    sleep = time.sleep
    time.sleep = lambda seconds: sleep(min(seconds, 0.001))


def _watch(counts, kill):
    connect, write, group = sqlite3.connect, os.write, os.getpid()

    def die():
        counts[-1] = 1
        os.kill(os.getpid() if kill.is_alone else -group, signal.SIGKILL)

    def step(kind, last_act=None):
        counts[KINDS.index(kind)] += 1
        if kill and (kind, counts[KINDS.index(kind)]) == kill[:2]:
            if kill.delay and not last_act:
                threading.Timer(kill.delay, die).start()
                return
            if last_act:
                last_act()
            die()

    def on_event(name, details):
        if name in _FILE_EVENTS or (name == "open" and details[2] & os.O_CREAT):
            step("file")

    def watched_write(descriptor, data):
        step("file", lambda: write(descriptor, data[: int(len(data) * kill.share)]))
        written = write(descriptor, data)
        step("file")
        return written

    def watched_connect(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(lambda statement: step("sql"))
        return db

    sqlite3.connect, os.write = watched_connect, watched_write
    sys.addaudithook(on_event)
