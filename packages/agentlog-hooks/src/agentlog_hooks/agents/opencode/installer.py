"""Our plugin in a repository's `.opencode` folder."""

from __future__ import annotations

from agentlog_writer.checkouts import Checkout


def install(root: str, shared: bool) -> list[str]:
    return []


def uninstall(root: str) -> list[str]:
    return []


def installed(root: str) -> list[str]:
    return []


def advice(checkout: Checkout, cwd: str) -> list[str]:
    return []
