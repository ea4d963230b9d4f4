"""Attribution in the open Agent Trace format: https://github.com/cursor/agent-trace"""

from __future__ import annotations

import re
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from typing import Any
from urllib.parse import quote

from agentlog_format.times import from_ms
from agentlog_query.provenance._changes import ChangeFinder
from agentlog_query.provenance._git import Commit, added_lines, commits_named, files_at
from agentlog_query.provenance._trace import Trace
from agentlog_query.provenance.authorship import authors_of
from agentlog_query.provenance.commits import commit_parents, git_checkout
from agentlog_query.selection import Selection
from agentlog_query.sqlite.sql_parts import select_values
from agentlog_query.warehouse import Warehouse

_VERSION = "0.1.0"
_MAX_MODEL_CHARS = 250
# The format names a model as models.dev does, with its provider first.
_PROVIDERS = {"anthropic": "claude", "openai": r"gpt|o\d|codex", "google": "gemini"}
_CHANGED_PATHS = """
    SELECT DISTINCT path FROM session s JOIN file_change c ON c.session_id = s.id
    WHERE s.root_session_id IN ({})
"""


def trace_records(
    warehouse: Warehouse, selection: Selection, top_sessions: Collection[str]
) -> Iterator[dict[str, Any]]:
    """Yield what some sessions wrote: a record for each of the selection's commits, or for HEAD.

    A commit's record has the lines that it added. HEAD's has all that are there.
    """
    finder = ChangeFinder(warehouse, checkout := git_checkout(warehouse, selection.cwd))
    top = checkout.top
    for revision in selection.commits:
        for commit in commits_named(top, revision):
            if not commit.is_merge:
                parent = next(iter(commit_parents(top, commit.id)[commit.id]), None)
                yield from _record(
                    finder, commit, added_lines(top, parent, commit.id), top_sessions
                )
    if not selection.commits:
        (head,) = commit_parents(top, "HEAD")
        changed = warehouse.db.execute(*select_values(top_sessions).inside(_CHANGED_PATHS))
        paths = finder.with_later_names({path for (path,) in changed})
        whole = dict.fromkeys(paths.intersection(files_at(top, head)))
        yield from _record(finder, commits_named(top, head)[-1], whole, top_sessions)


def _record(
    finder: ChangeFinder,
    commit: Commit,
    positions: Mapping[str, Collection[int] | None],
    top_sessions: Collection[str],
) -> Iterator[dict[str, Any]]:
    """Yield nothing if the sessions wrote none of the lines. None stands for all of a file's."""
    files = []
    for path in sorted(positions):
        credits = Trace(finder, path, commit=commit.id).line_credits(positions[path])
        authors = authors_of(finder.warehouse, {credit.change.row for credit in credits.values()})
        numbers = defaultdict(list)
        for position in sorted(credits):
            if (author := authors[credits[position].change.row]).top_session in top_sessions:
                numbers[author.top_session, author.model].append(position + 1)
        if numbers:
            conversations = [_conversation(*key, lines) for key, lines in numbers.items()]
            files.append({"path": path, "conversations": conversations})
    if files:
        yield {
            "version": _VERSION,
            # The same attribution gets the same id, so that exporting twice doubles nothing.
            "id": str(uuid.uuid5(uuid.NAMESPACE_URL, ascii((commit.id, files)))),
            "timestamp": from_ms(commit.committed_at // 1000 * 1000).isoformat(),
            "vcs": {"type": "git", "revision": commit.id},
            "tool": {"name": "agentlog"},
            "files": files,
        }


def _conversation(session: str, model: str | None, numbers: list[int]) -> dict[str, Any]:
    runs = (list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return {
        "url": f"agentlog://session/{quote(session, safe=':')}",
        "contributor": {"type": "ai", **({"model_id": _model_id(model)} if model else {})},
        "ranges": [{"start_line": run[0][1], "end_line": run[-1][1]} for run in runs],
    }


def _model_id(model: str) -> str:
    known = (f"{name}/" for name, start in _PROVIDERS.items() if re.match(start, model))
    return (("" if "/" in model else next(known, "")) + model)[:_MAX_MODEL_CHARS]
