"""A fork on the same machine reads the logs that it holds, and owns none of them."""

import shutil

import pytest

from agentlog_query.errors import NotFoundError
from agentlog_query.sessions import find_session_within
from agentlog_query.warehouse import Warehouse
from support.edited_repository import EditedRepository

CODE = "".join(f"checkToken({number});\n" for number in range(5))


@pytest.fixture
def clone(repo, sandbox):
    """Session a is committed and b is not. Both ran in the first clone, which has read them."""
    here = {"cwd": str(sandbox.repo), "root": str(sandbox.repo)}
    repo.session("a", **here).write("auth.js", CODE)
    repo.git("add", "-f", repo.logs)
    repo.commit()
    repo.session("b", **here).write("other.js", "unrelated();\n")
    assert repo.listed() == "ab"
    repo.git("clone", "-q", ".", sandbox.folder / "clone")
    fork = "https://example.com/fork/app.git"
    repo.git("-C", sandbox.folder / "clone", "remote", "set-url", "origin", fork)
    second = EditedRepository(sandbox)
    second.folder = sandbox.folder / "clone"
    return second


@pytest.mark.parametrize("is_first_deleted", [False, True])
def test_it_finds_the_committed_sessions_and_no_others(clone, sandbox, is_first_deleted):
    if is_first_deleted:
        shutil.rmtree(sandbox.repo)
    for arguments in ([], ["--file", "auth.js"], ["--commit", "HEAD"]):
        assert clone.listed(*arguments, cwd=clone.folder) == "a"
    assert [hit["session"] for hit in sandbox.rows("search", "prompt", cwd=clone.folder)] == [
        "claude:a"
    ]
    assert clone.authors("auth.js") == "aaaaa"
    with Warehouse() as warehouse:
        assert find_session_within(warehouse, "a", str(clone.folder)) == "claude:a"
        with pytest.raises(NotFoundError):
            find_session_within(warehouse, "claude:b", str(clone.folder))


def test_pruning_it_spares_the_sessions_of_the_first(clone, repo, sandbox):
    sandbox.run("prune", "--days", 1, cwd=clone.folder)
    assert repo.listed() == "ab"
