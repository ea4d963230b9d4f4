"""Commands that take the filter language as their arguments."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from agentlog_cli.operations.history import open_history
from agentlog_cli.operations.reading import current_root
from agentlog_cli.output import note
from agentlog_query.filters.syntax import FIELDS, quote
from agentlog_query.filters.values import is_one_value
from agentlog_query.history import History
from agentlog_query.selection import Selection
from agentlog_writer.home import Home

filter_argument = click.argument("terms", nargs=-1, metavar="[FILTER]...")

_FILTER_HELP = (
    f'FILTER is words, "phrases" and fields: {" ".join(f"{name}:" for name in FIELDS)}'
    " (for example model:opus,sonnet since:7d -branch:main has:failures)."
)
_FIELD_WITH_SPACES = rf'(-?(?:{"|".join(FIELDS)}):)([^"“”:]* [^"“”:]*)'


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


def pass_selection(command: Callable[..., None]) -> Callable[..., None]:
    """Call a command with the history and a `Selection`, in place of the options that select.

    These are the filter and `--global`, and `--file` and `--commit` if the command has them.
    """

    @click.pass_obj
    @wraps(command)
    def run(home: Home, /, terms: Sequence[str], everywhere: bool, **options: Any) -> None:
        root = current_root(home, everywhere)
        selection = typed_selection(root, terms, options.pop("files", ()))
        with open_history(home, root) as history:
            selection = within_commits(history, selection, options.pop("commits", ()))
            command(history, selection, **options)

    return run


def within_commits(history: History, selection: Selection, commits: Sequence[str]) -> Selection:
    if not commits:
        return selection
    return selection._replace(sessions=history.sessions_in_commits(commits, selection.cwd))


def typed_selection(root: str | None, terms: Sequence[str], files: Sequence[str] = ()) -> Selection:
    """Return the selection for a command's arguments."""
    query = " ".join(_requoted(term.strip(), is_alone=len(terms) == 1) for term in terms)
    return Selection(root, files=tuple(files), cwd=os.getcwd(), query=query, reaches_outside=True)


def _requoted(term: str, *, is_alone: bool) -> str:
    """Put back the quotes that the shell removed from `goal:"fix a bug"`.

    A lone argument may be a whole filter, so it is quoted only if its words make one valid value.
    """
    match = re.fullmatch(_FIELD_WITH_SPACES, term)
    if not match or (is_alone and not is_one_value(match[1].strip("-:"), match[2])):
        return term
    return match[1] + quote(match[2])


def note_nothing_found(history: History, selection: Selection, message: str) -> None:
    """Say that nothing matched, with the near spellings of any mistyped value."""
    near = history.suggest_filter(selection)
    note(f"Nothing matches. Did you mean {' or '.join(near)}?" if near else message)
