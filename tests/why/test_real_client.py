"""What the real Claude Code edits, by tool and through the shell, is traced to its prompt."""

import pytest

from agentlog_format import SessionEnd
from support.clients import ClaudeCode, wait_until

pytestmark = pytest.mark.client


def test_claude_codes_lines_are_traced_through_a_rename_and_a_commit(sandbox):
    app = sandbox.repo / "app.py"
    app.write_text("def main():\n\tstart(80)\n\twait(1)\n\treturn 1\n")
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Start")
    edit = {"file_path": str(app), "old_string": "\treturn 1", "new_string": "\tx = 2\n\treturn x"}
    command = "sed -i.bak s/80/443/ app.py && rm app.py.bak && mv app.py server.py"
    steps = [
        [{"tool": "Read", "input": {"file_path": str(app)}}],
        [{"text": "The status is now 2."}, {"tool": "Edit", "input": edit}],
        [{"tool": "Bash", "input": {"command": command}}],
        [{"text": "Done."}],
    ]
    script = {"turns": [{"when": "serve securely", "steps": [{"blocks": step} for step in steps]}]}
    with ClaudeCode(sandbox.home, sandbox.repo, script) as claude:
        claude.trust_folder()
        claude.execute("agentlog", "init", "--agent", "claude")
        claude.run("serve securely")
        wait_until(lambda: any(isinstance(each, SessionEnd) for each in sandbox.records()))
        wait_until(lambda: not any((sandbox.agentlog_home / "snapshots").iterdir()))
    with (sandbox.repo / "server.py").open("a") as file:
        file.write("main()\n")
    sandbox.git("add", "app.py", "server.py")
    sandbox.git("commit", "-qm", "Serve securely")
    (session,) = (row["session"] for row in sandbox.rows("log", "--commit", "HEAD"))
    authors = [row["session"] for row in sandbox.rows("blame", "server.py")]
    assert authors == [None, session, None, session, session, None]
    (row,) = sandbox.rows("why", "server.py:4")
    assert (row["prompt"], row["explanation"]) == ("serve securely", "The status is now 2.")
    assert row["commit"] == sandbox.git("rev-parse", "HEAD").strip()
