"""A brief as Markdown. All logged text goes through `inert_markdown` or a code span."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from agentlog_cli.output import count, minute, one_line
from agentlog_cli.render.figures import cost_text
from agentlog_cli.render.inert_markdown import block_quote, inline
from agentlog_cli.render.markdown import code_span
from agentlog_query.briefing.contents import (
    Brief,
    ChangedFile,
    Check,
    Published,
    Quote,
    SessionBrief,
    Work,
)
from agentlog_query.briefing.excerpts import GAP
from agentlog_query.usage.totals import UsageTotals

_SPEAKERS = {"reply": "Agent", "correction": "User, stopping the agent"}
_OUTCOMES = {
    "passed": "Passed",
    "failed": "Failed",
    "unknown": "Result unknown",
    "outdated": "Out of date",
}
_ENDINGS = {
    "interrupted": "The user stopped the last turn.",
    "unfinished": "The last turn has no closing reply.",
}
_STATUSES = {"started": " (started)", "blocked": " (blocked)"}
_PLURALS = {"reply": "replies"}
# A longer remark keeps its own lines.
_INLINE_CHARS = 400
_ID_CHARS = 40

# A title, and the lines under it.
_Section = tuple[str, list[str]]


def brief_markdown(brief: Brief, read_more: str) -> str:
    """`read_more` tells how to read on. `{id}` and `{turns}` in it stand for a session's."""
    is_one = brief.session_count == len(brief.sessions) == 1
    blocks = _one_session(brief) if is_one else _many_sessions(brief)
    return "\n\n".join(filter(None, (*blocks, _closing(brief, read_more)))) + "\n"


def _one_session(brief: Brief) -> Iterator[str]:
    (session,) = brief.sessions
    yield f"# {_title(session)}"
    yield _facts(session, is_alone=True, shows_agent=True)
    if brief.work:
        session = session._replace(work=brief.work, left_out=session.left_out | brief.left_out)
    yield from ("\n".join((f"## {title}", *lines)) for title, lines in _sections(session))


def _many_sessions(brief: Brief) -> Iterator[str]:
    when = _period(brief.started_at, brief.ended_at)
    agents = {one_line(session.agent, _ID_CHARS) for session in brief.sessions}
    is_one_agent = len(agents) == 1 and len(brief.sessions) == brief.session_count
    noun = f"{inline(agents.pop()) if is_one_agent else 'agent'} session"
    yield f"{count(brief.session_count, noun)}, {when}, {_cost(brief.usage)}."
    # What all have in common is not repeated for each.
    shows_project = not brief.work and len({session.project for session in brief.sessions}) > 1
    titles_only = []
    for session in brief.sessions:
        if sections := _sections(session):
            facts = _facts(
                session, is_alone=False, shows_agent=not is_one_agent, shows_project=shows_project
            )
            yield f"## {_title(session)}\n{facts}"
            yield from (_labelled(title, lines) for title, lines in sections)
        else:
            titles_only.append(f"- {_id(session)} {_title(session)}")
    if titles_only:
        heading = "## Other sessions" if len(titles_only) < len(brief.sessions) else "## Sessions"
        yield "\n".join((heading, *titles_only))
    for title, lines in _work_sections(brief.work, brief.left_out) if brief.work else ():
        if lines:
            yield "\n".join((f"## {title}", *lines))


def _labelled(title: str, lines: list[str]) -> str:
    """A section under a session's heading. It takes one line if it has only one."""
    if len(lines) == 1 and not lines[0].startswith(("- [", "- **")):
        return f"**{title}:** {lines[0].removeprefix('> ').removeprefix('- ')}"
    return "\n".join((f"**{title}**", *lines))


def _title(session: SessionBrief) -> str:
    return inline(session.title or "") or "Untitled session"


def _id(session: SessionBrief) -> str:
    return code_span(one_line(session.short_id, _ID_CHARS))


def _facts(
    session: SessionBrief, *, is_alone: bool, shows_agent: bool, shows_project: bool = False
) -> str:
    first, last = session.first_turn, session.last_turn
    turns = f"only turns {first}-{last}" if first < last else f"only turn {last}"
    if session.is_whole:
        turns = count(last - first + 1, "turn")
    facts = (
        f"Session {_id(session)}",
        inline(one_line(session.agent, _ID_CHARS)) if shows_agent else None,
        session.person and f"by {inline(session.person)}",
        f"in {code_span(session.project)}" if session.project and shows_project else None,
        session.branch and f"on {code_span(session.branch)}",
        session.continues and f"continuing {code_span(one_line(session.continues, _ID_CHARS))}",
        _period(session.started_at, session.ended_at) if is_alone else minute(session.started_at),
        turns,
        _cost(session.usage) if is_alone else cost_text(session.usage),
    )
    return f"{', '.join(filter(None, facts))}. {_ENDINGS.get(session.ending or '', '')}".rstrip()


def _period(start: int, end: int) -> str:
    first, last = minute(start), minute(end)
    return first if first == last else f"{first} to {last.removeprefix(first[:11])}"


def _cost(usage: UsageTotals) -> str:
    return "cost unknown" if usage.cost is None else f"estimated cost {cost_text(usage)}"


def _sections(session: SessionBrief) -> list[_Section]:
    asked, plan, last = session.asked, session.plan, session.last_word
    sections = [("Asked", _quote(asked))] if asked else []
    if plan:
        state = ", not approved in this session" if plan.is_approved is False else ""
        lines = [*block_quote(plan.text)] if plan.text else [f"In {code_span(plan.file or '')}."]
        sections.append((f"Plan (turn {plan.turn}{state})", lines))
    remarks = [line for quote in session.conversation for line in _remark(quote)]
    sections += [("Decisions and follow-ups", remarks)]
    sections += _work_sections(session.work, session.left_out)
    todos = [f"- [ ] {inline(todo.text)}{_STATUSES.get(todo.status, '')}" for todo in session.todos]
    sections.append(("Open to-dos", _with_rest(todos, session.left_out.get("to-do"))))
    if last:
        turn = f" (turn {last.turn})" if last.turn < session.last_turn else ""
        sections.append((f"Last word{turn}", _quote(last)))
    if last and session.last_call:
        sections.append(("Last call", [code_span(session.last_call)]))
    return [section for section in sections if section[1]]


def _quote(quote: Quote) -> list[str]:
    return [*block_quote(quote.text)]


def _remark(quote: Quote) -> list[str]:
    opening = f"- **{_SPEAKERS.get(quote.kind, 'User')}** (turn {quote.turn})"
    if quote.question:
        answers = "; ".join(quote.text.splitlines())
        return [f"{opening}, answering “{inline(quote.question)}”: {inline(answers)}"]
    if len(quote.text) <= _INLINE_CHARS or "\n" not in quote.text:
        return [f"{opening}: {inline(quote.text)}"]
    return [f"{opening}:", *(f"  {line}" for line in block_quote(quote.text))]


def _work_sections(work: Work, left_out: dict[str, int]) -> list[_Section]:
    files = ", ".join(map(_file, work.files))
    if files and (more := left_out.get("file")):
        files += f" and {more:,} more"
    return [
        ("Changed", [files] if files else []),
        ("Commits", _with_rest(_published(work.commits), left_out.get("commit"), "earlier")),
        ("Pull requests", _published(work.pull_requests)),
        ("Tests and checks", [*map(_check, work.checks)]),
    ]


def _with_rest(lines: list[str], left_out: int | None, word: str = "more") -> list[str]:
    return [*lines, f"- and {left_out:,} {word}"] if lines and left_out else lines


def _file(file: ChangedFile) -> str:
    counts = f"+{file.lines_added} -{file.lines_removed}" if file.lines_added is not None else ""
    notes = {"created": "new", "deleted": "deleted"}.get(file.op, counts)
    return code_span(file.file) + (f" ({notes})" if notes else "")


def _published(entries: Iterable[Published]) -> list[str]:
    named = ((code_span(name) if name else "(no id logged)", title) for name, title in entries)
    return [f"- {name} {inline(title or '')}".rstrip() for name, title in named]


def _check(check: Check) -> str:
    caveat = f" ({check.caveat})" if check.caveat else ""
    return f"- {_OUTCOMES[check.outcome]}: {code_span(check.command)}, {minute(check.at)}{caveat}"


def _closing(brief: Brief, read_more: str) -> str:
    left_out = sum((Counter(each.left_out) for each in brief.sessions), Counter(brief.left_out))
    counts = [
        f"{number:,} {_PLURALS[noun]}" if noun in _PLURALS and number > 1 else count(number, noun)
        for noun, number in left_out.items()
    ]
    sentences = (
        f"Quoted from the log by agentlog; {GAP} marks a cut.",
        f"Left out: {', '.join(counts)}." if counts else "",
        read_more.format(**_example(brief)),
    )
    return "---\n" + " ".join(filter(None, sentences))


def _example(brief: Brief) -> dict[str, str]:
    if len(brief.sessions) == 1 and (only := brief.sessions[0]).short_id.replace("-", "").isalnum():
        turns = "-".join(map(str, dict.fromkeys((only.first_turn, only.last_turn))))
        return {"id": only.short_id[:_ID_CHARS], "turns": turns}
    return {"id": "SESSION", "turns": "FIRST-LAST"}
