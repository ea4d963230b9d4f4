from __future__ import annotations

from collections.abc import Iterable, Iterator

import click

from agentlog_cli import options, output
from agentlog_cli.output import count, join_columns, minute, one_line, paint
from agentlog_cli.render.figures import duration
from agentlog_query.history import History
from agentlog_query.reports.session_tree import TreeNode
from agentlog_query.selection import Page
from agentlog_query.usage.lower_bounds import with_bound

# Deeper sessions are listed without being indented further.
_MAX_INDENTS = 12


@click.command("tree", cls=options.Command)
@click.option("--root", "from_top", is_flag=True, help="Start from the session above all others.")
@options.limit(200)
@options.as_json
@options.session_id
@options.remote
def command(history: History, session_id: str, from_top: bool, limit: int, as_json: bool) -> None:
    """Print the subagents and other agents that a session started.

    \b
        agentlog tree def456ab
        agentlog tree 5d45b34a --root
    """
    page = Page(history.tree(session_id, from_top), limit)
    output.print_page(page, as_json, _lines(page.rows))


def _lines(nodes: Iterable[TreeNode]) -> Iterator[str]:
    margins: list[str] = []
    for node in nodes:
        branch = ""
        if node.depth:
            del margins[node.depth - 1 :]
            branch = "".join(margins[:_MAX_INDENTS]) + ("└─ " if node.is_last_child else "├─ ")
            margins.append("   " if node.is_last_child else "│  ")
        number, noun = count(node.tokens, "token").split()
        yield join_columns(
            branch + paint(one_line(node.short_id), "yellow"),
            one_line(f"{node.agent}/{node.persona}" if node.persona else node.agent),
            minute(node.started_at),
            duration(node.ended_at - node.started_at),
            count(node.tool_calls, "tool"),
            f"{with_bound(number, node._asdict(), 'tokens')} {noun}",
            paint(f'"{one_line(node.title, 60)}"', dim=True) if node.title else "",
            f"(dispatch, {node.confidence}: {node.evidence})" if node.kind == "dispatch" else "",
        )
