"""Claude Code."""

from pathlib import Path

from support.clients.client import DUMMY_KEY, Client, edit_json
from support.models import anthropic


class ClaudeCode(Client):
    """Resume with `--continue` or `--resume ID`. Its terminal UI needs `trust_folder()`."""

    pin = "claude"
    command = "claude"
    shell_tool = "Bash"
    api = anthropic
    ready_sign = "❯"

    def configure(self):
        self.set_default_env(
            ANTHROPIC_BASE_URL=self.url,
            ANTHROPIC_API_KEY=DUMMY_KEY,
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            CLAUDE_CODE_TMPDIR=str(self.scratch),
            IS_SANDBOX="1",  # Without it, root may not approve every tool.
        )
        with self._edit_state() as state:
            state["hasCompletedOnboarding"] = state["bypassPermissionsModeAccepted"] = True
            state["theme"] = "dark"
            state["customApiKeyResponses"] = {"approved": [DUMMY_KEY], "rejected": []}

    def trust_folder(self, folder=None):
        with self._edit_state() as state:
            project = state.setdefault("projects", {}).setdefault(str(folder or self.cwd), {})
            project["hasTrustDialogAccepted"] = True

    def headless(self, prompt, args):
        return [self.command, "--print", prompt, *self.interactive(args)[1:]]

    def interactive(self, args):
        """A `--permission-mode` among the arguments wins, as it comes last."""
        mode = "bypassPermissions" if self.approve_tools else "default"
        model = ["--model", self.model] if self.model else []
        return [self.command, "--permission-mode", mode, *model, *args]

    def _edit_state(self):
        return edit_json(Path(self.env.get("CLAUDE_CONFIG_DIR", self.home)) / ".claude.json")


class OldClaudeCode(ClaudeCode):
    """A release with fewer hook events and an older transcript."""

    pin = "claude-old"
