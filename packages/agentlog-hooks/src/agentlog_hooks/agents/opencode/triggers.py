"""What our plugin sends."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentlog_hooks.contracts import Trigger


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    return None
