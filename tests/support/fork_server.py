"""Run the installed `agentlog` script in a fork of a process that has already imported agentlog.

Starting Python and importing take most of a short command's time, and the tests run thousands of
commands. The server only imports and never runs a command itself, so no command sees what another
did. Each fork gets its own arguments, environment, folder and three pipes. It then runs the script
and exits as any Python program does.

A fork cannot show what a command imports, or how Python treats the variables that it reads as it
starts. So a command that is given other values for those starts as a new process, as do hooks.
"""

import atexit
import gc
import os
import pickle
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module

_SERVER_ENV = {"LANG": "C.UTF-8"}
_READ_AT_START_UP = ("PYTHON", "LANG", "LC_", "LD_")
_PACKAGES = ("format", "writer", "hooks", "query", "cli")
# Flask and the MCP library are large, and the tests start those two servers themselves.
_NOT_IMPORTED = ("agentlog_cli.web", "agentlog_cli.mcp_server")


class ForkServer:
    """The tests' side of the server, which runs for the length of a `with` block."""

    def __init__(self, script):
        self._script, self._busy = script, threading.Lock()

    def __enter__(self):
        self._socket, theirs = socket.socketpair()
        self._replies = self._socket.makefile("rb")
        with theirs:
            # Pipes, so that Python sets up the standard streams as it would for a command.
            self._process = subprocess.Popen(
                [sys.executable, __file__, self._script, str(theirs.fileno())],
                env=_SERVER_ENV,
                pass_fds=[theirs.fileno()],
                **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
            )
        self._reply()
        return self

    def __exit__(self, *error):
        self._replies.close()
        self._socket.close()
        self._process.communicate()

    def run(self, arguments, *, cwd, env, input, timeout):
        """Return the completed process, or None if the command needs a process of its own."""
        start_up = {name: env[name] for name in env if name.startswith(_READ_AT_START_UP)}
        if start_up != _SERVER_ENV or arguments[:1] == ["hook"] or not self._busy.acquire(False):
            return None
        try:
            return self._fork([self._script, *arguments], os.path.abspath(cwd), env, input, timeout)
        finally:
            self._busy.release()

    def _fork(self, command, cwd, env, input, timeout):
        (stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = (
            os.pipe() for _ in range(3)
        )
        socket.send_fds(self._socket, [b"."], [stdin, stdout, stderr])
        for descriptor in (stdin, stdout, stderr):
            os.close(descriptor)
        self._socket.sendall(pickle.dumps((command, cwd, env)))
        pid = self._reply()
        with ThreadPoolExecutor(4) as pool:
            pool.submit(_write, to_stdin, input.encode())
            results = [pool.submit(self._reply)]
            results += [pool.submit(_read, pipe) for pipe in (from_stdout, from_stderr)]
            try:
                if wait(results, timeout).not_done:
                    raise subprocess.TimeoutExpired(command, timeout)
            finally:
                if not results[0].done():
                    os.kill(pid, signal.SIGKILL)
        return subprocess.CompletedProcess(command, *(result.result() for result in results))

    def _reply(self):
        reply = self._replies.readline()
        assert reply, f"the fork server has ended:\n{self._process.stderr.read().decode()}"
        return int(reply)


def _write(descriptor, data):
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(data)


def _read(descriptor):
    with open(descriptor, encoding="utf-8") as pipe:
        return pipe.read()


def _import_all(name):
    module = import_module(name)
    for inner in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}."):
        if inner.name not in _NOT_IMPORTED:
            _import_all(inner.name)


def _serve(tests):
    """Return only in a fork, once that is set up as a command's process."""
    # Says that the imports worked. If they did not, the tests show this process's error.
    tests.sendall(b"0\n")
    while streams := socket.recv_fds(tests, 1, 3)[1]:
        with tests.makefile("rb") as request:
            command, cwd, env = pickle.load(request)
        if not (pid := os.fork()):
            tests.close()
            for number, descriptor in enumerate(streams):
                os.dup2(descriptor, number)
                os.close(descriptor)
            os.chdir(cwd)
            os.environ.clear()
            os.environ.update(env)
            time.tzset()
            sys.argv = command
            return
        for descriptor in streams:
            os.close(descriptor)
        tests.sendall(b"%d\n" % pid)
        tests.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def _exit_early(codes):
    """Skip the freeing of every module, which takes a fork longer than most commands do."""
    if codes and isinstance(codes[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(codes[0])


def _main(script, descriptor):
    # Registered first, so it runs last: after threads have ended and other exit functions have run.
    atexit.register(_exit_early, codes := [])
    sys.path[0] = os.path.dirname(script)
    with open(script, "rb") as source:
        code = compile(source.read(), script, "exec")
    for package in _PACKAGES:
        _import_all(f"agentlog_{package}")
    # A collection in a fork would otherwise copy every page of the server's.
    gc.freeze()
    _serve(socket.socket(fileno=int(descriptor)))
    try:
        exec(code, {"__name__": "__main__", "__file__": script})
    except SystemExit as stop:
        codes.append(stop.code)
        raise


if __name__ == "__main__":
    _main(*sys.argv[1:])
