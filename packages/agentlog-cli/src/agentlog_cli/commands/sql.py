from __future__ import annotations

from itertools import islice
from typing import Any

import click

from agentlog_cli import options, output
from agentlog_query.history import History


class _WithSchema(options.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"\n{History.schema_text()}\n")


@click.command("sql", cls=_WithSchema)
@click.argument("query")
@options.limit(200)
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet.")
@options.remote
def command(history: History, query: str, limit: int, as_json: bool, as_csv: bool) -> None:
    """Run one read-only SQL query over the warehouse, across all repositories.

    \b
        agentlog sql "SELECT bare_name, count(*) FROM tool_call GROUP BY 1 ORDER BY 2 DESC"
    """
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    with history.sql(query, limit) as (columns, cursor):
        rows = (list(map(_json_safe, row)) for row in islice(cursor, limit or None))
        if as_json:
            names = _distinct(columns)
            output.print_json(dict(zip(names, row)) for row in rows)
        elif as_csv:
            output.print_csv(columns, rows)
        elif columns:
            output.print_lines(output.table_lines(columns, list(rows)))
        output.note_left_out(next(cursor, None) is not None, limit)


def _json_safe(value: Any) -> Any:
    """JSON has neither bytes nor infinity."""
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if value in (float("inf"), float("-inf")) else value


def _distinct(columns: list[str]) -> list[str]:
    """A join can give two columns one name, and an object would keep only the last."""
    return [
        f"{name}:{earlier}" if (earlier := columns[:index].count(name)) else name
        for index, name in enumerate(columns)
    ]
