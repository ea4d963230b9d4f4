"""A committed log is other people's input. It reaches nothing of the user's own."""

import os

import pytest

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
    assert "is a link" in refusal
    assert "private words" not in refusal + sandbox.run("status").stdout
    assert len(sandbox.rows("log")) == 1


@needs_links
@pytest.mark.parametrize("link", [".claude", ".claude/settings.local.json"])
def test_a_committed_link_does_not_lead_init_out_of_the_repository(sandbox, link):
    outside = sandbox.folder / "outside"
    (outside / ".claude").mkdir(parents=True)
    (sandbox.repo / link).parent.mkdir(exist_ok=True)
    (sandbox.repo / link).symlink_to(outside / link)
    sandbox.git("add", "-f", link)
    assert "link" in sandbox.run("init", "--agent", "claude", code=1).stderr
    assert list((outside / ".claude").iterdir()) == []
