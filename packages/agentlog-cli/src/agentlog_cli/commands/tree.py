from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

import click

from agentlog_cli import output
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import json_option, limit_option, session_argument
from agentlog_cli.output import count, minute, one_line, paint
from agentlog_cli.render.figures import duration, with_bound
from agentlog_query.reports.session_tree import Node, session_tree, tree_root
from agentlog_query.sessions import find_session
from agentlog_writer.home import Home

# Deeper sessions are listed without being indented further.
_MAX_INDENTS = 12


@click.command("tree")
@session_argument
@click.option("--root", "from_top", is_flag=True, help="Start from the session above all others.")
@limit_option(200)
@json_option
@click.pass_obj
def command(home: Home, session_id: str, from_top: bool, limit: int, as_json: bool) -> None:
    """Print the subagents and other agents that a session started.

    \b
        agentlog tree def456ab
        agentlog tree 5d45b34a --root
    """
    root = current_root(home)
    with open_warehouse(None, home) as warehouse:
        session_id = find_session(warehouse, session_id, root)
        nodes = session_tree(
            warehouse, tree_root(warehouse, session_id) if from_top else session_id
        )
        shown = islice(nodes, limit or None)
        if as_json:
            output.print_json(map(output.as_json, shown))
        else:
            output.print_lines(_lines(shown))
        output.note_left_out(next(nodes, None) is not None, limit)


def _lines(nodes: Iterable[Node]) -> Iterator[str]:
    margins: list[str] = []
    for node in nodes:
        branch = ""
        if node.depth:
            del margins[node.depth - 1 :]
            branch = "".join(margins[:_MAX_INDENTS]) + ("└─ " if node.is_last_child else "├─ ")
            margins.append("   " if node.is_last_child else "│  ")
        columns = (
            branch + paint(one_line(node.short_id), "yellow"),
            one_line(f"{node.agent}/{node.persona}" if node.persona else node.agent),
            minute(node.started_at),
            duration(node.ended_at - node.started_at),
            count(node.tool_calls, "tool"),
            _tokens(node),
            paint(f'"{one_line(node.title, 60)}"', dim=True) if node.title else "",
            f"(dispatch, {node.confidence}: {node.evidence})" if node.kind == "dispatch" else "",
        )
        yield "  ".join(filter(None, columns))


def _tokens(node: Node) -> str:
    number, noun = count(node.tokens, "token").split()
    return f"{with_bound(number, node._asdict(), 'tokens')} {noun}"
