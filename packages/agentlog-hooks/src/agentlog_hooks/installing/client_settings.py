"""Reading a client's own settings, in order to say what keeps hooks from running."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentlog_writer.errors import ConfigError
from agentlog_writer.home.paths import on_disk
from agentlog_writer.home.typed_json import parse_typed_json

ALL_HOOKS_DISABLED = 'no hook runs while its settings have "disableAllHooks": true; remove that'


def start_elsewhere(root: str) -> str:
    return f"it loads no hooks when started here; start it in {root}"


def trust_first(folder: str) -> str:
    return f"it runs no hooks until you trust {folder}: start it there and let it remember that"


def read_client_settings(*paths: Path) -> dict[str, Any]:
    """Merge settings files so that later ones win. Skip a broken one: the client reports that."""
    settings: dict[str, Any] = {}
    for path in paths:
        with suppress(OSError, ConfigError):
            settings.update(parse_typed_json(path.read_bytes(), path))
    return settings


def section(settings: dict[str, Any], name: str) -> dict[str, Any]:
    """Return the object under a key; an empty one if anything else is there."""
    found = settings.get(name)
    return found if isinstance(found, dict) else {}


def resolves_within(folder: str, other: str) -> bool:
    """Tell whether a folder is `other` or lies under it, following symlinks."""
    return Path(on_disk(folder)).is_relative_to(on_disk(other))


def is_listed_as_trusted(folder: str, file: Path) -> bool:
    """Read Gemini CLI's list of trusted folders. The longest rule that covers a folder decides."""
    rules = read_client_settings(file)
    for path in sorted(rules, key=len, reverse=True):
        covered = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if resolves_within(folder, covered):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False
