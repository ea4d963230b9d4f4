"""Who said what in a session, and how much each remark matters to someone who takes over."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentlog_query.briefing.contents import Quote
from agentlog_query.briefing.excerpts import GAP
from agentlog_query.provenance.reasons import is_go_ahead
from agentlog_query.warehouse import Warehouse

_INPUTS = """
    SELECT seq, created_at, actor = 'user' FROM message
    WHERE session_id = ? AND created_at < ? AND (actor = 'user' OR kind = 'command') ORDER BY seq
"""
_PARTS = """
    SELECT m.seq, m.actor, p.at, CASE p.kind WHEN 'text' THEN p.text END
    FROM part p JOIN message m ON m.id = p.message_id
    WHERE p.session_id = ? AND p.at < ? AND p.kind IN ('text', 'tool_call')
        AND (m.actor IN ('user', 'assistant') OR m.kind = 'command') ORDER BY m.seq, p.idx
"""
_STOPS = """
    SELECT at FROM event
    WHERE session_id = ? AND at < ? AND kind IN ('interrupted', 'tool-rejected')
"""
_QUESTIONS = """
    SELECT ended_at, input_json FROM tool_call
    WHERE session_id = ? AND family = 'question' AND json_valid(input_json)
"""
_QUESTION_KEYS = ("question", "message")
# English only. In other languages a remark still counts by its length and by what followed it.
_DECIDES = re.compile(
    r"(?i)^(?:no|nope|wait|stop)\b|\b(?:don'?t|do not|never|always|instead|rather|actually|must"
    r"|shouldn'?t|prefer|revert|undo|wrong|drop|keep|go with|let'?s|decided?|because)\b"
).search
# A shorter prompt, such as "push it", says little. A longer one is mostly something pasted.
_SHORT_PROMPT, _LONG_PROMPT = 25, 1500
_GREETING_BYTES = 16
# A shorter reply is a bare report, such as "Pushed."
_SHORT_REPLY = 300


@dataclass
class Exchange:
    """A request, which is a prompt or a command that the model answered, and the work on it."""

    at: int
    turn: int
    is_prompt: bool
    prompt: str = ""
    kind: str = "prompt"
    question: str | None = None
    replies: list[str] = field(default_factory=list)
    # When the agent last said anything, and when it last said or did anything.
    replied_at: int = 0
    active_at: int = 0
    ends_with_reply: bool = False
    made_calls: bool = False
    was_stopped: bool = False
    changed_files: bool = False

    @property
    def is_small_talk(self) -> bool:
        is_short = len(self.prompt.encode(errors="replace")) < _GREETING_BYTES
        return is_short and not self.made_calls and sum(map(len, self.replies)) < _SHORT_REPLY

    @property
    def reply(self) -> str:
        """The closing reply. With none, the longest and the last remark tell how far it got."""
        if self.ends_with_reply:
            return self.replies[-1]
        return f"\n{GAP}\n".join(dict.fromkeys((max(self.replies, key=len), self.replies[-1])))


def read_exchanges(warehouse: Warehouse, session_id: str, until: float) -> list[Exchange]:
    """Return a session's exchanges as they stood at `until`. There is always one."""
    db, parameters = warehouse.db, (session_id, until)
    # Work can come before any prompt, as in a fork.
    seqs, exchanges, turn = [-1], [Exchange(0, 0, is_prompt=False)], 0
    for seq, at, is_prompt in db.execute(_INPUTS, parameters):
        turn += is_prompt and seq > 0
        seqs.append(seq)
        exchanges.append(Exchange(at, turn, is_prompt))
    for seq, actor, at, text in db.execute(_PARTS, parameters):
        exchange = exchanges[bisect_right(seqs, seq) - 1]
        if actor != "assistant":
            exchange.prompt = f"{exchange.prompt}\n{text}".strip()
            continue
        exchange.active_at, exchange.ends_with_reply = at, bool(text)
        exchange.made_calls |= text is None
        if text:
            exchange.replies.append(text.strip())
            exchange.replied_at = at
    exchanges = [each for each in exchanges if each.is_prompt or each.active_at] or exchanges[:1]
    for (at,) in db.execute(_STOPS, parameters):
        # A reason for refusing is a prompt at the same moment.
        stopped = exchange_at(exchanges, at - 1)
        stopped.was_stopped = stopped.was_stopped or at >= stopped.active_at
    questions = dict(db.execute(_QUESTIONS, (session_id,)))
    for before, exchange in zip(exchanges, exchanges[1:]):
        if exchange.at in questions:
            asked = _questions_in(json.loads(questions[exchange.at]))
            exchange.kind, exchange.question = "answer", " ".join(asked) or None
        elif before.was_stopped:
            exchange.kind = "correction"
    return exchanges


def exchange_at(exchanges: Sequence[Exchange], at: int) -> Exchange:
    """Return the exchange that was going on at a moment."""
    low, high = 0, len(exchanges)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if exchanges[middle].at <= at else (low, middle)
    return exchanges[low]


def what_was_said(
    exchanges: Sequence[Exchange], since: float, plan: str | None, topic: str
) -> tuple[Quote | None, list[Quote], Quote | None]:
    """Return the first prompt from `since` on, all that follows but the plan, and the last word."""
    opening = next((n for n, each in enumerate(exchanges) if not each.is_small_talk), 0)
    quotes = _weighed_quotes(exchanges[opening:], since)
    spoken = next((e for e in reversed(exchanges) if e.replies and e.replied_at >= since), None)
    last_word = None
    if spoken:
        is_summary = spoken.ends_with_reply and len(spoken.reply) > _SHORT_REPLY
        last_word = Quote("reply", spoken.turn, spoken.reply, 1.4 if is_summary else 0.8)
        quotes = [quote for quote in quotes if quote[:3] != last_word[:3]]
        # After a bare "Pushed.", it is an earlier reply that tells what was done.
        reports = [e for e in exchanges if e.changed_files and e.ends_with_reply and not is_summary]
        told = [e.reply for e in reports if len(e.reply) > _SHORT_REPLY][-1:]
        quotes = [quote._replace(weight=1.2) if quote.text in told else quote for quote in quotes]
    if quotes and quotes[-1].kind != "reply" and not exchanges[-1].ends_with_reply:
        # That is the request which someone has to finish.
        quotes[-1] = quotes[-1]._replace(weight=0.8)
    on_topic = _turns_about(topic, quotes)
    quotes = [q._replace(weight=max(q.weight, on_topic.get(q.turn, 0))) for q in quotes]
    asked = quotes.pop(0)._replace(weight=1) if quotes and quotes[0].kind != "reply" else None
    if not plan:
        return asked, quotes, last_word
    without_plan = (_without(plan, quote) for quote in quotes)
    return _without(plan, asked), list(filter(None, without_plan)), _without(plan, last_word)


def _without(plan: str, quote: Quote | None) -> Quote | None:
    """The plan has a place of its own. Little is left of a prompt that handed it over."""
    if not (quote and quote.text.endswith(plan)):
        return quote
    rest = quote.text.removesuffix(plan).strip()
    return quote._replace(text=rest, weight=0.2) if rest else None


def _weighed_quotes(exchanges: Sequence[Exchange], since: float) -> list[Quote]:
    """Return the prompts and closing replies from `since` on, in order.

    Each is ranked among its kind, and its weight falls with its rank, so that a long session shows
    its most important remarks whole instead of the first words of all.
    """
    prompts: dict[int, float] = {}
    replies: dict[int, float] = {}
    for index, exchange in enumerate(exchanges):
        lateness = index / len(exchanges)
        following = exchanges[index + 1] if index + 1 < len(exchanges) else None
        # A prompt that was stopped before any work is often sent again, with more added.
        is_repeated = following and following.prompt.startswith(exchange.prompt)
        if exchange.prompt and exchange.at >= since and (exchange.replies or not is_repeated):
            prompts[index] = _prompt_score(exchange) + lateness
        if exchange.ends_with_reply and exchange.replied_at >= since:
            next_prompt = following.prompt if following else ""
            replies[index] = _reply_score(exchange, next_prompt) + lateness
    prompt_weights, reply_weights = _weights(prompts, 0.5, 8), _weights(replies, 0.35, 2)
    quotes = []
    for index, each in enumerate(exchanges):
        if index in prompts:
            weight = prompt_weights[index]
            if is_go_ahead(each.prompt) and not each.question:
                # "Yes" means nothing without what it agrees to.
                weight = reply_weights.get(index - 1, 0.001) / 2
            quotes.append(Quote(each.kind, each.turn, each.prompt, weight, each.question))
        if index in replies:
            quotes.append(Quote("reply", each.turn, each.reply, reply_weights[index]))
    return quotes


def _turns_about(topic: str, quotes: Sequence[Quote]) -> dict[int, float]:
    """Return weights for the two turns with the most words of a topic. Rare words count more."""
    texts = [quote.text.lower() for quote in quotes]
    scores: dict[int, float] = {}
    # The start of a word also finds its other forms.
    for start in {word[:5] for word in re.findall(r"\w{3,}", topic[:_LONG_PROMPT].lower())}:
        turns = {quote.turn for quote, text in zip(quotes, texts) if start in text}
        for turn in turns:
            scores[turn] = scores.get(turn, 0) + 1 / len(turns)
    return dict(zip(sorted(sorted(scores), key=lambda turn: -scores[turn]), (1.5, 0.8)))


def _prompt_score(exchange: Exchange) -> float:
    text = exchange.prompt
    if exchange.kind == "answer":
        return 4
    if len(text) < _SHORT_PROMPT and not _DECIDES(text) and text.isascii():
        return -1
    decides = len(text) < _LONG_PROMPT and bool(_DECIDES(text))
    return 1.5 * decides + 1.5 * (exchange.kind == "correction") + exchange.changed_files


def _reply_score(exchange: Exchange, next_prompt: str) -> float:
    """A proposal that the user then decided on has the reasons, which no report of work has."""
    reply = exchange.reply
    asks = any(mark in reply[-_SHORT_REPLY:] for mark in "?？")
    is_decided = 0 < len(next_prompt) < _SHORT_REPLY and (asks or is_go_ahead(next_prompt))
    return 2 * (len(reply) > _SHORT_REPLY) + 1.5 * is_decided + exchange.changed_files


def _weights(scores: dict[int, float], top: float, half_at: int) -> dict[int, float]:
    """Return `top` for the highest score, and half of it for the one of rank `half_at`."""
    ranked = sorted(scores, key=lambda index: -scores[index])
    return {index: top / (1 + rank / half_at) for rank, index in enumerate(ranked)}


def _questions_in(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _questions_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _questions_in(item)
    elif isinstance(value, str) and key in _QUESTION_KEYS:
        yield value
