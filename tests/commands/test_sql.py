import csv
import os
import signal
import subprocess
import time

import pytest

from agentlog_query.sqlite.schema import TABLES
from support.transcripts import add_log


def test_a_query_prints_a_table_or_json(sandbox):
    add_log(sandbox)
    query = "SELECT path, lines_added FROM file_change ORDER BY 2"
    assert sandbox.run("sql", query).stdout.split("\n")[1].split() == ["src/auth.ts", "42"]
    assert sandbox.rows("sql", query)[1] == {"path": "src/auth.test.ts", "lines_added": 80}
    assert sandbox.rows("sql", "SELECT 1 a, 2 a, x'ff' b") == [{"a": 1, "a:1": 2, "b": "ff"}]
    assert sandbox.sql("SELECT count(*) FROM part_fts WHERE part_fts MATCH 'rs256'") == [(1,)]


def test_help_prints_every_table_and_column(sandbox):
    printed = sandbox.run("sql", "--help").stdout
    # `request_cost` is defined only for a query that reads it.
    for table in TABLES.keys() - {"request_cost"}:
        columns = [row[0] for row in sandbox.sql(f"SELECT name FROM pragma_table_info('{table}')")]
        section = printed.partition(f"\n{table}: ")[2].partition("\n\n")[0]
        documented = [line.split()[0] for line in section.splitlines()[1:]]
        # A view lists only what it adds to its table.
        assert documented == (columns[-len(documented) :] if table == "labelled_call" else columns)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM session",
        "DROP TABLE part",
        "CREATE TEMP TABLE t (a)",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA query_only = OFF",
        "PRAGMA user_version = 9",
        "SELECT load_extension('other')",
        "SELECT 1; DELETE FROM session",
    ],
)
def test_it_cannot_write_attach_or_copy(sandbox, statement):
    add_log(sandbox)
    assert sandbox.run("sql", statement, code=1).stderr.count("\n") == 1
    assert not (sandbox.repo / "other.db").exists()
    assert sandbox.sql("SELECT count(*) FROM session") == [(1,)]


def test_an_endless_result_stops_at_the_limit(sandbox):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    done = sandbox.run("sql", endless, "--json", "--limit", 3)
    assert done.stdout.count("\n") == 3 and "--limit 0" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_stops_an_endless_query(sandbox):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    with subprocess.Popen(
        ["agentlog", "sql", f"{endless} WHERE i < 5000", "--json", "--limit", "0"],
        env=sandbox.env,
        cwd=sandbox.repo,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[1].strip() == b"agentlog: stopped"
    assert process.returncode == 130


def test_csv_holds_no_formula(sandbox):
    query = "SELECT '=1+1' AS \"@a\", ' -cmd', -5, 'a,\"b\"' || char(10) || 'c', NULL"
    header, row = csv.reader(sandbox.run("sql", query, "--csv").stdout.splitlines(keepends=True))
    assert (header[0], row) == ("'@a", ["'=1+1", "' -cmd", "-5", 'a,"b"\nc', ""])
