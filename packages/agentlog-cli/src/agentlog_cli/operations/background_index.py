"""What a hook starts once a session has ended, so that the next read has nothing to index."""

from agentlog_cli.operations.reading import open_warehouse
from agentlog_hooks.capture.health import noting_errors
from agentlog_writer.home import default_home

if __name__ == "__main__":
    with noting_errors(default_home(), None, "index"):
        open_warehouse(None).close()
