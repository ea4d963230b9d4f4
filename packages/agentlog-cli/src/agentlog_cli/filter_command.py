"""Commands that take the filter language as their arguments."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

import click

from agentlog_cli.operations.reading import current_root, open_history
from agentlog_cli.output import note
from agentlog_query.filters.syntax import FIELDS
from agentlog_query.filters.values import filter_from_arguments
from agentlog_query.history import History
from agentlog_query.selection import Selection

filter_argument = click.argument("terms", nargs=-1, metavar="[FILTER]...")

_FILTER_HELP = (
    f'FILTER is words, "phrases" and fields: {" ".join(f"{name}:" for name in FIELDS)}'
    " (for example model:opus,sonnet since:7d -branch:main has:failures)."
)


class FilterCommand(click.Command):
    """Lets a negated term such as `-branch:main` through, which click would take for options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {
            name
            for option in self.get_params(ctx)
            if isinstance(option, click.Option) and not option.is_flag
            for name in option.opts
        }
        # With a space in front, click takes it for an argument.
        escaped = [
            f" {argument}"
            if re.match(r"-[^-].", argument) and before not in takes_value
            else argument
            for before, argument in zip(["", *args], args)
        ]
        return super().parse_args(ctx, escaped)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(_FILTER_HELP)


class SelectingCommand(FilterCommand):
    """Calls its function with the history and a `Selection`, in place of the options that select.

    These are the filter and `--global`, and `--file` and `--commit` if the command has them.
    """

    def invoke(self, ctx: click.Context) -> None:
        home, options = ctx.obj, ctx.params
        root = current_root(home, options.pop("everywhere"))
        selection = typed_selection(root, options.pop("terms"))._replace(
            files=options.pop("files", ()), commits=options.pop("commits", ())
        )
        with open_history(home, root) as history:
            options.update(history=history, selection=selection)
            super().invoke(ctx)


def typed_selection(root: str | None, terms: Sequence[str]) -> Selection:
    """Return the selection for a command's arguments."""
    return Selection(
        root, cwd=os.getcwd(), query=filter_from_arguments(terms), reaches_outside=True
    )


def note_nothing_found(history: History, selection: Selection, message: str) -> None:
    """Say that nothing matched, with the near spellings of any mistyped value."""
    near = history.suggest_filter(selection)
    note(f"Nothing matches. Did you mean {' or '.join(near)}?" if near else message)
