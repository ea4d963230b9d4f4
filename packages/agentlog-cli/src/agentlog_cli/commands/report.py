from __future__ import annotations

import re
from typing import Any

import click

from agentlog_cli import output
from agentlog_cli.filter_command import (
    FilterCommand,
    filter_argument,
    note_nothing_found,
    typed_selection,
)
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import global_option, json_option, limit_option
from agentlog_cli.output import minute, one_line, paint
from agentlog_cli.render.figures import duration, with_bound
from agentlog_query.reports.catalog import all_reports, find_reports, report_sql, run_report
from agentlog_query.reports.report import TOPICS, Report
from agentlog_query.usage.lower_bounds import FLAGS, footnote
from agentlog_writer.home import Home

# A table shows a short id, or a `+` after a figure, instead. --json has these too.
_HIDDEN_COLUMNS = ("session", "call", *FLAGS)
_TEXT_WIDTH = 60
_UNCUT = ("evidence", "rule")


def _complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    names = (*(report.name for report in all_reports()), *TOPICS, "all")
    return [name for name in names if name.startswith(typed)]


@click.command("report", cls=FilterCommand)
@click.argument("name", required=False, metavar="[NAME|TOPIC|all]", shell_complete=_complete)
@filter_argument
@click.option("--sql", "as_sql", is_flag=True, help="Print the query, for `agentlog sql`.")
@global_option
@limit_option(20)
@json_option
@click.pass_obj
def command(
    home: Home,
    name: str | None,
    terms: tuple[str, ...],
    as_sql: bool,
    everywhere: bool,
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
        _list_reports(as_json)
        return
    reports, root = find_reports(name), current_root(home, everywhere)
    selection, has_rows = typed_selection(root, terms), False
    with open_warehouse(root, home) as warehouse:
        for report in reports:
            if report != reports[0] and not as_json:
                output.print_lines([""])
            if as_sql:
                _print_sql(report, report_sql(warehouse, report, selection), as_json)
                continue
            page = run_report(warehouse, report, selection, limit)
            has_rows = has_rows or bool(page.rows)
            if as_json:
                output.print_json(_marked(report, output.as_json(row)) for row in page.rows)
            else:
                _print_report(report, page.rows)
            if page.has_more:
                output.note(
                    f"{report.name}: only the first {limit} are shown; --limit 0 shows all."
                )
        if terms and not (has_rows or as_sql):
            note_nothing_found(warehouse, selection, "Nothing matches.")


def _list_reports(as_json: bool) -> None:
    if as_json:
        output.print_json(_marked(r, {"topic": r.topic, "about": r.about}) for r in all_reports())
    else:
        rows = [(report.topic, report.name, _about(report)) for report in all_reports()]
        output.print_table(("topic", "report", "about"), rows)


def _about(report: Report) -> str:
    return f"{report.about} Model-labelled." if report.is_model_labelled else report.about


def _marked(report: Report, row: dict[str, Any]) -> dict[str, Any]:
    return {"report": report.name, **row, "model_labelled": report.is_model_labelled}


def _print_sql(report: Report, sql: str, as_json: bool) -> None:
    if as_json:
        output.print_json([_marked(report, {"sql": sql})])
    else:
        # As an argument, a query that opened with `--` would be taken for an option.
        output.print_lines([f"/* {report.name}: {_about(report)} */", f"{sql};"])


def _print_report(report: Report, rows: list[dict[str, Any]]) -> None:
    output.print_lines([f"{paint(report.name, 'yellow', bold=True)}: {_about(report)}"])
    if not rows:
        hint = " `agentlog labels run` labels sessions." if report.is_model_labelled else ""
        output.print_lines([f"Nothing to report.{hint}"])
        return
    columns = [column for column in rows[0] if column not in _HIDDEN_COLUMNS]
    output.print_table(
        [re.sub("^tokens_|_ms$|_at$", "", column) for column in columns],
        [[_cell(row, column) for column in columns] for row in rows],
    )
    if note := footnote(rows):
        output.print_lines([note])


class _Figure(float):
    """A number that prints as given, and that a table still aligns as a number."""

    def __new__(cls, text: str) -> _Figure:
        return super().__new__(cls)

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _cell(row: dict[str, Any], column: str) -> object:
    value = row[column]
    if not isinstance(value, (int, float)):
        return value and one_line(value, 0 if column in _UNCUT else _TEXT_WIDTH)
    if column.endswith("_at"):
        return minute(int(value))
    if column.endswith("_ms"):
        return _Figure(duration(value))
    text = f"${value:,.2f}" if column == "estimated_cost" else f"{value:,}"
    return _Figure(with_bound(text, row, column))
