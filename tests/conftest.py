import gc
import os
import signal
import sys
import time

import pytest
from hypothesis import settings

from support import cache
from support.fork_server import ForkServer
from support.sandbox import AGENTLOG, Sandbox

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

_AGENT_VARIABLES = (
    "AGENTLOG_",
    "CLAUDE",
    "CLINE_",
    "CODEX_",
    "COPILOT_",
    "CURSOR_",
    "GEMINI_",
    "KILO",
    "PI_",
    "QWEN_",
    "APPDATA",
    "OPENCODE",
    "XDG_",
    "GIT_",
)


def pytest_addoption(parser):
    parser.addoption("--no-fork", action="store_true", help="start each command as a new process")


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More workers than cores, since tests spend a third of their time waiting."""
    return (os.cpu_count() or 1) + 2


def pytest_collection_finish():
    # The collected tests live to the end, so the garbage collector need not go through them.
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def fork_server(request):
    # On macOS, system libraries such as SQLite's may crash in a fork.
    if sys.platform != "linux" or request.config.getoption("--no-fork"):
        yield
        return
    with ForkServer(AGENTLOG) as Sandbox.fork_server:
        yield
    Sandbox.fork_server = None


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """No test, and no library call in one, can reach the developer's own home or repository."""
    home = tmp_path.resolve() / "home"
    home.mkdir()
    for name in list(os.environ):
        if name.startswith(_AGENT_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("TZ", "UTC")
    if hasattr(time, "tzset"):
        time.tzset()
    monkeypatch.chdir(tmp_path)
    return home


@pytest.fixture(autouse=True)
def downloads_only_for_client_tests(request, monkeypatch):
    monkeypatch.setattr(cache, "is_open", bool(request.node.get_closest_marker("client")))


@pytest.fixture
def sandbox(tmp_path):
    """A scratch repository, whose home is also that of library calls in the test."""
    return Sandbox(tmp_path)
