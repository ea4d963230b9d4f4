"""Recordings of Cline on a scripted model. It does not record the tokens of reasoning."""

import json
from datetime import datetime

from agents.conformance import UNKNOWN_TEXT, Planted, Tokens, Truth
from support.sandbox import FIXTURES

TRUTHS = {
    "cline-subagent": Truth(
        sessions=2,
        prompts=2,
        replies=3,
        requests=9,
        tokens=Tokens(input=900, output=180, cache_read=9000),
        calls=8,
        failed_calls=3,
        changes=(
            ("hello.py", "created", 2, 0),
            ("existing.txt", "modified", 2, 1),
            ("existing.txt", "modified", 1, 0),
        ),
    ),
    # A patch, a question whose answer is a prompt, an API error, /compact and /fork.
    "cline-terminal": Truth(
        sessions=2,
        prompts=6,
        replies=4,
        requests=7,
        tokens=Tokens(input=700, output=140, cache_read=7000),
        calls=3,
        changes=(("existing.txt", "modified", 1, 1), ("new.txt", "created", 1, 0)),
    ),
}
PLANTED = {"cline-subagent": Planted("first job", "Writing.", "echo boom", "No replacement")}
MOVED = {
    "CLINE_DIR": ".cline",
    "CLINE_DATA_DIR": ".cline/data",
    "CLINE_SESSION_DATA_DIR": ".cline/data/sessions",
}


def write_until(fixture, home, share):
    """Each document is written again whole, with the messages so far."""
    recorded = FIXTURES / fixture / "home"
    documents = {path: json.loads(path.read_bytes()) for path in recorded.rglob("*.json")}
    times = sorted(m.get("ts", 0) for each in documents.values() for m in each.get("messages", ()))
    now = times[int(share * (len(times) - 1))]
    for path, document in documents.items():
        started = documents[path.with_name(f"{path.parent.name}.json")]["started_at"]
        born = datetime.fromisoformat(started.replace("Z", "+00:00")).timestamp() * 1000
        if path.name.endswith(".compaction.json"):
            born = max(born, document["messages"][0]["metadata"]["generatedAt"])
        elif "messages" in document:
            document["messages"] = [each for each in document["messages"] if each["ts"] <= now]
        target, text = home / path.relative_to(recorded), json.dumps(document, indent=2)
        if born <= now and not (target.exists() and target.read_text() == text):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text)


def add_unknown(home):
    path = min(home.glob(".cline/data/sessions/*/*.messages.json"))
    document = json.loads(path.read_bytes())
    document["messages"].append({"id": "z", "role": "hologram", "content": UNKNOWN_TEXT})
    path.write_text(json.dumps(document, indent=2))
