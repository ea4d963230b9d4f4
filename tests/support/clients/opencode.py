"""OpenCode, in both of its lines, and Kilo."""

from pathlib import Path

from support.clients.client import DUMMY_KEY, Client, edit_json
from support.models import anthropic

PRICES = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}


class OpenCode(Client):
    """The 1.x line. Resume with `--continue`. A model named `gpt-5...` gets `apply_patch`."""

    pin = "opencode"
    command = "opencode"
    api = anthropic
    default_model = "claude-scripted"
    ready_sign = "Ask anything"
    plugin_library = "@opencode-ai/plugin"

    def configure(self):
        model = {"reasoning": True, "limit": {"context": 200_000, "output": 8000}, "cost": PRICES}
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{self.url}/v1", "apiKey": DUMMY_KEY},
            "models": {self.model: model},
        }
        with edit_json(self._config_folder / f"{self.command}.json") as config:
            config["provider"] = {"scripted": provider}
            config["model"] = config["small_model"] = f"scripted/{self.model}"
            config["share"] = "disabled"
            if not self.approve_tools:
                config["permission"] = {"edit": "ask", "bash": "ask"}
        for feature in ("AUTOUPDATE", "LSP_DOWNLOAD", "MODELS_FETCH"):
            self.set_default_env(**{f"{self.command.upper()}_DISABLE_{feature}": "1"})

    def stub_npm(self, folder=None):
        """Make 1.x think its plugin library is installed; offline, it waits 70 s for npm."""
        for place in (Path(folder or self.cwd) / f".{self.command}", self._config_folder):
            (place / "node_modules").mkdir(parents=True, exist_ok=True)
            with edit_json(place / "package-lock.json") as lock:
                lock["packages"] = {"": {"dependencies": {self.plugin_library: "*"}}}

    def headless(self, prompt, args):
        return [self.command, "run", *self.interactive(args)[1:], prompt]

    def interactive(self, args):
        return [self.command, *args]

    @property
    def _config_folder(self):
        return Path(self.env.get("XDG_CONFIG_HOME", self.home / ".config")) / self.command


class Kilo(OpenCode):
    """It is built on OpenCode 1.x."""

    pin = command = "kilo"
    plugin_library = "@kilocode/plugin"

    def headless(self, prompt, args):
        return super().headless(prompt, ("--auto", *args) if self.approve_tools else args)


class OpenCodeV2(OpenCode):
    """The 2.x line. Set `standalone` to False to use the service that all projects share."""

    pin = "opencode-v2"
    shell_tool = "shell"
    standalone = True

    def interactive(self, args):
        return [self.command, *(["--standalone"] if self.standalone else []), *args]
