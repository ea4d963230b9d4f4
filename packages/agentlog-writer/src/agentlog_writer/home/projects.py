"""Which project each checkout, folder and session belongs to.

A *project* is a repository wherever it is checked out. Its id is its normalised origin, else its
root commit, else its folder. A *checkout* is one folder of it on this machine. A *tie* says that a
folder which is gone, or was on another machine, belongs to a project too. Say that /old/api is tied
to github.com/acme/api, and a session started in /old/api/src and edited `login.py`:

    project_of(session)                      "github.com/acme/api"
    path_in_checkout(session, "login.py")    "src/login.py"

These ties decide what is shown, so they need good evidence. Those in `ties` decide what a stop
keeps out of the logs, and a fair chance is enough for them.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple, Optional

from agentlog_format.times import now_ms
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, CheckoutState, checkout_state
from agentlog_writer.home.files import DamagedStateError, file_key, load_state, write_state
from agentlog_writer.home.git import try_git
from agentlog_writer.home.locks import folder_lock
from agentlog_writer.home.paths import absolute, is_absolute, is_local, upwards
from agentlog_writer.home.repositories import find_repository

# A tie's reason is one of these, or the kind of evidence that was found.
LINKED, REMOVED = "linked by hand", "removed by hand"
# Evidence says that a session in a tied folder is of another project.
EXCLUDED = "excluded"
# The folder was a checkout of the project, but that says nothing of the sessions begun in it.
PATHS_ONLY = "paths only"
NOT_TYING = (REMOVED, EXCLUDED, PATHS_ONLY)

_REMEDY = "restore it, or delete it and run `agentlog sync` to tie folders to projects again"
# Where tools put worktrees inside a checkout: `.worktrees/NAME` or `.claude/worktrees/NAME`.
_INNER_WORKTREE = re.compile(r"\.(?:\w+/)?worktrees/[^/]+/?")
# Homes, and the folders that containers, CI jobs and trials use for one project after another.
_SHARED_FOLDER = r"""(?ix) (?:\w:)? (?:
    (?: /(?:users|home)/[^/]+ | /root | /usr/src | /var/www | /github | /opt | /srv | /mnt )
    (?: /(?:app|code|html|projects?|repos?|src|work|workspaces?|desktop|documents|downloads) )?
    | (?:/private|/var)?/tmp (?:/[^/]+)?
    | /(?:app|builds?|code|data|home|projects?|repos?|src|testbed|users|work|workdir|workspaces?)
)? /?"""


class SessionPlace(NamedTuple):
    """What a session's header says of where it ran. `root` is its main checkout, else `cwd`."""

    session: str
    root: Optional[str]
    cwd: Optional[str]
    remote: Optional[str]
    root_commit: Optional[str]
    started_at: int
    is_received: bool
    # The project that its log was pulled in, which holds whatever the log says; "" if imported.
    received_in: Optional[str] = None
    # Known once `project_of` has been asked.
    project: Optional[str] = None

    @property
    def was_committed(self) -> bool:
        """Tell whether its log came through git. Its `root` is then the checkout that holds it."""
        return self.is_received and self.received_in is None


class KnownCheckout(NamedTuple):
    """A repository that is, or once was, in the folder `root`."""

    root: str
    project: str
    state: CheckoutState
    root_commits: Sequence[str]
    former_projects: Sequence[str]
    # In epoch ms: when it was created or cloned, and when it was first seen here.
    created_at: int
    noted_at: int

    def is_named_by(self, place: SessionPlace) -> bool:
        if place.remote:
            return place.remote.lower() in (self.project, *self.former_projects)
        return place.root_commit in self.root_commits

    def is_ruled_out_by(self, place: SessionPlace) -> bool:
        """Tell whether a session ran in another repository that had the same path."""
        if place.was_committed or self.is_named_by(place):
            return False
        roots = self.root_commits
        has_other_root = bool(roots and place.root_commit and place.root_commit not in roots)
        if place.is_received or place.started_at < self.created_at:
            return has_other_root or bool(place.remote and is_hosted(self.project))
        # The origin may have been changed before agentlog first looked.
        return has_other_root and bool(place.remote)


class Tie(NamedTuple):
    project: str
    reason: str
    # The folder was the top of a checkout, so paths are relative to it.
    is_top: bool = False
    # Sessions there that name one of these projects follow too. Those that name others do not.
    includes: tuple[str, ...] = ()


class _Saved(NamedTuple):
    # Of those with one root, the last is there now.
    checkouts: list[KnownCheckout]
    # By the hash of a folder or a session id: a folder's name often says what the work was.
    ties: dict[str, list[Tie]]
    # The present id of each project that has had another.
    renames: dict[str, str]


def is_hosted(project: str) -> bool:
    """Tell whether a project's id is an origin on a git host, as `host/path`."""
    return "/" in project and not is_absolute(project)


def is_shared_folder(folder: str) -> bool:
    """Tell whether an `absolute` path is one that many projects use."""
    return bool(re.fullmatch(_SHARED_FOLDER, folder))


def project_id(home: Home, checkout: Checkout) -> str:
    """Return the id of a checkout's project, as `session.project` has it."""
    return note_checkouts(home, [checkout.root]).project_at(checkout.root) or checkout.root


def note_checkouts(home: Home, roots: Iterable[str]) -> Projects:
    """Bring the saved projects up to date with some main checkouts, and return them."""
    with editing_projects(home) as projects:
        for root in roots:
            projects.note_checkout(root)
    return projects


@contextmanager
def editing_projects(home: Home) -> Iterator[Projects]:
    """Yield the saved projects, and save the block's changes. Other editors wait meanwhile."""
    with folder_lock(home.projects.parent):
        projects = Projects(home)
        yield projects
        projects.save()


class Projects:
    """The checkouts and ties that the home folder lists. Change them within `editing_projects`."""

    def __init__(self, home: Home) -> None:
        self._home, self._has_unsaved = home, False
        # If the file is damaged, it is left for the user to restore, and nothing is saved.
        self.damage: DamagedStateError | None = None
        try:
            saved = load_state(home.projects, _Saved, _REMEDY)
        except DamagedStateError as error:
            saved, self.damage = None, error
        checkouts, self._ties, self._renames = saved or _Saved([], {}, {})
        self._checkouts: dict[str, list[KnownCheckout]] = {}
        for checkout in checkouts:
            self._checkouts.setdefault(checkout.root, []).append(checkout)
        self._roots = {folder_key(root): root for root in self._checkouts}
        self._loaded_ties = dict(self._ties)

    def save(self) -> None:
        if self._has_unsaved and not self.damage:
            checkouts = [each for at_root in self._checkouts.values() for each in at_root]
            saved = _Saved(checkouts, self._ties, self._renames)
            write_state(self._home.projects, saved._asdict(), durable=True)

    @property
    def checkouts(self) -> dict[str, KnownCheckout]:
        """The repository that was last seen in each folder. It may have been deleted since."""
        return {root: at_root[-1] for root, at_root in self._checkouts.items()}

    def present_id(self, project: str) -> str:
        """Return the id that a project has now, if its origin has changed."""
        return self._renames.get(project, project)

    def project_at(self, root: str) -> str | None:
        """Return the project of a known checkout, which the user may have linked to another."""
        if root not in self._checkouts:
            return None
        own = self.present_id(self._checkouts[root][-1].project)
        linked = (t for t in self.ties_of(root) if t.reason == LINKED and self._includes(t, own))
        return next((tie.project for tie in linked), own)

    def project_of(self, place: SessionPlace) -> str | None:
        """Return the id of a session's project. This reads nothing from the disk."""
        tie = self.tie_of(place)
        if tie and tie.reason not in NOT_TYING:
            return tie.project
        return place.root if tie else self.named_project(place) or place.root

    def checkout_of(self, place: SessionPlace) -> KnownCheckout | None:
        """Return the checkout that a session ran in. Several may have had its path in turn."""
        known = self._checkouts.get(place.root or "", [])
        # A log that came through git can be older than the clone that it came with.
        existed = [c for c in known if c.created_at <= place.started_at] or known[:1]
        later = (c for c in known[1:] if c.created_at > place.started_at >= known[0].created_at)
        if not place.is_received and any(c.is_named_by(place) for c in later):
            # It was imported after another repository took the path, which its header names.
            place = place._replace(remote=None, root_commit=None)
        named = [c for c in (known if place.was_committed else existed) if c.is_named_by(place)]
        return next((c for c in reversed(named or existed) if not c.is_ruled_out_by(place)), None)

    def named_project(self, place: SessionPlace) -> str | None:
        """Return the project that a session's checkout or header gives, whatever the ties say."""
        if place.received_in:
            return self.present_id(place.received_in)
        checkout = self.checkout_of(place)
        named = checkout.project if checkout else (place.remote or "").lower() or place.root_commit
        return self.present_id(named) if named else None

    def tie_of(self, place: SessionPlace) -> Tie | None:
        """Return the tie that decides a session's project, if one does. The nearest comes first."""
        if place.received_in or not self._ties:
            return None
        named, removed = self.named_project(place), {}
        for name in (place.session, *self._folders_around(place)):
            for tie in self.ties_of(name):
                if tie.reason in (REMOVED, EXCLUDED):
                    removed[tie.project] = tie
                elif tie.reason != PATHS_ONLY and tie.project not in removed:
                    # A folder that is not the top of a checkout may hold other projects.
                    reaches = tie.is_top or _is_start(name, place)
                    # A header names the checkout around a folder that is gone, such as a home's.
                    is_inside = self.checkout_of(place) and name != absolute(str(place.root))
                    follows = is_inside or self._includes(tie, named)
                    if name == place.session or (reaches and follows):
                        return tie
        return removed.get(named) if named else None

    def was_removed(self, place: SessionPlace, project: str) -> bool:
        """Tell whether the user has untied a session's folder from a project."""
        ties = (tie for folder in self._folders_around(place) for tie in self.ties_of(folder))
        return any(tie[:2] == (project, REMOVED) for tie in ties)

    def ties_of(self, folder_or_session: str) -> list[Tie]:
        ties = self._ties.get(folder_key(folder_or_session), ())
        return [tie._replace(project=self.present_id(tie.project)) for tie in ties]

    def path_in_checkout(self, place: SessionPlace, path: str) -> str:
        """Return a logged path from the top of the checkout of `place.project` that it was in.

        It is unchanged if no such checkout is known.
        """
        folder, name = posixpath.split(path)
        return posixpath.join(self.folder_in_checkout(place, folder), name)

    def folder_in_checkout(self, place: SessionPlace, folder: str) -> str:
        """The same for the folder of a logged path. The top itself is ""."""
        if not (place.root and place.project) or folder.startswith("~"):
            return folder
        whole = absolute(folder or ".", absolute(place.root))
        for top in upwards(whole):
            root = self._roots.get(folder_key(top))
            if (root and (root == place.root or self.project_at(root) == place.project)) or any(
                tie.is_top and tie.project == place.project for tie in self.ties_of(top)
            ):
                inside = whole[len(top) + 1 :]
                return inside[found.end() :] if (found := _INNER_WORKTREE.match(inside)) else inside
        return folder

    def tie(self, folder_or_session: str, tie: Tie) -> None:
        """Add a tie in place of any to the same project. One that gives sessions ends the rest."""
        before = self.ties_of(folder_or_session)
        others = [other for other in before if other.project != tie.project]
        if tie.reason not in NOT_TYING:
            # Their paths still hold for the sessions that are tied one by one.
            others = [o if o.reason in NOT_TYING else o._replace(reason=PATHS_ONLY) for o in others]
        if (ties := [*others, tie]) != before:
            self._ties[folder_key(folder_or_session)], self._has_unsaved = ties, True

    def untie(self, folder_or_session: str, project: str) -> None:
        """Drop whatever is saved about this folder or session and a project."""
        before = self.ties_of(folder_or_session)
        if (ties := [tie for tie in before if tie.project != project]) != before:
            self._ties[folder_key(folder_or_session)], self._has_unsaved = ties, True

    def take_new_ties(self, other: Projects) -> None:
        """Take the ties that `other` has changed since it was loaded, unless they changed here."""
        for key, ties in other._ties.items():
            if ties != other._loaded_ties.get(key) == self._ties.get(key):
                self._ties[key], self._has_unsaved = ties, True

    def adopt_ties(self, other: Projects, protected: Iterable[SessionPlace] | None) -> None:
        """Take another machine's ties for the folders that have none here.

        Unless `protected` is None, those that could move these sessions or a checkout are left out.
        """
        names = (name for p in protected or () for name in (p.session, *self._folders_around(p)))
        taken = {*self._ties, *map(folder_key, names), *(() if protected is None else self._roots)}
        # Its checkouts are gone, but paths in their sessions still start from them.
        tops = {
            key: [Tie(str(other.project_at(root)), PATHS_ONLY, is_top=True)]
            for key, root in other._roots.items()
            if key not in self._roots
        }
        for key, ties in (tops | other._ties).items():
            if key not in taken:
                self._ties[key] = [t._replace(project=other.present_id(t.project)) for t in ties]
                self._has_unsaved = True

    def is_up_to_date(self, root: str) -> bool:
        """Tell whether `note_checkout` would find nothing new."""
        known, state = self._checkouts.get(root), checkout_state(self._home, root)
        return not state or bool(known and known[-1].state == state)

    def note_checkout(self, root: str) -> None:
        """Note the repository at `root`, if there is one: a new one, or a change of origin."""
        state = checkout_state(self._home, root)
        if not state or self.is_up_to_date(root):
            return
        known = self._checkouts.setdefault(root, [])
        self._roots[folder_key(root)], self._has_unsaved = root, True
        roots = _root_commits(root) if state.has_commits else []
        project = state.origin or (roots[-1] if roots else root)
        new = KnownCheckout(root, project, state, roots, [], state.created_at, now_ms())
        known.append(new)
        if state.origin and is_local(project):
            # A clone of another checkout. A bare repository is a project's origin like any other.
            self.note_checkout(source := os.path.normpath(project))
            if source in self._checkouts:
                new = known[-1] = new._replace(project=self._checkouts[source][-1].project)
        if len(known) > 1 and self._is_continued(last := known[-2], new):
            known[-2:] = [
                new._replace(
                    former_projects=sorted({last.project, *last.former_projects} - {new.project}),
                    root_commits=list(dict.fromkeys([*last.root_commits, *roots])),
                    created_at=last.created_at,
                    noted_at=last.noted_at,
                )
            ]
            if last.state.created_at == state.created_at:
                self._follow_rename(last, new)
        if _names_its_project(new):
            self._renames.pop(new.project, None)

    def drop(self, projects: Collection[str], roots: Collection[str]) -> None:
        """Drop all that names some projects, and the checkouts at some `roots`."""
        self._checkouts = {
            root: kept
            for root, known in self._checkouts.items()
            if root not in roots
            and (kept := [c for c in known if self.present_id(c.project) not in projects])
        }
        self._ties = {
            key: kept_ties
            for key, ties in self._ties.items()
            if (kept_ties := [t for t in ties if self.present_id(t.project) not in projects])
        }
        self._renames = {old: new for old, new in self._renames.items() if new not in projects}
        self._has_unsaved = True

    def _includes(self, tie: Tie, named: str | None) -> bool:
        return named in (None, tie.project, *map(self.present_id, tie.includes))

    def _folders_around(self, place: SessionPlace) -> Iterator[str]:
        """Yield the folder that a session started in and those above it, within its checkout."""
        if not place.root:
            return
        root, cwd = absolute(place.root), absolute(place.cwd or place.root)
        for folder in upwards(cwd if cwd.startswith(root + "/") else root):
            yield folder
            if folder == root and self.checkout_of(place):
                return

    def _is_continued(self, last: KnownCheckout, new: KnownCheckout) -> bool:
        """Tell a repository that has changed from another one that has taken its path."""
        if last.project == new.project:
            return True
        if last.state.created_at and last.state.created_at == new.state.created_at:
            return True
        # After `git init`, only the mark that `init` left shows that the folder is the same.
        with suppress(DamagedStateError):
            if (entry := find_repository(self._home, new.root)) and entry.marks:
                return entry.is_in_place and entry.since <= last.noted_at
        return not (last.state.created_at or new.state.created_at) and not set(
            last.root_commits
        ).isdisjoint(new.root_commits)

    def _follow_rename(self, last: KnownCheckout, new: KnownCheckout) -> None:
        """The project's other sessions follow a checkout, unless another keeps the old origin."""
        old = last.project
        if old in (new.project, new.root) or not _names_its_project(last):
            return
        if not any(
            other.project == old
            and _names_its_project(other)
            and checkout_state(self._home, other.root) == other.state
            for other in self.checkouts.values()
        ):
            self._renames = {a: new.project if b == old else b for a, b in self._renames.items()}
            self._renames[old] = new.project


def _names_its_project(checkout: KnownCheckout) -> bool:
    """A clone of another checkout only has the id that this had at the time."""
    return checkout.state.origin in (None, checkout.project)


def _root_commits(root: str) -> list[str]:
    """Return the first commit, as headers give it, or nothing for a shallow clone."""
    if try_git(root, "rev-parse", "--is-shallow-repository") != b"false\n":
        return []
    listed = try_git(root, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
    return (listed or b"").decode().split()


def _is_start(folder: str, place: SessionPlace) -> bool:
    return folder_key(folder) in (folder_key(place.root or ""), folder_key(place.cwd or ""))


@lru_cache(maxsize=1 << 16)
def folder_key(folder_or_session: str) -> str:
    """Return a hash. Windows ignores letter case, and clients spell one folder in several ways."""
    is_windows = re.match(r"[A-Za-z]:|\\\\|//", folder_or_session)
    if not (is_windows or is_absolute(folder_or_session)):
        return file_key(folder_or_session)
    path = absolute(folder_or_session)
    return file_key(path.lower() if is_windows else path)
