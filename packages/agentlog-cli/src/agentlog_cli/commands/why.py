from __future__ import annotations

import os

import click

from agentlog_cli import output
from agentlog_cli.operations.reading import open_checkout_history
from agentlog_cli.options import json_option, limit_option
from agentlog_cli.render.explanation import explanation_lines, line_ranges
from agentlog_query.provenance.why import parse_target
from agentlog_writer.home import Home


@click.command("why")
@click.argument("typed", metavar="FILE[:LINE[-LINE]]", type=click.Path(readable=False))
@click.option("--full", is_flag=True, help="Do not shorten prompts, explanations and diffs.")
@limit_option(20)
@json_option
@click.pass_obj
def command(home: Home, typed: str, full: bool, limit: int, as_json: bool) -> None:
    """Show who wrote a line and why, or a file's history, newest first.

    \b
        agentlog why src/auth.ts:42
        agentlog why src/auth.ts:40-60
        agentlog why src/auth.ts
    """
    target = parse_target(home, typed, os.getcwd())
    with open_checkout_history(home, target.location.checkout) as history:
        page = history.why(target, limit)
    output.print_rows(page.rows, as_json, explanation_lines(page.rows, full=full))
    output.note_left_out(page.has_more, limit)
    path = target.location.path
    if not page.rows and target.lines:
        output.note(
            f"No logged change is known to have written {path}:{line_ranges(target.lines)}."
            f" `agentlog why {path}` lists the file's changes."
        )
    elif not page.rows:
        output.note(f"No logged session changed {path}. `agentlog sync` imports old sessions.")
