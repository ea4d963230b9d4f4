"""Qwen Code."""

from support.clients.client import DUMMY_KEY, RECENT_NODE, Client, edit_json
from support.models import completions


class Qwen(Client):
    """Resume with `--continue`, and add `--fork-session` to fork."""

    pin = command = "qwen"
    shell_tool = "run_shell_command"
    api = completions
    default_model = "qwen3-coder-plus"
    node_version = RECENT_NODE
    ready_sign = "Type your message"

    def configure(self):
        self.set_default_env(
            OPENAI_API_KEY=DUMMY_KEY, OPENAI_BASE_URL=f"{self.url}/v1", OPENAI_MODEL=self.model
        )
        with edit_json(self.home / ".qwen" / "settings.json") as settings:
            settings.setdefault("privacy", {})["usageStatisticsEnabled"] = False
            settings.setdefault("general", {})["enableAutoUpdate"] = False

    def trust_folder(self, folder=None):
        with edit_json(self.home / ".qwen" / "settings.json") as settings:
            settings.setdefault("security", {})["folderTrust"] = {"enabled": True}
        with edit_json(self.home / ".qwen" / "trustedFolders.json") as folders:
            folders[str(folder or self.cwd)] = "TRUST_FOLDER"

    def headless(self, prompt, args):
        return [*self.interactive(args), "--prompt", prompt]

    def interactive(self, args):
        approval = ["--yolo"] if self.approve_tools else []
        return [self.command, "--auth-type", "openai", *approval, *args]
