"""A committed log is other people's input. It reaches nothing of the user's own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentlog_cli.mcp_server.tools import Tools
from agentlog_query.errors import NotFoundError
from agentlog_writer.home import default_home
from agents.conformance import capture_all
from support.sandbox import Sandbox
from support.transcripts import Transcript, add_log, days_ago

needs_links = pytest.mark.skipif(os.name == "nt", reason="making a link takes a privilege")


def header(native, **fields):
    identity = {"agent": "claude", "session": native[:8], "session_id": f"claude:{native}"}
    return {"type": "session_start", "id": "start", **identity, **fields}


def prompt(text="theirs", **fields):
    return {"type": "user_msg", "id": "p", "content": text, **fields}


@pytest.fixture
def stranger(sandbox):
    """A second repository of the same user."""
    other = Sandbox(sandbox.folder / "a-clone")
    other.home, other.env = sandbox.home, sandbox.env
    return other


def own_session(sandbox, place):
    """Return the id of an old session, imported or in the repository's own folder."""
    if place == "home":
        transcript = Transcript(sandbox, at=days_ago(400)).prompt("my only copy").reply("done")
        sandbox.run("sync")
        transcript.path.unlink()
        return transcript.id
    add_log(sandbox, [header("mine", root=str(sandbox.repo)), prompt("my only copy")])
    sandbox.run("log")
    return "claude:mine"


def claims(own, root):
    call = {"type": "tool_call", "id": "c", "tool": "Agent", "status": "completed", "child": own}
    return {
        "its id": [header(own.partition(":")[2], root=root), prompt(id="other")],
        "its parent": [header("theirs"), prompt(), call],
        "its child": [header("theirs", parent=own), prompt()],
        "its fork": [header("theirs"), prompt(origin=own)],
        "its twin": [header("a-twin"), prompt()],
    }


@pytest.mark.parametrize("place", ["home", "repository"])
@pytest.mark.parametrize("claim", claims("", ""))
def test_removing_a_strangers_logs_spares_the_users_own(sandbox, stranger, place, claim):
    own = own_session(sandbox, place)
    add_log(stranger, claims(own, str(stranger.repo))[claim])
    stranger.run("log")
    assert [row["session"] for row in sandbox.rows("search", "my only copy")] == [own]
    if place == "home":
        stranger.run("prune", "--days", 1)
    else:
        stranger.run("forget", "--project", stranger.repo, "--yes", code=None)
    assert [row["session"] for row in sandbox.rows("search", "my only copy")] == [own]


def test_a_log_in_the_same_repository_cannot_adopt_a_session(sandbox):
    own = own_session(sandbox, "home")
    add_log(sandbox, claims(own, "")["its parent"])
    sandbox.run("forget", "claude:theirs", "--yes")
    assert [row["session"] for row in sandbox.rows("log")] == [own]


def test_a_second_clone_does_not_take_the_sessions_of_the_first(sandbox, stranger):
    log = [header("mine", root=str(sandbox.repo)), prompt()]
    for clone in (stranger, sandbox):
        add_log(clone, log)
        clone.run("log")
    add_log(stranger, [*log, prompt(id="later")])
    stranger.run("log")
    assert len(sandbox.rows("log")) == 1


def test_logs_that_are_each_others_parent_can_be_read_and_removed(sandbox):
    for name, parent in ("ab", "ba", "cc"):
        log = [header(name, parent=f"claude:{parent}"), prompt(origin=f"claude:{parent}", id=name)]
        add_log(sandbox, log, f"{name}.jsonl")
    assert [row["session"] for row in sandbox.rows("log")] == ["claude:a", "claude:c"]
    assert len(sandbox.rows("tree", "claude:b", "--root")) == 2
    sandbox.run("export", "--all")
    sandbox.run("prune", "--days", 1)
    assert sandbox.logs() == []


@needs_links
@pytest.mark.parametrize("exists", [True, False])
def test_links_among_our_files_are_not_followed_and_stop_nothing(sandbox, exists):
    outside = sandbox.folder / "outside"
    outside.mkdir()
    add_log(sandbox)
    names = "README.md .gitignore .gitattributes sessions/.lock sessions/.appended sessions/a.jsonl"
    for number, name in enumerate(names.split()):
        (sandbox.repo / ".agentlog" / name).symlink_to(outside / str(number))
        if exists:
            (outside / str(number)).write_text("private")
    before = {path: path.read_text() for path in outside.iterdir()}
    sandbox.run("forget", "def456ab", "--yes")
    sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox).prompt("still recorded")
    sandbox.run("sync")
    assert [row["session"] for row in sandbox.rows("log")] == [transcript.id]
    assert {path: path.read_text() for path in outside.iterdir()} == before
    assert not (sandbox.repo / ".agentlog/.gitignore").is_symlink()


@needs_links
def test_a_linked_config_is_not_read(sandbox):
    (sandbox.folder / "outside.json").write_text('{"gitignore": "private words"}')
    add_log(sandbox)
    (sandbox.repo / ".agentlog/config.json").symlink_to(sandbox.folder / "outside.json")
    refusal = sandbox.run("init", code=1).stderr
    assert "must not be a symlink" in refusal
    assert "private words" not in refusal + sandbox.run("status").stdout
    assert len(sandbox.rows("log")) == 1


@needs_links
@pytest.mark.parametrize(
    ("agent", "link"),
    [
        ("claude", ".claude"),
        ("claude", ".claude/settings.local.json"),
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
        ("copilot", ".github/hooks/agentlog.json"),
        ("opencode", ".opencode"),
    ],
)
def test_a_committed_link_does_not_lead_init_out_of_the_repository(sandbox, agent, link):
    outside = sandbox.folder / "outside"
    (outside / link if "/" not in link else (outside / link).parent).mkdir(parents=True)
    (sandbox.repo / link).parent.mkdir(parents=True, exist_ok=True)
    (sandbox.repo / link).symlink_to(outside / link)
    sandbox.git("add", "-f", link)
    assert "committed link" in sandbox.run("init", "--agent", agent, code=1).stderr
    assert [path for path in outside.rglob("*") if path.is_file()] == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("name", ["caf\udce9", "\x1b[2J", "long" * 62])
def test_a_file_name_that_cannot_be_stored_stops_nothing(sandbox, name):
    add_log(sandbox)
    add_log(sandbox, [header("odd"), prompt()], f"{name}.jsonl")
    assert [row["short_id"] for row in sandbox.rows("log")] == ["def456ab"]


_WATCHED = """
import sys
from hard_input.commands import agentlog, read_everything

def watch(event, arguments):
    if event == "open" or event.startswith(("os.", "subprocess.", "shutil.")):
        if "/bait" in repr(arguments).replace("\\\\\\\\", "/"):
            print(event, arguments, file=sys.__stderr__)

sys.addaudithook(watch)
read_everything(["a.py"])
agentlog("redact")
agentlog("doctor")
sys.exit(agentlog("prune", "--days", "1")[0])
"""


def test_no_path_in_a_log_is_opened_listed_or_given_to_git(sandbox):
    bait = sandbox.folder / "bait"
    sandbox.git("init", "-q", bait)
    (bait / "a.py").write_text("private words\n")
    (sandbox.repo / "a.py").write_text("a line of their own\n")
    change = {"type": "file_change", "op": "modified", "lines_delta": 1}
    change["diff"] = "@@ -1,0 +1,1 @@\n+a line of their own"
    for number, way in enumerate((str(bait), "../bait", "../../../bait")):
        log = [
            header(f"{way}/a.py", cwd=way, root=way, worktree=way, parent=way),
            prompt(origin=way),
            {**change, "file": f"{way}/a.py"},
            {**change, "file": "a.py", "moved_from": f"{way}/a.py"},
        ]
        add_log(sandbox, log, f"{number}.jsonl")
    env = {**sandbox.env, "PYTHONPATH": str(Path(__file__).parent.parent)}
    done = subprocess.run(
        [sys.executable, "-c", _WATCHED], cwd=sandbox.repo, env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr, sandbox.logs()) == (0, "", [])


def commit_log(repository, log):
    repository.git("add", "-f", add_log(repository, log, "2025-03-10_143022000000_claude_x.jsonl"))
    repository.git("commit", "-qm", "a log")


@pytest.mark.parametrize("is_recording", [False, True])
@pytest.mark.parametrize("is_same_repository", [False, True])
@pytest.mark.parametrize("comes_first", [False, True])
def test_a_committed_log_cannot_add_to_change_or_expose_a_session(
    sandbox, stranger, is_recording, is_same_repository, comes_first
):
    if is_recording:
        sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox).prompt("my private words").reply("done")
    there = sandbox if is_same_repository else stranger
    prompt_id = json.loads(transcript.path.read_text().split("\n")[0])["uuid"]
    if not comes_first:
        sandbox.run("sync")
    forged = header(transcript.native, root=str(there.repo), cwd=str(there.repo))
    commit_log(there, [forged, prompt("planted"), prompt("planted", id=prompt_id, revision=9)])
    there.run("log")
    sandbox.run("sync")
    for _ in range(2):
        assert [e["text"] for e in sandbox.rows("show", transcript.id)] == [
            "my private words",
            "done",
        ]
        assert "planted" not in sandbox.run("export", transcript.id).stdout
        if not is_same_repository:
            assert stranger.rows("log") == []
            with pytest.raises(NotFoundError):
                Tools(default_home(), str(stranger.repo), str(stranger.repo)).read_session(
                    transcript.id
                )
        assert "1 ignored" in sandbox.run("doctor", "--rebuild").stdout


@pytest.mark.parametrize("claim", ["its parent", "its child", "its subagent", "its launch"])
def test_a_committed_log_cannot_join_the_tree_of_a_session(sandbox, claim):
    transcript = Transcript(sandbox).prompt("my private words")
    child = transcript.subagent("a1234567").prompt("look around")
    sandbox.run("sync")
    mine = "SELECT id, origin, root_session_id, spawned_by_session_id FROM session"
    before, tree = sandbox.sql(mine), sandbox.rows("tree", transcript.id, "--root")
    launch = {"type": "tool_call", "id": "c", "tool": "Bash", "family": "shell"}
    launch.update(t=days_ago(0).isoformat(), status="completed", sessions=[transcript.native])
    launch["input"] = {"command": f"claude -p --resume {transcript.native} hello"}
    logs = {
        **claims(transcript.id, ""),
        "its subagent": claims(child.id, "")["its parent"],
        "its launch": [header("theirs"), prompt(), launch],
    }
    commit_log(sandbox, logs[claim])
    assert sandbox.sql(f"{mine} WHERE id != 'claude:theirs'") == before
    assert sandbox.rows("tree", transcript.id, "--root") == tree
    assert (
        sandbox.sql(
            "SELECT * FROM link WHERE 'claude:theirs' IN (parent_session_id, child_session_id)"
        )
        == []
    )


def test_the_users_own_committed_log_stays_part_of_its_session(sandbox):
    transcript = Transcript(sandbox).prompt("before init")
    sandbox.configure(gitignore=False)
    sandbox.run("init", "--agent", "claude")
    transcript.prompt("after init").subagent("a1234567").prompt("look around")
    capture_all("claude")
    sandbox.git("add", "-A")
    sandbox.git("commit", "-qm", "work")
    assert [(row["session"], row["prompts"]) for row in sandbox.rows("log")] == [(transcript.id, 2)]
