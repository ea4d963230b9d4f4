"""Agents' settings files in a repository: safe from committed links, and removed cleanly."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentlog_hooks.installing._json_text import rewrite
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.files import write_atomically
from agentlog_writer.home.git import try_git
from agentlog_writer.home.typed_json import parse_typed_json


def read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def read_json(path: Path) -> dict[str, Any]:
    return parse_typed_json(read(path), path)


def write_json(
    root: str, name: str, new: dict[str, Any], *, remove: bool = False, empty: object = None
) -> None:
    """Make a JSON file hold `new`, and keep its comments and layout.

    `empty` is what a file with no settings holds, if that is more than `{}`.
    """
    refuse_committed_link(root, name)
    content = read(path := Path(root, name))
    old, encoding = parse_typed_json(content, path), json.detect_encoding(content)
    try:
        text = content.decode(encoding, "surrogateescape")
        text = rewrite(text if text.strip() else "{}\n", old, new)
        changed = text.encode(encoding, "surrogateescape")
        is_right = parse_typed_json(changed, path) == new
    except (ConfigError, LookupError, UnicodeError):
        is_right = False
    if not is_right:
        raise ConfigError(f"{path} is in a form we cannot edit safely; save it as JSON")
    if remove:
        remove_file(root, name)
    else:
        write(root, name, changed, is_empty="".join(text.split()) == _compact(empty or {}))


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def write(root: str, name: str, content: bytes, *, is_empty: bool) -> None:
    """Replace a file. One that is left empty goes, unless it is a symlink or git tracks it."""
    path = Path(root, name)
    if is_empty and not path.is_symlink() and not try_git(root, "ls-files", name):
        remove_file(root, name)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path.resolve(), content, 0o644)


def refuse_committed_link(root: str, name: str) -> None:
    """Raise ConfigError if a committed symlink puts a file outside its repository.

    A symlink that the user made is followed.
    """
    path = Path(root, name)
    if path.resolve().is_relative_to(Path(root).resolve()):
        return
    steps = (Path(name), *Path(name).parents)
    links = [step.as_posix() for step in steps if Path(root, step).is_symlink()]
    if links and try_git(root, "ls-files", "--", *links):
        raise ConfigError(f"{path} leads out of the repository by a committed link; replace that")


def remove_file(root: str, name: str) -> None:
    """Remove a file, and the folders on the way to it that this leaves empty."""
    Path(root, name).unlink()
    with suppress(OSError):
        for folder in list(Path(name).parents)[:-1]:
            Path(root, folder).rmdir()
