"""Running the user's own SQL, which can read the warehouse and do nothing else."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from agentlog_query.errors import WarehouseError
from agentlog_query.reports.functions import add_functions
from agentlog_query.sqlite.database import BUSY_SECONDS, Database

_READING_PRAGMAS = """
    data_version database_list index_info index_list index_xinfo integrity_check quick_check
    table_info table_list table_xinfo
"""
_READING_PRAGMAS_WITHOUT_VALUE = ("user_version", "page_count", "page_size", "journal_mode")
_STEPS_BETWEEN_SIGNAL_CHECKS = 10_000


@contextmanager
def run_sql(
    warehouse: Database, query: str, limit: int = 0
) -> Iterator[tuple[list[str], Iterator[Any]]]:
    """Yield the column names and the rows of one statement. Ctrl+C interrupts it.

    With a `limit`, the caller reads at most one row more than that.
    """
    uri = warehouse.address
    with closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None)) as db:
        add_functions(warehouse.home, db)
        db.execute("PRAGMA query_only = ON")
        db.text_factory = lambda text: text.decode("utf-8", "replace")
        db.set_authorizer(_authorise)
        # Python handles a signal only while it runs, and raising in here ends the statement.
        db.set_progress_handler(lambda: 0, _STEPS_BETWEEN_SIGNAL_CHECKS)
        try:
            cursor = db.execute(query)
            yield (
                [column[0] for column in cursor.description or ()],
                islice(cursor, limit + 1 if limit else None),
            )
        except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
            if str(error) == "interrupted":
                raise KeyboardInterrupt from None
            raise WarehouseError(_explain(str(error))) from None


def _authorise(action: int, name: str | None, value: str | None, *where: object) -> int:
    """A read-only connection still lets ATTACH open other files, and VACUUM INTO write one."""
    if action == sqlite3.SQLITE_PRAGMA:
        pragma = str(name).lower()
        allowed = pragma in _READING_PRAGMAS.split() or (
            pragma in _READING_PRAGMAS_WITHOUT_VALUE and value is None
        )
    elif action == sqlite3.SQLITE_FUNCTION:
        allowed = value not in ("load_extension", "fts3_tokenizer")
    else:
        allowed = action != sqlite3.SQLITE_ATTACH
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _explain(message: str) -> str:
    if "authoriz" in message or "readonly" in message:
        return "sql only reads the warehouse: it cannot write, attach or copy; use SELECT"
    return f"{message.rstrip('.')}; `agentlog sql --help` prints the schema"
