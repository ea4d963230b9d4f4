"""The tables that hold what session logs say."""

from agentlog_query.sqlite.schema.table import Table

SESSION = Table(
    "session",
    "One conversation. A subagent has its own.",
    """
    id                       TEXT     <harness>:<source_id>
    harness                  TEXT     the agent: claude, opencode, codex, gemini, copilot
    source_id                TEXT     the agent's own id
    short_id                 TEXT     the id that lists show
    origin                   TEXT     interactive | scripted | subagent
    is_scripted              INTEGER  1 if the log says that a program started it
    project_dir              TEXT     the folder it started in
    repo_root                TEXT     its repository's main checkout, else project_dir
    worktree                 TEXT     the linked worktree it started in
    remote                   TEXT     its repository's origin, as host/path
    title                    TEXT
    title_source             TEXT     custom | generated | prompt
    agent                    TEXT     the persona or subagent type
    client_version           TEXT
    spawned_by_session_id    TEXT
    spawned_by_tool_call_id  TEXT
    root_session_id          TEXT     the top of its chain of subagents; its own id at the top
    started_at               INTEGER  its first message
    ended_at                 INTEGER  the end of its last message or call
    last_record_at           INTEGER  its last record of any kind
    opening                  TEXT     its first record's id and time, which a fork shares
    is_received              INTEGER  1 if its logs came from someone else, as through git
    """,
    key="id",
)

MESSAGE = Table(
    "message",
    "A prompt, a model request with its response, a tool's output or text from the client.",
    """
    id                     TEXT     <session id>/<source id>
    session_id             TEXT
    seq                    INTEGER  its place in the session, from 0; times can overlap
    actor                  TEXT     user | assistant | tool | harness (the client itself)
    source_role            TEXT     the role that the client recorded
    kind                   TEXT     for harness: notice | command | compaction | injected | title
    parts                  INTEGER  how many parts it has
    created_at             INTEGER
    completed_at           INTEGER
    requested_at           INTEGER  when its model request was sent
    model                  TEXT
    agent                  TEXT
    git_branch             TEXT
    tokens_input           INTEGER  without cache reads and writes; no token column overlaps
    tokens_output          INTEGER  without reasoning, where the agent reports that apart
    tokens_reasoning       INTEGER
    tokens_cache_read      INTEGER
    tokens_cache_write     INTEGER  all tiers
    tokens_cache_write_1h  INTEGER  the part of tokens_cache_write that was kept for an hour
    reported_cost          REAL     US dollars as the client reported them; 0 is not a price
    service_tier           TEXT     fast | priority | flex | batch; NULL for the standard one
    web_searches           INTEGER  those that the model's provider ran, and bills for
    output_is_partial      INTEGER  1 if the client recorded only an early count of the output
    """,
    key="id",
    per_session=True,
)

PART = Table(
    "part",
    "All logged text, whole and in order.",
    """
    rowid         INTEGER_PRIMARY_KEY
    message_id    TEXT
    session_id    TEXT
    idx           INTEGER  its place in its message
    kind          TEXT     text | reasoning | tool_call | tool_result | compaction
    at            INTEGER
    tool_call_id  TEXT
    record_id     TEXT     the id of its record in the log; NULL for a call
    text          TEXT     for a call, its name and the values of its input
    spaced_text   TEXT     the text with its CJK characters set apart; NULL if it has none
    """,
    per_session=True,
)

PART_FTS = Table(
    "part_fts",
    "FTS5 over part.text; join on part_fts.rowid = part.rowid. It does not stem. Each CJK"
    " character is a word, so match CJK text as a phrase with spaces between the characters.",
    "text TEXT",
    is_view=True,
)

TOOL_CALL = Table(
    "tool_call",
    "One call of a tool.",
    """
    id                 TEXT     <session id>/<source id>
    session_id         TEXT
    message_id         TEXT
    name               TEXT     as the model called it
    bare_name          TEXT     without a server's prefix
    server             TEXT     the MCP server; NULL for a built-in tool
    family             TEXT     shell, read, edit, search, web, subagent, mcp:<server> and so on
    file               TEXT     the file it read or wrote, relative to the repository
    status             TEXT     completed | error | pending
    exit_code          INTEGER
    logged_cause       TEXT     why it failed, as decided at capture; see the label `cause`
    result_chars       INTEGER  the length of its output, logged or not
    reported_sessions  TEXT     JSON array of the session ids in its output
    child_session_id   TEXT
    started_at         INTEGER
    ended_at           INTEGER
    input_json         TEXT
    """,
    key="id",
    per_session=True,
)

FILE_CHANGE = Table(
    "file_change",
    "A change to one file. A read is none, nor is an edit that failed.",
    """
    session_id     TEXT
    tool_call_id   TEXT     NULL if only the turn is known
    record_id      TEXT     the id of its record in the log
    at             INTEGER
    path           TEXT     relative to the repository, with forward slashes; absolute if outside
    op             TEXT     created | modified | deleted
    lines_added    INTEGER
    lines_removed  INTEGER
    lines_delta    INTEGER
    moved_from     TEXT     the former path of a renamed file
    via            TEXT     tool | client (its report on a command) | snapshot
    diff           TEXT     the changed lines, as unified hunks with no context
    fingerprints   TEXT     hashes of the changed lines, where their text is not kept
    """,
    per_session=True,
)

EVENT = Table(
    "event",
    "What happened in a session besides messages. The format's specification lists the data.",
    """
    id          TEXT
    session_id  TEXT
    kind        TEXT     compaction, error, interrupted, tool-rejected, unknown and so on
    at          INTEGER
    data_json   TEXT
    """,
    key="id",
    per_session=True,
)

SESSION_COMMAND = Table(
    "session_command",
    "A slash command that the user ran.",
    """
    session_id  TEXT
    message_id  TEXT
    at          INTEGER
    command     TEXT     without its slash
    source      TEXT     typed | template (recognised from its expansion)
    has_file    INTEGER  1 for a user's or project's command file, 0 for a built-in
    """,
    key="session_id, message_id",
    per_session=True,
)

COPIED_HISTORY = Table(
    "copied_history",
    "A fork whose log holds records copied from another session. They are counted once.",
    """
    session_id  TEXT
    origin_id   TEXT
    """,
    key="session_id, origin_id",
    per_session=True,
)

TABLES = (
    SESSION,
    MESSAGE,
    PART,
    PART_FTS,
    TOOL_CALL,
    FILE_CHANGE,
    EVENT,
    SESSION_COMMAND,
    COPIED_HISTORY,
)
