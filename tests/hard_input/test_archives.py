"""What `agentlog export` wrote can be put among the logs, however it was saved."""

import pytest

from support.sandbox import Sandbox
from support.transcripts import SIMPLEST_LOG, Transcript, add_log, days_ago

SAVED_AS = {
    "plain": str.encode,
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.fixture
def exported(tmp_path):
    source = Sandbox(tmp_path / "source")
    for number, name in enumerate(("first", "second")):
        transcript = Transcript(source, name, at=days_ago(9 - number))
        transcript.prompt(f"{name} café 数").reply("done").subagent(name).prompt("look")
    source.run("sync")
    return source.run("export", "--all").stdout


def put_among_logs(folder, content):
    (folder / "sessions").mkdir(parents=True, exist_ok=True)
    (folder / "sessions/archive.jsonl").write_bytes(content)
    return folder / "sessions/archive.jsonl"


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("place", ["home", "repo"])
def test_an_archive_gives_back_each_session(sandbox, exported, form, place):
    put_among_logs(getattr(sandbox, place) / ".agentlog", SAVED_AS[form](exported))
    assert sandbox.run("export", "--all").stdout == exported


@pytest.mark.parametrize("place", ["home", "repo"])
def test_forgetting_one_session_spares_the_archive_and_the_others(sandbox, exported, place):
    archive = put_among_logs(getattr(sandbox, place) / ".agentlog", exported.encode())
    sandbox.run("forget", "first", "--yes")
    assert archive.read_bytes() == exported.encode()
    archive.write_bytes(exported.encode() + b"\n")
    assert [row["session"] for row in sandbox.rows("log")] == ["claude:second"]
    assert sandbox.files_holding("first café") == [archive]


def test_a_damaged_header_does_not_join_two_sessions(sandbox, exported):
    (header,) = (
        line
        for line in exported.split("\n")
        if '"session":"second","session_id":"claude:second",' in line
    )
    put_among_logs(sandbox.repo / ".agentlog", exported.replace(header, header[:-9]).encode())
    assert [row["agent"] for row in sandbox.rows("search", "second café")] == ["unknown"]
    assert sandbox.rows("stats")[0]["damaged_lines"] == 1


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_log_under_its_own_name_is_read_however_it_was_saved(sandbox, form):
    add_log(sandbox, SAVED_AS[form](SIMPLEST_LOG.read_text("utf-8")))
    assert [row["tool_calls"] for row in sandbox.rows("log")] == [2]
