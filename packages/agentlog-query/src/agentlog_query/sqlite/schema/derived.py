"""The tables that are worked out from the imported ones, for each session that changes."""

from agentlog_query.sqlite.schema.imported import FILE_CHANGE
from agentlog_query.sqlite.schema.table import Table

LINK = Table(
    "link",
    "Which session started which.",
    """
    parent_session_id    TEXT
    parent_tool_call_id  TEXT
    child_session_id     TEXT
    kind                 TEXT  subagent | dispatch
    confidence           TEXT  exact | reconstructed | ambiguous
    evidence             TEXT  a sentence that says how the link is known
    """,
)

TURN = Table(
    "turn",
    "A prompt and the work that followed. Wall time is ended_at - started_at.",
    """
    session_id           TEXT
    message_id           TEXT     its first message
    seq                  INTEGER
    is_prompt            INTEGER
    requests             INTEGER  its assistant messages
    tool_calls           INTEGER
    started_at           INTEGER
    ended_at             INTEGER
    model_ms             INTEGER  waiting for the model, while no tool ran
    tool_ms              INTEGER  while any tool ran
    idle_ms              INTEGER  the rest of its wall time
    human_wait_ms        INTEGER  the part of idle_ms spent waiting for the human to answer
    parent_turn_id       TEXT     the message_id of the turn it nests in
    parent_tool_call_id  TEXT
    """,
    key="session_id, seq",
    per_session=True,
)

LAUNCH = Table(
    "launch",
    "A call that runs another agent: one row, and one more for each session id that it names.",
    """
    session_id        TEXT
    tool_call_id      TEXT
    started_at        INTEGER
    until             INTEGER  the latest that the agent can have started
    named_session_id  TEXT     from its command or output; that session may not be logged
    """,
    per_session=True,
)

STATED_PARENT = Table(
    "stated_parent",
    "What a subagent's own log says of its parent, where a call corrects that, or none proves it.",
    """
    session_id           TEXT
    parent_session_id    TEXT
    parent_tool_call_id  TEXT
    """,
    key="session_id",
    per_session=True,
)

ECHOED_CHANGE = Table(
    "echoed_change",
    "A change that a client reported of its command, though it repeats someone else's.",
    f"""{FILE_CHANGE.columns.rstrip()}
    other_session_id  TEXT  a session whose records show that
    """,
    per_session=True,
)

TABLES = (LINK, TURN, LAUNCH, STATED_PARENT, ECHOED_CHANGE)
