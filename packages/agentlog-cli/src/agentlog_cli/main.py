"""The entry point. Hooks leave here before click is imported."""

from __future__ import annotations

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        from agentlog_cli.operations.hook import handle_hook

        handle_hook(sys.argv[2:])
    else:
        from agentlog_cli.app import run

        run()
