"""Each line of a file, with the session and the prompt that it came from."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.provenance._authors import line_authors
from agentlog_query.provenance._reading import read_text, split_text
from agentlog_query.provenance.paths import Location
from agentlog_query.provenance.reasons import Reasons
from agentlog_query.warehouse import Warehouse

# A prompt is repeated for each of its lines, and may be a pasted document. `why` gives all of it.
PROMPT_CHARS = 200


class BlamedLine(NamedTuple):
    """All but `line` and `text` is None unless a logged change is known to have written it."""

    line: int
    text: str
    session: str | None = None
    short_id: str | None = None
    agent: str | None = None
    at: int | None = None
    prompt: str | None = None
    commit: str | None = None


def blame(warehouse: Warehouse, location: Location) -> list[BlamedLine]:
    """Return a row for every line of a text file, as it is in the working tree.

    >>> blame(warehouse, locate(home, "src/auth.ts", os.getcwd()))[41].session
    """
    content = read_text(warehouse, location)
    reasons = Reasons(warehouse)
    facts: dict[int, tuple[str, str, str, int, str | None]] = {}
    rows = []
    authors = line_authors(warehouse, location, content)
    for number, (text, author) in enumerate(zip(split_text(content), authors), 1):
        if author is None:
            rows.append(BlamedLine(number, text))
            continue
        change, commit = author.change, author.version.commit
        if change.row not in facts:
            short_id, agent = warehouse.db.execute(
                "SELECT short_id, harness FROM session WHERE id = ?", (change.session,)
            ).fetchone()
            prompt = reasons.request(change.row).prompt
            facts[change.row] = (
                change.session,
                short_id,
                agent,
                change.at,
                prompt and prompt[:PROMPT_CHARS],
            )
        rows.append(BlamedLine(number, text, *facts[change.row], commit.id if commit else None))
    return rows
