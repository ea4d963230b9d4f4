"""Copilot CLI's hooks. It reads every file in a folder, so ours have a file to themselves."""

from __future__ import annotations

import json
import os
from pathlib import Path

from agentlog_hooks.agents.copilot import store
from agentlog_hooks.agents.copilot.triggers import PHASES
from agentlog_hooks.installing.client_settings import (
    ALL_HOOKS_DISABLED,
    is_within,
    read_leniently,
    read_merged,
    start_elsewhere,
)
from agentlog_hooks.installing.hook_command import hook_command, is_hook_command
from agentlog_hooks.installing.hook_files import (
    refuse_committed_link,
    remove_hook_file,
    set_excluded,
)
from agentlog_hooks.installing.powershell_command import powershell_command
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.files import write_atomically
from agentlog_writer.home.typed_json import parse_typed_json

_HOOKS = ".github/hooks/agentlog.json"
_TIMEOUT_SECONDS = 10


def _entry(event: str) -> dict[str, object]:
    # The client awaits every hook. Any later one reads the other calls from the transcript.
    follows_call = event == "postToolUse"
    return {
        "type": "command",
        **({"matcher": "bash|powershell"} if follows_call else {}),
        "bash": hook_command("copilot", event, background=follows_call),
        "powershell": powershell_command("copilot", event),
        "timeoutSec": _TIMEOUT_SECONDS,
    }


def install(root: str, shared: bool) -> list[str]:
    refuse_committed_link(root, _HOOKS)
    path = Path(root, _HOOKS)
    hooks = _others_hooks(path)
    for event in PHASES:
        hooks.setdefault(event, []).append(_entry(event))
    set_excluded(root, _HOOKS, not shared)
    _write(path, hooks)
    return [_HOOKS]


def uninstall(root: str) -> list[str]:
    if not installed(root):
        return []
    refuse_committed_link(root, _HOOKS)
    path = Path(root, _HOOKS)
    if others := _others_hooks(path):
        _write(path, others)
    else:
        remove_hook_file(root, _HOOKS)
    set_excluded(root, _HOOKS, False)
    return [_HOOKS]


def installed(root: str) -> list[str]:
    path = Path(root, _HOOKS)
    return [_HOOKS] if path.is_file() and is_hook_command(json.dumps(read_leniently(path))) else []


def advice(checkout: Checkout, cwd: str) -> list[str]:
    own = store.location(None)
    settings = read_merged(
        own / "config.json",
        own / "settings.json",
        Path(checkout.top, ".github/copilot/settings.json"),
        Path(checkout.top, ".github/copilot/settings.local.json"),
    )
    lines = []
    if settings.get("disableAllHooks"):
        lines.append(ALL_HOOKS_DISABLED)
    if checkout.top != checkout.root and not installed(checkout.top):
        lines.append(start_elsewhere(checkout.root))
    if not _is_trusted(cwd):
        lines.append(
            f"it runs no hooks until you trust {checkout.top}:"
            " start it there and let it remember the folder"
        )
    return lines


def _is_trusted(folder: str) -> bool:
    if os.environ.get("COPILOT_ALLOW_ALL") == "true":
        return True
    trusted = read_leniently(store.location(None) / "config.json").get("trustedFolders")
    return isinstance(trusted, list) and any(is_within(folder, str(other)) for other in trusted)


def _others_hooks(path: Path) -> dict[str, list[object]]:
    """Return the entries that someone else has added to our file."""
    hooks = parse_typed_json(path.read_bytes(), path).get("hooks", {}) if path.exists() else {}
    if not (isinstance(hooks, dict) and all(isinstance(e, list) for e in hooks.values())):
        raise ConfigError(f'{path}: "hooks" must map each event to a list; mend or delete it')
    return {
        event: kept
        for event, entries in hooks.items()
        if (kept := [entry for entry in entries if not is_hook_command(json.dumps(entry))])
    }


def _write(path: Path, hooks: dict[str, list[object]]) -> None:
    content = {"version": 1, "hooks": hooks}
    if read_leniently(path) != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path.resolve(), json.dumps(content, indent=2).encode() + b"\n", 0o644)
