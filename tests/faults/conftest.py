import os

import pytest

from faults.agent import Agent

# These tests fork, mount, and run hooks through a POSIX shell.
collect_ignore_glob = [] if os.name == "posix" else ["test_*.py"]


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the fault tests at full size")
    parser.addoption("--fault-seed", type=int, default=1, help="choose other points to kill at")


@pytest.fixture
def is_long(request):
    return request.config.getoption("--long", False)


@pytest.fixture
def agent(sandbox):
    """A Claude Code session in a repository that is recording."""
    sandbox.run("init", "--agent", "claude")
    return Agent(sandbox)
