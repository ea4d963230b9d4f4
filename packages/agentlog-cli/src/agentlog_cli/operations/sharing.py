"""`push` and `pull`: finding the remote, and sending only what the user has agreed to."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from agentlog_cli.operations.destinations import (
    AutoPush,
    agreed_scopes,
    save_agreement,
    save_auto_push,
)
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.operations.tying import make_known
from agentlog_hooks.capture.health import clear_note
from agentlog_query.clickhouse.address import Address, is_clickhouse, parse_address
from agentlog_query.errors import RemoteError
from agentlog_query.remotes.git.address import GitRemote, find_remote
from agentlog_query.remotes.git.pull import pull
from agentlog_query.remotes.git.push import push
from agentlog_query.remotes.incoming import Incoming
from agentlog_query.remotes.outgoing import Outgoing, Scope
from agentlog_query.remotes.removals import Removals
from agentlog_query.remotes.results import Progress, Pulled, Pushed
from agentlog_query.selection import Selection
from agentlog_query.sessions import SessionInfo, describe_session
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout, project_address
from agentlog_writer.home.projects import project_id
from agentlog_writer.home.users import git_user

_SESSIONS_SHOWN = 10


class Proposal(NamedTuple):
    """What a push would send that the user has not agreed to. Subagents go with their session."""

    address: str
    user: str
    sessions: int
    log_bytes: int
    newest: list[SessionInfo]
    # Those that only `--all` would send.
    imported_left_out: int


def current_checkout(home: Home) -> Checkout:
    current_root(home)
    checkout = find_checkout(home, os.getcwd())
    if not (checkout and checkout.common_git_dir):
        raise RemoteError("this folder is not in a git repository; run this in a checkout")
    return checkout


def push_sessions(
    home: Home,
    checkout: Checkout,
    typed: str,
    scope: Scope,
    ask: Callable[[Proposal], None],
    progress: Progress,
    *,
    switches_auto_on: bool = False,
) -> Pushed:
    """Push to the remote of this name or address.

    `ask` is called before the first push to a remote, or with a wider scope, and raises to refuse.
    """
    remote: Address | GitRemote
    if is_clickhouse(typed):
        remote = parse_address(typed)
    else:
        remote = find_remote(typed, checkout.top, os.getcwd(), for_push=True)
        if switches_auto_on and remote.name == remote.url != remote.address:
            raise RemoteError(
                "--auto cannot keep an address's credentials; give a git remote's name"
            )
    user, project = git_user(checkout.top), project_id(home, checkout)
    if not user.address:
        raise RemoteError("git does not know who you are; run `git config user.email ADDRESS`")
    with open_warehouse(checkout.root, home) as warehouse:
        # Opening skips indexing if the warehouse is busy, but this may be a container's last push.
        warehouse.refresh(None if scope.other_projects else checkout.root)
        outgoing = Outgoing(warehouse, checkout, project, user, scope)
        agreed = [Scope(*each) for each in agreed_scopes(home, remote.key, project)]
        if not any(all(had >= wanted for had, wanted in zip(each, scope)) for each in agreed):
            added = [s for s in outgoing.sessions() if not any(each.covers(s) for each in agreed)]
            tops = [session.id for session in added if not session.parent_keys]
            newest = [describe_session(warehouse, each) for each in tops[:_SESSIONS_SHOWN]]
            size, left_out = sum(s.size for s in added), outgoing.left_out(already_sent=())
            ask(Proposal(remote.address, user.address, len(tops), size, newest, left_out))
            save_agreement(home, remote.key, project, [*agreed, scope])
        if switches_auto_on:
            save_auto_push(home, checkout.root, AutoPush(remote.name, *scope))
        if isinstance(remote, GitRemote):
            pushed = push(remote, outgoing, Removals(warehouse), progress)
        else:
            from agentlog_query.clickhouse.push import push as push_to_clickhouse

            pushed = push_to_clickhouse(remote, warehouse, outgoing, progress)
    clear_note(home, checkout.root, "push")
    return pushed


def push_unattended(home: Home, root: str, auto: AutoPush) -> None:
    def refuse(proposal: Proposal) -> None:
        raise RemoteError(
            f"you have not agreed to push to {proposal.address}; run `agentlog push --auto`"
        )

    if checkout := find_checkout(home, root):
        scope = Scope(auto.imported, auto.other_projects)
        push_sessions(home, checkout, auto.remote, scope, refuse, lambda done, total: None)


def switch_off_auto_push(home: Home, root: str) -> None:
    save_auto_push(home, root, None)
    clear_note(home, root, "push")


def pull_sessions(home: Home, checkout: Checkout, typed: str, progress: Progress) -> Pulled:
    remote = find_remote(typed, checkout.top, os.getcwd(), for_push=False)
    project = project_id(home, checkout)
    make_known(home, checkout.root)
    with open_warehouse(None, home) as warehouse:
        incoming = Incoming(warehouse, checkout.root, project, project_address(remote.address))
        try:
            return pull(remote, incoming, progress)
        finally:
            warehouse.refresh(checkout.root)


def pull_selected(home: Home, typed: str, selection: Selection, progress: Progress) -> Pulled:
    """Pull from ClickHouse."""
    from agentlog_query.clickhouse.history import RemoteHistory
    from agentlog_query.clickhouse.pull import pull as pull_from_clickhouse

    if selection.root:
        make_known(home, selection.root)
    with (
        closing(RemoteHistory(home, parse_address(typed))) as history,
        open_warehouse(None, home) as warehouse,
    ):
        try:
            return pull_from_clickhouse(history, warehouse, selection, progress)
        finally:
            warehouse.refresh(selection.root)
