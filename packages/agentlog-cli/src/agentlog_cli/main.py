"""The entry point. A hook is handled here, so that it never imports click."""

from __future__ import annotations

import gc
import os
import sys

# Imports and rows make many objects and hardly any garbage; the default is 700.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if sys.platform == "win32":
        # Windows would otherwise prefer a `git.exe` that came with the repository.
        os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112
    try:
        if sys.argv[1:2] == ["hook"]:
            from agentlog_cli.operations.hook import handle_hook

            handle_hook(sys.argv[2:])
        else:
            from agentlog_cli.app import run

            run()
    finally:
        # Skips the garbage collections at exit, a tenth of a short command's time.
        gc.freeze()
