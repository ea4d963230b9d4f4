"""Suggestions for a filter that matched nothing."""

from __future__ import annotations

import re
from itertools import chain

from agentlog_query.filters.spelling import near_spellings
from agentlog_query.filters.syntax import EXACT, quote
from agentlog_query.selection import Selection
from agentlog_query.store import Store

_KNOWN_VALUES = {
    "harness": "SELECT DISTINCT harness FROM session UNION ALL SELECT id FROM harness",
    "agent": "SELECT DISTINCT agent, harness FROM session",
    "model": "SELECT DISTINCT model FROM message",
    "project": "SELECT DISTINCT repo_root FROM session UNION ALL SELECT name FROM project",
    "user": "SELECT DISTINCT user, user_name FROM session UNION ALL SELECT 'me', NULL",
    "branch": "SELECT DISTINCT git_branch FROM message",
    "file": "SELECT DISTINCT path FROM file_change",
    "tool": "SELECT DISTINCT bare_name FROM tool_call",
}


def suggest_filter(store: Store, selection: Selection) -> list[str]:
    """Return `field:value` for each logged value that is a typo away from a typed one."""
    suggestions: list[str] = []
    for field, values, _ in selection.terms():
        if field in _KNOWN_VALUES:
            known = set(filter(None, chain(*store.db.execute(_KNOWN_VALUES[field]))))
            if field == "project":
                known = {re.split(r"[/\\]", root)[-1] for root in known}
            elif field == "model":
                known |= {part for model in known for part in re.split("[-/]", model)}
            elif field == "user":
                known |= {word for name in known for word in name.split()}
            lowered = {value.lower() for value in known}
            for value in (
                value for value in values if value.lower() not in lowered and value[0] != EXACT
            ):
                suggestions += (
                    f"{field}:{quote(v)}" for v in near_spellings(value, sorted(known), 2)
                )
    return suggestions
