"""Sessions as one page that needs no other file, no script and no network."""

from __future__ import annotations

import hashlib
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment
from markupsafe import Markup

from agentlog_cli.render.html.templating import LOADER, prepare
from agentlog_query.conversation import ConversationEntry
from agentlog_query.history import History
from agentlog_query.sessions import SessionInfo, SessionSetup
from agentlog_query.usage.totals import UsageTotals

# Each level nests several elements, and browsers flatten a page that is too deep.
_MAX_DEPTH = 12


class Thread(NamedTuple):
    """Each entry comes with the subagent to show inside it, if there is one."""

    anchor: str
    session: SessionInfo
    setup: SessionSetup
    usage: UsageTotals
    entries: Iterator[tuple[ConversationEntry, Thread | None]]


def document(
    history: History, session_ids: Sequence[str], mask: Callable[[Any], Any]
) -> Iterator[str]:
    """Yield the page in pieces. A subagent is shown in the call that started it, else after."""
    anchors = {session_id: f"s{number}" for number, session_id in enumerate(session_ids, 1)}

    def thread(session_id: str, depth: int) -> Thread:
        facts = (
            history.session(session_id),
            history.session_setup(session_id),
            history.session_usage([session_id])[session_id],
        )
        return Thread._make((anchors.pop(session_id), *mask(facts), entries(session_id, depth)))

    def entries(session_id: str, depth: int) -> Iterator[tuple[ConversationEntry, Thread | None]]:
        for entry in history.conversation(session_id):
            child = entry.call.child if entry.call and depth < _MAX_DEPTH else None
            yield mask(entry), thread(child, depth + 1) if child and child in anchors else None

    threads = (thread(session_id, 0) for session_id in session_ids if session_id in anchors)
    static = files(__package__) / "static"
    style = "".join((static / name).read_text("utf-8") for name in ("base.css", "thread.css"))
    template = prepare(Environment(loader=LOADER)).get_template("document.html")
    return template.generate(
        first=next(threads, None),
        others=threads,
        style=Markup(style),
        style_hash=b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
