"""Git is asked about the folder that was named, with the user's own config."""

import pytest

from agentlog_writer.home.git import GitError, run_git, try_git
from support.sandbox import GIT

pytestmark = pytest.mark.skipif(not GIT, reason="needs git")


@pytest.mark.parametrize("variable", ["GIT_DIR", "GIT_INDEX_FILE"])
def test_a_surrounding_git_hook_does_not_redirect_it(sandbox, monkeypatch, variable):
    (sandbox.repo / "tracked").touch()
    sandbox.git("add", "tracked")
    monkeypatch.setenv(variable, str(sandbox.folder / "elsewhere"))
    assert try_git(str(sandbox.repo), "ls-files") == b"tracked\n"


def test_config_from_the_environment_holds(sandbox, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "safe.directory", "VALUE_0": "/shared"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert run_git(str(sandbox.repo), "config", "safe.directory") == b"/shared\n"


def test_a_failure_is_raised_or_is_none(sandbox):
    assert try_git(str(sandbox.repo), "cat-file", "blob", "missing") is None
    with pytest.raises(GitError, match="git cat-file failed"):
        run_git(str(sandbox.repo), "cat-file", "blob", "missing")
