"""The tables that are worked out from the imported ones, for each session that changes."""

from agentlog_query.schema.table import Table

LINK = Table(
    "link",
    "Which session started which.",
    """
    parent_session_id    TEXT
    parent_tool_call_id  TEXT
    child_session_id     TEXT
    kind                 TEXT  subagent | dispatch
    confidence           TEXT  exact | reconstructed | ambiguous
    evidence             TEXT
    """,
    indexes=("(parent_session_id)", "(child_session_id)"),
)

TURN = Table(
    "turn",
    "A prompt and the work that followed. Wall time is ended_at - started_at.",
    """
    session_id           TEXT
    message_id           TEXT     its first message
    seq                  INTEGER
    is_prompt            INTEGER
    requests             INTEGER
    tool_calls           INTEGER
    started_at           INTEGER
    ended_at             INTEGER
    model_ms             INTEGER
    tool_ms              INTEGER
    idle_ms              INTEGER
    human_wait_ms        INTEGER  the part of idle_ms spent waiting for the human to answer
    parent_turn_id       TEXT     the message_id of the turn it nests in
    parent_tool_call_id  TEXT
    """,
    key="session_id, seq",
    per_session=True,
)

TABLES = (LINK, TURN)
