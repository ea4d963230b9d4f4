"""A recording of Kilo on a scripted model, kept as OpenCode's are."""

from functools import partial

from agents import case_opencode
from agents.conformance import Planted, Tokens, Truth

TRUTHS = {
    # Tools, a subagent, and a fork, which copies the subagent too.
    "kilo-basic": Truth(
        sessions=3,
        prompts=3,
        replies=4,
        requests=8,
        tokens=Tokens(input=800, output=200, cache_read=8000),
        calls=5,
        failed_calls=1,
        changes=(
            ("hello.py", "created", 2, 0),
            ("existing.txt", "modified", 2, 1),
            ("s.txt", "created", 1, 0),
        ),
    )
}
PLANTED = {"kilo-basic": Planted("first job", "Writing the greeting", "; exit 3", "Edit applied")}
MOVED = {"XDG_DATA_HOME": ".local/share", "KILO_DB": ".local/share/kilo/kilo.db"}

add_unknown = partial(case_opencode.add_unknown, agent="kilo")
write_until = case_opencode.write_until
