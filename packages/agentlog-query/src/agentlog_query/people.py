"""Who ran which session, and which of them is the user who asks.

A person is known by their address, or by their name if git had no address for them. The asking
user may have several addresses: git's in the current folder, and each that was recorded here.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from agentlog_query.sqlite.sql_parts import Sql, any_of, select_values
from agentlog_query.store import Store
from agentlog_writer.home import Home
from agentlog_writer.home.sources import ASSUMED_OWN
from agentlog_writer.home.users import git_user, recorded_addresses

# What stands for the person of `session {0}`.
PERSON = "coalesce({0}.user, {0}.user_name)"
_PERSON = PERSON.format("s")
# Oldest first, so that a person's latest name is the last.
_PEOPLE = """
    SELECT user, user_name, is_received FROM session s WHERE {}
    GROUP BY 1, 2, 3 ORDER BY max(started_at), 1, 2
"""
_IS_UNNAMED_AND_OWN = """s.user ISNULL AND (
    NOT s.is_received OR s.id IN (SELECT session_id FROM log_file WHERE path > ? AND path < ?))
"""
_OF_SESSIONS = f"SELECT id, {_PERSON} FROM session s WHERE id IN ({{}})"


def my_addresses(home: Home, folder: str | None) -> set[str]:
    """Return the asking user's addresses, in lower case."""
    here = git_user(folder).address
    return recorded_addresses(home) | ({here.lower()} if here else set())


def is_mine(home: Home, folder: str | None) -> Sql:
    """Return the condition that `session s` is the asking user's."""
    has_my_address = select_values(sorted(my_addresses(home, folder))).inside("s.user IN ({})")
    # Where git has no address, the user's own sessions name nobody, and so does their backup.
    backup = f"{home.received.name}/{ASSUMED_OWN.folder(home).name}"
    return any_of([has_my_address, Sql(_IS_UNNAMED_AND_OWN, (f"{backup}/", f"{backup}0"))])


def user_condition(store: Store, typed: str, folder: str | None) -> Sql:
    """Return the condition on `session s` for one value of `user:`."""
    if typed.lower() == "me":
        return is_mine(store.home, folder)
    known = store.db.execute("SELECT DISTINCT user, user_name FROM session")
    found = {address or name for address, name in known if _is_meant(typed, address, name)}
    return store.select_values(sorted(found)).inside(f"{_PERSON} IN ({{}})")


def _is_meant(typed: str, address: str | None, name: str | None) -> bool:
    """Match an address, its `@domain`, or whole words of a name or of what precedes the `@`."""
    typed, address = typed.rpartition("<")[2].rstrip(">").casefold(), (address or "").casefold()
    if not typed or typed == address or (typed.startswith("@") and address.endswith(typed)):
        return bool(typed)
    texts = (name or "").casefold(), address.partition("@")[0]
    return any(re.search(rf"(?<![^\W_]){re.escape(typed)}(?![^\W_])", text) for text in texts)


def people_to_show(store: Store, root: str | None, sessions: Iterable[str]) -> dict[str, str]:
    """Return what to call the person of each session that has one, by id. It is logged text.

    The result is empty if the repository at `root`, or with None all history, is the user's alone.
    """
    rows = list(store.db.execute(*store.in_project(root).inside(_PEOPLE)))
    if _are_one_user(store.home, root, rows):
        return {}
    names = {address or name: name for address, name, _ in rows if name}
    # Anyone can take any name, so someone else's that two addresses share gets its address too.
    uses = Counter(name.casefold() for name in names.values())
    shared = {person for person, name in names.items() if uses[name.casefold()] > 1}
    for person in shared - my_addresses(store.home, root) if shared else ():
        names[person] += f" <{person}>" if person != names[person] else ""
    found = store.db.execute(*store.select_values(sessions).inside(_OF_SESSIONS))
    return {session: names.get(person, person) for session, person in found if person}


def full_names(store: Store) -> dict[str | None, str]:
    """Return `Name <address>` for each address that has a name."""
    rows = store.db.execute(_PEOPLE.format("user IS NOT NULL AND user_name IS NOT NULL"))
    return {address: f"{name} <{address}>" for address, name, _ in rows}


def _are_one_user(
    home: Home, folder: str | None, rows: list[tuple[str | None, str | None, int]]
) -> bool:
    """Two names on one machine may well be two people, but two addresses with one name are not."""
    if len({name.casefold() for _, name, _ in rows if name}) > 1:
        return False
    addresses = {address for address, _, is_received in rows if address or is_received}
    # Git is asked only if it has to be.
    return addresses <= recorded_addresses(home) or addresses <= my_addresses(home, folder)
