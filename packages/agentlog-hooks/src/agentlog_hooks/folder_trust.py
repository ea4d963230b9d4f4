"""Reading what a client's own settings say of a folder, in order to give advice."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from agentlog_writer.errors import ConfigError
from agentlog_writer.files import parse_typed_json


def read_leniently(path: Path) -> dict[str, Any]:
    """Return a client's settings, or none if they cannot be read: the client reports that."""
    try:
        return parse_typed_json(path.read_bytes(), path)
    except (OSError, ConfigError):
        return {}


def is_within(folder: str, other: str) -> bool:
    """Tell whether a folder is `other` or lies under it, following links."""
    return Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(other))
