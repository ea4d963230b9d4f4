"""The dashboard's figures, worked out from the answers of `History`.

Each is a count or a sum of rows that `log`, `usage` or a report lists.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from datetime import date, timedelta
from typing import Any

from agentlog_format.times import now_ms
from agentlog_query.filters.dates import DAY_MS, day_start, local_time
from agentlog_query.filters.periods import (
    LONGEST_CHART_MS,
    Bucket,
    cut_into_buckets,
    previous_start,
)
from agentlog_query.history import History
from agentlog_query.reports.catalog import find_reports
from agentlog_query.reports.report import Report
from agentlog_query.selection import Selection
from agentlog_query.usage.totals import UsageTotals

UNFINISHED = ("blocked", "failed", "abandoned")
# A cause is rising if it at least doubled, and by this many problems or more.
_MIN_RISE = 5

# Two reports that only the dashboard shows.
_PROBLEM_PERCENT = Report(
    "problem-percent",
    "failures",
    "The percentage of calls that were problems.",
    "SELECT 100.0 * sum(is_problem) / count(*) AS percent FROM calls",
)
LONGEST_SESSIONS = Report(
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


def report_rows(
    history: History, name: str, selection: Selection, limit: int = 0
) -> list[dict[str, Any]]:
    return history.report(find_reports(name)[0], selection, limit).rows


def previous_range(selection: Selection) -> Selection | None:
    """Return the selection for the previous range of the same length, if it has both ends."""
    if selection.since is None or selection.until is None or selection.since <= 0:
        return None
    since = previous_start(selection.since, selection.until)
    return selection._replace(since=since, until=selection.since)


def count_sessions(history: History, selection: Selection) -> int:
    return len(history.session_ids(selection).rows)


def total_usage(history: History, selection: Selection) -> UsageTotals:
    return history.usage("model", selection).total


def active_ms(history: History, selection: Selection) -> int:
    """Return the time in which a model or a tool was at work."""
    rows = report_rows(history, "turn-time", selection)
    return sum(row["model_ms"] + row["tool_ms"] for row in rows)


def problem_percent(history: History, selection: Selection) -> float | None:
    """Return the percentage of calls that were problems, or None if there were no calls."""
    percent: float | None = history.report(_PROBLEM_PERCENT, selection).rows[0]["percent"]
    return percent


def finished_percent(history: History, selection: Selection) -> float | None:
    """Return the percentage that are done, of the sessions with a model-labelled outcome."""
    counts = {
        row["outcome"]: row["sessions"] for row in report_rows(history, "outcomes", selection)
    }
    return 100 * counts.get("done", 0) / sum(counts.values()) if counts else None


def problem_causes(history: History, selection: Selection) -> list[dict[str, Any]]:
    """Return the `tool-causes` report, with `is_rising` on each row."""
    rows = report_rows(history, "tool-causes", selection)
    previous = previous_range(selection)
    earlier = report_rows(history, "tool-causes", previous) if previous and rows else []
    counts = {(row["tool"], row["cause"]): row["problems"] for row in earlier}
    for row in rows:
        before = counts.get((row["tool"], row["cause"]), 0)
        row["is_rising"] = bool(previous) and row["problems"] >= before + max(before, _MIN_RISE)
    return rows


def sessions_over_time(history: History, selection: Selection) -> tuple[str, dict[Bucket, int]]:
    """Return the unit of time, and how many sessions were active in each period."""
    spans = history.session_spans(selection)
    unit, buckets = _buckets(selection, spans)
    bounds = [*(bucket.since for bucket in buckets), *(bucket.until for bucket in buckets[-1:])]
    counts: Counter[int] = Counter()
    for session, (start, end) in spans.items():
        first, last = bisect_right(bounds, start), bisect_right(bounds, end)
        between = history.message_times(session) if last - first > 1 else ()
        inner = (bisect_right(bounds, at) for at in between if start <= at <= end)
        counts.update({first, last, *inner})
    return unit, {bucket: counts[number] for number, bucket in enumerate(buckets, 1)}


def usage_over_time(
    history: History, selection: Selection
) -> tuple[str, dict[Bucket, UsageTotals | None]]:
    """Return the unit of time, and the usage in each period that had any."""
    unit, buckets = _buckets(selection, history.session_spans(selection))
    rows = history.usage(unit, selection).rows
    return unit, {bucket: rows.get(bucket.name) for bucket in buckets}


def _buckets(selection: Selection, spans: dict[str, tuple[int, int]]) -> tuple[str, list[Bucket]]:
    """An open end of the range is the day of the first or last session with a plausible time."""
    now = now_ms()
    ends = (at for span in spans.values() for at in span)
    moments = [at for at in ends if 0 <= now + DAY_MS - at < LONGEST_CHART_MS]
    first, last = (local_time(pick(moments, default=now)).date() for pick in (min, max))
    since = day_start(first) if selection.since is None else selection.since
    until = day_start(last + timedelta(1)) if selection.until is None else selection.until
    until = min(until, day_start(max(last, date.today()) + timedelta(1)))
    return cut_into_buckets(max(since, until - LONGEST_CHART_MS), until)
