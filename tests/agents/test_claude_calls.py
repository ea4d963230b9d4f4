"""Claude Code's calls keep their outcome and their changes, whenever they are read."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentlog_format import ToolCall, ToolResult
from agentlog_hooks.adapting import tail
from agentlog_hooks.adapting.diffs import diff_of_texts, file_change
from agentlog_hooks.capture.spool import spool
from agentlog_writer.appending.places import open_place
from agentlog_writer.home import default_home
from agents.claude_transcript import Transcript

FILE = "/srv/app/a.py"


def change_of(home, tool, arguments, **result):
    transcript = Transcript(home)
    transcript.call("c1", tool, file_path=FILE, **arguments)
    transcript.result("c1", **result)
    (change,) = transcript.capture().changes.values()
    return change["op"], change["lines_added"], change["lines_removed"], change["diff"]


def edit(old, new, **more):
    return {"old_string": old, "new_string": new, **more}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (edit("a\nb", "a\nB\nC"), ("modified", 2, 1, "@@\n-b\n+B\n+C")),
        (edit("a\n", "a"), ("modified", 0, 1, "@@\n-")),
        (edit("a", "a\n"), ("modified", 1, 0, "@@\n+")),
        (edit("a\n", ""), ("modified", 0, 1, "@@\n-a")),
        (edit("", "a\n"), ("created", 1, 0, "@@ -0,0 +1,1 @@\n+a")),
        (edit("a", "b", replace_all=True), ("modified", None, None, None)),
        ({"content": "a\n"}, ("modified", None, None, None)),
        (
            {"edits": [edit("a", "A"), edit("b\n", "")]},
            ("modified", 1, 2, "@@\n-a\n+A\n@@\n-b"),
        ),
    ],
)
def test_an_edit_without_details_claims_only_what_its_input_tells(
    scratch_home, arguments, expected
):
    assert change_of(scratch_home, "Edit", arguments) == expected


def test_tabs_that_the_client_shows_as_spaces_are_tabs_again(scratch_home):
    patch = [{"oldStart": 1, "newStart": 1, "lines": [" a", "-  b", "+    B", "   c"]}]
    change = change_of(
        scratch_home, "Edit", edit("\tb", "\t\tB"), toolUseResult={"structuredPatch": patch}
    )
    assert change == ("modified", 1, 1, "@@ -2,1 +2,1 @@\n-\tb\n+\t\tB")


def test_a_subagents_edit_waits_for_the_patch_that_its_hook_brings(scratch_home):
    Transcript(scratch_home).prompt("delegate")
    child = Transcript(scratch_home, file="origin/subagents/agent-a1")
    child.call("c1", "Write", file_path=FILE, content="new\n")
    child.result("c1")
    child.capture(final=False)
    call = ToolCall(t=child.clock(), id="c1", tool="Write")
    patch = file_change(call, FILE, "modified", diff_of_texts("old\n", "new\n"))
    spool(default_home(), "claude:origin", [patch], open_place(default_home(), "/srv/app"))
    child.reply("Done.")
    assert child.capture(final=False).truth().changes == (("a.py", "modified", 1, 1),)


def test_a_subagents_subagent_is_its_child(scratch_home):
    child = Transcript(scratch_home, file="origin/subagents/agent-a2")
    child.path.with_suffix(".meta.json").write_text('{"parentAgentId": "a1", "toolUseId": "c9"}')
    child.user("the task")
    (start,) = child.capture().starts.values()
    assert (start.parent, start.parent_call) == ("claude:origin/agent-a1", "c9")


def test_a_result_whose_call_is_lost_keeps_no_text(sandbox):
    sandbox.configure(log_tool_results=True)
    transcript = Transcript(sandbox.home)
    transcript.result("lost", "a secret file")
    (result,) = transcript.capture().of(ToolResult)
    assert (result.status, result.result, result.result_chars) == ("completed", None, 13)


@settings(suppress_health_check=list(HealthCheck))
@given(
    order=st.permutations("aabbccdd"),
    passes=st.lists(st.sampled_from([None, False, True]), min_size=8, max_size=8),
    batch_bytes=st.sampled_from([100, 10**6]),
)
def test_overlapping_calls_lose_nothing(tmp_path, monkeypatch, order, passes, batch_bytes):
    """A letter's first place is its call and its second the result; any line may end a pass."""
    home = Path(tempfile.mkdtemp(dir=tmp_path))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setattr(tail, "BATCH_BYTES", batch_bytes)
    transcript = Transcript(home)
    for index, (name, final) in enumerate(zip(order, passes)):
        if name in order[:index]:
            transcript.result(name, "File created")
        else:
            transcript.call(name, "Write", file_path=f"/srv/app/{name}", content="x\n")
        if final is not None:
            transcript.capture(final=final)
    account = transcript.capture()
    calls = [(call.id, call.status) for call in account.of(ToolCall)]
    assert calls == [(name, "completed") for name in dict.fromkeys(order)]
    assert account.truth().changes == tuple((name, "created", 1, 0) for name in "abcd")
    assert account.truth().requests == 4
    assert sum(log.read_text().count('"tool_call"') for log in account.logs) == 4
