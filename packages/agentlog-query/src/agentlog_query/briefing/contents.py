"""What a brief holds. Turns are numbered as `agentlog show` numbers them."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.usage.totals import UsageTotals


class Quote(NamedTuple):
    """Something that was said. `weight` is its claim to space: 1 for a session's first prompt.

    `kind` is `reply` for the agent's words. The user's are a `prompt`, an `answer` to the
    `question` of a call, or a `correction`, given on stopping the agent or refusing a call.
    """

    kind: str
    turn: int
    text: str
    weight: float = 1.0
    question: str | None = None


class Plan(NamedTuple):
    """The latest plan. `text` is None if only its file is known, `is_approved` if no call says."""

    turn: int
    text: str | None
    file: str | None
    is_approved: bool | None


class ChangedFile(NamedTuple):
    """The counts of lines are None if they are unknown."""

    file: str
    op: str
    lines_added: int | None
    lines_removed: int | None


class Published(NamedTuple):
    """A commit or pull request. `name` is its hash or address; the log may lack either field."""

    name: str | None
    title: str | None


class Check(NamedTuple):
    """A run of tests, or of a build or linter. `caveat` says what limits the `outcome`.

    That is `passed`, `failed`, `unknown`, or `outdated` if it passed but the code may have changed.
    """

    command: str
    is_test: bool
    at: int
    outcome: str
    caveat: str | None


class Todo(NamedTuple):
    text: str
    status: str


class Work(NamedTuple):
    """What a session, or a range of commits, did to the code."""

    files: list[ChangedFile]
    commits: list[Published]
    pull_requests: list[Published]
    checks: list[Check]


class SessionBrief(NamedTuple):
    """One session, or some of its turns, with its subagents' work.

    `ending` is `interrupted` or `unfinished` unless its last turn ended with a reply; `last_call`
    is then its last tool call. `weight` is its claim to space beside other sessions.
    """

    session: str
    short_id: str
    agent: str
    title: str | None
    user: str | None
    # What to call the user; None while all history is that of the person who asks.
    person: str | None
    project: str | None
    branch: str | None
    continues: str | None
    started_at: int
    ended_at: int
    first_turn: int
    last_turn: int
    is_whole: bool
    asked: Quote | None
    plan: Plan | None
    conversation: list[Quote]
    work: Work
    todos: list[Todo]
    last_word: Quote | None
    ending: str | None
    last_call: str | None
    usage: UsageTotals
    weight: float = 1.0
    # By the name of a thing, such as `file`, how many there was no room for.
    left_out: dict[str, int] = {}  # noqa: RUF012


class Brief(NamedTuple):
    """`sessions` are oldest first. The count, `usage` and the times also cover those left out.

    A brief of commits has their `work` once, here, and none in its sessions.
    """

    sessions: list[SessionBrief]
    session_count: int
    started_at: int
    ended_at: int
    usage: UsageTotals
    work: Work | None = None
    left_out: dict[str, int] = {}  # noqa: RUF012
