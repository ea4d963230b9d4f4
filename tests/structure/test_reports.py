import pytest

from agentlog_query.reports.catalog import all_reports, find_reports, report_sql, run_report
from agentlog_query.reports.listings import list_calls
from agentlog_query.reports.report import Report
from agentlog_query.reports.user_sql import run_sql
from agentlog_query.selection import Selection
from agentlog_query.warehouse import Warehouse
from support.timed_log import ZERO_MS, TimedLog

DAY = 86_400
NAMES = """tool-failures errors shell tool-causes repeats interrupts recovery tools slow latency
    turn-time longest-turns heavy output context skills commands families models daily calls chains
    work goals outcomes links reactions replies"""


@pytest.fixture
def history(sandbox):
    """Two sessions and a subagent, with something for every report."""
    log = TimedLog(sandbox, "main").prompt(0, "it's \x1b[31mred?")
    log.reply(1, 2, started="2025-03-10T12:00:00Z", tokens_cache_read=100)
    log.shell(2, 3, "pytest", 1).shell(3, 4, "pytest", 1).shell(4, 5, "pytest")
    log.call(5, 6, "Edit", "error", cause="edit mismatch", file="a.py")
    log.call(6, 7, "Edit", file="a.py", op="modified", lines_added=3, lines_removed=1)
    log.shell(7, 8, "rm -r x", None, cause="rejected").call(8, 10, "Task", child="claude:helper")
    log.add("event", 8, kind="tool-rejected").add("event", 9, kind="error", data={"error": "529"})
    log.add("event", 9, kind="skill-loaded", data={"name": "pdf", "chars": 400})
    log.add("harness_msg", 9, kind="command", command={"name": "review", "source": "typed"})
    TimedLog(sandbox, "helper", parent=log.id).prompt(8).reply(9)
    later = TimedLog(sandbox, "later", "codex", root="/other").prompt(DAY)
    later.reply(DAY + 1, model="large")
    for second in range(1, 21):
        later.call(DAY + second, DAY + second + 1, file="b.py", result_chars=40)
    later.call(DAY + 21, DAY + 81, file="huge.py").call(DAY + 81, DAY + 82, status="error")
    labels = [
        ("session", "claude:main", "old", "goal", "review", 1),
        ("session", "claude:main", "new", "goal", "fix a bug", 2),
        ("session", "claude:main", "new", "outcome", "done", 2),
        ("message", "claude:main/m1", "old", "act", "task", 1),
        ("reaction", "claude:main/m1#1", "old", "reaction", "praise", 1),
        ("message", "claude:main/m1", "new", "act", "task", 2),
        ("reaction", "claude:main/m1#1", "new", "reaction", "correction", 2),
        ("message", "codex:later/m1", "new", "act", "task", 2),
        ("message", "claude:main/m2", "new", "reply", "asks,caves", 2),
    ]
    with Warehouse() as warehouse:
        warehouse.refresh()
        warehouse.db.executemany("INSERT INTO label VALUES (?, ?, ?, 1, ?, ?, ?)", labels)
        yield warehouse


# The leading columns of each report's rows.
EXPECTED = {
    "tool-failures": [
        ("Edit", 2, 1, 1, 50, "edit mismatch"),
        ("Read", 22, 1, 1, 4.5, "unknown"),
        ("Bash", 4, 3, 0, 0, None),
    ],
    "errors": [("claude", "529", 1, 1)],
    "shell": [("run tests", 3, 2, 2, 0, 3000), ("unknown", 1, 1, 0, 0, 1000)],
    "tool-causes": [("Edit", "edit mismatch", 1), ("Read", "unknown", 1)],
    "repeats": [("claude:main", "main", "claude:main/c1", "Bash", 3, 2)],
    "interrupts": [("claude:main", "main", 0, 1)],
    "recovery": [("Bash", 3, 2, 66.7), ("Edit", 1, 1, 100), ("Read", 1, 0, 0)],
    "tools": [("Read", 22, 81_000, 1000, 1000, 60_000), ("Bash", 3), ("Edit", 2), ("Task", 1)],
    "slow": [("codex:later", "later", "codex:later/c21", "Read", 60_000, 1000)],
    "latency": [("small", 1, 8000)],
    "turn-time": [("codex", 1, 82_000, 1000, 81_000, 0), ("claude", 1, 10_000, 2000, 8000, 0)],
    "longest-turns": [("codex:later",), ("claude:main",), ("claude:helper",)],
    "heavy": [("claude:main", "main", "claude", 1, 115), ("claude:helper",), ("codex:later",)],
    "output": [("Read", 22, 800, 40, 200), ("Bash", 4), ("Edit", 2), ("Task", 1)],
    "context": [("claude:main", "main", 110), ("claude:helper",), ("codex:later",)],
    "skills": [("pdf", 1, 1, 100)],
    "commands": [("review", "claude", 1, 1)],
    "families": [("read", 22, 75.9, 1), ("shell", 4), ("edit", 2), ("subagent", 1)],
    "models": [("small", 2, 20, 10), ("large", 1, 10, 5)],
    "daily": [("2025-03-11", 1, 1, 10), ("2025-03-10", 1, 2, 20)],
    "calls": [("codex:later", "later", "codex", 22), ("claude:main", "main", "claude", 7, 4, 0, 2)],
    "chains": [("claude:main", "main", 1, 130, 15)],
    "work": [("claude:main", "main", 1, 3, 1)],
    "goals": [("fix a bug", 1, 100, 10_000)],
    "outcomes": [("done", 1)],
    "links": [("subagent", "claude", "claude", "exact", 1)],
    "reactions": [("correction", 1, 50)],
    "replies": [("small", "asks", 1, 100), ("small", "caves", 1, 100)],
}


def test_every_report_gives_the_known_figures(sandbox, history):
    printed = sandbox.rows("report", "all")
    for name in NAMES.split():
        rows = [tuple(row.values())[1:] for row in printed if row["report"] == name]
        assert len(rows) == len(EXPECTED[name]), name
        assert [row[: len(want)] for row, want in zip(rows, EXPECTED[name])] == EXPECTED[name], name


@pytest.mark.parametrize(
    "selection",
    [
        Selection(),
        Selection("/other", ZERO_MS, ZERO_MS + 2000 * DAY),
        Selection(query='"it\'s" model:small -project:"(what?\x1b" has:retry since:2025-03-10'),
    ],
)
def test_the_printed_sql_gives_the_reports_rows(history, selection):
    total = 0
    for report in all_reports():
        sql = report_sql(history, report, selection)
        assert sql.replace("\n", "").isprintable()
        with run_sql(history, sql) as (columns, cursor):
            rows = [dict(zip(columns, row)) for row in cursor]
        assert rows == run_report(history, report, selection).rows
        total += len(rows)
    assert total > 10


def test_a_users_report_may_be_any_select_over_the_selected_rows(history):
    query = """with recursive twice (n) as (select 1 union select n + 1 from twice where n < 2)
        select 'why?' as text, n, count(*) as calls from twice, calls
        group by n order by n desc -- a closing comment"""
    report, selection = Report("own", "usage", "", query), Selection(query="harness:claude")
    expected = [("why?", 2, 7), ("why?", 1, 7)]
    assert [tuple(row.values()) for row in run_report(history, report, selection).rows] == expected
    with run_sql(history, report_sql(history, report, selection)) as (_, cursor):
        assert list(cursor) == expected


def test_sql_runs_what_report_prints(sandbox, history):
    printed = sandbox.run("report", "shell", "-harness:codex", "--sql").stdout
    assert [row[:6] for row in sandbox.sql(printed)] == EXPECTED["shell"]


def test_dates_cut_rows_and_not_only_sessions(history):
    (report,) = find_reports("tools")
    rows = run_report(history, report, Selection(None, ZERO_MS + 3000, ZERO_MS + 6000)).rows
    assert [(row["tool"], row["calls"]) for row in rows] == [("Bash", 2), ("Edit", 1)]


def test_filters_and_the_repository_narrow_a_report(sandbox, history):
    def models(*arguments):
        return [row["model"] for row in sandbox.rows("report", "models", *arguments)]

    assert models("since:2025-03-11") == models("-model:small") == ["large"]
    (sandbox.repo / ".agentlog").mkdir()
    assert (models(), models("--global")) == (["small"], ["small", "large"])


def test_cost_is_that_of_usage_and_counts_what_it_leaves_out(sandbox, history):
    TimedLog(sandbox, "priced").prompt(0).reply(1, model="claude-sonnet-4-5", tokens_input=90_000)
    day = sandbox.rows("report", "daily", "until:2025-03-10")[0]
    (used,) = sandbox.rows("usage", "until:2025-03-10")[:1]
    assert day["estimated_cost"] == pytest.approx(0.270075) == used["cost"]
    assert day["unpriced_requests"] == 2


def test_days_are_cut_in_local_time(sandbox, history):
    rows = sandbox.rows("report", "daily", env={"TZ": "AAA-13"})
    assert [row["day"] for row in rows] == ["2025-03-12", "2025-03-11"]


def test_what_a_model_labelled_is_marked(sandbox, history):
    marked = {row["report"] for row in sandbox.rows("report", "all") if row["model_labelled"]}
    assert marked >= {"goals", "outcomes", "reactions", "replies"} and "shell" not in marked
    assert sandbox.run("report", "interaction").stdout.count("Model-labelled") >= 2


def test_a_table_is_readable_and_says_what_it_left_out(sandbox, history):
    done = sandbox.run("report", "longest-turns", "--limit", 2)
    assert "1m 22s" in done.stdout and "2025-03-11 12:00" in done.stdout
    assert "it's red?" in done.stdout and "first 2" in done.stderr


def test_reports_are_listed_and_a_mistyped_one_gets_a_suggestion(sandbox):
    assert {row["report"] for row in sandbox.rows("report")} >= set(NAMES.split())
    assert "did you mean latency" in sandbox.run("report", "latncy", code=2).stderr
    assert sandbox.rows("report", "all") == []


@pytest.mark.parametrize(
    ("wanted", "calls"),
    [
        ({"only": "failed"}, "later/c22 main/c6 main/c4 main/c2 main/c1"),
        ({"only": "problem"}, "later/c22 main/c4"),
        ({"only": "loop"}, "main/c3 main/c2 main/c1"),
        ({"only": "slow"}, "later/c21"),
        ({"cause": "unknown"}, "later/c22"),
        ({"tool": "Edit", "session": "claude:main"}, "main/c5 main/c4"),
        ({"only": "failed", "purpose": "run tests"}, "main/c2 main/c1"),
    ],
)
def test_the_calls_behind_a_number_can_be_listed(history, wanted, calls):
    listed = list_calls(history, Selection(), 0, 0, **wanted).rows
    assert [row["call"].partition(":")[2] for row in listed] == calls.split()


def test_listed_calls_keep_to_the_dates_and_the_page(history):
    page = list_calls(history, Selection(until=ZERO_MS + 5000), limit=1, offset=1)
    assert ([row["call"] for row in page.rows], page.has_more) == (["claude:main/c2"], True)
