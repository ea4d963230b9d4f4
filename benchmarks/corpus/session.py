"""The course of a session: turns, steps and subagents."""

from __future__ import annotations

import base64
from typing import NamedTuple

from benchmarks.corpus.tools import SUBAGENT_TOOLS, TOOLS, tool_input, tool_output
from benchmarks.corpus.transcript import Transcript
from benchmarks.corpus.truth import Json


class Shape(NamedTuple):
    """Prompts per session and steps per prompt, each as a log-normal's median, sigma and limit."""

    prompts: tuple[float, float, int]
    steps: tuple[float, float, int]


TYPICAL = Shape(prompts=(5.5, 1.0, 150), steps=(4.5, 1.1, 200))
SHORT = Shape(prompts=(1.5, 0.4, 3), steps=(1.0, 0.5, 2))


def run_session(log: Transcript, shape: Shape) -> None:
    started, prompts = log.now(), log.text.size(*shape.prompts)
    for _ in range(prompts):
        turn(log, steps=log.text.size(*shape.steps))
    path = log.write(f"{log.session_id}.jsonl")
    log.truth.counts.update(sessions=1, prompts=prompts)
    log.truth.sessions.append(
        {
            "id": log.session_id,
            "path": str(path.relative_to(log.world.home)),
            "started": started,
            "prompts": prompts,
            "lines": len(log.records),
            "files_changed": sorted(log.edited),
        }
    )


def turn(log: Transcript, steps: int) -> None:
    log.clock += log.text.size(90, 1.2, 1_800)
    prompt = log.text.prose(log.text.size(130, 1.8, 60_000))
    prompt += log.plant("prompt") + log.plant("phrase")
    log.emit("user", message={"role": "user", "content": prompt})
    backups = {path: {"version": 1, "backupTime": log.now()} for path in sorted(log.edited)}
    snapshot = {"trackedFileBackups": backups, "timestamp": log.now()}
    log.records.append(
        {"type": "file-history-snapshot", "messageId": log.last_uuid, "snapshot": snapshot}
    )
    started = log.clock
    for _ in range(steps):
        step(log)
    finish_turn(log)
    log.emit("system", subtype="turn_duration", durationMs=int((log.clock - started) * 1_000))


def step(log: Transcript) -> None:
    """One model request that calls tools, then their results."""
    count = log.rng.choices((1, 2, 3), (85, 11, 4))[0]
    if log.parent:
        names = log.rng.choices(SUBAGENT_TOOLS, k=count)
    else:
        names = log.rng.choices(list(TOOLS), [share for share, _ in TOOLS.values()], k=count)
    calls: list[Json] = [
        {"type": "tool_use", "id": log.new_id("toolu"), "name": n, "input": tool_input(log, n)}
        for n in names
    ]
    log.respond(preamble(log) + calls)
    for name, call in zip(names, calls):
        log.clock += log.text.size(400, 1.5) / 1_000
        failed = log.rng.random() < TOOLS[name][1]
        detail: Json | str
        if failed:
            shown = f"Exit code 1\n{log.text.output(300)}"
            if name != "Bash":
                shown = f"<tool_use_error>{log.text.prose(60)}</tool_use_error>"
            detail = f"Error: {shown}"
            log.truth.errors_by_tool[name] += 1
        elif name == "Task":
            shown, detail = run_subagent(log, call["id"], call["input"]["prompt"])
        else:
            shown, detail = tool_output(log, name, call["id"], call["input"])
        if log.rng.random() < 0.45:
            hook = {"hookEvent": "PostToolUse", "hookName": f"PostToolUse:{name}"}
            log.progress(call["id"], type="hook_progress", command="callback", **hook)
        result = {"tool_use_id": call["id"], "type": "tool_result", "content": shown}
        message = {"role": "user", "content": [{**result, "is_error": failed}]}
        log.emit("user", message=message, toolUseResult=detail)
        log.truth.calls_by_tool[name] += 1
        log.truth.counts["subagent_tool_calls" if log.parent else "main_tool_calls"] += 1


def preamble(log: Transcript) -> list[Json]:
    blocks: list[Json] = []
    if log.rng.random() < 0.65:
        thought = log.text.prose(log.text.size(170, 1.35)) + log.plant("thinking")
        signature = base64.b64encode(log.rng.randbytes(330 + len(thought) * 3 // 4)).decode()
        blocks.append({"type": "thinking", "thinking": thought, "signature": signature})
    if log.rng.random() < 0.42:
        blocks.append({"type": "text", "text": log.text.prose(log.text.size(90, 0.9))})
    return blocks


def finish_turn(log: Transcript) -> str:
    answer = log.text.prose(log.text.size(750, 0.8))
    note = log.text.prose(40) + log.plant("subagent_text") + log.plant("assistant_text")
    log.respond([{"type": "text", "text": note}, {"type": "text", "text": answer}])
    return answer


def run_subagent(log: Transcript, call_id: str, prompt: str) -> tuple[str, Json]:
    child = Transcript(log.world, log.project, parent=log)
    child.emit("user", message={"role": "user", "content": prompt})
    for _ in range(log.text.size(11, 0.7, 60)):
        step(child)
    answer = finish_turn(child)
    for record in child.records[:-1]:  # the parent's file echoes the child's traffic
        calls_tool = record.get("message", {}).get("stop_reason") == "tool_use"
        if record["type"] == "user" or calls_tool:
            echo = {k: record[k] for k in ("type", "message", "uuid", "timestamp")}
            echo.update({k: record[k] for k in ("requestId", "toolUseResult") if k in record})
            data = {"message": echo, "prompt": prompt, "agentId": child.agent_id}
            log.progress(call_id, type="agent_progress", **data)
    log.clock = child.clock
    child.write(f"{log.session_id}/subagents/agent-{child.agent_id}.jsonl")
    log.truth.counts["subagents"] += 1
    content = [{"type": "text", "text": answer}]
    return answer, {"status": "completed", "agentId": child.agent_id, "content": content}
