from __future__ import annotations

import click

from agentlog_cli import options
from agentlog_cli.operations.reading import open_warehouse
from agentlog_cli.operations.removal import count_old_elsewhere, plan_prune, prune
from agentlog_cli.output import count, minute, note, one_line, print_lines, size
from agentlog_query.filters.dates import days_ago, parse_span
from agentlog_writer.home import Home

_PREVIEW_DAYS = 90


@click.command("prune", cls=options.Command)
@click.option("--days", type=click.IntRange(0, 10**5), metavar="N", help="Older than N days.")
@click.option("--before", metavar="DATE", help="From before this day.")
@click.option(
    "--preview", is_flag=True, help=f"Only list them. Alone, it previews {_PREVIEW_DAYS} days."
)
@options.everywhere
def command(
    home: Home,
    root: str | None,
    days: int | None,
    before: str | None,
    preview: bool,
    everywhere: bool,
) -> None:
    """Delete old sessions permanently, without asking. Those with later activity are kept.

    \b
        agentlog prune --preview
        agentlog prune --days 90
        agentlog prune --before 2025-01-01
    """
    if days is not None and before is not None:
        raise click.UsageError("give --days or --before, not both")
    if days is None and before is None and not preview:
        raise click.UsageError("say how old: --days N or --before DATE; --preview only lists")
    cutoff = (
        parse_span(before)[0]
        if before is not None
        else days_ago(_PREVIEW_DAYS if days is None else days)
    )
    if not (root or everywhere or preview):
        raise click.UsageError(
            "this is not an initialised repository; add --global to prune all of them"
        )
    with open_warehouse(root, home) as warehouse:
        expired, kept = plan_prune(warehouse, root, cutoff)
        elsewhere = count_old_elsewhere(warehouse, root, cutoff, expired) if root else 0
        if not preview:
            prune(warehouse, expired)
    verb = "Would delete" if preview else "Deleted"
    lines = [f"{verb} {old.short_id}  {minute(old.started_at)}  {old.log}" for old in expired]
    lines += [f"Kept {old.short_id}: active until {minute(old.last_record_at)}" for old in kept]
    total = f"{count(len(expired), 'session')} ({size(sum(o.log_bytes for o in expired))})"
    print_lines(map(one_line, [*lines, f"{verb} {total} from before {minute(cutoff)}"]))
    if elsewhere:
        note(
            f"This leaves {count(elsewhere, 'old session')} of this project that ran elsewhere."
            " `agentlog prune --global` reaches them, and those of all other projects."
        )
