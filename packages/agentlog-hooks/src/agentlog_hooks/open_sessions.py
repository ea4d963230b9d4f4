"""The sessions that hooks have seen lately, so that a lost hook can be made up for."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agentlog_format.layout import home_folder
from agentlog_hooks.health import noting_errors
from agentlog_hooks.stamps import stamp
from agentlog_writer.files import file_key, read_state, write_state

if TYPE_CHECKING:
    from agentlog_format import Record

# After this long with nothing new a session is no longer watched, until its next hook.
_WATCHED_SECONDS = 24 * 3600


class OpenSession(NamedTuple):
    """`seen` is the stamp that `watch` had when it was last captured to its end."""

    agent: str
    locator: str
    root: str
    watch: Sequence[str] = ()
    seen: str | None = None

    @property
    def key(self) -> str:
        return file_key(f"{self.agent}:{self.locator}")

    def save(self) -> None:
        write_state(_folder() / f"{self.key}.json", self._asdict())

    def capture(
        self, *, final: bool, session: str | None = None, observed: Sequence[Record] = ()
    ) -> None:
        """Capture it now. `observed` goes to the source whose key is `session`."""
        from agentlog_hooks.agents import find_agent
        from agentlog_hooks.capture import Capturer

        store = find_agent(self.agent).store
        watch = sorted({path for source in store.find(self.locator) for path in source.watch})
        watch = watch or [self.locator]
        # Stamped before the sources are looked up for reading, so that no write falls between.
        seen, capturer = stamp(watch), Capturer()
        for source in store.find(self.locator):
            capturer.capture(
                source, final=final, observed=observed if source.key == session else ()
            )
        if final:
            self._replace(watch=watch, seen=seen).save()


def _folder() -> Path:
    return home_folder() / "open"


def catch_up(root: str | None = None) -> None:
    """Capture what open sessions have written since their last hook: a repository's, or all."""
    try:
        entries = [entry for entry in os.scandir(_folder()) if entry.name.endswith(".json")]
    except FileNotFoundError:
        return
    for entry in entries:
        with noting_errors(root, "catch-up"):
            fields = read_state(entry.path)
            if not fields or root not in (None, fields["root"]):
                continue
            session = OpenSession(**fields)
            if stamp(session.watch) != session.seen:
                with noting_errors(session.root, session.agent):
                    session.capture(final=True)
            elif time.time() - entry.stat().st_mtime > _WATCHED_SECONDS:
                os.unlink(entry.path)
