"""A forked command behaves as a new process does, and the default run downloads no client."""

import subprocess
import sys

import pytest

from support.cache import cached
from support.fork_server import ForkServer

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="commands fork on Linux only")

DESCRIBE = """
import os, signal, sys, time
print(sys.argv, sys.path, __name__, os.getcwd(), sorted(os.environ.items()), time.tzname)
print(sorted(os.listdir("/proc/self/fd")), [signal.getsignal(n) for n in range(1, 32)])
for stream in (sys.stdin, sys.stdout, sys.stderr):
    print(stream.encoding, stream.errors, stream.line_buffering, stream.seekable())
print(sys.stdin.read(), end="", file=sys.stderr)
sys.exit(3)
"""
PROGRAMS = {
    "surroundings": DESCRIBE,
    "no exit code": "print('done')",
    "a message": "raise SystemExit('wrong')",
    "a signal": "import os; os.kill(os.getpid(), 15)",
    "work after the exit": """
import atexit, sys, threading
atexit.register(print, "exit function")
threading.Timer(0.05, print, ["thread"]).start()
sys.exit(0)
""",
    "state": """
import agentlog_cli, os
print(hasattr(agentlog_cli, "seen"), "SEEN" in os.environ)
agentlog_cli.seen = os.environ["SEEN"] = "1"
""",
}


@pytest.fixture
def options(sandbox):
    env = {**sandbox.env, "TZ": "XXX-05:45"}
    # More input than a pipe holds.
    return {"cwd": sandbox.repo, "env": env, "input": "é\r\n" * 100_000, "timeout": 120}


def script(sandbox, program):
    path = sandbox.folder / "script"
    path.write_text(program)
    return str(path)


@linux_only
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_fork_gives_what_a_new_process_gives(sandbox, options, name):
    path, arguments = script(sandbox, PROGRAMS[name]), ["a b", "ü"]
    command = [sys.executable, path, *arguments]
    new = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    with ForkServer(path) as server:
        for _ in range(2):
            fork = server.run(arguments, **options)
            assert fork.returncode == new.returncode
            assert (fork.stdout, fork.stderr) == (new.stdout, new.stderr)


@linux_only
def test_a_fork_that_hangs_is_killed_and_the_server_goes_on(sandbox, options):
    with ForkServer(script(sandbox, "import sys, time; time.sleep(int(sys.argv[1]))")) as server:
        with pytest.raises(subprocess.TimeoutExpired):
            server.run(["600"], **{**options, "timeout": 0.1})
        assert server.run(["0"], **options).returncode == 0


@linux_only
def test_hooks_and_tests_of_start_up_get_no_fork(sandbox, options):
    with ForkServer(script(sandbox, "")) as server:
        assert server.run(["hook", "claude"], **options) is None
        for variable in ({"PYTHONPROFILEIMPORTTIME": "1"}, {"LANG": "C"}, {"LC_ALL": "C"}):
            assert server.run(["log"], **{**options, "env": {**sandbox.env, **variable}}) is None


def test_only_a_test_marked_client_may_install_one():
    with pytest.raises(AssertionError, match="must be marked `client`"):
        cached("anything", print)
