from __future__ import annotations

import click

from agentlog_cli import output
from agentlog_cli.operations.reading import current_root, open_history
from agentlog_cli.options import global_option, json_option
from agentlog_cli.output import count, minute, one_line, size
from agentlog_writer.home import Home


@click.command("stats")
@global_option
@json_option
@click.pass_obj
def command(home: Home, everywhere: bool, as_json: bool) -> None:
    """Show how much is logged, and the space it takes.

    \b
        agentlog stats
    """
    root = current_root(home, everywhere)
    with open_history(home, root) as history:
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
