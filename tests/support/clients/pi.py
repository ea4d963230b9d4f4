"""Pi."""

from pathlib import Path

from support.clients.client import DUMMY_KEY, RECENT_NODE, Client, edit_json
from support.models import completions


class Pi(Client):
    """Resume with `--continue`, and fork with `--fork ID`."""

    pin = command = "pi"
    api = completions
    default_model = "gpt-5.2"
    node_version = RECENT_NODE
    ready_sign = default_model
    exit_command = "/quit"

    def configure(self):
        provider = {"baseUrl": f"{self.url}/v1", "api": "openai-completions", "apiKey": DUMMY_KEY}
        provider["models"] = [{"id": self.model, "reasoning": True}]
        with edit_json(self.folder / "models.json") as models:
            models["providers"] = {"scripted": provider}

    def trust_folder(self, folder=None):
        with edit_json(self.folder / "trust.json") as folders:
            folders[str(folder or self.cwd)] = True

    def headless(self, prompt, args):
        return [*self.interactive(args), "--print", prompt]

    def interactive(self, args):
        return [self.command, "--offline", "--model", f"scripted/{self.model}", *args]

    @property
    def folder(self):
        return Path(self.env.get("PI_CODING_AGENT_DIR", self.home / ".pi" / "agent"))
