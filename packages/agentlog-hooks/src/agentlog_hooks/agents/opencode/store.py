"""Where OpenCode keeps its sessions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from agentlog_hooks.contracts import Source

PARSER_VERSION = 1


def location(home: Path | None) -> Path:
    if home is None and (moved := os.environ.get("XDG_DATA_HOME")):
        return Path(moved, "opencode")
    return (home or Path.home()) / ".local" / "share" / "opencode"


def sources(home: Path | None) -> Iterator[Source]:
    return iter(())


def find(locator: str) -> list[Source]:
    return []
