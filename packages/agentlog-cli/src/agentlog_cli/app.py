"""The command group, and the one place where errors become a line and an exit code."""

from __future__ import annotations

import errno
import io
import os
import sqlite3
import sys
from importlib import import_module
from typing import NoReturn

import click

from agentlog_cli import __version__, commands
from agentlog_cli.operations.launcher import describe_repair, repair_launcher
from agentlog_cli.output import note, one_line
from agentlog_query.errors import QueryError
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import default_home

FAILURE, WRONG_USAGE, INTERRUPTED = 1, 2, 130


class _Commands(click.Group):
    """Each module in `commands` is the command of its name, and loads only when that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])
        return sorted(name[:-3] for name in files if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from agentlog_cli.command_groups import COMMAND_GROUPS

        names = self.list_commands(ctx)
        # Padded, so that the descriptions line up across the groups.
        width = max(map(len, names))
        for heading, lines in COMMAND_GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(n.ljust(width), lines[n]) for n in lines if n in names])

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except OSError as error:
            if not _is_closed_pipe(error):
                raise
            # click would exit 1, but `agentlog log | head` has not failed.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not args[0].startswith("-") and not ctx.resilient_parsing:
            from agentlog_query.filters.spelling import did_you_mean, near_spellings

            ctx.fail(f"no command {args[0]!r}{did_you_mean(near_spellings(args[0], names))}")
        return super().resolve_command(ctx, args)


@click.group(
    "agentlog",
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`agentlog COMMAND --help` gives a command's options, with examples.",
)
@click.version_option(__version__, prog_name="agentlog")
@click.pass_context
def cli(context: click.Context) -> None:
    """The permanent, searchable record of what coding agents did in a project, and why.

    \b
        agentlog init               record agents in this repository
        agentlog sync               import the history they already keep
        agentlog recall "why JWT?"  find it again
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    # Bytes that are not UTF-8 arrive as surrogates, which SQLite refuses.
    arguments = [os.fsencode(argument).decode("utf-8", "replace") for argument in sys.argv[1:]]
    try:
        home = default_home()
        if fault := repair_launcher(home):
            note(describe_repair(fault))
        code = cli.main(
            arguments, "agentlog", obj=home, standalone_mode=False, windows_expand_args=False
        )
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "agentlog"
        message = error.format_message()
        if isinstance(error, click.NoSuchOption) and command.endswith((" search", " recall")):
            message += f" To search for it, write '\"{error.option_name}\"'"
        _fail(f"{message.rstrip('.')} (see `{command} --help`)", WRONG_USAGE)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        _fail("stopped", INTERRUPTED)
    except QueryError as error:
        _fail(str(error), WRONG_USAGE)
    except AgentlogError as error:
        _fail(str(error), FAILURE)
    except sqlite3.DatabaseError as error:
        _fail(f"the warehouse cannot be used ({error}); run `agentlog doctor`", FAILURE)
    except OSError as error:
        _fail(f"{error.filename or 'a file'}: {error.strerror}; fix that and run it again", FAILURE)
    sys.exit(code if isinstance(code, int) else 0)


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to a closed pipe as an invalid argument, with no file name."""
    on_windows = os.name == "nt" and error.errno == errno.EINVAL and not error.filename
    return on_windows or isinstance(error, BrokenPipeError)


def _fail(message: str, code: int) -> NoReturn:
    print(f"agentlog: {one_line(message)}", file=sys.stderr)
    sys.exit(code)
