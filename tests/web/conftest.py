import os
from contextlib import ExitStack

import pytest

from support.sandbox import Sandbox
from web.served import chromium, console_lines, firefox, serving
from web.team_history import write_history


@pytest.fixture
def serve(sandbox):
    """Start `agentlog serve` in the sandbox's repository, or in another folder."""
    with ExitStack() as servers:
        yield lambda cwd=None: servers.enter_context(serving(cwd or sandbox.repo, sandbox.env))


@pytest.fixture(scope="session")
def team(tmp_path_factory):
    """A sandbox with a month of history, which tests only read. Its zone is not UTC."""
    sandbox = Sandbox(tmp_path_factory.mktemp("team"))
    sandbox.env["TZ"] = "XXX-05:45"
    write_history(sandbox)
    return sandbox


@pytest.fixture(scope="session")
def team_site(team):
    with serving(team.home, team.env) as site:
        yield site


@pytest.fixture(scope="module")
def _browser(tmp_path_factory):
    start = firefox if os.environ.get("TEST_BROWSER") == "firefox" else chromium
    with start(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def browser(_browser):
    """A headless browser. The test fails if a page writes anything to the console."""
    _browser.set_window_size(1360, 900)
    console_lines(_browser)
    yield _browser
    _browser.get("about:blank")
    assert console_lines(_browser) == []
