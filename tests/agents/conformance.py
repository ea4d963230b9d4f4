"""What an agent's case module gives the conformance suite, and the defaults it may leave out.

`case_<agent>.py` in this folder defines:

- `TRUTHS`: a `Truth` for each folder `tests/fixtures/<agent>-*`, by the folder's name.
- `PLANTED`: a `Planted` for one or more of those fixtures, by name.
- `MOVED`: for each of the agent's variables, the path in a home that it stands for.
- `add_unknown(home)`: add one record of a type that no client writes, holding the text
  `UNKNOWN_TEXT`, to a home where the first fixture of `PLANTED` is installed.
- `write_until(fixture, home, share)`, only if the one below does not fit the agent's store.

The agent also needs a writer in `session_writers.py`.
"""

import re
import shutil
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from agentlog_hooks.agents import find_agent
from agentlog_hooks.capture import Capturer
from agentlog_hooks.capture._new_records import OriginNotLogged
from support.sandbox import FIXTURES

UNKNOWN_TEXT = "words-from-a-later-client"

_GROWING = (".jsonl", ".record", ".telemetry.json")
_TIME = re.compile(rb'"timestamp": ?"([^"]+)"')


class Tokens(NamedTuple):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Truth(NamedTuple):
    """What a fixture's script did, subagents included. What a fork copied counts once."""

    sessions: int
    # A subagent's task is a prompt.
    prompts: int
    # Blocks of text.
    replies: int
    requests: int
    tokens: Tokens
    calls: int = 0
    failed_calls: int = 0
    # (file, op, lines added, lines removed), in any order.
    changes: tuple = ()


class Planted(NamedTuple):
    """ASCII texts, each of which a fixture holds only as what its field names."""

    prompt: str
    reply: str
    tool_input: str
    tool_output: str


def load_cases():
    """Return each agent's case module, by the agent's id."""
    names = sorted(path.stem for path in Path(__file__).parent.glob("case_*.py"))
    return {name.removeprefix("case_"): import_module(f"agents.{name}") for name in names}


def fixture_with_subagent(agent):
    """Return the name of an agent's fixture that has a subagent, if its client has any."""
    truths = load_cases()[agent].TRUTHS
    return f"{agent}-subagent" if f"{agent}-subagent" in truths else next(iter(truths))


def write_until(fixture, home, share, born=lambda path: b""):
    """Make `home` as it was when the client had written `share` (0 to 1) of a fixture.

    Calls on one home come with rising shares. JSON Lines grow in the order of their times, up
    to any byte, though never before the time `born(path)`; other files are there from the start.
    """
    recorded, writes = FIXTURES / fixture / "home", []
    for path in sorted(path for path in recorded.rglob("*") if path.is_file()):
        target = home / path.relative_to(recorded)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.name.endswith(_GROWING):
            writes += [(at, target, line) for at, line in _timed_lines(path, born(path))]
        elif not target.exists():
            shutil.copyfile(path, target)
    left, contents = round(share * sum(len(line) for *_, line in writes)), {}
    for _, target, line in sorted(writes, key=lambda write: write[0]):
        if left > 0:
            contents[target] = contents.get(target, b"") + line[:left]
            left -= len(line)
    for target, content in contents.items():
        with target.open("ab") as stream:
            stream.write(content[stream.tell() :])


def _timed_lines(path, born):
    lines = path.read_bytes().splitlines(keepends=True)
    times = [found[1] if (found := _TIME.search(line)) else b"" for line in lines]
    latest = max(born, next(filter(None, times), b""))
    for at, line in zip(times, lines):
        latest = max(latest, at)
        yield latest, line


def install(fixture, home, share=1):
    """Put a fixture, or the first part of it, in a home."""
    case = import_module(f"agents.case_{fixture.partition('-')[0]}")
    getattr(case, "write_until", write_until)(fixture, home, share)


def capture_all(agent, home=None, *, final=True):
    """Capture an agent's sources in this process, forks last, and return each outcome."""
    capturer, captured, wait = Capturer(), [], True
    sources = sorted(find_agent(agent).store.sources(home))
    while sources:
        forks = []
        for source in sources:
            try:
                captured.append(capturer.capture(source, final=final, wait_for_origin=wait))
            except OriginNotLogged:
                forks.append(source)
        sources, wait = forks, len(forks) < len(sources)
    return captured
