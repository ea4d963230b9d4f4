from __future__ import annotations

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and session ids in your shell.

    \b
        eval "$(agentlog completion bash)"    # in ~/.bashrc; likewise zsh
        agentlog completion fish > ~/.config/fish/completions/agentlog.fish
    """
    completion = get_completion_class(shell)
    assert completion is not None
    click.echo(
        completion(context.find_root().command, {}, "agentlog", "_AGENTLOG_COMPLETE").source()
    )
