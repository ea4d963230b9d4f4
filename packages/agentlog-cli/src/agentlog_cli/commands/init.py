from __future__ import annotations

import os
from functools import partial

import click

from agentlog_cli import options
from agentlog_cli.operations.setup import initialise
from agentlog_cli.operations.tying import tie_after_init
from agentlog_cli.output import note, one_line, print_lines
from agentlog_cli.progress import progress_bar
from agentlog_cli.render.ties import describe_tied
from agentlog_hooks.agents import AGENTS
from agentlog_writer.home import Home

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
def command(home: Home, agents: tuple[str, ...], shared: bool) -> None:
    """Start recording coding agents in this repository.

    \b
        agentlog init
        agentlog init --agent claude --agent codex --shared
    """
    done = initialise(home, os.getcwd(), agents, shared=shared)
    if done.hooks:
        lines = [f"Detected: {', '.join(done.hooks)}"]
        if files := ", ".join(file for files in done.hooks.values() for file in files):
            lines.append(f"Registered directory-scope hooks in {files}")
    else:
        lines = [f"Detected: no agent; name yours with --agent {'|'.join(_AGENT_IDS)}"]
    is_here = os.path.samefile(done.root, ".")
    lines.append("Initialized .agentlog/" if is_here else f"Initialized .agentlog/ in {done.root}")
    if done.gitignore_rule == "added":
        lines.append("Added .agentlog/ to .gitignore")
    elif done.gitignore_rule == "removed":
        lines.append("Removed .agentlog/ from .gitignore")
    lines += [f"{agent}: {line}" for agent, advice in done.advice.items() for line in advice]
    print_lines(map(one_line, lines))
    with progress_bar() as show:
        tied, unsearched = tie_after_init(home, done.root, partial(show, "Finding its sessions"))
    print_lines(describe_tied(tied))
    for problem in unsearched:
        note(problem)
