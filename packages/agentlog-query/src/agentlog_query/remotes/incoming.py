"""What a pull takes in: which sessions belong to the project that it runs in."""

from __future__ import annotations

from agentlog_format import SessionStart
from agentlog_query.sqlite.database import Database
from agentlog_writer.home.checkouts import project_address
from agentlog_writer.home.projects import Projects, is_hosted


class Incoming:
    """Decides for a checkout at `root`, which pulls from the repository with the id `remote`."""

    def __init__(self, warehouse: Database, root: str, project: str, remote: str | None) -> None:
        self.home, self.root, self.project = warehouse.home, root, project
        self._warehouse = warehouse
        known = Projects(self.home).checkouts.get(root)
        self._names = {project, *((known.project, *known.former_projects) if known else ())}
        self._root_commits = known.root_commits if known else ()
        origin = known.state.origin if known else None
        self._remote, self._is_origin = remote, project_address(origin or "") == remote

    def is_own(self, header: SessionStart) -> bool:
        """Tell whether this machine has the session's own log, to which nothing may be added."""
        query = "SELECT NOT is_received FROM session WHERE id = ?"
        return bool(self._warehouse.value(query, (header.session_id,)))

    def is_of_project(self, header: SessionStart, *, was_pushed_from_it: bool) -> bool:
        """`was_pushed_from_it` is False for what `--global` added to another project's push."""
        origin = (header.remote or "").lower()
        has_root = header.root_commit in self._root_commits
        if not was_pushed_from_it:
            return origin in self._names if origin else has_root and not is_hosted(self.project)
        if self._is_origin or has_root or origin in (*self._names, self._remote):
            return True
        # Several projects may push to one repository that holds nothing but sessions.
        has_other_root = header.root_commit and self._root_commits
        return not (has_other_root or (origin and is_hosted(self.project)))
