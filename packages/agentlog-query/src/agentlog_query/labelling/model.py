"""What labelling needs of a model, and the ways in which asking one goes wrong."""

from __future__ import annotations

import re
import threading
from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from agentlog_query.labelling.protocol import Question
from agentlog_writer.errors import AgentlogError

Outcome = Literal["ok", "stopped", "limit", "unreachable", "failed"]

ERROR_CHARS = 300
KEY_VARIABLE = "AGENTLOG_LABEL_API_KEY"
_TOO_LONG = (
    r"(?i)too (?:long|large)|context.(?:length|size|window)|maximum context"
    r"|input token count|less than \d+ tokens"
)
# Gemini names a daily quota only in its id, such as GenerateRequestsPerDayPerProjectPerModel.
_QUOTA_USED_UP = r"(?i)insufficient_quota|usage limit|hit your .{0,20}limit|credit balance|PerDay"


class ModelError(AgentlogError):
    """Raised when further requests would fail too. It ends the run with `outcome`."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


class TooLongError(Exception):
    """Raised, with the server's message, when a batch does not fit in the model's context."""


class TooSlowError(Exception):
    """Raised when a batch has no answer in time."""


class Completion(NamedTuple):
    text: str
    tokens_input: int = 0
    tokens_output: int = 0
    # Why the answer is incomplete, if the server says so.
    problem: str | None = None


class Limits(NamedTuple):
    # The records of one request; a single longer one is still sent.
    batch_chars: int
    parallel: int = 4
    timeout_seconds: int = 600


class Model(ABC):
    """`name` is stored as the labeller. `route` tells the user where their text goes."""

    def __init__(self, name: str, route: str, limits: Limits, key: str = "") -> None:
        self.name, self.route, self.limits, self._key = name, route, limits, key
        self._cancelled = threading.Event()

    @abstractmethod
    def ask(self, question: Question) -> Completion:
        """Return the answer, or raise one of this module's errors. Threads call it at once."""

    def cancel(self) -> None:
        """Give up the requests under way, and start no more."""
        self._cancelled.set()

    def without_key(self, message: str) -> str:
        """Return a server's message without the API key, which some quote."""
        return message.replace(self._key, "[key]") if self._key else message


def is_quota_used_up(status: int | None, message: str) -> bool:
    """Tell a used-up quota, which no retry fixes, from a temporary rate limit."""
    return status == 402 or bool(re.search(_QUOTA_USED_UP, message))


def is_too_long(status: int | None, message: str) -> bool:
    """Tell whether a smaller request could pass. A rate limit can be worded the same way."""
    says_so = status == 413 or bool(re.search(_TOO_LONG, message))
    return says_so and outcome_of(status, message) == "failed"


def outcome_of(status: int | None, message: str) -> Outcome:
    """Return how a run ends whose request was refused with this HTTP status."""
    if status == 429 or is_quota_used_up(status, message):
        return "limit"
    return "unreachable" if status in (408, 502, 503, 504, 529) else "failed"
