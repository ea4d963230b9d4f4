"""What a hook starts once a session has ended in the repository that it names.

It indexes, so that the next read has nothing to do, and pushes if the user has switched that on.
"""

import os
import sys

from agentlog_cli.operations.destinations import load_auto_push
from agentlog_cli.operations.reading import open_warehouse
from agentlog_hooks.capture.health import describe_error, noting_errors, save_note
from agentlog_writer.home import Home, default_home

# No program that git starts may ask for a password, in a terminal or in a window.
_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}


def _push(home: Home, root: str) -> None:
    try:
        if auto := load_auto_push(home, root):
            from agentlog_cli.operations.sharing import push_unattended

            os.environ.update(_NO_PROMPTS)
            push_unattended(home, root, auto)
    except Exception as error:
        save_note(home, root, "push", "push", describe_error(error))


if __name__ == "__main__":
    with noting_errors(default_home(), None, "index"):
        open_warehouse(None).close()
    _push(default_home(), sys.argv[1])
