"""What running any client takes: its binary, a scripted model and a bare environment."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from support import conda
from support.clients import hooks, npm
from support.clients.network import private_network
from support.clients.terminal import Terminal
from support.models import Script, serve
from support.needs import find_program, unavailable

DUMMY_KEY = "dummy"
DEFAULT_PATH = os.pathsep.join([str(Path(sys.executable).parent), "/usr/bin", "/bin"])
TIMEOUT_SECONDS = 180
RECENT_NODE = "24.16.0"


class Client:
    """One client with its own model and network, for the length of a `with` block.

    `env` adds to an otherwise empty environment. The default PATH has the running virtual
    environment, and so `agentlog`; any PATH gets the client's own command put in front. With
    `approve_tools` off, the client asks before using a tool, as it would by default.

    Leaving the block waits for agentlog's hooks to finish, then ends what still runs.
    """

    pin = None  # Its name in tests/clients/package.json.
    command = None
    api = None
    default_model = None
    node_version = None  # For a client that needs a newer Node than Debian has.
    ready_sign = None  # What its terminal UI shows once it takes input.
    exit_command = "/exit"
    shell_tool = "bash"

    def __init__(self, home, cwd, script, *, env=None, model=None, approve_tools=True):
        self.home = Path(home).resolve()
        self.cwd = Path(cwd).resolve()
        self.script = Script(script, after_delay=self.wait_for_hooks)
        self.model = model or self.default_model
        self.approve_tools = approve_tools
        self._extra_env = {name: str(value) for name, value in (env or {}).items()}

    @classmethod
    def install(cls):
        cls._node()
        return npm.install(npm.pinned(cls.pin), cls.command)

    @classmethod
    def shell_call(cls, command):
        """Return the block with which the model runs a command."""
        return {"tool": cls.shell_tool, "input": {"command": command, "description": "Run it"}}

    @classmethod
    def _node(cls):
        if cls.node_version:
            return conda.install("nodejs", cls.node_version) / "node"
        return find_program("node")

    def __enter__(self):
        if os.name != "posix":
            unavailable("the real clients are driven on Linux and macOS only")
        self.home.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            # Not under pytest's folder: clients put sockets here, whose paths must be short.
            self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
            self._link_programs()
            self._network = stack.enter_context(private_network(self.wait_for_hooks))
            self.url = stack.enter_context(serve(self.api, self.script, self._network.listener))
            self.env = self._environment()
            self.configure()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def run(self, prompt, *args, **options):
        """Send one prompt headless and wait for the exit. Takes the options of `execute`."""
        return self.execute(*self.headless(prompt, args), **options)

    def start(self, prompt, *args, cwd=None):
        """Send one prompt headless and return the process, for a test that interrupts it."""
        return self.spawn(*self.headless(prompt, args), cwd=cwd)

    def execute(self, *command, cwd=None, check=True, timeout=TIMEOUT_SECONDS):
        """Run any command where the client runs, and return the completed process."""
        # Files, not pipes: a detached child that inherits a pipe would hold it open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = self.spawn(*command, cwd=cwd, stdout=out, stderr=err)
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
            timed_out = process.returncode is None
            _end(process)
            done = subprocess.CompletedProcess(command, process.returncode, _text(out), _text(err))
        if timed_out or (check and done.returncode):
            outcome = f"took over {timeout} s" if timed_out else f"exited {done.returncode}"
            raise AssertionError(f"{command} {outcome}:\n{done.stdout}\n{done.stderr}")
        return done

    def spawn(self, *command, cwd=None, **streams):
        """Start any command where the client runs, as the leader of a new process group."""
        cwd = cwd or self.cwd
        closed = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen(
            [*self._network.prefix, *map(str, command)],
            cwd=cwd,
            env={**self.env, "PWD": str(cwd)},
            start_new_session=True,
            **{**closed, **streams},
        )
        self._stack.callback(_end, process)
        return process

    @contextmanager
    def terminal(self, *args, cwd=None):
        """Open the client's terminal UI, and yield it once it takes input."""
        with Terminal(self, self.interactive(args), cwd) as terminal:
            terminal.wait_for(self.ready_sign)
            yield terminal

    def wait_for_hooks(self):
        """Wait until no hook of agentlog's is at work in this home folder."""
        hooks.wait_for_hooks(self.home)

    def trust_folder(self, folder=None):
        """Do what answering yes to the client's question about a folder does, if it asks one."""

    def configure(self):
        """Point the client at the scripted model, through `self.env` or its own settings."""
        raise NotImplementedError

    def headless(self, prompt, args):
        """Return the command line that sends one prompt and exits."""
        raise NotImplementedError

    def interactive(self, args):
        """Return the command line of the terminal UI."""
        raise NotImplementedError

    def set_default_env(self, **variables):
        self.env = {**variables, **self.env}

    def _link_programs(self):
        programs = {name: find_program(name) for name in ("git", "rg")}
        programs.update({"node": self._node(), self.command: self.install()})
        (self.scratch / "bin").mkdir()
        for name, path in programs.items():
            if path:
                (self.scratch / "bin" / name).symlink_to(path)

    def _environment(self):
        path = self._extra_env.get("PATH", DEFAULT_PATH)
        return {
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/bash",
            "TMPDIR": str(self.scratch),
            "XDG_RUNTIME_DIR": str(self.scratch),
            **self._network.env,
            **self._extra_env,
            "HOME": str(self.home),
            "PATH": f"{self.scratch / 'bin'}{os.pathsep}{path}",
        }


@contextmanager
def edit_json(path):
    """Yield a settings file's object, empty if there is no file, and write it back."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else ["{}"]
    # Copilot CLI heads its file with comment lines.
    settings = json.loads("\n".join(line for line in lines if not line.startswith("//")))
    yield settings
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings, indent=2), encoding="utf-8")


def _end(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _text(file):
    file.seek(0)
    return file.read().decode(errors="replace")
