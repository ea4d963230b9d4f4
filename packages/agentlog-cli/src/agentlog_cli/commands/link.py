from __future__ import annotations

import os

import click

from agentlog_cli import options, output
from agentlog_cli.operations.reading import open_checkout_history, open_history, open_warehouse
from agentlog_cli.output import count, first_few, note
from agentlog_cli.render.ties import describe_moved
from agentlog_query.selection import Page
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout


@click.command("link", cls=options.Command)
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@click.option("--remove", is_flag=True, help="Untie the folders, and do not tie them again.")
@options.everywhere
@options.limit(0)
@options.as_json
def command(
    home: Home, folders: tuple[str, ...], remove: bool, everywhere: bool, limit: int, as_json: bool
) -> None:
    """Make the sessions of other folders part of this project, or list those that are.

    A folder may be gone, be on another machine, or lie above several that had sessions.

    \b
        agentlog link
        agentlog link /Users/me/src/api 'C:\\src\\api'
        agentlog link --remove /Users/me/src/api-fork
    """
    checkout = None if everywhere else find_checkout(home, os.getcwd())
    if not (folders or remove):
        _list(home, checkout, limit, as_json)
        return
    if not all(folders) or not folders:
        raise click.UsageError("name a folder; `agentlog link` lists them")
    if not checkout:
        raise click.UsageError("run this in the project that the folders are for, without --global")
    from agentlog_cli.operations.linking import link

    with open_warehouse(None, home) as warehouse:
        moved, left = link(warehouse, checkout.root, folders, remove=remove)
    project, sessions, moved_folders = moved
    row = {"project": project.id, "sessions": sessions, "folders": moved_folders}
    line = describe_moved(moved, removed=remove) if sessions else "No session changed its project."
    output.print_rows([row], as_json, [line])
    if left and remove:
        note(f"A checkout of the project keeps its sessions: {first_few(left)}")
    elif left:
        note(
            f"Sessions of other projects stay as they are in {first_few(left)}. To take those"
            " too, name their folder itself, unless it is one that many projects use."
        )


def _list(home: Home, checkout: Checkout | None, limit: int, as_json: bool) -> None:
    with open_checkout_history(home, checkout) if checkout else open_history(home, None) as history:
        page = Page(history.linked_folders(checkout.root if checkout else None), limit)
        unlinked = history.unlinked_folders(checkout.root) if checkout else []
    rows = [(row.project_name, row.folder, row.sessions, row.reason) for row in page.rows]
    lines = output.table_lines(("project", "folder", "sessions", "why"), rows) if rows else []
    output.print_page(page, as_json, lines)
    if not rows:
        note(f"No other folder is tied to {'this' if checkout else 'any'} project.")
    if unlinked:
        note(f"{count(len(unlinked), 'folder')} with sessions but no checkout here:")
        for folder in Page(unlinked, limit).rows:
            note(folder)
