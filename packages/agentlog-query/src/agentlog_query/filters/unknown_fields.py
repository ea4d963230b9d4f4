"""Telling the user that a term such as `commit:HEAD` is no filter, and is searched as text."""

from __future__ import annotations

import re
from collections.abc import Collection

from agentlog_query.errors import QueryError
from agentlog_query.filters.spelling import near_spellings
from agentlog_query.filters.syntax import FIELDS, parse_filter, unquoted_words

_LIKE_A_FIELD = r"-?([A-Za-z][A-Za-z_-]+):(?!:|//)(.+)"
# Addresses that have no `//`.
_ADDRESS_STARTS = ("localhost", "mailto", "tel", "data", "about")
# What other tools call the same thing. `{}` stands for the value.
_SYNONYMS = {
    "--commit {}": "commit commits sha rev revision range",
    "harness:{}": "client cli",
    "agent:{}": "persona subagent",
    "model:{}": "llm provider",
    "project:{}": "repo repository dir directory folder cwd workspace",
    "branch:{}": "ref",
    "file:{}": "path filename ext",
    "tool:{}": "command cmd",
    "cause:{}": "reason",
    "user:{}": "author person who owner email",
    "has:{}": "is",
    "outcome:{}": "status result state",
    "since:{}": "after from date day when newer",
    "until:{}": "before to older",
    "agentlog show {}": "session id",
}
_MEANT = {name: meant for meant, names in _SYNONYMS.items() for name in names.split()}


def unknown_field_notices(query: str, options: Collection[str] = ()) -> dict[str, str]:
    """Return a notice for each word that looks like a field but is none.

    `options` are those of the command that was given the filter, such as `--commit`.
    """
    notices = {}
    for word in unquoted_words(query):
        if not (match := re.fullmatch(_LIKE_A_FIELD, word)):
            continue
        name, value = match[1].lower(), match[2]
        # More colons make it a name of some other kind, such as `arn:aws:s3`.
        is_text = name in _ADDRESS_STARTS or (":" in value and name not in _MEANT)
        if name not in FIELDS and not is_text and _is_valid(query):
            notices[word] = (
                f"{match[1]}: is not a filter field, so {word} is searched as text."
                f" {_advice(name, value, options)}"
            )
    return notices


def _is_valid(query: str) -> bool:
    """A filter that is refused is not searched at all, and its error says why."""
    try:
        parse_filter(query)
    except QueryError:
        return False
    return True


def _advice(name: str, value: str, options: Collection[str]) -> str:
    known = {
        **{option.lstrip("-"): f"{option} {{}}" for option in options},
        **_MEANT,
        **{field: f"{field}:{{}}" for field in FIELDS},
    }
    # The whole name first, and then the parts of one such as `git_branch`.
    names = [each for each in (name, *re.split("[_-]", name)) if each in known]
    names = names or (near_spellings(name, known, 1) if len(name) > 4 else [])
    if not names:
        return f"The fields are {' '.join(f'{field}:' for field in FIELDS)}"
    meant = known[names[0]].format(value)
    if meant.startswith("--") and meant.partition(" ")[0] not in options:
        meant = f"agentlog log {meant}"
    return f"Did you mean `{meant}`?"
