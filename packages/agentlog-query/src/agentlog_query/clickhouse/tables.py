"""The tables in ClickHouse, and the views that give them the warehouse's names.

A session's rows in `_message` and the like are numbered from 0. A row is replaced by inserting its
number again with a later version, and removed by inserting it empty, with `_is_deleted`. The views
read with FINAL, so nothing counts twice even before ClickHouse merges the versions.

`_claim` says which account pushed a session first, and whether it has forgotten the session since.
A constraint refuses rows from any other account, so no member can add to, change or remove
another's session. Every member reads all of `_claim`, so it has only hashes of the sessions' ids.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

from agentlog_query.clickhouse.connection import Connection, RefusedError
from agentlog_query.errors import RemoteError
from agentlog_query.sqlite.database import read_steps
from agentlog_query.sqlite.sql_parts import Sql
from agentlog_query.sqlite.usage_slots import AMOUNTS, TOKEN_COLUMNS

SCHEMA_VERSION = 1
ROW_HEADER = ("_session_id", "_project", "_number", "_version", "_digest", "_is_deleted")

_TEXT, _NAME, _NUMBER = "Nullable(String)", "LowCardinality(Nullable(String))", "Nullable(Int64)"
_TYPES = {"TEXT": _TEXT, "INTEGER": _NUMBER, "REAL": "Nullable(Float64)"}
_NAMES = """
    harness origin title_source agent client_version user user_name machine project actor kind
    source_role model git_branch service_tier name bare_name server family status op via labeller
    record_type value confidence
""".split()  # noqa: SIM905
_NEVER_NULL = {"id": "String", "root_session_id": "String", "text": "String"}
_LABELS = dict.fromkeys(("purpose", "cause", "failure", "recovery"), _NAME)
_COUNTS = (*TOKEN_COLUMNS, "web_searches")
_TOPS = dict.fromkeys(("top_project", "top_agent", "top_user", "top_session"), _NAME)
# On `_claim`, grouped by session.
OWNER = "argMin(pushed_by, (claimed_at, pushed_by))"


class Table(NamedTuple):
    """`shown` are the columns of its view, if they are not those of the warehouse's table."""

    # Columns that only agentlog reads.
    extra: dict[str, str] = {}  # noqa: RUF012
    shown: dict[str, str] | None = None
    # The column of words with spaces between them that gets a text index.
    indexed: str | None = None


# In the order of writing. A push that is killed is finished by the next, which goes by the records.
TABLES = {
    "message": Table(),
    "part": Table(
        {"words": "String", "word_count": "Int64", "source": _NAME, "message_at": "Int64"},
        indexed="words",
    ),
    "tool_call": Table({"subject": _TEXT, **_LABELS, "is_problem": _NUMBER}),
    **dict.fromkeys(("file_change", "echoed_change", "event", "session_command"), Table()),
    **dict.fromkeys(("copied_history", "link", "turn", "usage_slot", "label"), Table()),
    "request_cost": Table(
        {
            **dict.fromkeys(("context", "tokens_cache_write_1h", "reported_nanodollars"), "Int64"),
            **_TOPS,
        },
        {
            "message_id": "String",
            "session_id": "String",
            "created_at": "Int64",
            **dict.fromkeys(("model", "git_branch", "service_tier"), _NAME),
            **dict.fromkeys((*_COUNTS, "tokens_are_lower_bound", "cost_is_lower_bound"), "Int64"),
            "cost": _TYPES["REAL"],
        },
    ),
    # Like `usage_slot`, but a slot is also split where the long-context rate begins.
    "usage_sum": Table(
        {
            **dict.fromkeys(("model", "git_branch", "service_tier"), _NAME),
            **_TOPS,
            **dict.fromkeys(("created_at", "least_context", "context", "requests"), "Int64"),
            **dict.fromkeys(("tokens_are_lower_bound", *AMOUNTS), "Int64"),
        },
        {},
    ),
    "passage": Table(
        {
            "kind": _NAME,
            "text": "String",
            "message_id": "String",
            "at": "Int64",
            "is_narration": "UInt8",
            "start": "Int64",
            "stems": "String",
        },
        {},
        indexed="stems",
    ),
    "session": Table(
        {
            "info": "String",
            "below": "String",
            "project_name": _NAME,
            "has_retry": "UInt8",
            **dict.fromkeys(("passages", "parts", "word_count"), "Int64"),
        }
    ),
    "record": Table({"line": "String"}, {}),
}
# As `session_key` computes it.
_SESSION_KEY = "left(lower(hex(SHA256(_session_id))), 20)"
_ACCOUNT = "pushed_by LowCardinality(String) DEFAULT currentUser()"
_OWN_ROWS = "CONSTRAINT own_rows CHECK pushed_by = currentUser()"
# By name: the columns, the engine with its arguments, and the sorting key.
_BOOKKEEPING = {
    "_claim": (
        f"session_key String, file_key String, is_forgotten UInt8, {_ACCOUNT},"
        f" claimed_at DateTime64(6) MATERIALIZED now64(6), {_OWN_ROWS}",
        "MergeTree()",
        "session_key",
    ),
    # What each machine has sent of each session, and which of its removals it has applied.
    "_sent": (
        "machine String, name String, stamp String, _version Int64,"
        f" _project LowCardinality(String), {_ACCOUNT}, {_OWN_ROWS}",
        "ReplacingMergeTree(_version)",
        "(pushed_by, machine, name)",
    ),
}


def session_key(session_id: str) -> str:
    """Return the hash that `_claim` goes by. ClickHouse cannot compute a `file_key`."""
    return sha256(session_id.encode()).hexdigest()[:20]


def live(table: str) -> str:
    """Return a subquery of the rows that count, with all their columns."""
    return f"(SELECT *, _session_id AS {_id_column(table)} FROM _{table} FINAL)"


def _id_column(table: str) -> str:
    """Return the column with the session's id. It stands for the sorting key, and so is quick."""
    return "id" if table == "session" else "session_id"


@cache
def shown_columns(table: str) -> dict[str, str]:
    """Return the names and types of the columns in a table's view."""
    if (shown := TABLES[table].shown) is not None:
        return shown
    declared = _warehouse_columns()[table]
    return {
        # SQLite may give no type for a text that a view computes.
        name: _NEVER_NULL.get(name) or (_NAME if name in _NAMES else _TYPES[kind or "TEXT"])
        for name, kind in declared
        # These two serve SQLite's own index.
        if name not in ("rowid", "spaced_text")
    }


def stored_columns(table: str) -> dict[str, str]:
    """Return the columns that follow `ROW_HEADER`."""
    columns = {**shown_columns(table), **TABLES[table].extra}
    return {name: kind for name, kind in columns.items() if name != _id_column(table)}


@cache
def _warehouse_columns() -> dict[str, list[tuple[str, str]]]:
    with closing(sqlite3.connect(":memory:")) as db:
        for statement in chain(*read_steps()):
            db.execute(statement)
        query = "SELECT name, type FROM pragma_table_info(?)"
        return {table: db.execute(query, (table,)).fetchall() for table in TABLES}


def create_statements(database: str, cluster: str | None = None) -> Iterator[str]:
    """Yield the statements that create everything. Each can be run again."""
    on = f" ON CLUSTER {quoted(cluster)}" if cluster else ""
    yield f"CREATE DATABASE IF NOT EXISTS `{database}`{on}"
    for name, (columns, engine, order) in _physical_tables(
        f"`{database}`._claim{'_shard' * bool(cluster)}"
    ):
        create = f"CREATE TABLE IF NOT EXISTS `{database}`.{name}"
        # So that a replaced text leaves the disk, even if the account may not delete.
        rest = f"ORDER BY {order} SETTINGS min_age_to_force_merge_seconds = 3600"
        if not cluster:
            yield f"{create} ({columns}) ENGINE = {engine} {rest}"
            continue
        kind, _, arguments = engine.rstrip(")").partition("(")
        path = f"'/clickhouse/tables/{{shard}}/{database}/{name}', '{{replica}}'"
        replicated = f"Replicated{kind}({', '.join(filter(None, (path, arguments)))})"
        yield f"{create}_shard{on} ({columns}) ENGINE = {replicated} {rest}"
        key = {"_claim": "session_key", "_sent": "machine"}.get(name, _SESSION_KEY)
        spread = f"Distributed({quoted(cluster)}, '{database}', '{name}_shard', sipHash64({key}))"
        yield f"{create}{on} AS `{database}`.{name}_shard ENGINE = {spread}"
    for name, query in _views():
        qualified = query.replace("FROM _", f"FROM `{database}`._")
        yield f"CREATE VIEW IF NOT EXISTS `{database}`.{name}{on} AS {qualified}"


def _physical_tables(claims: str) -> Iterator[tuple[str, tuple[str, str, str]]]:
    yield from _BOOKKEEPING.items()
    for name, table in TABLES.items():
        columns = [
            "_session_id LowCardinality(String), _project LowCardinality(String)",
            "_number Int64 CODEC(Delta, ZSTD), _version Int64, _digest UInt32, _is_deleted UInt8",
            _ACCOUNT,
            *(f"`{column}` {kind} CODEC(ZSTD)" for column, kind in stored_columns(name).items()),
            _OWN_ROWS,
            f"CONSTRAINT own_session CHECK ({_SESSION_KEY}, pushed_by) IN"
            f" (SELECT session_key, {OWNER} FROM {claims} WHERE session_key IN"
            f" (SELECT session_key FROM {claims} WHERE pushed_by = currentUser()) GROUP BY 1)",
        ]
        if table.indexed:
            tokenizer = "tokenizer = splitByString([' '])"
            columns.append(f"INDEX by_word {table.indexed} TYPE text({tokenizer})")
        engine = "ReplacingMergeTree(_version, _is_deleted)"
        yield f"_{name}", (", ".join(columns), engine, "(_session_id, _number)")


def _views() -> Iterator[tuple[str, str]]:
    def select(table: str, *more: str) -> str:
        columns = ", ".join((*(f"`{column}`" for column in shown_columns(table)), *more))
        return f"SELECT {columns} FROM {live(table)}"

    for name in filter(shown_columns, TABLES):
        # With these two, a dashboard of costs needs no join.
        tops = ("top_user AS user", "top_project AS project") if name == "request_cost" else ()
        yield name, select(name, *tops)
    yield "labelled_call", select("tool_call", *TABLES["tool_call"].extra)
    named = "project AS id, argMax(project_name, started_at) AS name"
    yield "project", f"SELECT {named} FROM {live('session')} GROUP BY project"
    yield "harness", f"SELECT DISTINCT harness AS id FROM {live('session')}"
    # Last, since it says that the rest is there.
    yield "_schema", f"SELECT {SCHEMA_VERSION} AS version"


def role_statements(
    database: str, role: str, projects: Sequence[str], *, on_cluster: str | None = None
) -> Iterator[str]:
    """Yield the statements for a role that writes its own rows, and reads some projects or all."""
    on, name = f" ON CLUSTER {quoted(on_cluster)}" if on_cluster else "", quoted(role, "`")
    yield f"CREATE ROLE IF NOT EXISTS {name}{on}"
    yield f"GRANT{on} SELECT, INSERT ON `{database}`.* TO {name}"
    listed = f"_project IN ({', '.join(map(quoted, projects))})" if projects else "1"
    for table in ("_sent", *(f"_{each}" for each in TABLES)):
        target = f"`{database}`.{table}{'_shard' * bool(on_cluster)}"
        policy = f"USING pushed_by = currentUser() OR {listed} TO {name}"
        yield f"CREATE ROW POLICY OR REPLACE {name}{on} ON {target} FOR SELECT {policy}"
    if on_cluster:
        settings = "prefer_global_in_and_join = 1, distributed_foreground_insert = 1"
        yield f"ALTER ROLE {name}{on} SETTINGS {settings}"


def quoted(text: str, mark: str = "'") -> str:
    """Quote a text or a name for a statement that is printed. Those that we run bind values."""
    plain = (c if c.isprintable() and c not in f"\\{mark}" else _escaped(c) for c in text)
    return mark + "".join(plain) + mark


def _escaped(character: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in character.encode())


def check_schema(connection: Connection, *, may_create: bool) -> None:
    """Refuse the tables of a newer release. With `may_create`, create them if there are none."""
    address = connection.address
    try:
        ((version,),) = connection.execute("SELECT version FROM _schema")
    except RefusedError as error:
        if error.name not in ("UNKNOWN_DATABASE", "UNKNOWN_TABLE"):
            raise
        if not may_create:
            raise nothing_pushed(address.address) from None
        for statement in create_statements(address.database):
            connection.command(Sql(statement), uses_database=False)
    else:
        if version > SCHEMA_VERSION:
            raise RemoteError(f"{address.address} is from a newer agentlog; upgrade to use it")


def nothing_pushed(address: str) -> RemoteError:
    return RemoteError(f"nobody has pushed to {address} yet; `agentlog push ADDRESS` does")
