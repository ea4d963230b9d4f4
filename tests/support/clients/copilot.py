"""GitHub Copilot CLI."""

from pathlib import Path

from support.clients.client import DUMMY_KEY, Client, edit_json
from support.models import responses


class Copilot(Client):
    """Resume with `--continue`. It skips a folder's hooks until `trust_folder()`."""

    pin = "copilot"
    command = "copilot"
    api = responses
    default_model = "gpt-5.4"

    def configure(self):
        self.set_default_env(
            COPILOT_AUTO_UPDATE="false",
            COPILOT_MODEL=self.model,
            COPILOT_OFFLINE="true",
            COPILOT_PROVIDER_API_KEY=DUMMY_KEY,
            COPILOT_PROVIDER_BASE_URL=f"{self.url}/v1",
            COPILOT_PROVIDER_WIRE_API="responses",
        )

    def trust_folder(self, folder=None):
        own_folder = Path(self.env.get("COPILOT_HOME", self.home / ".copilot"))
        with edit_json(own_folder / "config.json") as config:
            config.setdefault("trustedFolders", []).append(str(folder or self.cwd))

    def headless(self, prompt, args):
        approval = ["--allow-all-tools"] if self.approve_tools else []
        return [self.command, *approval, *args, "--prompt", prompt]
