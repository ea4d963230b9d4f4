"""Cline's command line."""

from support.clients.client import DUMMY_KEY, RECENT_NODE, Client, edit_json
from support.models import completions


class Cline(Client):
    """Resume with `--id ID`, which works only in a terminal."""

    pin = command = "cline"
    api = completions
    default_model = "gpt-5.2"
    node_version = RECENT_NODE
    ready_sign = "Auto-approve"
    exit_command = "/quit"

    @classmethod
    def shell_call(cls, command):
        return {"tool": "run_commands", "input": {"commands": [command]}}

    def configure(self):
        # Otherwise it starts a service, which outlives it.
        self.set_default_env(CLINE_SESSION_BACKEND_MODE="local")
        self._is_signed_in = False
        with edit_json(self.home / ".cline/data/settings/cli-notices.json") as notices:
            notices["shown"] = {"cline-cli-cline-pass-intro": True}

    def headless(self, prompt, args):
        return [*self.interactive(args), prompt]

    def interactive(self, args):
        if not self._is_signed_in:
            provider = ("-p", "openai-compatible", "-k", DUMMY_KEY, "-b", f"{self.url}/v1")
            self.execute(self.command, "auth", *provider, "-m", self.model)
            self._is_signed_in = True
        return [self.command, "--act", "--auto-approve", str(self.approve_tools).lower(), *args]
