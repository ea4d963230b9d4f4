"""Run the real agent clients against a scripted model, cut off from everything else.

::

    from support.clients import ClaudeCode, wait_until

    @pytest.mark.client
    def test_a_greeting_is_recorded(home, repo):
        write = {"tool": "Write", "input": {"file_path": f"{repo}/hi.txt", "content": "hi"}}
        steps = [{"blocks": [write], "usage": {"input": 9}}, {"blocks": [{"text": "Done."}]}]
        script = {"turns": [{"when": "greet", "steps": steps}]}

        with ClaudeCode(home, repo, script) as claude:
            claude.trust_folder()
            claude.execute("agentlog", "init")      # any command, in the client's environment
            claude.run("greet me")                  # headless; raises unless it exits 0
            claude.run("once more", "--continue")   # more arguments go to the client
            with claude.terminal() as terminal:     # its terminal UI, under tmux
                terminal.submit("and again")
                terminal.wait_for("(unscripted)")
                terminal.exit()
            assert claude.script.unplayed == []
            assert claude.script.usage.input == 9

Every class in `CLIENTS` works this way; `Client` lists the options and `support.models` describes
scripts. No client trusts its folder until `trust_folder()`. Codex also has `approve_hooks()`, and
OpenCode and Kilo have `stub_npm()`.

A client is installed on first use, at the version in `tests/clients/package.json`, into the
folder that `support.cache` names. `python -m support.clients` installs them all.
"""

from support.clients.claude import ClaudeCode, OldClaudeCode
from support.clients.client import Client
from support.clients.cline import Cline
from support.clients.codex import Codex
from support.clients.copilot import Copilot
from support.clients.gemini import Gemini
from support.clients.opencode import Kilo, OpenCode, OpenCodeV2
from support.clients.pi import Pi
from support.clients.qwen import Qwen
from support.waiting import wait_until

CLIENTS = [ClaudeCode, OldClaudeCode, OpenCode, OpenCodeV2, Codex, Gemini, Copilot]
CLIENTS += [Pi, Cline, Qwen, Kilo]

__all__ = [
    "CLIENTS",
    "ClaudeCode",
    "Client",
    "Cline",
    "Codex",
    "Copilot",
    "Gemini",
    "Kilo",
    "OldClaudeCode",
    "OpenCode",
    "OpenCodeV2",
    "Pi",
    "Qwen",
    "wait_until",
]
