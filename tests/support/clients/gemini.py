"""Gemini CLI."""

from pathlib import Path

from support.clients.client import DUMMY_KEY, Client, edit_json
from support.models import gemini


class Gemini(Client):
    """Resume with `--resume latest`. A headless run exits 55 until `trust_folder()`."""

    pin = "gemini"
    command = "gemini"
    shell_tool = "run_shell_command"
    api = gemini
    default_model = "gemini-2.5-pro"

    def configure(self):
        self.set_default_env(GEMINI_API_KEY=DUMMY_KEY, GOOGLE_GEMINI_BASE_URL=self.url)
        with edit_json(self._folder / "settings.json") as settings:
            settings.setdefault("security", {})["auth"] = {"selectedType": "gemini-api-key"}
            settings.setdefault("privacy", {})["usageStatisticsEnabled"] = False
            settings.setdefault("general", {})["enableAutoUpdate"] = False

    def trust_folder(self, folder=None):
        with edit_json(self._folder / "trustedFolders.json") as folders:
            folders[str(folder or self.cwd)] = "TRUST_FOLDER"

    def headless(self, prompt, args):
        approval = ["--approval-mode", "yolo"] if self.approve_tools else []
        return [self.command, "--model", self.model, *approval, *args, "--prompt", prompt]

    @property
    def _folder(self):
        return Path(self.env.get("GEMINI_CLI_HOME", self.home)) / ".gemini"
