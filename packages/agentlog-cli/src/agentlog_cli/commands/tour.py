from __future__ import annotations

from importlib.resources import files
from tempfile import TemporaryDirectory

import click

from agentlog_cli import options
from agentlog_cli.operations.reading import open_history
from agentlog_cli.output import paint
from agentlog_format.layout import list_logs
from agentlog_hooks.agents import AGENTS
from agentlog_writer.home import Home


@click.command("tour", cls=options.Command)
@click.option("--sample", is_flag=True, help="Use the sample even if there is history here.")
def command(home: Home, sample: bool) -> None:
    """Import and summarise your agents' history, or show a recorded sample if there is none.

    \b
        agentlog tour
    """
    if not sample and _has_history(home):
        _run(home, "sync")
        _run(home, "log", "--global", "--limit", "10")
        _run(home, "usage", "--global", "--by", "model")
    else:
        click.echo("This is a recorded sample. Nothing of it is kept.\n")
        with TemporaryDirectory() as folder:
            home = Home(folder)
            home.sessions.mkdir()
            for example in (files("agentlog_format") / "examples").iterdir():
                (home.sessions / example.name).write_bytes(example.read_bytes())
            _run(home, "log", "--global")
            with open_history(home, None) as history:
                newest = history.sessions(limit=1).rows[0]
            _run(home, "show", newest.short_id)
            _run(home, "search", "--global", "rounding")
    click.echo("Next: run `agentlog init` in a repository to record what agents do there.")


def _run(home: Home, *arguments: str) -> None:
    click.echo(paint(f"$ agentlog {' '.join(arguments)}", bold=True))
    agentlog = click.get_current_context().find_root().command
    agentlog.main(arguments, "agentlog", obj=home, standalone_mode=False)
    click.echo()


def _has_history(home: Home) -> bool:
    """Tell whether any agent, or agentlog itself, has a session on this machine."""
    in_stores = (next(agent.store.sources(None), None) for agent in AGENTS)
    return bool(list_logs(home.sessions)) or any(in_stores)
