"""The files that a patch changed: by the client's report or, lacking one, by the patch itself."""

from __future__ import annotations

from collections.abc import Iterator

from agentlog_format import FileChange, ToolCall
from agentlog_hooks.adapting.diffs import diff_of_hunks, diff_of_patch, diff_of_texts, file_change
from agentlog_hooks.adapting.patch_text import SECTION, in_folder
from agentlog_hooks.agents.codex.wire import Change


def reported_changes(call: ToolCall, changes: dict[str, Change]) -> Iterator[FileChange]:
    for path, change in changes.items():
        if change.type == "add":
            yield file_change(call, path, "created", diff_of_texts("", change.content))
        elif change.type == "delete":
            yield file_change(call, path, "deleted", diff_of_texts(change.content, ""))
        else:
            diff, moved = diff_of_patch(change.unified_diff), change.move_path
            if diff.text or moved:
                yield file_change(call, moved or path, "modified", diff, moved_from=moved and path)


def written_changes(call: ToolCall, patch: str, folder: str | None) -> Iterator[FileChange]:
    """A patch has no line numbers, and does not hold what a deleted file did."""
    sections = SECTION.split(patch.rpartition("*** End Patch")[0] or patch)[1:]
    for index in range(0, len(sections), 4):
        verb, name, new_name, body = sections[index : index + 4]
        path, lines = in_folder(folder, name), body.split("\n")
        if verb == "Add":
            added = [line for line in lines if line.startswith("+")]
            yield file_change(call, path, "created", diff_of_hunks([(0, 1, added)]))
        elif verb == "Delete":
            yield file_change(call, path, "deleted", None)
        else:
            diff = diff_of_hunks([(0, 0, lines)], placed=False)
            moved = new_name and in_folder(folder, new_name)
            yield file_change(call, moved or path, "modified", diff, moved_from=moved and path)
