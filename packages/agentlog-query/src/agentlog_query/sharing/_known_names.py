"""Finding the names of the home folders that some sessions mention."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentlog_query.sharing._common_names import GENERIC_ACCOUNTS, NAMES_THAT_ARE_WORDS
from agentlog_query.sharing._patterns import ANY_HOME, decoded
from agentlog_query.warehouse import Warehouse

# Each name slows the masking of every text. Rarer ones are still masked as `/home/NAME`.
_MAX_NAMES = 100
# Up to this length a name could be any abbreviation or variable.
_MAX_ABBREVIATION_BYTES = 3
_FOLDERS = "SELECT project_dir, repo_root, worktree FROM session WHERE id = ?"
_BRANCHES = "SELECT DISTINCT git_branch FROM message WHERE session_id = ? AND git_branch NOTNULL"
_TEXTS = """
    SELECT text FROM part WHERE session_id = ?1
    UNION ALL SELECT input_json FROM tool_call WHERE session_id = ?1
    UNION ALL SELECT path FROM file_change WHERE session_id = ?1
    UNION ALL SELECT diff FROM file_change WHERE session_id = ?1
    UNION ALL SELECT data_json FROM event WHERE session_id = ?1
"""


class KnownNames(NamedTuple):
    # The names of home folders.
    homes: list[str]
    # Those that may be a person's.
    personal: list[str]
    # The personal ones that a session ran under, and that cannot be an ordinary word.
    distinctive: list[str]
    # The personal ones that a path in some text has, and that hold a digit or punctuation.
    mentioned: list[str]
    # The branches that start with a personal name, as in `mark/fix-login`.
    branches: list[str]


def current_user_home() -> str:
    return os.path.expanduser("~").rstrip("/\\")


def find_names(warehouse: Warehouse, session_ids: Sequence[str]) -> KnownNames:
    """Read the whole sessions first, since a name may appear alone before it appears in a path."""

    def values(query: str) -> Iterator[str]:
        for session_id in session_ids:
            for row in warehouse.db.execute(query, (session_id,)):
                yield from filter(None, row)

    # A folder that an agent ran in is a real one. In text, `/home/settings` may be a web route.
    found = (ANY_HOME.match(folder) for folder in {current_user_home(), *values(_FOLDERS)})
    certain = {name for match in found if match and (name := _name(match))} | _current_login()
    mentions: Counter[str] = Counter()
    with_subfolder: set[str] = set()
    for text in values(_TEXTS):
        for match in ANY_HOME.finditer(text) if "home" in text or "users" in text.lower() else ():
            if name := _name(match):
                mentions[name] += 1
                if text.startswith(("/", "\\", "%"), match.end()):
                    with_subfolder.add(name)
    by_frequency = (name for name, _ in mentions.most_common())
    homes = list(dict.fromkeys((*sorted(certain), *by_frequency)))[:_MAX_NAMES]
    personal = [
        name for name in homes if name.lower() not in GENERIC_ACCOUNTS and not name.isdigit()
    ]
    not_words = list(filter(_cannot_be_a_word, personal))
    distinctive = [name for name in not_words if name in certain]
    mentioned = [name for name in not_words if name in with_subfolder and not name.isalpha()]
    starts = tuple(name + mark for name in personal if name not in distinctive for mark in "/-_")
    branches = sorted({branch for branch in values(_BRANCHES) if branch.startswith(starts)})
    return KnownNames(homes, personal, distinctive, mentioned, branches)


def _name(home: re.Match[str]) -> str | None:
    """Return None for what is not a name, such as `$USER` or `...`."""
    name = re.match(r"[^\W_][\w. -]*", decoded(home[str(home.lastgroup)]))
    return name[0].rstrip("._ -") if name else None


def _current_login() -> set[str]:
    """A home may lie anywhere, as in `/data/NAME`. It is then known by the login name."""
    logins = {os.environ.get(variable) for variable in ("USER", "LOGNAME", "USERNAME")}
    return {name for name in (os.path.basename(current_user_home()),) if name and name in logins}


def _cannot_be_a_word(name: str) -> bool:
    # Three Chinese or Korean characters make a whole name, and take nine bytes.
    return (
        len(name.encode("utf-8", "replace")) > _MAX_ABBREVIATION_BYTES
        and name.lower() not in NAMES_THAT_ARE_WORDS
    )
