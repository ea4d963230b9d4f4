"""What `agentlog export` wrote can be imported, however it was saved. Other files are named."""

import gzip
import io
import json
import re
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import pytest

from support.sandbox import AGENTLOG, Sandbox
from support.transcripts import SIMPLEST_LOG, Transcript, days_ago
from warehouse.stored import STORED, unpack

SAVED_AS = {
    "plain": str.encode,
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a BOM": lambda text: text.encode("utf-16-be"),
    "gzip of UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
    "blank lines, and no last newline": lambda text: text.replace("\n", "\n\n").strip().encode(),
    "twice, with no newline between": lambda text: (text.strip() + text).encode(),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    source = Sandbox(tmp_path_factory.mktemp("source"))
    for number, name in enumerate(("first", "second")):
        transcript = Transcript(source, name, at=days_ago(9 - number))
        transcript.prompt(f"{name} café 数\u2028").reply("done").subagent(name).prompt("look")
    source.run("sync")
    return source


@pytest.fixture(scope="module")
def exported(source):
    return source.run("export", "--all").stdout


def saved(folder, content, name="archive.jsonl"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return folder / name


@pytest.mark.parametrize("form", SAVED_AS)
def test_an_archive_gives_back_each_session(sandbox, exported, form):
    (report,) = sandbox.rows("import", saved(sandbox.folder, SAVED_AS[form](exported)))
    assert (report["new_sessions"], report["damaged_lines"]) == (2, 0)
    assert sandbox.run("export", "--all").stdout == exported


def test_it_can_come_through_a_pipe(sandbox, exported):
    packed, command = gzip.compress(exported.encode()), [AGENTLOG, "import", "-"]
    done = subprocess.run(command, input=packed, env=sandbox.env, cwd=sandbox.repo, stdout=-1)
    assert done.stdout == b"standard input: 2 sessions, 2 new\n"


def tar_file():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        tar.add(SIMPLEST_LOG, "home/.agentlog/sessions/log.jsonl")
    return packed.getvalue()


def test_any_other_file_gets_a_line_with_the_cause_and_the_way_forward(sandbox, source, exported):
    records = [json.loads(line) for line in exported.strip().split("\n")]
    cases = {
        "Markdown; only what `agentlog export --format json`": "markdown",
        "an HTML page; only what": "html",
        "no archive; only what": "text",
        "an agent's own transcript; `agentlog sync --from": Transcript(source, "first").path,
        "a database; import the whole": source.agentlog_home / "warehouse.db",
        "packed; unpack it": tar_file(),
        "JSON, not JSON Lines": json.dumps(records, indent=2).encode(),
        "empty": b"",
    }
    for expected, given in cases.items():
        if isinstance(given, str):
            given = source.run("export", "--all", "--format", given).stdout.encode()
        path = saved(sandbox.folder, given) if isinstance(given, bytes) else given
        (line,) = sandbox.run("import", path, code=1).stderr.splitlines()
        assert line.startswith(f"agentlog: {path} is {expected}")
    assert "sync --from" in sandbox.run("import", source.home / ".claude", code=1).stderr
    assert sandbox.rows("log") == []


def test_one_bad_path_does_not_keep_the_next_from_being_read(sandbox, exported):
    bad, good = saved(sandbox.folder, b"text", "bad"), saved(sandbox.folder, exported.encode())
    assert "2 new" in sandbox.run("import", bad, good, code=1).stdout


def test_a_download_that_was_cut_short_says_so_and_can_be_completed(sandbox, exported):
    packed = gzip.compress(exported.encode())
    assert "cut short" in sandbox.run("import", saved(sandbox.folder, packed[:-30]), code=1).stderr
    sandbox.run("import", saved(sandbox.folder, exported.encode()[:-200]))
    sandbox.run("import", saved(sandbox.folder, packed))
    assert sandbox.run("export", "--all").stdout == exported


def test_a_file_that_unpacks_without_end_is_refused(sandbox, exported):
    bomb = gzip.compress(exported.encode() + b" " * (40 << 20))
    assert "200 times its size" in sandbox.run("import", saved(sandbox.folder, bomb), code=1).stderr


def test_a_damaged_header_does_not_join_two_sessions(sandbox, exported):
    (header,) = (line for line in exported.split("\n") if '"session_id":"claude:second",' in line)
    archive = saved(sandbox.folder, exported.replace(header, header[:-9]).encode())
    assert sandbox.rows("import", archive)[0]["damaged_lines"] == 1
    assert [row["agent"] for row in sandbox.rows("search", "second café")] == ["unknown"]


def test_a_header_cannot_name_a_file(sandbox):
    header = {"type": "session_start", "agent": "../..", "session": "../../../escaped"}
    lines = [header, {"type": "user_msg", "content": "hello"}]
    text = "".join(json.dumps({"v": 1, "t": "2025-03-10T14:30:22Z", **f}) + "\n" for f in lines)
    assert "1 new" in sandbox.run("import", "-", input=text).stdout
    assert list(sandbox.folder.rglob("*escaped*")) == []


@pytest.mark.parametrize("form", ["plain", "PowerShell"])
@pytest.mark.parametrize("skipped_lines", [0, 1])
def test_another_tools_log_is_read_with_or_without_its_header(sandbox, form, skipped_lines):
    text = "".join(SIMPLEST_LOG.read_text("utf-8").splitlines(keepends=True)[skipped_lines:])
    log = saved(sandbox.folder, SAVED_AS[form](text), SIMPLEST_LOG.name)
    sandbox.run("import", log, log)
    (row,) = sandbox.rows("log")
    assert (row["short_id"], row["tool_calls"]) == ("def456ab", 2)


@pytest.mark.parametrize("form", ["plain", "PowerShell"])
@pytest.mark.parametrize("place", ["home", "repo"])
def test_an_archive_among_the_logs_is_named_until_it_is_imported(sandbox, exported, form, place):
    content = SAVED_AS[form](exported)
    archive = saved(getattr(sandbox, place) / ".agentlog/sessions", content)
    advice = f"run `agentlog import {archive}`"
    assert advice in sandbox.run("status").stdout
    assert advice in sandbox.run("sync").stderr
    assert sandbox.rows("log", "--global") == []
    sandbox.run("import", archive)
    sandbox.run("forget", "first", "--yes")
    sandbox.run("doctor", "--rebuild", code=None)
    assert advice not in sandbox.run("status").stdout
    assert archive.read_bytes() == content
    assert [row["session"] for row in sandbox.rows("log", "--global")] == ["claude:second"]


@pytest.mark.parametrize("first_command", [("sync",), ("doctor", "--rebuild")])
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_upgrade_keeps_the_archives_that_earlier_releases_read(
    sandbox, exported, version, first_command
):
    """Those releases copied each session into a log, and noted the archive's size and time."""
    unpack(STORED / version, sandbox)
    logs = sandbox.agentlog_home / "sessions"
    sessions = re.split('(?={"type":"session_start")', exported)[1:]
    read = saved(logs, "".join(sessions[:2]).encode(), "read.jsonl")
    for number, session in enumerate(sessions[:2]):
        saved(logs, session.encode(), f"2025-03-10_143022123456_claude_{number:08x}-first.jsonl")
    with closing(sqlite3.connect(sandbox.agentlog_home / "warehouse.db")) as db, db:
        state = f"archive {read.as_uri()}", f"{read.stat().st_size} {read.stat().st_mtime_ns}"
        db.execute("INSERT INTO index_state VALUES (?, ?)", state)
    saved(logs, "".join(sessions[2:]).encode(), "not read yet.jsonl")
    for command in (first_command, ("doctor", "--rebuild")):
        sandbox.run(*command, code=None)
        assert sandbox.run("export", "claude:first", "claude:second").stdout == exported
        assert "archive" not in sandbox.run("status").stdout
