"""Figures for a range. Each is a count or a sum of rows that `log`, `usage` or a report lists."""

from __future__ import annotations

import json
from bisect import bisect_left
from datetime import date, timedelta
from typing import Any, NamedTuple

from agentlog_format.times import now_ms
from agentlog_query.filters.dates import DAY_MS, day_start, local_time
from agentlog_query.reports.catalog import find_reports, run_report
from agentlog_query.reports.periods import (
    LONGEST_CHART_MS,
    Bucket,
    cut_into_buckets,
    previous_range,
)
from agentlog_query.reports.report import Report
from agentlog_query.scoping.relations import scoped
from agentlog_query.selection import Selection
from agentlog_query.sessions import session_ids
from agentlog_query.sqlite.sql_parts import Sql
from agentlog_query.usage.totals import Usage, usage_by
from agentlog_query.warehouse import Warehouse

UNFINISHED = ("blocked", "failed", "abandoned")
# A cause is rising if it at least doubled, and by this many problems or more.
_LEAST_RISE = 5

_SPANS = "SELECT started_at, ended_at FROM session WHERE id IN (SELECT value FROM json_each(?))"
_PROJECTS = """
    SELECT repo_root FROM session WHERE repo_root NOTNULL
    GROUP BY repo_root ORDER BY max(ended_at) DESC LIMIT ?
"""
_PROBLEMS = "SELECT ifnull(sum(is_problem), 0), count(*) FROM calls"
_LONGEST_SESSIONS = Report(
    "longest-sessions",
    "performance",
    "The sessions with the most active time.",
    """
    SELECT s.id AS session, s.short_id, s.title, count(*) AS turns,
        sum(model_ms + tool_ms) AS active_ms, sum(model_ms) AS model_ms, sum(tool_ms) AS tool_ms
    FROM turns t JOIN session s ON s.id = t.session_id WHERE s.root_session_id = s.id AND requests
    GROUP BY s.id ORDER BY active_ms DESC, s.id
    """,
)


class Share(NamedTuple):
    part: int
    whole: int

    @property
    def percent(self) -> float | None:
        return 100 * self.part / self.whole if self.whole else None


def report_rows(
    warehouse: Warehouse, name: str, selection: Selection, limit: int = 0
) -> list[dict[str, Any]]:
    return run_report(warehouse, find_reports(name)[0], selection, limit).rows


def recent_projects(warehouse: Warehouse, limit: int) -> list[str]:
    """Return the folders of the projects that were worked on last, in order of name."""
    return sorted(row[0] for row in warehouse.db.execute(_PROJECTS, (limit,)))


def count_sessions(warehouse: Warehouse, selection: Selection) -> int:
    return len(session_ids(warehouse, selection).rows)


def active_ms(warehouse: Warehouse, selection: Selection) -> int:
    """Return the time in which a model or a tool was at work."""
    rows = report_rows(warehouse, "turn-time", selection)
    return sum(row["model_ms"] + row["tool_ms"] for row in rows)


def problem_share(warehouse: Warehouse, selection: Selection) -> Share:
    """Return how many of the calls went wrong."""
    return Share._make(
        warehouse.db.execute(*scoped(warehouse, selection, Sql(_PROBLEMS))).fetchone()
    )


def finished_share(warehouse: Warehouse, selection: Selection) -> Share:
    """Return how many of the sessions with a model-labelled outcome are done."""
    rows = report_rows(warehouse, "outcomes", selection)
    counts = {row["outcome"]: row["sessions"] for row in rows}
    return Share(counts.get("done", 0), sum(counts.values()))


def longest_sessions(
    warehouse: Warehouse, selection: Selection, limit: int
) -> list[dict[str, Any]]:
    """Return the sessions with the most active time, as rows like a report's."""
    return run_report(warehouse, _LONGEST_SESSIONS, selection, limit).rows


def problem_causes(warehouse: Warehouse, selection: Selection) -> list[dict[str, Any]]:
    """Return the `tool-causes` report, with `is_rising` on each row."""
    rows = report_rows(warehouse, "tool-causes", selection)
    previous = previous_range(selection)
    earlier = report_rows(warehouse, "tool-causes", previous) if previous and rows else []
    counts = {(row["tool"], row["cause"]): row["problems"] for row in earlier}
    for row in rows:
        before = counts.get((row["tool"], row["cause"]), 0)
        row["is_rising"] = bool(previous) and row["problems"] >= before + max(before, _LEAST_RISE)
    return rows


def sessions_over_time(warehouse: Warehouse, selection: Selection) -> tuple[str, dict[Bucket, int]]:
    """Return the unit of time, and how many sessions were active in each period."""
    spans = _spans(warehouse, selection)
    starts, ends = sorted(span[0] for span in spans), sorted(span[1] for span in spans)
    unit, buckets = _buckets(selection, spans)
    return unit, {b: bisect_left(starts, b.until) - bisect_left(ends, b.since) for b in buckets}


def usage_over_time(
    warehouse: Warehouse, selection: Selection
) -> tuple[str, dict[Bucket, Usage | None]]:
    """Return the unit of time, and the usage in each period that had any."""
    unit, buckets = _buckets(selection, _spans(warehouse, selection))
    if unit != "hour":
        rows = usage_by(warehouse, unit, selection).rows
        return unit, {bucket: rows.get(bucket.name) for bucket in buckets}
    hours = (selection._replace(since=bucket.since, until=bucket.until) for bucket in buckets)
    totals = (usage_by(warehouse, "day", hour).total for hour in hours)
    return unit, {b: total if total.requests else None for b, total in zip(buckets, totals)}


def _spans(warehouse: Warehouse, selection: Selection) -> list[tuple[int, int]]:
    ids = json.dumps(session_ids(warehouse, selection).rows)
    return warehouse.db.execute(_SPANS, (ids,)).fetchall()


def _buckets(selection: Selection, spans: list[tuple[int, int]]) -> tuple[str, list[Bucket]]:
    """An open end of the range is the day of the first or last session, within reason."""
    now = now_ms()
    moments = [at for span in spans for at in span if 0 <= now + DAY_MS - at < LONGEST_CHART_MS]
    first, last = (local_time(pick(moments, default=now)).date() for pick in (min, max))
    since = day_start(first) if selection.since is None else selection.since
    until = day_start(last + timedelta(1)) if selection.until is None else selection.until
    until = min(until, day_start(max(last, date.today()) + timedelta(1)))
    return cut_into_buckets(max(since, until - LONGEST_CHART_MS), until)
