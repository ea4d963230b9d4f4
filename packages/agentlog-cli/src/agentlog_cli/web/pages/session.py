"""One session: its heading, its turns, and its conversation a stretch at a time."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from flask import Blueprint, Response, redirect, render_template
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from agentlog_cli.operations.resume import resumption
from agentlog_cli.render.html.document import document
from agentlog_cli.web.asked import PAGE_ROWS, Asked, address, session_address
from agentlog_cli.web.pages.sessions import search_as_typed
from agentlog_cli.web.panels import current_asked, current_warehouse, macro, panel
from agentlog_query.conversation import Entry, count_places, find_places, read_stretch
from agentlog_query.errors import NotFoundError
from agentlog_query.labelling.results import session_labels
from agentlog_query.provenance.logged import prompt_before_change
from agentlog_query.reports.session_outline import context_split, outline_turns, session_setting
from agentlog_query.reports.session_tree import session_tree
from agentlog_query.reports.timeline import Turn, read_timeline
from agentlog_query.sessions import (
    SessionInfo,
    describe_session,
    find_session,
    top_session,
    with_subagents,
)
from agentlog_query.sharing import Masker
from agentlog_query.usage.totals import session_usage
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError

routes = Blueprint("session", __name__)

STRETCH = 50
# Drawing more turns than this would hold up the page.
_MOST_TURNS_AT_ONCE = 100


@routes.get("/sessions/<path:typed>")
def page(typed: str) -> ResponseReturnValue:
    warehouse, asked = current_warehouse(), current_asked()
    session_id = find_session(warehouse, typed, asked.root)
    if session_id != typed:
        return redirect(asked.again(session_address(session_id)))
    session = describe_session(warehouse, session_id)
    focus = _focus(warehouse, session_id, asked)
    start = focus[0] if focus else asked.number("start")
    return render_template(
        "session.html",
        session=session,
        asked=Asked(asked.root, {"session": session_id, "wait": asked["wait"]}),
        query=asked["q"],
        head=_heading(warehouse, session),
        stretch=_stretch(warehouse, session, start - start % STRETCH, focus),
        has_many_turns=session.prompts > _MOST_TURNS_AT_ONCE,
    )


@routes.get("/export/<path:typed>")
def export(typed: str) -> Response:
    warehouse, asked = current_warehouse(), current_asked()
    ids = with_subagents(warehouse, find_session(warehouse, typed, asked.root))
    mask = Masker(warehouse, ids).mask if asked["share"] else lambda row: row
    html = "".join(document(warehouse, ids, mask))
    short_id = "".join(filter(str.isalnum, ascii(describe_session(warehouse, ids[0]).short_id)))
    saved_as = f"attachment; filename=session-{short_id}.html"
    return Response(html, headers={"Content-Disposition": saved_as})


def _focus(warehouse: Warehouse, session_id: str, asked: Asked) -> list[int]:
    """An address may name a message or call, a turn, the end, or the prompt behind a change."""
    record = f"{session_id}/{asked['at']}" if asked["at"] else None
    if asked["end"]:
        return [max(count_places(warehouse, session_id) - 1, 0)]
    if asked["turn"]:
        turns = {turn.turn: turn.message for turn in outline_turns(warehouse, session_id)}
        record = turns.get(asked.number("turn"))
    elif asked["behind"]:
        record = prompt_before_change(warehouse, session_id, asked.number("behind"), record)
    return find_places(warehouse, session_id, record) if record else []


def _heading(warehouse: Warehouse, session: SessionInfo) -> Markup:
    session_id, resume, parent = session.session, None, None
    with suppress(AgentlogError):
        resume = resumption(warehouse, session_id).command
    with suppress(NotFoundError):
        parent = describe_session(warehouse, session.parent) if session.parent else None
    return macro(
        "conversation.html",
        "heading",
        session,
        parent=parent,
        setting=session_setting(warehouse, session_id),
        usage=session_usage(warehouse, [session_id])[session_id],
        labels=session_labels(warehouse, session_id),
        resume=resume,
    )


def _stretch(warehouse: Warehouse, session: SessionInfo, start: int, focus: list[int]) -> Markup:
    return macro(
        "conversation.html",
        "stretch",
        session,
        read_stretch(warehouse, session.session, start, STRETCH),
        length=STRETCH,
        focus=focus,
        file_link=partial(_file_link, session),
        entry_name=_entry_name,
    )


def _entry_name(place: int | None, entry: Entry) -> str:
    """Return what finds an entry in its stretch, even after others have come in before it."""
    files = (change.file for change in entry.changes)
    return ":".join((str(entry.at), *files)) if place is None else str(place)


def _file_link(session: SessionInfo, path: str) -> str:
    return address("/file", repository=session.repo_root, path=path)


@panel("heading", is_kept=False)
def _heading_panel(warehouse: Warehouse, asked: Asked) -> Markup:
    return _heading(warehouse, describe_session(warehouse, asked["session"]))


@panel("stretch", is_kept=False)
def _stretch_panel(warehouse: Warehouse, asked: Asked) -> Markup:
    session = describe_session(warehouse, asked["session"])
    return _stretch(warehouse, session, asked.number("start"), [])


@panel("subagent", is_kept=False)
def _subagent(warehouse: Warehouse, asked: Asked) -> Markup:
    session = describe_session(warehouse, asked["session"])
    return macro("conversation.html", "subagent", session, _stretch(warehouse, session, 0, []))


@panel("entry", is_kept=False)
def _entry(warehouse: Warehouse, asked: Asked) -> Markup:
    session = describe_session(warehouse, asked["session"])
    stretch = read_stretch(warehouse, session.session, asked.number("start"), STRETCH)
    for place, entry in stretch.entries:
        if _entry_name(place, entry) == asked["name"]:
            return macro("thread.html", "body", entry, partial(_file_link, session))
    raise NotFoundError("this part of the session is gone")


@panel("matches")
def _matches(warehouse: Warehouse, asked: Asked) -> Markup:
    """The browser's own search sees only the stretches that have been fetched."""
    if not asked["q"].strip():
        return Markup()
    top = top_session(warehouse, asked["session"])
    _, hits = search_as_typed(warehouse, asked, PAGE_ROWS, within=top)
    return macro("session_list.html", "matches", hits)


@panel("outline")
def _outline(warehouse: Warehouse, asked: Asked) -> Markup:
    session = describe_session(warehouse, asked["session"])
    return macro(
        "outline.html",
        "outline",
        session,
        turns=outline_turns(warehouse, session.session),
        below=list(session_tree(warehouse, session.session))[1:],
        servers=session_setting(warehouse, session.session).servers,
    )


@panel("turn")
def _turn(warehouse: Warehouse, asked: Asked) -> Markup:
    session_id, number = asked["session"], asked.number("turn")
    rows = [row for row in read_timeline(warehouse, session_id) if row.turn == number]
    if not (rows and isinstance(rows[0], Turn)):
        raise NotFoundError("this turn is gone")
    context = context_split(warehouse, session_id, number)
    return macro("outline.html", "turn", rows[0], rows[1:], context)
