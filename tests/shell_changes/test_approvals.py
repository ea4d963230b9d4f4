"""What the user edits while a command waits for approval is not that command's work."""

import json
import time

import pytest

from agentlog_format import FileChange
from support.clients import Codex, Copilot, Gemini, wait_until
from support.clients.terminal import Terminal

pytestmark = pytest.mark.client

COMMAND = "seq 2 | tee -a a.*"
ESCALATED = {
    "cmd": COMMAND,
    "sandbox_permissions": "require_escalated",
    "justification": "To write",
}
ASKING = {
    Codex: ("exec", f"await tools.exec_command({json.dumps(ESCALATED)});", "Would you like to run"),
    Gemini: ("run_shell_command", {"command": COMMAND}, "Allow once"),
    Copilot: ("bash", {"command": COMMAND, "description": "Add"}, "Do you want to"),
}
READY = {Codex: "›", Gemini: "Type your message", Copilot: "commands"}


def interactive(agent):
    """Return the command line of a client's terminal UI, set to ask before it runs a command."""
    if isinstance(agent, Codex):
        return [
            agent.command,
            *agent._overrides(),
            "--ask-for-approval",
            "on-request",
            "--sandbox",
            "read-only",
        ]
    return [agent.command, "--model", agent.model]


@pytest.mark.parametrize("client", ASKING)
def test_the_users_edit_before_an_approval_is_not_credited(sandbox, user, client):
    def changes():
        return [(c.file, c.lines_delta) for c in sandbox.records() if isinstance(c, FileChange)]

    tool, given, question = ASKING[client]
    steps = [{"blocks": [{"tool": tool, "input": given}]}, {"blocks": [{"text": "Done."}]}]
    script = {"turns": [{"when": "tidy up", "steps": steps}]}
    # With an older model, Codex opens on an offer to upgrade.
    model = "gpt-6.3-astra" if client is Codex else None
    with client(sandbox.home, sandbox.repo, script, model=model, approve_tools=False) as agent:
        agent.trust_folder()
        agent.execute("agentlog", "init", "--agent", agent.command)
        if client is Codex:
            agent.approve_hooks()
        with Terminal(agent, interactive(agent), None) as terminal:
            terminal.wait_for(READY[client])
            time.sleep(2)
            terminal.submit("tidy up")
            terminal.wait_for(question)
            user("sleep 0.5; echo mine >> b.txt")
            time.sleep(3)
            terminal.press("Enter")
            assert wait_until(changes) == [("a.txt", 2)]
