"""A plain count of VS Code's chats. A subagent's session has no id of its own in them."""

import json
import zlib
from collections import defaultdict
from functools import reduce

from benchmarks.recount import Counts, json_lines

_FAILURES = ("ERROR while calling tool", "replacement failed", "patch failed", "chose to skip")


def count(home):
    sessions = defaultdict(Counts)
    for path in home.glob("**/User/*/**/*[cC]hatSessions/*.json*"):
        if path.suffix == ".jsonl" or not path.with_suffix(".jsonl").exists():
            for turn in _turns(path):
                # A fork gives its copies ids of another form.
                if turn["requestId"].startswith("request_"):
                    _count_turn(sessions, path.stem, turn)
    return dict(sessions)


def _turns(path):
    if path.suffix == ".json":
        return json.loads(path.read_bytes())["requests"]
    turns = {}
    for change in json_lines(path):
        if change["kind"] == 0:
            chat = change["v"]
        else:
            *steps, last = change["k"]
            parent = reduce(lambda value, step: value[step], steps, chat)
            if change["kind"] == 2:
                parent[last] = parent.get(last, [])[: change.get("i")] + change.get("v", [])
            else:
                parent[last] = change.get("v")
        turns.update((turn["requestId"], turn) for turn in chat["requests"])
    return turns.values()


def _count_turn(sessions, session, turn):
    counts, result, parts = sessions[session], turn.get("result") or {}, turn.get("response") or ()
    metadata = result.get("metadata", {})
    rounds = metadata.get("toolCallRounds")
    counts.prompts += 1
    if turn.get("confirmation"):
        counts.explain("The user pressed a button.", prompts=-1)
    # Of a request that failed there is only the text that the chat showed.
    if not any(each["response"] or each["toolCalls"] for each in rounds or ()):
        counts.replies += any("kind" not in part for part in parts)
    for number, each in enumerate(rounds or ()):
        counts.replies += bool(each["response"].strip())
        for call in each["toolCalls"]:
            counts.calls += 1
            text = json.dumps(metadata.get("toolCallResults", {}).get(call["id"]))
            counts.failures += text == "null" or any(words in text for words in _FAILURES)
            if call["name"] == "runSubagent":
                key = zlib.crc32(f"{turn['requestId']}-{number}:{call['id']}".encode())
                _count_subagent(sessions[f"{session}/{key:08x}"], call, parts)
    counts.failures += sum(_has_failed(p) for p in parts if "subAgentInvocationId" not in p)
    usage = {**metadata, **result.get("usage", {}), **turn}
    counts.tokens_input += usage.get("promptTokens", 0)
    counts.tokens_output += usage.get("completionTokens") or usage.get("outputTokens", 0)
    for used in filter(None, (summary.get("usage") for summary in metadata.get("summaries", ()))):
        cached = used.get("prompt_tokens_details", {}).get("cached_tokens", 0)
        counts.tokens_input += used["prompt_tokens"] - cached
        counts.tokens_output += used["completion_tokens"]
        counts.tokens_cache_read += cached


def _count_subagent(counts, call, parts):
    own = [p for p in parts if call["id"].startswith(p.get("subAgentInvocationId", " "))]
    counts.prompts = counts.replies = 1
    counts.calls = sum(part["kind"] == "toolInvocationSerialized" for part in own)
    counts.failures = sum(map(_has_failed, own))


def _has_failed(part):
    return bool(part.get("toolSpecificData", {}).get("terminalCommandState", {}).get("exitCode"))
