"""What macOS and Windows do differently, as far as any system can show it."""

import os
import subprocess
import sys
from datetime import datetime, timezone

import pytest

from agentlog_query.filters.dates import local_time
from agents.account import warehouse_truth
from agents.conformance import fixture_with_subagent, install, load_cases
from support.sandbox import Sandbox
from support.transcripts import Transcript

CASES = load_cases()
ODD_NAME = "Zoë's 数据 #1 100% [a] & (b)"
_SPAWNING = """
import multiprocessing
from agentlog_cli.main import main
if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    main()
"""


def test_a_spawned_worker_imports_all_and_runs_no_module_of_the_project(sandbox):
    for number in range(9):
        Transcript(sandbox).prompt(f"prompt {number}")
    for name in ("signal", "threading", "pickle"):
        (sandbox.repo / f"{name}.py").write_text("raise SystemExit('the project ran')")
    (script := sandbox.folder / "spawning.py").write_text(_SPAWNING)
    done = subprocess.run(
        [sys.executable, script, "sync"], cwd=sandbox.repo, env=sandbox.env, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert len(sandbox.rows("log")) == 9


@pytest.mark.parametrize("agent", CASES)
def test_a_home_with_spaces_and_non_ascii_is_imported(tmp_path, agent):
    sandbox, fixture = Sandbox(tmp_path / ODD_NAME), fixture_with_subagent(agent)
    install(fixture, sandbox.home)
    sandbox.run("sync")
    assert warehouse_truth(sandbox)[:-1] == CASES[agent].TRUTHS[fixture][:-1]


def test_a_repository_with_spaces_and_non_ascii_is_recorded(tmp_path):
    sandbox, file = Sandbox(tmp_path / ODD_NAME), "sub dir/naïve 数.py"
    sandbox.run("init", *(word for agent in CASES for word in ("--agent", agent)))
    (sandbox.repo / file).parent.mkdir()
    (sandbox.repo / file).write_text("print('hello there')\n")
    transcript = Transcript(sandbox).prompt("greet").write_file(file, "print('hello there')\n")
    sandbox.run("sync")
    assert [row["files"] for row in sandbox.rows("log", "--file", file)] == [[file]]
    assert transcript.short in sandbox.run("why", file).stdout
    assert sandbox.rows("status")[0]["problems"] == []
    sandbox.run("doctor")
    sandbox.run("forget", "--project", sandbox.repo, "--yes")
    assert sandbox.logs() == []


@pytest.mark.skipif(os.name == "nt", reason="making a link takes a privilege")
def test_a_home_and_a_repository_behind_a_link_are_the_same_ones(sandbox, tmp_path_factory):
    """On macOS, /tmp and /var are links."""
    (link := tmp_path_factory.mktemp("links") / "tmp").symlink_to(sandbox.folder)
    linked = {"cwd": link / "repo", "env": {"HOME": str(link / "home")}}
    sandbox.run("init", "--agent", "claude", **linked)
    Transcript(sandbox, cwd=link / "repo").prompt("greet").write_file("a.py", "x\n")
    sandbox.run("sync", **linked)
    assert [row["files"] for row in sandbox.rows("log")] == [["a.py"]]
    assert [log.parent for log in sandbox.logs()] == [sandbox.repo / ".agentlog/sessions"]


def test_a_session_from_windows_has_paths_from_its_folder(sandbox):
    folder = "C:\\Users\\Zoë M\\app"
    given = {"file_path": f"{folder}\\src\\a.py", "content": "x\r\n"}
    Transcript(sandbox, cwd=folder).prompt("hi").call("Write", given, detail={"type": "create"})
    sandbox.run("sync")
    assert [row["files"] for row in sandbox.rows("log")] == [["src/a.py"]]


def test_a_time_before_1970_can_be_shown():
    assert local_time(-86_400_000) == datetime(1969, 12, 31, tzinfo=timezone.utc)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_transcript_whose_name_is_no_text_stops_no_other(sandbox):
    odd, other = (Transcript(sandbox).prompt("hello") for _ in range(2))
    odd.path.rename(odd.path.with_name("caf\udce9.jsonl"))
    assert "1 source could not be read" in sandbox.run("sync", code=1).stderr
    assert [row["session"] for row in sandbox.rows("log")] == [other.id]
