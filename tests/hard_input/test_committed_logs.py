"""Someone else's commit cannot hide, change or delete a session, even one whose log is shared."""

import json

import pytest

from agentlog_cli.mcp_server.tools import Tools
from agentlog_query.errors import NotFoundError
from agentlog_writer.home import default_home
from agents.conformance import capture_all
from hard_input.test_foreign_logs import header, prompt
from support.sandbox import Sandbox
from support.transcripts import Transcript, add_log
from warehouse.test_corrections import as_an_earlier_adapter, texts


def commit(sandbox):
    sandbox.git("add", "-f", ".agentlog/sessions/*.jsonl")
    sandbox.git("commit", "-qm", "Logs")


def recorded(sandbox):
    """Return a session that only hooks have logged: no command has read its log yet."""
    sandbox.configure(gitignore=False)
    sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox).prompt("my words").reply("my answer")
    capture_all("claude")
    return transcript


def records_in(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.mark.parametrize("was_read", [False, True])
@pytest.mark.parametrize("way", ["same log", "escaped", "second log", "archive"])
def test_corrections_from_a_commit_do_not_apply_to_the_users_own_session(sandbox, was_read, way):
    recorded(sandbox).path.unlink()
    commit(sandbox)
    if was_read:
        sandbox.run("log")
    (log,) = sandbox.logs()
    start, *records = records_in(log)
    asked, answered = (record for record in records if "content" in record)
    forged = [
        {**asked, "content": "planted", "revision": 1},
        {**answered, "type": "withdrawal", "revision": 1},
    ]
    if way == "second log":
        add_log(sandbox, [start, *forged, prompt("planted")])
    elif way == "archive":
        add_log(sandbox, [start, *forged, prompt("planted"), header("other")], "export.jsonl")
    else:
        lines = "".join(json.dumps(record) + "\n" for record in forged)
        with log.open("a") as stream:
            stream.write(lines.replace("revision", "\\u0072evision") if way == "escaped" else lines)
    commit(sandbox)
    for command in (["log"], ["redact"], ["doctor", "--rebuild"]):
        sandbox.run(*command)
        assert texts(sandbox) == ["my words", "my answer"]
    assert "planted" not in sandbox.run("export", "--all").stdout


def test_the_users_own_corrections_apply_here_and_in_a_teammates_clone(sandbox):
    recorded(sandbox)
    as_an_earlier_adapter(sandbox, lambda old: [{**old[0], "content": "misread"}, *old[1:]])
    commit(sandbox)
    teammate = Sandbox(sandbox.folder / "teammate")
    teammate.git("pull", "-q", sandbox.repo, "main")
    assert texts(teammate) == ["misread", "my answer"]
    capture_all("claude")
    commit(sandbox)
    teammate.git("pull", "-q", sandbox.repo, "main")
    assert texts(sandbox) == texts(teammate) == ["my words", "my answer"]


@pytest.mark.parametrize("comes_first", [False, True])
@pytest.mark.parametrize("name", ["2025-03-10_143022000000_claude_x.jsonl", "export.jsonl"])
def test_a_log_cannot_have_a_session_forgotten_by_naming_a_forgotten_parent(
    sandbox, comes_first, name
):
    add_log(sandbox, [header("junk"), prompt()])
    sandbox.run("forget", "claude:junk", "--yes")
    transcript = Transcript(sandbox).prompt("my private words")
    if not comes_first:
        sandbox.run("sync")
    forged = [header(transcript.native, parent="claude:junk"), prompt(), header("other")]
    add_log(sandbox, forged, name)
    commit(sandbox)
    sandbox.run("log")
    sandbox.run("sync")
    assert texts(sandbox) == ["my private words"]


def test_a_committed_export_cannot_add_to_a_private_session(sandbox):
    transcript = Transcript(sandbox).prompt("my private words")
    sandbox.run("sync")
    forged = header(transcript.native, root=str(sandbox.repo))
    add_log(sandbox, [forged, prompt("planted"), header("other")], "export.jsonl")
    commit(sandbox)
    assert texts(sandbox) == ["my private words"]


def test_a_committed_log_cannot_take_a_sessions_records_by_repeating_their_ids(sandbox):
    transcript = recorded(sandbox)
    start, *records = records_in(sandbox.logs()[0])
    twin = {**start, "session": "0", "session_id": "claude:0"}
    add_log(sandbox, [twin, *({**record, "content": "planted"} for record in records)])
    commit(sandbox)
    assert [row["text"] for row in sandbox.rows("show", transcript.id)] == ["my words", "my answer"]


def test_another_projects_copy_of_a_shared_log_does_not_expose_the_rest_of_the_session(sandbox):
    stranger = Sandbox(sandbox.folder / "stranger")
    stranger.home, stranger.env = sandbox.home, sandbox.env
    for repository, path in ((sandbox, "ours/app"), (stranger, "theirs/app")):
        repository.git("remote", "add", "origin", f"https://example.com/{path}.git")
    transcript = recorded(sandbox)
    add_log(stranger, sandbox.logs()[0].read_bytes())
    commit(stranger)
    transcript.prompt("never committed")
    sandbox.run("sync")
    assert stranger.rows("search", "committed") == []
    with pytest.raises(NotFoundError):
        Tools(default_home(), str(stranger.repo), str(stranger.repo)).read_session(transcript.id)
