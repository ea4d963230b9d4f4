from __future__ import annotations

import click

from agentlog_cli import options, output
from agentlog_cli.output import count, minute, one_line, size
from agentlog_query.history import History


@click.command("stats", cls=options.Command)
@options.everywhere
@options.as_json
@options.remote
def command(history: History, root: str | None, as_json: bool) -> None:
    """Show how much is logged, and the space it takes.

    \b
        agentlog stats
    """
    stats = history.stats(root)
    agents = ", ".join(f"{agent} {number:,}" for agent, number in stats.sessions_by_agent.items())
    facts = {
        "sessions": f"{stats.sessions:,}" + (f"  ({one_line(agents)})" if agents else ""),
        "subagents": f"{stats.subagents:,}",
        "oldest": minute(stats.first_at) if stats.first_at is not None else "none",
        "newest": minute(stats.last_at) if stats.last_at is not None else "none",
        "messages": f"{stats.messages:,}",
        "tool calls": f"{stats.tool_calls:,}",
        "file changes": f"{stats.file_changes:,}",
        "logs": f"{size(stats.log_bytes)} in {count(stats.log_files, 'file')}",
        "warehouse": f"{size(stats.warehouse_bytes)}, for all repositories",
        "damaged lines": f"{stats.damaged_lines:,}",
        "unknown records": f"{stats.unknown_records:,}",
    }
    output.print_rows([stats], as_json, (f"{name}: {value}" for name, value in facts.items()))
