"""Choose the scripted step that answers a request, and remember what was served."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass

from support.waiting import wait_until

_LONGEST_WAIT_SECONDS = 180
UNSCRIPTED = {"blocks": [{"text": "(unscripted)"}]}


@dataclass(frozen=True)
class Usage:
    """Token counts that never overlap."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0

    def __add__(self, other):
        return Usage(*map(sum, zip(astuple(self), astuple(other))))

    @property
    def total(self):
        return sum(astuple(self))


@dataclass(frozen=True)
class Request:
    """What a script needs to know of a request, whichever API carried it.

    `conversation` is all the text said to the model, and `newest` the user's last message.
    """

    body: dict
    model: str
    system: str
    conversation: str
    newest: str
    offers_tools: bool


@dataclass
class Reply:
    """One answer. `kind` is turn, side or unscripted; `aborted` means the client hung up."""

    kind: str
    when: str | None
    id: str
    request: Request
    blocks: list[dict]
    usage: Usage
    error: dict | None
    delay: float | Callable[[], object]
    at: float
    aborted: bool = False

    @property
    def calls(self):
        return [block for block in self.blocks if "tool" in block]


class Script:
    """The steps still to be played, and the replies given so far."""

    def __init__(self, script, after_delay=None):
        self.served = []
        self._after_delay = after_delay
        self._turns = {}
        self._side = []
        self._lock = threading.Lock()
        self.add(script)

    def add(self, script):
        """Append more turns and side steps."""
        with self._lock:
            for turn in script.get("turns", []):
                self._turns.setdefault(turn["when"], []).extend(turn["steps"])
            self._side.extend(script.get("side", []))

    @property
    def unplayed(self):
        """The prompts that still have steps to play."""
        return [when for when, steps in self._turns.items() if steps and not steps[0].get("repeat")]

    @property
    def usage(self):
        """The tokens of every turn's replies, without side requests."""
        return sum((reply.usage for reply in self.served if reply.kind == "turn"), Usage())

    def answer(self, request):
        with self._lock:
            kind, when, step = self._choose(request)
            reply = Reply(
                kind=kind,
                when=when,
                id=secrets.token_hex(12),
                request=request,
                blocks=[_with_call_id(block) for block in step.get("blocks", [])],
                usage=Usage(**step.get("usage", {})),
                error=step.get("error"),
                delay=step.get("delay", 0),
                at=time.monotonic(),
            )
            self.served.append(reply)
            return reply

    def wait_to_send(self, reply):
        if reply.delay:
            _wait(reply.delay)
            if self._after_delay:
                self._after_delay()

    def _choose(self, request):
        newest = request.newest if request.offers_tools else request.newest + request.system
        for step in self._side:
            if step["when"] in newest:
                return "side", step["when"], step
        conversation = request.conversation
        begun = [when for when, steps in self._turns.items() if steps and when in conversation]
        if not (request.offers_tools and begun):
            return "unscripted", None, UNSCRIPTED
        when = max(begun, key=conversation.rfind)
        steps = self._turns[when]
        return "turn", when, steps[0] if steps[0].get("repeat") else steps.pop(0)


def _with_call_id(block):
    if "tool" not in block:
        return block
    return {"id": f"call_{secrets.token_hex(12)}", "input": {}, **block}


def in_halves(text, block):
    """Yield text in two pieces, which a client must join, with the block's pause between."""
    middle = len(text) // 2
    if middle:
        yield text[:middle]
    pause(block)
    yield text[middle:]


def pause(block):
    _wait(block.get("pause", 0))


def _wait(length):
    if callable(length):
        wait_until(length, _LONGEST_WAIT_SECONDS)
    else:
        time.sleep(length)


def text_of(content):
    """Return the text in a message's content, a string or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or [] if "text" in part)
