"""Cutting a brief down to a length, spending the space where it matters.

Everything in a brief has a weight. At a given *level of detail*, a text of weight w may take up
`level * w` characters, and is left out if that is too few to say anything. Entries of a list have
falling weights, so the list gets shorter. `fit` searches for the highest level that fits.

At level 1,000, the first prompt (weight 1) gets 1,000 characters, an important later one (0.5) gets
500, the twentieth file (0.06) is left out, and so is most of a minor session (all weights halved).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from agentlog_query.briefing.contents import Brief, Published, Quote, SessionBrief, Work
from agentlog_query.briefing.excerpts import clip, excerpt
from agentlog_query.errors import QueryError

T = TypeVar("T")

MIN_CHARS, MAX_CHARS = 500, 1_000_000
# The least that is worth showing of a prompt, of a reply or plan, and of anything else.
_LEAST_PROMPT, _LEAST_REPLY, _LEAST = 120, 220, 100
# A session is listed by its title, with nothing under it, from this level.
_LEAST_SESSION = 40
_PLAN_WEIGHT = 1.2
_TITLE_LINE_CHARS = 60
_NAME_CHARS = 160


def most_sessions(max_chars: int) -> int:
    """Return how many sessions a brief of this length could list at most."""
    if not MIN_CHARS <= max_chars <= MAX_CHARS:
        raise QueryError(f"a brief can have from {MIN_CHARS} to {MAX_CHARS:,} characters")
    return max_chars // _TITLE_LINE_CHARS


def fit(
    brief: Brief, max_chars: int, render: Callable[[Brief], str], length: Callable[[str], int] = len
) -> str:
    """Return the text of the most detailed cut of a brief that has at most `max_chars`."""
    best = render(_cut(brief, 0))
    # The level is raised fourfold until the text is too long, and then bisected to within 1%.
    low, high = _LEAST_SESSION / 4, 1e4 * max_chars
    while high > 1.01 * low:
        level = min(4 * low, (low * high) ** 0.5)
        if length(text := render(_cut(brief, level, max_chars))) > max_chars:
            high = level
        else:
            best, low = text, level
    return best


def _cut(brief: Brief, level: float, max_chars: int = 0) -> Brief:
    shown = [each for each in brief.sessions if level * each.weight >= _LEAST_SESSION]
    if brief.session_count > 1:
        shown = list(map(_among_others, shown))
    sessions = [_Cutter(level * each.weight, max_chars).session(each) for each in shown]
    cutter = _Cutter(level, max_chars)
    work = brief.work and cutter.work(brief.work)
    cutter.left_out["session"] = brief.session_count - len(sessions)
    return brief._replace(sessions=sessions, work=work, left_out=dict(+cutter.left_out))


def _among_others(session: SessionBrief) -> SessionBrief:
    """Beside other sessions, what came of one matters most. Its title tells what was asked."""
    asked, last = session.asked, session.last_word
    is_title = asked and " ".join(asked.text.split()) == session.title
    return session._replace(
        asked=asked._replace(weight=0.6 * asked.weight) if asked and not is_title else None,
        last_word=last and last._replace(weight=last.weight * (1 if session.ending else 1.3)),
        last_call=None,
    )


class _Cutter:
    """Cuts at one level of detail, and counts what it leaves out."""

    def __init__(self, level: float, max_chars: int) -> None:
        self._level, self._max_chars = level, max_chars
        self.left_out: Counter[str] = Counter()

    def session(self, session: SessionBrief) -> SessionBrief:
        plan = session.plan
        if plan and self._has_room("plan", _PLAN_WEIGHT, _LEAST_REPLY):
            text = plan.text and excerpt(plan.text, self._chars(_PLAN_WEIGHT), keeps_end=False)
            plan = plan._replace(text=text, file=_name(plan.file))
        else:
            plan = None
        conversation = map(self._quote, session.conversation)
        todos = self._first("to-do", session.todos, 1, half_at=4)
        return session._replace(
            title=_name(session.title),
            person=_name(session.person),
            project=_name(session.project),
            branch=_name(session.branch),
            asked=session.asked and self._quote(session.asked),
            plan=plan,
            conversation=list(filter(None, conversation)),
            work=self.work(session.work),
            todos=[todo._replace(text=clip(todo.text, _NAME_CHARS)) for todo in todos],
            last_word=session.last_word and self._quote(session.last_word),
            last_call=_name(session.last_call),
            left_out=dict(self.left_out),
        )

    def work(self, work: Work) -> Work:
        has_failed = any(check.outcome == "failed" for check in work.checks[:1])
        checks = self._first("test run", work.checks, 1.2 if has_failed else 0.55, half_at=0.7)
        return Work(
            self._first("file", work.files, 0.9, half_at=1.5),
            self._published("commit", work.commits),
            self._published("pull request", work.pull_requests),
            [check._replace(command=clip(check.command, _NAME_CHARS)) for check in checks],
        )

    def _published(self, noun: str, entries: Sequence[Published]) -> list[Published]:
        latest = self._first(noun, entries[::-1], 1.5, half_at=2)[::-1]
        return [Published(_name(each.name), _name(each.title)) for each in latest]

    def _quote(self, quote: Quote) -> Quote | None:
        is_reply = quote.kind == "reply"
        noun, least = ("reply", _LEAST_REPLY) if is_reply else ("prompt", _LEAST_PROMPT)
        if not self._has_room(noun, quote.weight, min(least, max(len(quote.text), _LEAST))):
            return None
        chars = self._chars(quote.weight)
        question = quote.question and excerpt(quote.question, chars)
        # A long reply's last lines matter if they are the last word, or ask something.
        keeps_end = not is_reply or quote.weight > 1 or quote.text.rstrip("*").endswith(("?", "？"))
        text = excerpt(quote.text, chars, keeps_end=keeps_end)
        return quote._replace(text=text, question=question)

    def _first(self, noun: str, entries: Sequence[T], top: float, half_at: float) -> list[T]:
        """Return the entries that have room, if weights fall from `top` to half at `half_at`."""
        weights = (top / (1 + rank / half_at) for rank in range(len(entries)))
        return [entry for entry, w in zip(entries, weights) if self._has_room(noun, w, _LEAST)]

    def _has_room(self, noun: str, weight: float, least: int) -> bool:
        if self._level * weight < least:
            self.left_out[noun] += 1
        return self._level * weight >= least

    def _chars(self, weight: float) -> int:
        return min(int(self._level * weight), self._max_chars)


def _name(text: str | None) -> str | None:
    return text and clip(text, _NAME_CHARS)
