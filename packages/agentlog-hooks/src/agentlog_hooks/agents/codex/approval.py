"""What the user has allowed Codex to run. We only read it: only the user may approve."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
from typing import Any

from agentlog_hooks.agents.codex import store
from agentlog_hooks.installing.client_settings import section
from agentlog_hooks.installing.hook_command import is_hook_command
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import Checkout

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_DEFAULT_TIMEOUTS = {"session_end": 1, "interrupt": 1}
_DEFAULT_TIMEOUT = 600


class UserConfig:
    """The user's `config.toml`. Raises ConfigError if it is not valid TOML."""

    def __init__(self) -> None:
        self.path = store.location(None) / "config.toml"
        try:
            text = self.path.read_text(encoding="utf-8-sig") if self.path.exists() else ""
            self._settings = tomllib.loads(text)
        except (OSError, ValueError) as error:
            raise ConfigError(f"{self.path} cannot be read ({error}); mend it") from None

    def feature_switched_off(self) -> str | None:
        features = section(self._settings, "features")
        return next((key for key in ("hooks", "codex_hooks") if features.get(key) is False), None)

    def trusts(self, checkout: Checkout) -> bool:
        projects = _by_path(section(self._settings, "projects"))
        levels = (section(projects, _normalised(top)).get("trust_level") for top in checkout[:2])
        return "trusted" in levels

    def hook_states(self, hooks_file: str, settings: dict[str, Any]) -> set[str]:
        """Return which of `approved`, `unapproved` and `disabled` our hooks in a file are."""
        saved, states = _by_path(section(section(self._settings, "hooks"), "state")), set()
        for name in section(settings, "hooks"):
            event = re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()
            for position, group in enumerate(_list(settings["hooks"], name)):
                for index, handler in enumerate(_list(group, "hooks")):
                    if isinstance(handler, dict) and is_hook_command(handler.get("command")):
                        state = section(
                            saved, _normalised(f"{hooks_file}:{event}:{position}:{index}")
                        )
                        states.add(_state(state, _hash(event, group, handler)))
        return states


def _state(saved: dict[str, Any], current_hash: str) -> str:
    if saved.get("enabled") is False:
        return "disabled"
    return "approved" if saved.get("trusted_hash") == current_hash else "unapproved"


def _hash(event: str, group: dict[str, Any], handler: dict[str, Any]) -> str:
    """Return what Codex saves on approving a hook: a digest of it with its defaults filled in."""
    handler = {"async": False, "timeout": _DEFAULT_TIMEOUTS.get(event, _DEFAULT_TIMEOUT), **handler}
    if (on_windows := handler.pop("commandWindows", None)) and os.name == "nt":
        handler["command"] = on_windows
    hook = {**group, "event_name": event, "hooks": [handler]}
    text = json.dumps(hook, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _list(parent: Any, key: str) -> list[Any]:
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, list) else []


def _by_path(table: dict[str, Any]) -> dict[str, Any]:
    return {_normalised(key): value for key, value in table.items()}


def _normalised(path: str) -> str:
    """On Windows the client saves paths in another case, or with the prefix for long ones."""
    return os.path.normcase(os.path.normpath(path.removeprefix("\\\\?\\")))
