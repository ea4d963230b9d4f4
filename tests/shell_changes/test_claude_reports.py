"""The real Claude Code's report on a command lists git's work and the user's. The log does not."""

import subprocess

import pytest

from agentlog_format import SessionEnd
from agents.live import turn
from support.clients import ClaudeCode, wait_until

pytestmark = pytest.mark.client

IDENTITY = "[user]\nname = Test\nemail = test@example.com\n"
BRANCHES = """
    git commit -q --allow-empty -m Start
    for name in checked pulled rebased scripted; do
        git checkout -qb $name main; echo $name > $name.txt; git add .; git commit -qm $name
    done
    git checkout -q main; echo draft > stashed.txt; git stash -qu
    echo 'git merge -q --no-edit scripted; echo mine > script.txt' > ../update.sh
"""
COMMANDS = [
    "git checkout -q checked",
    "git pull -q --no-rebase --no-edit . pulled",
    "git rebase -q rebased",
    "git stash pop",
    "sh ../update.sh",
    "echo mine > made.txt",
    "git fetch -q .; sleep 3",
]


@pytest.mark.parametrize("is_live", [True, False])
def test_only_the_commands_own_work_is_credited(sandbox, is_live):
    with open(sandbox.home / ".gitconfig", "a") as config:
        config.write(IDENTITY)
    subprocess.run(["sh", "-ec", BRANCHES], cwd=sandbox.repo, env=sandbox.env, check=True)
    blocks = [{"tool": "Bash", "input": {"command": command}} for command in COMMANDS]
    script = {"turns": [turn("update", *blocks, {"text": "Done."})]}
    reporting = {"CLAUDE_CODE_BASH_EDIT_DIFF": "1"}
    with ClaudeCode(sandbox.home, sandbox.repo, script, env=reporting) as claude:
        claude.trust_folder()
        if is_live:
            claude.execute("agentlog", "init", "--agent", "claude")
        process = claude.start("update")
        made, fetched = sandbox.repo / "made.txt", sandbox.repo / ".git/FETCH_HEAD"
        wait_until(lambda: made.exists() and fetched.stat().st_mtime > made.stat().st_mtime, 120)
        (sandbox.repo / "users.txt").write_text("the user's line\n")
        process.wait()
        if is_live:
            wait_until(lambda: any(type(record) is SessionEnd for record in sandbox.records()))
            wait_until(lambda: not any((sandbox.agentlog_home / "snapshots").iterdir()))
        else:
            claude.execute("agentlog", "sync")
    (transcript,) = (sandbox.home / ".claude/projects").glob("*/*.jsonl")
    assert "users.txt" in transcript.read_text()
    assert sandbox.sql("SELECT status, count(*) FROM tool_call") == [("completed", len(COMMANDS))]
    assert sandbox.sql("SELECT path FROM file_change ORDER BY path") == [
        ("made.txt",),
        ("script.txt",),
    ]
