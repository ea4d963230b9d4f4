"""The options that commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
global_option = click.option(
    "--global", "everywhere", is_flag=True, help="Cover all repositories, not only this one."
)
file_option = click.option(
    "--file", "files", multiple=True, metavar="PATH", help="Only sessions that changed this file."
)
session_argument = click.argument("session_id", metavar="SESSION")


def limit_option(default: int) -> Decorator:
    return click.option(
        "--limit",
        type=click.IntRange(0, 10**9),
        default=default,
        metavar="N",
        help=f"Print at most N rows; 0 for all.  [default: {default}]",
    )
