"""Whoever can push to a remote can put anything in a ref."""

import gzip
import json

import pytest

from agentlog_writer.home.files import file_key
from remotes.team import Team, prompts, push
from support.transcripts import Transcript

REF = "refs/agentlog/stranger@example.com/0123456789ab"


def log(session_id, text, **header):
    agent, _, native = session_id.partition(":")
    records = [
        {"type": "session_start", "agent": agent, "session": native[:8], **header},
        {"type": "user_msg", "id": text, "content": text},
    ]
    common = {"v": 1, "t": "2025-03-10T14:30:22Z", "session_id": session_id}
    return "".join(json.dumps({**common, **record}) + "\n" for record in records).encode()


def chunk_path(session_id, number=1):
    key = file_key(session_id)
    return f"sessions/{key[:2]}/{key}/{number:06}.jsonl.gz"


def write_ref(team, files):
    stream = f"commit {REF}\ncommitter a <a@example.com> 0 +0000\ndata 0\n".encode()
    for path, content in files.items():
        mode = "120000" if content.startswith(b"/") else "100644"
        stream += f"M {mode} inline {path}\ndata {len(content)}\n".encode() + content + b"\n"
    team.git("fast-import", "--quiet", input=stream)


def test_a_ref_names_no_file_config_project_or_session_of_yours(tmp_path, team, you):
    other = Team(tmp_path / "other")
    you.git("clone", "-q", other.remote, private := you.folder / "private")
    you.run("init", "--agent", "claude", cwd=private)
    own = Transcript(you, cwd=private).prompt("private")
    you.run("sync")
    claims = {"cwd": str(private), "root": str(private), "remote": "example.com/other/project"}
    logs = {"claude:../../config.json": "odd id", "claude:elsewhere": "claims", own.id: "added"}
    files = {
        chunk_path(each): gzip.compress(log(each, text, **claims)) for each, text in logs.items()
    }
    files[chunk_path("claude:one")] = gzip.compress(log("claude:another", "under a false name"))
    files[chunk_path("claude:two")] = b"not compressed"
    files[chunk_path("claude:link")] = b"/etc/passwd"
    write_ref(team, {**files, "config.json": b'{"redact": false}'})

    assert "Skipped 2 damaged lines" in you.run("pull").stdout

    assert prompts(you) == ["claims", "odd id", "private"]
    assert sorted(row["title"] for row in you.rows("log")) == ["claims", "odd id"]
    assert [row["title"] for row in you.rows("log", cwd=private)] == ["private"]
    assert not list(you.agentlog_home.rglob("config.json"))


def compression_bomb(team):
    packed = gzip.compress(log("claude:bomb", "x") + b" " * 20 * 10**6 + b"\n", compresslevel=1)
    write_ref(team, {chunk_path("claude:bomb", number): packed for number in range(1, 60)})


def tree_bomb(team):
    """Three small trees that name 256 times 5,000 sessions."""

    def tree(names, inner):
        entries = "".join(f"040000 tree {inner}\t{name}\n" for name in names)
        return team.git("mktree", input=entries.encode()).decode().strip()

    blob = team.git("hash-object", "-w", "--stdin", input=b"").decode().strip()
    files = "".join(f"100644 blob {blob}\t{n:06}.jsonl.gz\n" for n in range(5000))
    session = team.git("mktree", input=files.encode()).decode().strip()
    top = tree(["sessions"], tree(["00"], tree((f"{n:020x}" for n in range(5000)), session)))
    team.git("update-ref", REF, team.git("commit-tree", "-m", "x", top).decode().strip())


def not_a_commit(team):
    team.git(
        "update-ref", REF, team.git("hash-object", "-w", "--stdin", input=b"x").decode().strip()
    )


@pytest.mark.parametrize("write", [compression_bomb, tree_bomb, not_a_commit])
def test_a_ref_past_the_limits_is_refused_and_the_others_are_pulled(team, you, teammate, write):
    Transcript(teammate).prompt("harmless")
    push(teammate)
    write(team)
    (line,) = you.run("pull", code=1).stderr.splitlines()
    assert REF in line and "left out" in line
    assert "harmless" in prompts(you)
    assert sum(path.stat().st_size for path in you.agentlog_home.rglob("*")) < 5 * 10**6
