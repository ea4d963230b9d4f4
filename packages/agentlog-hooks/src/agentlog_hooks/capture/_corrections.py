"""Bringing a session's logs in line with what today's adapter reads in its transcript.

The transcript is read from its start, and each record is compared with the logged one of the same
id. One that differs, is out of place or is missing becomes a correction (see the format's SPEC.md).
A logged record that the adapter no longer gives is withdrawn.

The logs may know more than the transcript: it may have been cut short, and hooks saw things that
it never held. So a correction never takes such knowledge away, and a record is withdrawn only if
the line that it came from is still there.

Some adapters number their records. Where lines are missing, the next reply gets the id of a lost
one, and so on to the end. From such a gap on, nothing is corrected.

For example, with the log on the left and today's reading of the transcript in the middle:

    prompt a            prompt a            nothing is appended
    reply b, 5 tokens   reply b, 7 tokens   a correction of b
    prompt c            (its line is there) a withdrawal of c
    reply d             (its line is gone)  nothing: the log knows more
"""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from copy import copy
from itertools import chain, islice

from msgspec.structs import replace

from agentlog_format import (
    AssistantMsg,
    Event,
    FileChange,
    HarnessMsg,
    LogReader,
    Reasoning,
    Record,
    Request,
    SessionEnd,
    SessionStart,
    Title,
    ToolCall,
    ToolResult,
    UserMsg,
    Withdrawal,
    apply_corrections,
    encode_record,
    read_log,
)
from agentlog_format.ids import change_id
from agentlog_format.times import to_ms
from agentlog_hooks.capture._new_records import (
    CHANGE_FIELDS,
    OUTCOME_FIELDS,
    fold_change,
    ids_in_record,
)
from agentlog_writer.appending.headers import header_remote
from agentlog_writer.privacy.config import FAILURES
from agentlog_writer.privacy.error_excerpts import is_failure
from agentlog_writer.privacy.policy import Policy

_MESSAGES = (UserMsg, AssistantMsg, Reasoning, HarnessMsg)
# Their position in the conversation means nothing.
_UNORDERED = (SessionStart, SessionEnd, FileChange, Event, Title)
# The markers of secrets that only the user's own list or patterns can find again.
_CUSTOM_MARKERS = re.compile(rb"\[REDACTED:(?:custom|named)\]")
_ANY_MARKER = re.compile(rb"\[REDACTED:[a-z0-9-]+\]")


class Corrector:
    """Compares one session's records, batch by batch, with those in its logs.

    `source_times` has the times, in epoch ms, of all that has been read of the transcript so far.
    With `keeps_times`, no record's time is corrected.
    """

    def __init__(
        self,
        paths: Iterable[str],
        policy: Policy,
        source_times: Container[int],
        *,
        keeps_times: bool,
    ) -> None:
        self._keeps_times = keeps_times
        stored = list(chain.from_iterable(map(read_log, paths)))
        self._policy, self._source_times = policy, source_times
        self._has_gap = False
        self._revision = 1 + max((record.revision for record in stored), default=0)
        self._used_ids = {record.id for record in stored}
        logged = [record for record in apply_corrections(stored) if record.id]
        self._logged = {record.id: record for record in logged}
        self._positions = {record.id: index for index, record in enumerate(logged)}
        self._logged_times = sorted(to_ms(r.t) for r in logged if not _may_come_from_hook(r))
        self._last_ms = max(self._logged_times, default=0)
        self._files: defaultdict[str | None, set[str]] = defaultdict(set)
        # By kind of text: whether config withheld it, at the point that the comparison has reached.
        self._was_withheld: dict[object, bool] = {}
        for record in reversed(logged):
            self._note_withheld(record)
            if isinstance(record, (ToolCall, FileChange)) and record.file:
                self._files[_call_of(record)].add(record.file)
        # Whether the latest failure so far has its output, or an excerpt. Until one does, config
        # may have withheld those too.
        self._had_errors_logged = False
        self._given_ids: set[str | None] = set()
        self._corrected_ids: set[str | None] = set()
        # The calls and requests whose client's report now credits them with only some files.
        self._partly_credited: set[str] = set()
        # Each (call or request, file) that is credited now.
        self._credited: set[tuple[str | None, str]] = set()
        self._previous_id: str | None = None
        self._last_position: float = -1

    def logged_path(self, call: str | None, file: str) -> str:
        """Return a path as it was logged. One in a worktree that is gone now looks absolute."""
        logged = self._files.get(call, ())
        endings = (path for path in logged if file.endswith(f"/{path}"))
        return file if file in logged else max(endings, key=len, default=file)

    def keep(self, record_ids: Iterable[str | None]) -> None:
        """Note records that the adapter still gives, whether or not they may be logged now."""
        self._given_ids.update(record_ids)

    def unlogged(self, records: list[Record]) -> list[Record]:
        return [record for record in records if record.id not in self._logged]

    def header_corrections(self, start: SessionStart) -> list[Record]:
        """Return a corrected header, if one is needed. Where the session ran stays as logged."""
        logged = self._logged.get(start.id)
        self._previous_id = start.id
        if not isinstance(logged, SessionStart) or self._takes_lost_records_id(start):
            return []
        where = {name: getattr(logged, name) for name in ("cwd", "root", "worktree")}
        where["remote"] = header_remote(start.remote, logged.remote)
        # These can come from a file beside the transcript, which may be gone.
        details = {
            name: getattr(start, name) or getattr(logged, name)
            for name in ("agent_name", "parent_call", "version")
        }
        return self.corrections([replace(start, **where, **details)])

    def corrections(self, records: list[Record]) -> list[Record]:
        """Return what to append, given what a first import would log next."""
        self._has_gap = self._has_gap or any(
            self._takes_lost_records_id(r) for r in records if not isinstance(r, _UNORDERED)
        )
        if self._has_gap:
            return [r for r in records if r.id not in self._used_ids and to_ms(r.t) > self._last_ms]
        for record in records:
            self._keep_what_only_logs_know(record)
            self._note_report(record)
        appended = []
        for record, as_logged in self._with_policy_applied(records):
            logged = self._logged.get(record.id)
            after = self._move_after(record)
            if logged is None and self._is_earlier_title(record):
                continue
            if logged is None:
                # Prefer a plain append, which readers that ignore corrections understand too.
                is_plain = after is None and record.id not in self._used_ids
                revision = 0 if is_plain else self._revision
                appended.append(replace(record, revision=revision, after=after))
                continue
            is_same = self._merged_with_parts(logged) == as_logged
            needs_correction = after if is_same else not self._loses_something(logged, as_logged)
            if needs_correction:
                self._corrected_ids.add(record.id)
                appended.append(replace(record, revision=self._revision, after=after))
                self._logged[record.id] = as_logged
        return appended

    def withdrawals(self) -> list[Record]:
        """Return withdrawals for what is left over, once the whole transcript has been compared."""
        gone = {
            record.id
            for record in (() if self._has_gap else self._left_over())
            if to_ms(record.t) in self._source_times
            and not isinstance(record, (FileChange, ToolResult))
            and not (isinstance(record, Request) and self._next_record_is_lost(record))
        }
        # Some clients keep titles in another file, which may be gone. So a title is withdrawn only
        # with the first prompt, which it sums up.
        prompts = (record for record in self._logged.values() if isinstance(record, UserMsg))
        if any(first.id not in gone for first in islice(prompts, 1)):
            gone -= {record.id for record in self._logged.values() if isinstance(record, Title)}
        return [
            Withdrawal(t=record.t, id=record.id, origin=record.origin, revision=self._revision)
            for record in self._logged.values()
            if record.id in gone
            or self._is_obsolete_part(record, gone)
            or self._lost_credit(record)
        ]

    def _note_report(self, record: Record) -> None:
        if isinstance(record, FileChange):
            self._credited.add((record.call or record.id, record.file))
        elif isinstance(record, Event) and record.id and not record.data.get("byNameOnly"):
            subject, _, kind = record.id.rpartition(":")
            if kind in ("changes-unknown", "changes-summary"):
                self._partly_credited.add(subject)

    def _lost_credit(self, record: Record) -> bool:
        """Tell whether a change is from a client's report which, read again, does not credit it."""
        if not (isinstance(record, FileChange) and record.via == "client" and record.id):
            return False
        # A change's id starts with that of its call or its request.
        subjects = (record.id[: colon.start()] for colon in re.finditer(":", record.id))
        is_credited = (record.call or record.id, record.file) in self._credited
        return not (is_credited or self._partly_credited.isdisjoint(subjects))

    def is_ahead_of(self, last_source_ms: int) -> bool:
        """Tell whether the logs go on beyond the transcript, as they do beyond an older backup."""
        return any(
            to_ms(record.t) > last_source_ms
            for record in self._left_over()
            # A hook may have given these, after the transcript's last line.
            if not (isinstance(record, Title) or getattr(record, "purpose", None) == "run totals")
        )

    def _is_earlier_title(self, record: Record) -> bool:
        """The last title in a log wins, so an older backup's must not be appended."""
        return isinstance(record, Title) and any(
            isinstance(logged, Title) and logged.t > record.t and logged.custom >= record.custom
            for logged in self._logged.values()
        )

    def _takes_lost_records_id(self, record: Record) -> bool:
        logged = self._logged.get(record.id)
        return bool(
            logged
            and to_ms(logged.t) < to_ms(record.t)
            and to_ms(logged.t) not in self._source_times
        )

    def _merged_with_parts(self, logged: Record) -> Record:
        """Return a record as a first import logs it: a call with its late result and change."""
        record = replace(logged, revision=0, after=None)
        if isinstance(record, ToolCall) and record.id and not record.status:
            result = self._logged.get(f"{record.id}:result")
            for name in OUTCOME_FIELDS if isinstance(result, ToolResult) else ():
                setattr(record, name, getattr(result, name))
            change = self._logged.get(change_id(record.id, record.file or ""))
            if record.status and isinstance(change, FileChange):
                fold_change(change, record)
        return record

    def _left_over(self) -> Iterator[Record]:
        for record in self._logged.values():
            record_id = record.call if isinstance(record, ToolResult) else record.id
            if record_id not in self._given_ids and not _may_come_from_hook(record):
                yield record

    def _is_obsolete_part(self, record: Record, gone: set[str | None]) -> bool:
        """A call's late result or change goes with the call, or once its correction holds it."""
        if not isinstance(record, (FileChange, ToolResult)) or record.call is None:
            return False
        call = self._logged.get(record.call)
        if record.call in self._corrected_ids and isinstance(call, ToolCall):
            is_result = isinstance(record, ToolResult)
            return bool(call.status) if is_result else record.id in ids_in_record(call)
        return record.call in gone

    def _move_after(self, record: Record) -> str | None:
        """Return the id after which a record must move, or None if it is in order."""
        if isinstance(record, _UNORDERED):
            return None
        previous, self._previous_id = self._previous_id, record.id
        position: float | None = self._positions.get(record.id)
        if position is None:
            is_last = self._last_position == math.inf or to_ms(record.t) > self._last_ms
            position = math.inf if is_last and record.id not in self._used_ids else -1
        if position < 0 or position < self._last_position:
            return previous
        self._last_position = position
        return None

    def _with_policy_applied(self, records: list[Record]) -> Iterator[tuple[Record, Record]]:
        """Yield each record that may be logged, with what the policy makes of it."""
        pairs = [(r, duplicate) for r in records if self._policy.admit(duplicate := copy(r))]
        lines, reader = self._policy.encode(duplicate for _, duplicate in pairs), LogReader()
        for (record, _), line in zip(pairs, lines):
            yield from ((record, decoded) for decoded in reader.decode(line))

    def _keep_what_only_logs_know(self, record: Record) -> None:
        logged = self._logged.get(record.id)
        if logged:
            self._note_withheld(logged)
            whole = self._merged_with_parts(logged)
            if isinstance(whole, ToolCall) and is_failure(whole) and whole.result_chars:
                self._had_errors_logged = bool(whole.result)
            # A client keeps no time for a title, so keep the time at which it was first seen.
            if isinstance(record, Title) or self._keeps_times:
                record.t = logged.t
        # A change of config applies only to what happens from then on.
        is_past = logged or to_ms(record.t) <= self._last_ms
        if is_past and self._was_withheld.get(_kind_of_text(record)):
            if isinstance(record, _MESSAGES) and record.content:
                record.chars, record.content = len(record.content), ""
            elif isinstance(record, ToolCall):
                # The policy first takes the length and the cause of failure from the output.
                self._policy.admit(record, FAILURES if self._had_errors_logged else False)
        if isinstance(record, (ToolCall, FileChange)):
            self._keep_fuller_change(record)

    def _keep_fuller_change(self, record: ToolCall | FileChange) -> None:
        """A hook, or a client's snapshot that is gone now, may have shown more of a change."""
        if isinstance(record, ToolCall) and record.status == "error":
            return
        for logged in map(self._logged.get, ids_in_record(record)):
            is_same_file = isinstance(logged, (ToolCall, FileChange)) and logged.file == record.file
            if is_same_file and _detail_of_change(logged) > _detail_of_change(record):
                for name in CHANGE_FIELDS:
                    setattr(record, name, getattr(logged, name))
                if isinstance(record, FileChange) and isinstance(logged, FileChange):
                    record.fingerprints = logged.fingerprints

    def _note_withheld(self, logged: Record) -> None:
        if (is_withheld := _is_withheld(self._merged_with_parts(logged))) is not None:
            self._was_withheld[_kind_of_text(logged)] = is_withheld

    def _loses_something(self, logged: Record, new: Record) -> bool:
        """Config may now withhold what it once allowed, and a transcript may be an older copy."""
        # `forget` leaves an event in the place of a change that repeated the forgotten session's.
        loses = isinstance(logged, Event) and isinstance(new, FileChange)
        if isinstance(logged, ToolCall) and isinstance(new, ToolCall):
            late = self._logged.get(f"{logged.id}:result")
            outcome = late if isinstance(late, ToolResult) else logged
            loses = bool(logged.status and not new.status) or self._loses_output(outcome, new)
        elif isinstance(logged, _MESSAGES) and isinstance(new, _MESSAGES):
            is_cut = bool(new.chars) and len(new.content) < len(logged.content)
            loses = is_cut and _kind_of_text(logged) == _kind_of_text(new)
        elif isinstance(logged, Request) and isinstance(new, Request):
            loses = self._is_cut_short(logged, new)
        return loses or self._uncovers_secret(logged, new)

    def _loses_output(self, logged: ToolCall | ToolResult, new: ToolCall) -> bool:
        if logged.result_is_excerpt:
            # A call that did not fail after all has no claim to one.
            return is_failure(new) and not new.result
        return bool(logged.result) and not self._policy.config.logs_all_output

    def _is_cut_short(self, logged: Request, new: Request) -> bool:
        """Tell whether the transcript has lost the end of a response, and with it the usage."""
        ended = to_ms(logged.ended or logged.t)
        if new.ended and to_ms(new.ended) < ended and ended >= self._last_ms:
            return True
        loses_usage = new.tokens_input is None and logged.tokens_input is not None
        return loses_usage and self._next_record_is_lost(logged)

    def _next_record_is_lost(self, logged: Request) -> bool:
        later = bisect_right(self._logged_times, to_ms(logged.ended or logged.t))
        return any(at not in self._source_times for at in self._logged_times[later : later + 1])

    def _uncovers_secret(self, logged: Record, new: Record) -> bool:
        markers = _CUSTOM_MARKERS if self._policy.config.redact else _ANY_MARKER
        before = markers.findall(encode_record(logged))
        return bool(before and Counter(before) - Counter(markers.findall(encode_record(new))))


def _call_of(record: ToolCall | FileChange) -> str | None:
    return record.call if isinstance(record, FileChange) else record.id


def _may_come_from_hook(record: Record) -> bool:
    is_about_changes = isinstance(record, Event) and record.kind.startswith("changes-")
    return is_about_changes or isinstance(record, (SessionStart, SessionEnd, FileChange))


def _kind_of_text(record: Record) -> object:
    return (HarnessMsg, record.kind) if isinstance(record, HarnessMsg) else type(record)


def _is_withheld(record: Record) -> bool | None:
    """Tell whether config withheld any of a record's text, or return None if it has none."""
    if isinstance(record, _MESSAGES) and (record.content or record.chars):
        return not record.content
    if isinstance(record, ToolCall) and record.result_chars:
        return record.result is None or record.result_is_excerpt
    return None


def _detail_of_change(record: Record | None) -> int:
    if not isinstance(record, (ToolCall, FileChange)):
        return 0
    has_lines = record.diff or (isinstance(record, FileChange) and record.fingerprints)
    return bool(record.op) + (record.lines_added is not None) + bool(has_lines)
