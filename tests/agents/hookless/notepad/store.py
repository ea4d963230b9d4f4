"""The made-up agent keeps each session in `~/.notepad/<id>.json`."""

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import stamp

PARSER_VERSION = 1


def location(user_home):
    return data_folder(user_home, ".notepad", "NOTEPAD_HOME")


def sources(user_home):
    for path in sorted(location(user_home).glob("*.json")):
        yield Source("notepad", path.stem, str(path), stamp([str(path)]), (str(path),))
