"""Zeros in place of data that never reached the disk are counted, and restored."""

import os

import pytest

from agentlog_format import LogReader, apply_corrections, read_log
from agentlog_query.sqlite import states
from agentlog_query.warehouse import Warehouse
from support.transcripts import Transcript
from warehouse.rows import all_rows


def recorded(sandbox, in_repository):
    if in_repository:
        sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox)
    for turn in range(6):
        transcript.prompt(f"question {turn}").reply(f"answer {turn}")
    sandbox.run("sync")
    return transcript


def lose(sandbox, first, last):
    """Zero a share of each log and copy. Their sizes and times stay."""
    for path in (*sandbox.logs(), *sandbox.agentlog_home.glob("copies/*/*.jsonl")):
        status, content = path.stat(), path.read_bytes()
        start, end = int(len(content) * first), int(len(content) * last)
        path.write_bytes(content[:start] + bytes(end - start) + content[end:])
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("in_repository", [False, True])
@pytest.mark.parametrize("lost", [(0.55, 1), (0.3, 0.6), (0, 1)])
def test_sync_restores_what_was_lost(sandbox, in_repository, lost):
    recorded(sandbox, in_repository)
    before = all_rows(sandbox)
    lose(sandbox, *lost)
    (sandbox.agentlog_home / "warehouse.db").unlink()
    assert "1 damaged lines" in sandbox.run("doctor").stdout
    sandbox.run("sync")
    assert all_rows(sandbox) == before
    assert "nothing new" in sandbox.run("sync").stdout


def test_zeros_anywhere_in_a_log_are_one_damaged_line(sandbox):
    recorded(sandbox, in_repository=False)
    content = sandbox.logs()[0].read_bytes()
    for start in range(0, len(content) - 800, 3):
        reader = LogReader()
        for line in (content[:start] + bytes(700) + content[start + 700 :]).splitlines():
            reader.decode(line)
        assert reader.damaged == 1


@pytest.mark.parametrize("in_repository", [False, True])
@pytest.mark.parametrize("noticed_by", ["doctor", "restart", "next turn"])
def test_a_log_that_was_already_indexed_is_restored_too(sandbox, in_repository, noticed_by):
    transcript = recorded(sandbox, in_repository)
    lose(sandbox, 0.55, 1)
    if noticed_by == "doctor":
        assert "`agentlog sync` restores" in sandbox.run("doctor").stdout
    elif noticed_by == "restart":
        with Warehouse() as warehouse:
            warehouse.set_state(states.MACHINE_STARTED, "1")
    else:
        transcript.prompt("question 6")
    sandbox.run("sync")
    transcript.path.unlink()
    sandbox.run("doctor", "--rebuild")
    assert len(sandbox.rows("search", "answer")) == 6


@pytest.mark.parametrize("lost", [(0.55, 1), (0.3, 0.6)])
def test_a_private_copy_is_restored_from_its_original(sandbox, lost):
    recorded(sandbox, in_repository=True).path.unlink()
    (log,) = sandbox.logs()
    status, whole = log.stat(), log.read_bytes()
    lose(sandbox, *lost)
    log.write_bytes(whole)
    os.utime(log, ns=(status.st_atime_ns, status.st_mtime_ns))
    sandbox.run("doctor", "--rebuild")
    sandbox.run("sync")
    assert len(sandbox.rows("search", "answer")) == 6


@pytest.mark.parametrize("lost_from", [0, 0.55])
def test_a_repositorys_log_is_restored_from_its_private_copy(sandbox, lost_from):
    recorded(sandbox, in_repository=True).path.unlink()
    (log,), (copy,) = sandbox.logs(), sandbox.agentlog_home.glob("copies/*/*.jsonl")
    status, whole, records = copy.stat(), copy.read_bytes(), list(read_log(log))
    lose(sandbox, lost_from, 1)
    copy.write_bytes(whole)
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "1 damaged lines" in sandbox.run("doctor").stdout
    sandbox.run("sync")
    assert apply_corrections(read_log(log)) == records


def test_a_large_log_that_is_all_zeros_gets_its_header_again(sandbox):
    Transcript(sandbox).prompt("a long question " * 100_000).reply("answer")
    sandbox.run("sync")
    before = all_rows(sandbox)
    lose(sandbox, 0, 1)
    sandbox.run("doctor", "--rebuild")
    sandbox.run("sync")
    assert all_rows(sandbox) == before
