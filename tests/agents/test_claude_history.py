"""A generated history of real shape imports with the counts that its generator kept."""

import os

import pytest

from agents.account import warehouse_truth
from agents.conformance import Tokens
from benchmarks.corpus import write_history

in_ci = pytest.mark.skipif(os.environ.get("CI") not in ("true", "1"), reason="runs when CI is set")


@pytest.mark.parametrize("megabytes", [6, pytest.param(200, marks=in_ci)])
def test_a_history_imports_exactly_and_once(sandbox, megabytes):
    backup = sandbox.folder / "backup"
    truth = write_history(backup, megabytes=megabytes)
    counts, tokens = truth["counts"], truth["tokens"]

    first, second = (sandbox.rows("sync", "--from", backup)[0] for _ in range(2))
    assert (first["unknown_records"], first["damaged_lines"], first["problems"]) == (0, 0, [])
    assert (second["records"], second["updated_sessions"]) == (0, 0)

    found = warehouse_truth(sandbox)
    assert counts["subagents"]
    assert found.sessions == counts["sessions"] + counts["subagents"]
    assert found.prompts == counts["prompts"] + counts["subagents"]
    assert found.requests == counts["requests"]
    assert found.tokens == Tokens(
        input=tokens["input_tokens"],
        output=tokens["output_tokens"],
        cache_read=tokens["cache_read_input_tokens"],
        cache_write=tokens["cache_creation_input_tokens"],
    )
    by_tool = "SELECT name, count(*) FROM tool_call WHERE {} GROUP BY name"
    assert dict(sandbox.sql(by_tool.format("1"))) == truth["calls_by_tool"]
    assert dict(sandbox.sql(by_tool.format("status = 'error'"))) == truth["errors_by_tool"]
    changed = """SELECT source_id, repo_root || '/' || path
        FROM file_change JOIN session ON session.id = session_id"""
    assert set(sandbox.sql(changed)) == {
        (session["id"], file) for session in truth["sessions"] for file in session["files_changed"]
    }
