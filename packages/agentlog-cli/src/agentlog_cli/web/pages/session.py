"""One session: its heading, its turns, and its conversation a chunk at a time."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import takewhile

from flask import Response, redirect, render_template
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from agentlog_cli.operations.resume import resumption
from agentlog_cli.render.html.document import document
from agentlog_cli.web.pages.sessions import search_as_typed
from agentlog_cli.web.panels import current_history, current_params, macro, panel, routes
from agentlog_cli.web.params import PAGE_ROWS, PageParams, address, session_address
from agentlog_format.times import now_ms
from agentlog_query.conversation import ConversationChunk, ConversationEntry
from agentlog_query.errors import NotFoundError
from agentlog_query.history import History
from agentlog_query.reports.timeline import TimelineTurn
from agentlog_query.sessions import SessionInfo
from agentlog_writer.errors import AgentlogError

CHUNK_LENGTH = 50
# A longer outline is rendered after the page is sent, so that the page is not delayed.
_MAX_TURNS_AT_ONCE = 100
_LONGEST_RUN_MS = 3_600_000


@routes.get("/sessions/<path:typed>")
def session_page(typed: str) -> ResponseReturnValue:
    history, params = current_history(), current_params()
    session_id = history.find_session(typed, params.root)
    if session_id != typed:
        return redirect(params.link_keeping_all(session_address(session_id)))
    session = history.session(session_id)
    for_panels = PageParams(params.root, {"session": session_id, "wait": params["wait"]})
    focus = _focus(history, session_id, params)
    start = focus[0] if focus else params.number("start")
    return render_template(
        "session.html",
        session=session,
        params=for_panels,
        query=params["q"],
        head=_heading(history, for_panels),
        chunk=_chunk(history, session, start - start % CHUNK_LENGTH, focus, bool(params["mark"])),
        is_lost=not focus and bool(params["at"] or params["turn"]),
        has_many_turns=session.prompts > _MAX_TURNS_AT_ONCE,
    )


@routes.get("/export/<path:typed>")
def export(typed: str) -> Response:
    history, params = current_history(), current_params()
    ids = history.with_subagents(history.find_session(typed, params.root))
    mask = history.masker(ids).mask if params["share"] else lambda row: row
    html = "".join(document(history, ids, mask))
    short_id = "".join(filter(str.isalnum, ascii(history.session(ids[0]).short_id)))
    saved_as = f"attachment; filename=session-{short_id}.html"
    return Response(html, headers={"Content-Disposition": saved_as})


def _focus(history: History, session_id: str, params: PageParams) -> list[int]:
    """Return the positions of the message, call, turn, end or prompt that the address names."""
    record = f"{session_id}/{params['at']}" if params["at"] else None
    if params["end"]:
        return [max(history.count_positions(session_id) - 1, 0)]
    if params["turn"]:
        turns = {turn.turn: turn.message for turn in history.turns(session_id)}
        record = turns.get(params.number("turn"))
    elif params["behind"]:
        record = history.prompt_before_change(session_id, params.number("behind"), record)
    # A reply's link is to its words, not to the reasoning before them.
    return history.find_positions(session_id, record, params["part"] or "text") if record else []


@panel("heading", is_cached=False)
def _heading(history: History, params: PageParams) -> Markup:
    session = history.session(params["session"])
    session_id, resume, parent = session.session, None, None
    with suppress(AgentlogError):
        resume = resumption(history, session_id).command
    with suppress(NotFoundError):
        parent = history.session(session.parent) if session.parent else None
    return macro(
        "conversation.html",
        "heading",
        session,
        parent=parent,
        setup=history.session_setup(session_id),
        usage=history.session_usage([session_id])[session_id],
        labels=history.session_labels(session_id),
        resume=resume,
        who=history.people(params.root, [session_id]).get(session_id),
    )


def _chunk(
    history: History, session: SessionInfo, start: int, focus: list[int], is_hit: bool = False
) -> Markup:
    chunk = history.conversation_chunk(session.session, start, CHUNK_LENGTH)
    return macro(
        "conversation.html",
        "chunk",
        session,
        chunk,
        running=_running_calls(session, chunk),
        origins=[] if start else list(map(history.session, history.copied_from(session.session))),
        is_hit=is_hit,
        length=CHUNK_LENGTH,
        focus=focus,
        file_link=partial(_file_link, session),
        entry_name=_entry_name,
    )


def _running_calls(session: SessionInfo, chunk: ConversationChunk) -> set[str]:
    """Return the calls with no result that end a session which was active lately."""
    if chunk.stop < chunk.total or now_ms() - session.ended_at > _LONGEST_RUN_MS:
        return set()
    last = takewhile(lambda pair: pair[1].kind not in ("user", "assistant"), chunk.entries[::-1])
    return {entry.call.id for _, entry in last if entry.call and entry.call.status == "pending"}


def _entry_name(position: int | None, entry: ConversationEntry) -> str:
    """Return a key for an entry in its chunk that stays the same as the session grows."""
    files = (change.file for change in entry.changes)
    return ":".join((str(entry.at), *files)) if position is None else str(position)


def _file_link(session: SessionInfo, path: str) -> str:
    return address("/file", repository=session.project, path=path)


@panel("chunk", is_cached=False)
def _chunk_panel(history: History, params: PageParams) -> Markup:
    session = history.session(params["session"])
    return _chunk(history, session, params.number("start"), [])


@panel("subagent", is_cached=False)
def _subagent(history: History, params: PageParams) -> Markup:
    session = history.session(params["session"])
    return macro("conversation.html", "subagent", session, _chunk(history, session, 0, []))


@panel("entry", is_cached=False)
def _entry(history: History, params: PageParams) -> Markup:
    session = history.session(params["session"])
    chunk = history.conversation_chunk(session.session, params.number("start"), CHUNK_LENGTH)
    for position, entry in chunk.entries:
        if _entry_name(position, entry) == params["name"]:
            return macro(
                "thread.html", "body", entry, partial(_file_link, session), bool(params["hit"])
            )
    raise NotFoundError("this part of the session is gone")


@panel("matches")
def _matches(history: History, params: PageParams) -> Markup:
    """The browser's own search sees only the chunks that have been fetched."""
    if not params["q"].strip():
        return Markup()
    top = history.top_session(params["session"])
    _, hits = search_as_typed(history, params, PAGE_ROWS, within=top)
    return macro("session_list.html", "matches", hits, params["q"], history.session(top))


@panel("outline")
def _outline(history: History, params: PageParams) -> Markup:
    session = history.session(params["session"])
    return macro(
        "outline.html",
        "outline",
        session,
        turns=history.turns(session.session),
        below=list(history.tree(session.session))[1:],
        servers=history.session_setup(session.session).servers,
    )


@panel("turn")
def _turn(history: History, params: PageParams) -> Markup:
    session_id, number = params["session"], params.number("turn")
    rows = [row for row in history.timeline(session_id) if row.turn == number]
    if not (rows and isinstance(rows[0], TimelineTurn)):
        raise NotFoundError("this turn is gone")
    context = history.context_split(session_id, number)
    return macro("outline.html", "turn", rows[0], rows[1:], context)
