"""Named queries over the warehouse. Each module in `topics` adds its `REPORTS`."""

from __future__ import annotations

import os
from importlib import import_module

from agentlog_query.errors import QueryError
from agentlog_query.filters.spelling import did_you_mean, near_spellings
from agentlog_query.reports import topics
from agentlog_query.reports.functions import add_functions
from agentlog_query.reports.report import TOPICS, Report
from agentlog_query.scoping.relations import Rows, scoped_for_display, scoped_rows
from agentlog_query.selection import EVERYTHING, Selection
from agentlog_query.sqlite.sql_parts import Sql
from agentlog_query.usage.lower_bounds import FLAGS
from agentlog_query.warehouse import Warehouse


def all_reports() -> list[Report]:
    """Return every report, topic by topic."""
    files = sorted(name for name in os.listdir(topics.__path__[0]) if name.endswith(".py"))
    modules = (import_module(f"{topics.__name__}.{name[:-3]}") for name in files if name[0] != "_")
    reports: list[Report] = [report for module in modules for report in module.REPORTS]
    return sorted(reports, key=lambda report: TOPICS.index(report.topic))


def report_names() -> list[str]:
    """Return everything that `find_reports` accepts."""
    return [*(report.name for report in all_reports()), *TOPICS, "all"]


def find_reports(typed: str) -> list[Report]:
    """Return the report of this name, those of this topic, or `all`."""
    name = typed.strip().lower().replace("_", "-")
    if found := [report for report in all_reports() if name in (report.name, report.topic, "all")]:
        return found
    advice = did_you_mean(near_spellings(name, report_names())) or "; `agentlog report` lists them"
    raise QueryError(f"no report {typed!r}{advice}")


def report_sql(warehouse: Warehouse, report: Report, selection: Selection = EVERYTHING) -> str:
    """Return a report's statement with its values written out, to paste into `agentlog sql`."""
    return scoped_for_display(warehouse, selection, report.query.rstrip().lstrip("\n"))


def run_report(
    warehouse: Warehouse, report: Report, selection: Selection = EVERYTHING, limit: int = 0
) -> Rows:
    """Return a report's rows. Columns named `*_at` are epoch ms, and `*_ms` lengths of time."""
    add_functions(warehouse.home, warehouse.db)
    page = scoped_rows(warehouse, selection, Sql(report.query), limit)
    for row in page.rows:
        row.update({flag: bool(row[flag]) for flag in FLAGS if flag in row})
    return page
