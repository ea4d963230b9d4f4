"""Codex CLI."""

import json
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from support.clients.client import DUMMY_KEY, Client
from support.models import responses


class Codex(Client):
    """Resume with `run(prompt, "resume", "--last")`; fork with `run(prompt, "fork", ID)`.

    The default model calls tools directly; later ones, such as `gpt-6.3-astra`, use code mode.
    """

    pin = "codex"
    command = "codex"
    api = responses
    default_model = "gpt-5.5"

    @classmethod
    def shell_call(cls, command):
        return {"tool": "exec_command", "input": {"cmd": command}}

    def configure(self):
        self._config_file.parent.mkdir(parents=True, exist_ok=True)
        self.set_default_env(SCRIPTED_API_KEY=DUMMY_KEY)

    def trust_folder(self, folder=None):
        self._add_table("projects", str(folder or self.cwd), trust_level="trusted")

    def approve_hooks(self, folder=None):
        """Approve each hook as it now stands, as the user's review does. Trust the folder first."""
        for hook in self.list_hooks(folder):
            self._add_table("hooks.state", hook["key"], trusted_hash=hook["currentHash"])

    def list_hooks(self, folder=None):
        """Return the hooks Codex sees in a folder, each with its `trustStatus`."""
        with self.app_server() as ask:
            return ask("hooks/list", cwds=[str(folder or self.cwd)])["data"][0]["hooks"]

    @contextmanager
    def app_server(self):
        """Yield `ask(method, until=None, **params)`. `until` names a notification to wait for."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with self.spawn(self.command, *self._overrides(), "app-server", **pipes) as server:
            client, capabilities = {"name": "tests", "version": "0"}, {"experimentalApi": True}
            _call(server, "initialize", clientInfo=client, capabilities=capabilities)
            yield partial(_call, server)

    def headless(self, prompt, args):
        return [self.command, "exec", *self._overrides(), "--json", *args, prompt]

    def _overrides(self):
        """Settings go on the command line, which leaves config.toml to the test."""
        settings = {
            "model": self.model,
            "model_provider": "scripted",
            "model_providers.scripted.name": "scripted",
            "model_providers.scripted.base_url": f"{self.url}/v1",
            "model_providers.scripted.env_key": "SCRIPTED_API_KEY",
            "model_providers.scripted.wire_api": "responses",
            "check_for_update_on_startup": False,
            "analytics.enabled": False,
            "features.plugins": False,
            "features.apps": False,
        }
        if self.approve_tools:
            settings.update(approval_policy="never", sandbox_mode="danger-full-access")
        return [f"--config={key}={json.dumps(value)}" for key, value in settings.items()]

    def _add_table(self, parent, name, **values):
        """Write a one-line table into config.toml, in place of an earlier one of that name."""
        ((key, value),) = values.items()
        header = f"[{parent}.{json.dumps(name, ensure_ascii=False)}]"
        file = self._config_file
        lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
        start = lines.index(header) if header in lines else len(lines)
        lines[start : start + 2] = [header, f"{key} = {json.dumps(value)}"]
        file.write_text("\n".join(lines) + "\n", encoding="utf-8")

    @property
    def _config_file(self):
        return Path(self.env.get("CODEX_HOME", self.home / ".codex")) / "config.toml"


def _call(server, method, until=None, **params):
    request = {"id": method, "method": method, "params": params}
    server.stdin.write(json.dumps(request).encode() + b"\n")
    server.stdin.flush()
    result = None
    for message in map(json.loads, server.stdout):
        if message.get("id") == method:
            assert "result" in message, message
            result = message["result"]
        until = None if message.get("method") == until else until
        if result is not None and not until:
            return result
    raise AssertionError(f"the app server exited during {method}")
