from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import click

from agentlog_cli import options
from agentlog_cli.operations.first_contact import new_hints, unimported_sessions
from agentlog_cli.operations.global_setup import initialise_everywhere
from agentlog_cli.operations.setup import InitResult, initialise
from agentlog_cli.operations.tying import tie_after_init
from agentlog_cli.output import count, note, one_line, print_lines
from agentlog_cli.progress import progress_bar
from agentlog_cli.render.ties import describe_tied
from agentlog_hooks.agents import AGENTS, find_agent
from agentlog_writer.home import Home
from agentlog_writer.home.files import abbreviate_home

_AGENT_IDS = [agent.id for agent in AGENTS]


@click.command("init", cls=options.Command)
@click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice(_AGENT_IDS, case_sensitive=False),
    help="Record this agent, detected or not. Can be repeated.",
)
@click.option("--shared", is_flag=True, help="Put the hooks in files that a team can commit.")
@click.option("--mcp", is_flag=True, help="Also let the agents search this history, over MCP.")
@click.option(
    "--global",
    "in_every_repository",
    is_flag=True,
    help="Record every repository that is not stopped, and put no file in any.",
)
def command(
    home: Home, agents: tuple[str, ...], shared: bool, mcp: bool, in_every_repository: bool
) -> None:
    """Start recording coding agents in this repository, or in all.

    \b
        agentlog init
        agentlog init --global
        agentlog init --mcp
        agentlog init --agent claude --agent codex --shared
    """
    if in_every_repository and (shared or mcp):
        raise click.UsageError("--shared and --mcp are for one repository; leave out --global")
    if in_every_repository:
        _init_everywhere(home, agents)
    else:
        _init_here(home, agents, shared, mcp)
    _offer_history(home)


def _init_everywhere(home: Home, agents: tuple[str, ...]) -> None:
    done = initialise_everywhere(home, agents)
    recording = (
        f"Recording every repository into {abbreviate_home(str(home.sessions))};"
        " `agentlog stop` in one leaves it out"
    )
    lines = (*_registered(done.hooks, "user-level"), recording, *_hints(done.hints))
    print_lines(map(one_line, lines))


def _init_here(home: Home, agents: tuple[str, ...], shared: bool, mcp: bool) -> None:
    done = initialise(home, os.getcwd(), agents, shared=shared, mcp=mcp)
    lines = (*_changes(done), *_still_ignored(done, shared), *_hints(done.hints))
    print_lines(map(one_line, lines))
    with progress_bar() as show:
        tied, unsearched = tie_after_init(home, done.root, partial(show, "Finding its sessions"))
    print_lines(describe_tied(tied))
    for problem in unsearched:
        note(problem)


def _registered(hooks: dict[str, list[str]], scope: str) -> Iterator[str]:
    if hooks:
        yield f"Detected: {', '.join(hooks)}"
    else:
        yield f"Detected: no agent; name yours with --agent {'|'.join(_AGENT_IDS)}"
    if files := ", ".join(file for files in hooks.values() for file in files):
        yield f"Registered {scope} hooks in {files}"


def _changes(done: InitResult) -> Iterator[str]:
    yield from _registered(done.hooks, "directory-scope")
    if done.mcp_files:
        yield f"Registered the MCP server in {', '.join(done.mcp_files)}"
    is_here = os.path.samefile(done.root, ".")
    yield "Initialized .agentlog/" if is_here else f"Initialized .agentlog/ in {done.root}"
    if done.gitignore_rule == "added":
        yield "Added .agentlog/ to .gitignore"
    elif done.gitignore_rule == "removed":
        yield "Removed .agentlog/ from .gitignore"


def _still_ignored(done: InitResult, shared: bool) -> Iterator[str]:
    if shared and done.ignores_logs:
        yield (
            "Still ignored: .agentlog/, with the logs and their config. To commit those too,"
            ' set "gitignore": false in .agentlog/config.json and run this again'
        )
    for path, rule in done.ignored_files.items():
        yield f"Still ignored: {path}. To commit it, change the rule {rule}"


def _hints(by_agent: dict[str, list[str]]) -> Iterator[str]:
    agents_by_hint: dict[str, list[str]] = {}
    for agent, hints in by_agent.items():
        for hint in hints:
            agents_by_hint.setdefault(hint, []).append(agent)
    return (f"{', '.join(agents)}: {hint}" for hint, agents in agents_by_hint.items())


def _offer_history(home: Home) -> None:
    """Ask only where a person can answer, and only once."""
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not os.environ.get("CI")
    counts = unimported_sessions(home)
    if not new_hints(home, "import question" if can_ask else "import hint", list(counts)):
        return
    found = ", ".join(f"{number:,} of {find_agent(key).name}" for key, number in counts.items())
    total = count(sum(counts.values()), "earlier session")
    click.echo(f"\nFound {total} on this machine, from all your projects: {found}.")
    with suppress(click.Abort):
        if can_ask and click.confirm("Import them now? They stay on this machine", default=True):
            context = click.get_current_context().find_root()
            context.command.main(["sync"], "agentlog", obj=home, standalone_mode=False)
            click.echo("`agentlog log` lists this project's sessions, and --global all of them.")
            return
    click.echo(
        "`agentlog sync` imports them. Run it soon: some agents delete theirs after 30 days."
    )
