"""Each line of a file, with the session and the prompt that it came from."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from agentlog_query.provenance._changes import ChangeFinder, StoredChange
from agentlog_query.provenance._trace import Trace
from agentlog_query.provenance.paths import Location, line_positions, read_text, text_lines
from agentlog_query.provenance.reasons import Reasons
from agentlog_query.warehouse import Warehouse

# A prompt is repeated for each of its lines, and may be a pasted document. `why` gives all of it.
PROMPT_CHARS = 200
_SESSION = "SELECT short_id, harness, user, user_name FROM session WHERE id = ?"


class BlamedLine(NamedTuple):
    """All but `line` and `text` is None unless a logged change is known to have written it."""

    line: int
    text: str
    session: str | None = None
    short_id: str | None = None
    agent: str | None = None
    user: str | None = None
    user_name: str | None = None
    at: int | None = None
    prompt: str | None = None
    commit: str | None = None


def blame(warehouse: Warehouse, location: Location, lines: range | None = None) -> list[BlamedLine]:
    """Return a row for every line of a text file as it is in the working tree, or for some.

    >>> blame(warehouse, locate(home, "src/auth.ts", os.getcwd()))[41].session
    """
    content = read_text(warehouse, location)
    trace = Trace(ChangeFinder(warehouse, location.checkout), location.path, content)
    reasons = Reasons(warehouse)

    @cache
    def facts(change: StoredChange) -> tuple[Any, ...]:
        who = warehouse.db.execute(_SESSION, (change.session,)).fetchone()
        prompt = reasons.request(change.row).prompt
        return change.session, *who, change.at, prompt and prompt[:PROMPT_CHARS]

    rows = [BlamedLine(number, text) for number, text in enumerate(text_lines(content), 1)]
    positions = line_positions(location.path, lines, len(rows))
    for n, (change, version) in trace.line_credits(positions).items():
        commit = trace.history.versions[version].commit
        rows[n] = BlamedLine._make((n + 1, rows[n].text, *facts(change), commit and commit.id))
    return rows[positions.start : positions.stop]
