from __future__ import annotations

import click

from agentlog_cli import options, output
from agentlog_cli.operations import doctor
from agentlog_cli.output import count, one_line, paint
from agentlog_writer.home import Home


@click.command("doctor", cls=options.Command)
@click.option(
    "--rebuild", is_flag=True, help="Set the warehouse aside, and build a new one from the logs."
)
@options.as_json
def command(home: Home, rebuild: bool, as_json: bool) -> None:
    """Check the installation and the warehouse; the report is safe to paste in public.

    \b
        agentlog doctor
        agentlog doctor --rebuild
    """
    if rebuild:
        output.note(
            f"Rebuilt the warehouse, and kept {count(doctor.rebuild(home), 'model label')}."
        )
    checks = list(doctor.run_checks(home))
    marks = {True: paint("ok  ", "green"), False: paint("FAIL", "red", bold=True)}
    lines = (f"{marks[check.ok]}  {check.name}: {one_line(check.detail)}" for check in checks)
    output.print_rows(checks, as_json, lines)
    if failed := [check for check in checks if not check.ok]:
        raise click.ClickException(f"{failed[0].name}: {failed[0].detail}")
