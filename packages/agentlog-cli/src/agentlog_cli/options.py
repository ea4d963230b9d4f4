"""The options that commands share, each named for its parameter, and the class that reads them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from inspect import signature
from typing import Any

import click

from agentlog_cli.operations.reading import current_root, open_history
from agentlog_cli.output import note, one_line
from agentlog_query.filters.syntax import FIELDS, filter_from_arguments
from agentlog_query.history import History
from agentlog_query.selection import Selection
from agentlog_writer.home import default_home

_COMPLETIONS = 50
_FILTER_HELP = (
    f'FILTER is words, "phrases" and fields: {" ".join(f"{name}:" for name in FIELDS)}'
    " (for example model:opus,sonnet since:7d -branch:main has:failures)."
)


Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

terms = click.argument("terms", nargs=-1, metavar="[FILTER]...")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
everywhere = click.option(
    "--global", "everywhere", is_flag=True, help="Cover all repositories, not only this one."
)
files = click.option(
    "--file", "files", multiple=True, metavar="PATH", help="Only sessions that changed this file."
)
commits = click.option(
    "--commit",
    "commits",
    multiple=True,
    metavar="REV",
    help="Only sessions whose changes are in this commit, or a range such as main..HEAD.",
)
remote = click.option(
    "--remote",
    metavar="ADDRESS",
    envvar="AGENTLOG_REMOTE",
    help="Ask the ClickHouse at this address. Default: AGENTLOG_REMOTE.",
)
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def complete_session(context: click.Context, parameter: click.Parameter, typed: str) -> list[Any]:
    """Offer the newest matching short ids and titles. To be quick, this indexes nothing."""
    from click.shell_completion import CompletionItem

    home = default_home()
    with History.as_indexed(home) as history:
        found = history.short_ids(typed, current_root(home), _COMPLETIONS)
    # A committed log chooses its own id, and bash expands what it is offered.
    plain = ((short, title) for short, title in found if short.replace("-", "").isalnum())
    return [CompletionItem(short, help=one_line(title or "", 60) or None) for short, title in plain]


session_id = click.argument("session_id", metavar="SESSION", shell_complete=complete_session)


def limit(default: int) -> Decorator:
    return click.option(
        "--limit",
        type=click.IntRange(0, 10**9),
        default=default,
        metavar="N",
        help=f"Print at most N rows; 0 for all.  [default: {default}]",
    )


class Command(click.Command):
    """Passes a command's function its own options, and any of these that its signature names:

    - `home`: agentlog's folder.
    - `root`: the current repository; None outside one, or with `--global`.
    - `selection`: `root`, narrowed by FILTER, `--file` and `--commit`.
    - `history`: up to date for `root` if the command has `--global`, and otherwise for everything.
      With `--remote`, it is the one in ClickHouse.
    - `session_id`: the full id for the argument SESSION.
    """

    def invoke(self, ctx: click.Context) -> None:
        assert self.callback
        wanted, home, given = signature(self.callback).parameters, ctx.obj, ctx.params
        values = {**given, "home": home}
        # Finding the root can register a repository, which `init` and `stop` do themselves.
        if wanted.keys() & {"root", "selection", "history"}:
            root = values["root"] = current_root(home, given.get("everywhere", False))
            values["selection"] = Selection(
                root,
                cwd=os.getcwd(),
                query=filter_from_arguments(given.get("terms", ())),
                files=given.get("files", ()),
                commits=given.get("commits", ()),
                reaches_outside=True,
            )
        # Nothing is opened unless the history is asked a question.
        covered = values.get("root") if "everywhere" in given else None
        with open_history(home, covered, given.get("remote")) as history:
            values["history"] = history
            if "session_id" in given:
                values["session_id"] = history.find_session(given["session_id"], root)
            if ":" in " ".join(given.get("terms", ())):
                self._note_unknown_fields(history, filter_from_arguments(given["terms"]))
            ctx.invoke(self.callback, **{name: values[name] for name in wanted})

    def _note_unknown_fields(self, history: History, query: str) -> None:
        from agentlog_query.filters.unknown_fields import unknown_field_notices

        names = [name for each in self.params for name in each.opts if name.startswith("--")]
        # A full id, such as `claude:def456ab-…`, has the shape of a field.
        takes_ids = any("SESSION" in (each.metavar or "") for each in self.params)
        for word, notice in unknown_field_notices(query, names).items():
            if not (takes_ids and history.names_session(word, None)):
                note(notice)

    def _takes_filter(self) -> bool:
        return any(parameter.name == "terms" for parameter in self.params)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let a negated term such as `-branch:main` through, which click would take for options."""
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
        return super().parse_args(ctx, escaped if self._takes_filter() else args)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self._takes_filter():
            formatter.write_paragraph()
            with formatter.indentation():
                formatter.write_text(_FILTER_HELP)
