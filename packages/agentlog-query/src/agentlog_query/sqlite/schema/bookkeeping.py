"""The tables that say what has been imported, indexed and forgotten."""

from agentlog_query.sqlite.schema.table import Table

HARNESS = Table(
    "harness",
    "An agent that sync looks for.",
    """
    id                  TEXT     the prefix of its session ids
    name                TEXT
    default_agent       TEXT     the persona to show when a session names none
    filter_alias        TEXT     the word after harness: in a filter
    is_found            INTEGER
    checked_at          INTEGER
    location            TEXT     where its data is, or was looked for
    location_variables  TEXT     JSON array of the variables that move it
    version_seen        TEXT     the newest client version imported
    notice              TEXT     set if that version is newer than those tested
    problem             TEXT     what the last sync could not read
    """,
    key="id",
)

SOURCE_STATE = Table(
    "source_state",
    "A conversation in an agent's own store, as sync last saw it.",
    """
    harness         TEXT
    locator         TEXT
    fingerprint     TEXT     sync reads it again when this or parser_version differs
    parser_version  INTEGER
    imported_at     INTEGER
    sessions        INTEGER  how many it holds, subagents included
    damaged_lines   INTEGER
    """,
    key="harness, locator",
)

SYNC_RUN = Table(
    "sync_run",
    "The newest 100 syncs.",
    """
    id          INTEGER_PRIMARY_KEY
    started_at  INTEGER
    ended_at    INTEGER
    outcome     TEXT     ok | partial | failed | stopped
    error       TEXT
    """,
)

LOG_FILE = Table(
    "log_file",
    "A log in the home folder, or the private copy of a repository's, and how far it is read.",
    """
    path             TEXT     relative to the home folder
    session_id       TEXT
    repo_root        TEXT     the repository that it is a copy from
    size             INTEGER
    modified_ns      INTEGER
    indexed_bytes    INTEGER
    checksum         INTEGER  of the bytes just before indexed_bytes
    damaged_lines    INTEGER
    unknown_records  INTEGER  of a later format
    corrections      INTEGER  records that correct earlier ones
    role             TEXT     counted | cloned (a clone's copy) | ignored (a false claim to the id)
    """,
    key="path",
    per_session=True,
)

INDEX_STATE = Table(
    "index_state",
    "What each folder looked like when it was last indexed, and work left to finish.",
    """
    name   TEXT
    value  TEXT
    """,
    key="name",
)

FORGOTTEN = Table(
    "forgotten",
    "A session that the user asked agentlog to forget.",
    """
    session_id    TEXT
    forgotten_at  INTEGER
    """,
    key="session_id",
)

TABLES = (HARNESS, SOURCE_STATE, SYNC_RUN, LOG_FILE, INDEX_STATE, FORGOTTEN)
