"""A secret file's content stays out of the log under another name too."""

import os

import pytest

from agentlog_format import FileChange
from agents.conformance import capture_all
from support.stand_in import StandIn, by_hand
from support.transcripts import Transcript

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


@pytest.fixture(autouse=True)
def secret_file(sandbox):
    by_hand(
        sandbox,
        """mkdir api; printf 'HOST=plainhost\\nSEED=plainseed\\n' | tee .env > api/.env
        echo .env > .gitignore; git add .; git commit -qm Start""",
    )


@pytest.mark.parametrize("hooks", [True, False])
def test_a_copy_that_is_made_moved_and_deleted_keeps_only_its_counts(sandbox, hooks):
    agent = StandIn(sandbox)
    agent.turn("true", "cp api/.env backup", hooks=hooks)
    agent.turn("cp backup second; echo 'ordinary words' > notes")
    agent.turn("rm backup")
    assert [(c.file, c.lines_delta, bool(c.diff)) for c in agent.found()] == [
        ("backup", 2, False),
        ("notes", 1, True),
        ("second", 2, False),
        ("backup", -2, False),
    ]
    agent.hook("end")
    assert sandbox.files_holding("plainseed") == []


def test_a_copy_that_the_client_reports_keeps_only_its_counts(sandbox):
    file = {"filePath": "/srv/app/backup", "created": True, "hunks": [{"lines": ["+A=farseed"]}]}
    detail = {"bashEditDiff": {"files": [file]}}
    Transcript(sandbox, cwd="/srv/app").call("Bash", {"command": "cp .env backup"}, detail=detail)
    capture_all("claude")
    assert [(r.lines_added, r.diff) for r in sandbox.records() if type(r) is FileChange] == [
        (1, None)
    ]


def test_reading_and_editing_through_a_link_keeps_nothing(sandbox):
    sandbox.configure(log_tool_results=True)
    (link := sandbox.repo / "link.txt").symlink_to("api/.env")
    edit = {"file_path": str(link), "old_string": "plainseed", "new_string": "plainnew"}
    Transcript(sandbox).call("Read", {"file_path": str(link)}, "HOST=plainhost").call("Edit", edit)
    capture_all("claude")
    assert sandbox.files_holding("link.txt")
    assert sandbox.files_holding("plain") == []
