"""The made-up project of the guides: two people, three sessions and one branch."""

import os
import shutil
from datetime import datetime, timedelta, timezone

from support.sandbox import GIT, Sandbox
from support.transcripts import Transcript

ORIGIN = "git@example.com:acme/billing.git"
MAIL = """\
def send_invoice(invoice):
    retry_queue.put(invoice)
    retry_queue.drain(deliver)
"""
FIXED_MAIL = """\
def send_invoice(invoice):
    if not deliver(invoice):
        page_on_call(f"invoice {invoice.number} was not sent")
"""
AUTH = """\
def current_user(request):
    claims = jwt.decode(request.token, PUBLIC_KEY, algorithms=["RS256"])
    return find_user(claims["sub"])
"""


class _Session(Transcript):
    """Its context grows, and is cached, as a real session's is."""

    def __init__(self, member, short_id, day, hour, branch):
        at = datetime(2026, 3, day, hour, 2, tzinfo=timezone.utc)
        super().__init__(member, f"{short_id}-0000-4000-8000-000000000000", at=at)
        self._fields["gitBranch"], self._cached, self._is_cold = branch, 40_000, True

    def pause(self, minutes):
        self.at, self._is_cold = self.at + timedelta(minutes=minutes), minutes > 5
        return self

    def _respond(self, block):
        read = 0 if self._is_cold else self._cached
        self._cached, self._is_cold = self._cached + 6000, False
        usage = {"input_tokens": 12, "output_tokens": 600, "cache_read_input_tokens": read}
        usage["cache_creation_input_tokens"] = self._cached - read
        message = {"id": f"msg_{self._cached}", "model": "claude-opus-4-6", "usage": usage}
        return self.line(
            "assistant", message={**message, "content": [block], "stop_reason": "end_turn"}
        )


def _commit(member, message, day, files):
    for name, content in files.items():
        (member.repo / name).write_text(content)
        written = datetime(2026, 3, day, tzinfo=timezone.utc).timestamp()
        os.utime(member.repo / name, (written, written))
    member.env.update(
        {f"GIT_{who}_DATE": f"2026-03-{day:02}T16:00:00Z" for who in ("AUTHOR", "COMMITTER")}
    )
    member.git("add", *files)
    member.git("commit", "-qm", message)


def _member(folder, name):
    member = Sandbox(folder / name)
    shutil.rmtree(member.repo)
    member.repo = member.home / "billing"
    member.repo.mkdir()
    # With only git on its PATH, `init` finds no agent of the developer's.
    (programs := member.folder / "bin").mkdir()
    (programs / "git").symlink_to(GIT)
    member.env.update(COLUMNS="100", PATH=str(programs))
    member.git("config", "--global", "user.email", f"{name}@example.com")
    member.git("config", "--global", "user.name", name.title())
    member.git("config", "--global", f"url.{folder}/remote.git.insteadOf", ORIGIN)
    return member


def build(folder):
    """Return the sandboxes of both people. Neither has run agentlog yet."""
    you, teammate = _member(folder, "you"), _member(folder, "teammate")
    you.git("init", "-q", "--bare", "-b", "main", folder / "remote.git")
    you.git("init", "-q", "-b", "main")
    you.git("remote", "add", "origin", ORIGIN)
    _commit(you, "Send invoices", 2, {"mail.py": MAIL})

    auth = _Session(you, "1c070f7c", 9, 10, "main").prompt("Move the auth module to JWT")
    auth.reply("With JWT, any server can check a login without asking the session store.")
    auth.write_file("auth.py", AUTH).pause(40).prompt("Run the tests")
    auth.call("Bash", {"command": "pytest -q"}, seconds=9).reply("All 214 tests pass.")
    _commit(you, "Check logins with JWT", 9, {"auth.py": AUTH})
    you.git("push", "-q", "origin", "main")

    you.git("switch", "-qc", "send-once")
    fix = _Session(you, "8bcf4633", 10, 14, "send-once")
    fix.prompt("Customers get each invoice twice. Find out why, and fix it.")
    fix.call("Read", {"file_path": f"{you.repo}/mail.py"}, MAIL)
    fix.reply(
        "The retry queue resends every invoice after a restart, because it never records a"
        " delivery. Shall I add a lock, or drop the queue?"
    )
    fix.pause(3).prompt("Drop it. A failed invoice should page us instead.")
    old, new = (text.splitlines()[1:] for text in (MAIL, FIXED_MAIL))
    lines = [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    hunk = {"oldStart": 2, "oldLines": 2, "newStart": 2, "newLines": 2, "lines": lines}
    edit = {
        "file_path": f"{you.repo}/mail.py",
        "old_string": "\n".join(old),
        "new_string": "\n".join(new),
    }
    fix.call("Edit", edit, detail={"structuredPatch": [hunk]})
    fix.call("Bash", {"command": "pytest -q"}, seconds=8)
    fix.reply("Invoices now go out once, and a failure pages whoever is on call.")
    _commit(you, "Drop the retry queue", 10, {"mail.py": FIXED_MAIL})

    teammate.git("clone", "-q", ORIGIN, ".")
    _Session(teammate, "b27e55d0", 11, 9, "main").prompt("Should we limit login attempts?").reply(
        "Yes: five a minute for each address stops guessing, and locks nobody out."
    )
    return you, teammate
