"""The input and result of each tool."""

from __future__ import annotations

from benchmarks.corpus.transcript import Transcript
from benchmarks.corpus.truth import Json

# Tool name: (share of calls, error rate).
TOOLS = {
    "Bash": (30.0, 0.082),
    "Read": (24.5, 0.017),
    "Edit": (21.0, 0.046),
    "Grep": (13.0, 0.013),
    "TodoWrite": (6.5, 0.0),
    "Glob": (1.4, 0.028),
    "Write": (1.2, 0.028),
    "mcp__tracker__get_issue": (1.0, 0.1),
    "Task": (1.2, 0.0),
}
SUBAGENT_TOOLS = ("Read", "Read", "Grep", "Bash", "Glob")
COMMANDS = ("pytest -q", "git diff", "git status", "npm test", "ruff check", "rg -n", "make")


def pick_file(log: Transcript) -> tuple[str, list[str]]:
    paths, contents = log.project.paths, log.project.contents
    path = paths[int(len(paths) * log.rng.random() ** 3)]
    if path not in contents:
        contents[path] = log.text.code(log.text.size(20_000, 0.7))
    return path, contents[path]


def tool_input(log: Transcript, name: str) -> Json:
    text = log.text
    path, lines = pick_file(log)
    if name == "Bash":
        command = f"{log.rng.choice(COMMANDS)} {text.name()}{log.plant('bash_command')}"
        return {"command": command, "description": text.prose(text.size(50, 0.8))}
    if name == "Read":
        offset = log.rng.randrange(len(lines) // 4 + 1) + 1
        return {"file_path": path, "offset": offset, "limit": text.size(65, 1.4, 2_000)}
    if name == "Edit":
        start = log.rng.randrange(len(lines))
        old = "\n".join(lines[start : start + text.size(7, 0.9)])
        new = "\n".join(text.code(text.size(480, 1.0))) + log.plant("edit_input")
        return {"replace_all": False, "file_path": path, "old_string": old, "new_string": new}
    if name == "Write":
        path = f"{log.project.cwd}/tests/test_{text.name()}.py"
        return {"file_path": path, "content": "\n".join(text.code(text.size(3_500, 0.9)))}
    if name == "TodoWrite":
        return {"todos": [{"content": text.prose(50), "status": "pending"} for _ in range(4)]}
    if name == "Task":
        brief = text.prose(700)
        return {"description": text.prose(25), "prompt": brief, "subagent_type": "Explore"}
    return {"pattern": text.name(), "path": path.rpartition("/")[0]}


def tool_output(log: Transcript, name: str, call_id: str, args: Json) -> tuple[str, Json]:
    """Return what the model sees, and its duplicate in `toolUseResult`."""
    text, path = log.text, args.get("file_path", "")
    if name == "Bash":
        out = text.output(text.size(380, 1.55, 30_000)) + log.plant("tool_result")
        if tail := log.plant("tool_result_tail"):
            out = text.output(28_000) + tail
        for second in range(text.size(12, 0.9, 200) if log.rng.random() < 0.17 else 0):
            so_far = {"output": out[:80], "fullOutput": out[:300], "elapsedTimeSeconds": second}
            log.progress(call_id, type="bash_progress", **so_far)
        return out, {"stdout": out, "stderr": "", "interrupted": False, "isImage": False}
    if name == "Read":
        lines = log.project.contents[path][args["offset"] - 1 :][: args["limit"]]
        numbered = (f"{n:6}→{line}" for n, line in enumerate(lines, args["offset"]))
        file = {"filePath": path, "content": "\n".join(lines), "numLines": len(lines)}
        return "\n".join(numbered) + log.plant("read_result"), {"type": "text", "file": file}
    if name == "Edit":
        log.edited.add(path)
        old, new = args["old_string"].split("\n"), args["new_string"].split("\n")
        hunk = {"oldStart": 1, "oldLines": len(old), "newStart": 1, "newLines": len(new)}
        patch = [f"-{line}" for line in old] + [f"+{line}" for line in new]
        return f"The file {path} has been updated successfully.", {
            "filePath": path,
            "oldString": args["old_string"],
            "newString": args["new_string"],
            "originalFile": "\n".join(log.project.contents[path]),
            "structuredPatch": [{**hunk, "lines": patch}],
            "userModified": False,
            "replaceAll": False,
        }
    if name == "Write":
        log.edited.add(path)
        detail = {"type": "create", "filePath": path, "content": args["content"]}
        return f"File created successfully at: {path}", {**detail, "structuredPatch": []}
    if name == "TodoWrite":
        return "Todos have been modified.", {"oldTodos": [], "newTodos": args["todos"]}
    out = text.output(text.size(480, 1.6, 20_000))
    return out, {"mode": "content", "numFiles": 0, "filenames": [], "content": out}
