"""Time a push to the embedded ClickHouse, and questions about a large organisation's history.

  python -m benchmarks.clickhouse
  python -m benchmarks.clickhouse --rows 1000000 --folder /some/where

A generated history of 200 MB is pushed with the real command. Its rows are then copied inside
ClickHouse, under other ids, people, projects and dates, until there are enough messages and calls.
In the copies, a text is cut to its first 200 characters, and the rare word is left out. Records and
passages, which no timed question reads, are not copied. Nothing is merged by hand.

With --folder, the database is kept there, and used as it is by the next run.
"""

import argparse
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from agentlog_query.clickhouse.address import parse_address
from agentlog_query.clickhouse.history import RemoteHistory
from agentlog_query.clickhouse.tables import ROW_HEADER, TABLES, stored_columns
from agentlog_query.filters.dates import DAY_MS
from agentlog_query.selection import Selection
from agentlog_query.sqlite.sql_parts import Sql
from agentlog_writer.home import Home
from benchmarks.history import History
from benchmarks.rounds import progress
from benchmarks.tables import duration, print_table
from benchmarks.workspace import open_workspace

PEOPLE, PROJECTS, RUNS = 500, 40, 5
_COPIED = ("session", "message", "tool_call", "part", "request_cost", "usage_sum")
_COPIES_PER_INSERT = 40
_BY_PERSON_AND_DAY = """
    SELECT user, toDate(intDiv(created_at, 1000)) AS day, sum(cost) FROM request_cost GROUP BY 1, 2
"""


def copied(column):
    """Return the expression for a column in the copy numbered `copy`."""
    name, owner = f"seed.`{column}`", "cityHash64(copy, splitByChar('/', seed._session_id)[1])"
    if column in ("id", "info", "below", "top_session") or column.endswith("_id"):
        return f"replaceAll({name}, 'claude:', 'claude:' || hex(cityHash64(copy) % 1000003) || '-')"
    if column in ("user", "user_name", "top_user"):
        return f"'person' || toString({owner} % {PEOPLE}) || '@example.com'"
    if column in ("_project", "project", "project_name", "top_project"):
        return f"'example.com/project' || toString({owner} % {PROJECTS})"
    if column == "at" or column.endswith("_at"):
        return f"{name} - (copy % 300) * {DAY_MS}"
    if column in ("text", "words", "input_json"):
        return f"replaceAll(substringUTF8({name}, 1, 200), 'zq', 'yq')"
    return name


def multiply(db, copies):
    key = f"left(lower(hex(SHA256({copied('_session_id')}))), 20)"
    source = f"(SELECT number AS copy FROM numbers(1, {copies})) copies CROSS JOIN _session seed"
    db.command(Sql(f"INSERT INTO _claim (session_key) SELECT {key} FROM {source}"))
    for table in _COPIED:
        progress(f"{copies} copies of {table}")
        columns = (*ROW_HEADER, *stored_columns(table))
        db.command(Sql(f"CREATE TABLE seed ENGINE = Memory AS SELECT * FROM _{table}"))
        for first in range(0, copies, _COPIES_PER_INSERT):
            numbers = f"numbers({first + 1}, {min(_COPIES_PER_INSERT, copies - first)})"
            select = f"SELECT {', '.join(map(copied, columns))} FROM"
            source = f"(SELECT number AS copy FROM {numbers}) copies CROSS JOIN seed"
            db.command(Sql(f"INSERT INTO _{table} (`{'`, `'.join(columns)}`) {select} {source}"))
        db.command(Sql("DROP TABLE seed"))


def messages_and_calls(remote):
    return sum(remote.value(f"SELECT count() FROM {table}") for table in ("message", "tool_call"))


def build(workspace, address, wanted):
    """Push, copy, and return the table's first rows."""
    program, git = Path(sys.executable).with_name("agentlog"), shutil.which("git")
    workspace.run(git, "config", "--global", "user.email", "person0@example.com")
    workspace.run(git, "init", "-q", repository := workspace.folder / "repository")
    workspace.run(program, "sync")
    pushed = workspace.run(program, "push", address, "--all", "--global", "--yes", cwd=repository)
    with closing(RemoteHistory(Home(workspace.home), parse_address(address))) as history:
        remote, tables = history.remote, [f"_{table}" for table in TABLES]
        records = remote.value("SELECT count() FROM _record")
        size = remote.value(
            "SELECT sum(bytes_on_disk) FROM system.parts WHERE table IN ?", (tables,)
        )
        sessions = remote.value("SELECT count() FROM session WHERE id = root_session_id")
        multiply(remote.db, -(-wanted // messages_and_calls(remote)) - 1)
    return [
        [f"First push of {records:,} records", f"{records / pushed.seconds:,.0f} a second"],
        ["Disk for a session, with its subagents", f"{size / sessions / 1000:.0f} kB"],
    ]


def questions(history, rare_word):
    def page(query):
        ids = [each.session for each in history.sessions(Selection(query=query), 50).rows]
        history.people(None, ids)
        return history.session_usage(ids)

    def sql():
        with history.sql(_BY_PERSON_AND_DAY) as (_, rows):
            return list(rows)

    return {
        "`usage --by user`": lambda: history.usage("user").rows,
        "`usage --by day`": lambda: history.usage("day").rows,
        "`usage --by day user:ONE`": lambda: (
            history.usage("day", Selection(query="user:person7")).rows
        ),
        "`sql`, cost by person and day": sql,
        "`search`, rare word": lambda: history.search(rare_word).rows,
        "`log`, 50 sessions": lambda: page(""),
        "`log user:ONE`": lambda: page("user:person7"),
    }


def seconds(question):
    started = time.perf_counter()
    assert question()
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.clickhouse",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--rows", type=int, default=20_000_000, help="messages and calls")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with open_workspace() as workspace:
        folder = options.folder or workspace.folder / "clickhouse"
        rare_word = History(workspace.home, "200MB", options.seed).rare_word
        address = f"chdb://{folder.resolve()}"
        lines = [] if folder.exists() else build(workspace, address, options.rows)
        with closing(RemoteHistory(Home(workspace.home), parse_address(address))) as history:
            lines.append(["Opening the engine", duration(seconds(lambda: history.remote))])
            for name, question in questions(history, rare_word).items():
                lines.append([name, duration(median(seconds(question) for _ in range(RUNS)))])
            title = f"{messages_and_calls(history.remote):,} messages and calls"
    print_table(title, ["", "chDB"], lines)


if __name__ == "__main__":
    main()
