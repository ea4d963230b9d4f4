from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import click

from agentlog_cli import options, output
from agentlog_cli.output import one_line, paint
from agentlog_cli.render.figures import figure_text, shown_columns
from agentlog_query.history import History
from agentlog_query.reports.catalog import all_reports, find_reports, report_names
from agentlog_query.reports.report import LEADING, Report
from agentlog_query.selection import Selection
from agentlog_query.usage.lower_bounds import footnote

_TEXT_WIDTH = 60
_UNCUT = ("evidence", "rule", "advice")


def _complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in report_names() if name.startswith(typed)]


@click.command("report", cls=options.Command)
@click.argument("name", required=False, metavar="[NAME|TOPIC|all]", shell_complete=_complete)
@options.terms
@click.option("--sql", "as_sql", is_flag=True, help="Print the query, for `agentlog sql`.")
@options.everywhere
@options.limit(20)
@options.as_json
@options.remote
def command(
    history: History,
    selection: Selection,
    name: str | None,
    as_sql: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Answer a common question, such as which tools fail most; with no name, list the reports.

    \b
        agentlog report tool-failures since:7d
        agentlog report performance harness:codex
        agentlog sql "$(agentlog report turn-time --sql)"
    """
    if name is None:
        listed = (_json_row(r, {"topic": r.topic, "about": r.about}) for r in all_reports())
        table = [
            *(("start here", each, _about(find_reports(each)[0])) for each in LEADING),
            *((r.topic, r.name, _about(r)) for r in all_reports() if r.name not in LEADING),
        ]
        output.print_rows(listed, as_json, output.table_lines(("topic", "report", "about"), table))
        return
    reports, has_rows = find_reports(name), False
    for report in reports:
        if report != reports[0] and not as_json:
            output.print_lines([""])
        if as_sql:
            sql = history.report_sql(report, selection)
            # As an argument, a query that opened with `--` would be taken for an option.
            lines = [f"/* {report.name}: {_about(report)} */", f"{sql};"]
            output.print_rows([_json_row(report, {"sql": sql})], as_json, lines)
            continue
        page = history.report(report, selection, limit)
        has_rows = has_rows or bool(page.rows)
        rows = (_json_row(report, row) for row in page.rows)
        output.print_rows(rows, as_json, _lines(history, report, page.rows))
        if page.has_more:
            output.note(f"{report.name}: only the first {limit} are shown; --limit 0 shows all.")
    if selection.query and not (has_rows or as_sql):
        output.note_nothing_found(history, selection, "Nothing matches.")


def _about(report: Report) -> str:
    return f"{report.about} Model-labelled." if report.is_model_labelled else report.about


def _json_row(report: Report, row: dict[str, Any]) -> dict[str, Any]:
    return {"report": report.name, **row, "model_labelled": report.is_model_labelled}


def _lines(history: History, report: Report, rows: list[dict[str, Any]]) -> Iterator[str]:
    yield f"{paint(report.name, 'yellow', bold=True)}: {_about(report)}"
    if not rows:
        lacks_labels = report.is_model_labelled and not history.has_model_labels()
        hint = " `agentlog labels run` labels sessions." if lacks_labels else ""
        yield f"Nothing to report.{hint}"
        return
    columns = shown_columns(rows)
    yield from output.table_lines(
        [re.sub("^tokens_|_ms$|_at$", "", column) for column in columns],
        [[_cell(row, column) for column in columns] for row in rows],
        numeric=[_is_numeric(rows, column) for column in columns],
    )
    if note := footnote(rows):
        yield note


def _is_numeric(rows: list[dict[str, Any]], column: str) -> bool:
    if column.endswith("_at"):
        return all(row[column] is None for row in rows)
    return not any(isinstance(row[column], str) for row in rows)


def _cell(row: dict[str, Any], column: str) -> str:
    value = row[column]
    if isinstance(value, (int, float)):
        return figure_text(row, column)
    return one_line(value or "", 0 if column in _UNCUT else _TEXT_WIDTH)
