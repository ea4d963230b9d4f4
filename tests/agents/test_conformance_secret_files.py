"""No agent's way of showing a secret file gets its content into a log."""

import pytest

from agents.conformance import load_cases
from agents.session_writers import CWD, WRITERS, OpenCodeV2

# No pattern takes these for secrets, so only the file's name can keep them out.
SECRET, ORDINARY = "colour of the kitchen door", "length of the garden path"
USES = {
    "read": lambda session, file, text: session.read(f"{CWD}/{file}", text),
    "run": lambda session, file, text: session.run(f"cat {file}", text),
    "run_typed": lambda session, file, text: session.run_typed(f"cat {file}", text),
    "attach": lambda session, file, text: session.attach(f"{CWD}/{file}", text),
}


def test_every_agent_has_a_writer():
    assert {writer.agent for writer in WRITERS} == set(load_cases())


@pytest.mark.parametrize(
    ("writer", "use"), [(each, use) for each in WRITERS for use in USES if hasattr(each, use)]
)
@pytest.mark.parametrize("keeps_output", [False, True], ids=["results off", "results on"])
@pytest.mark.parametrize("is_live", [False, True], ids=["at once", "in steps"])
def test_a_secret_file_is_never_kept(sandbox, writer, use, keeps_output, is_live):
    """The ordinary file shows that the adapter really reads this shape."""
    sandbox.configure(log_tool_results=keeps_output)
    session = writer(sandbox.home, is_live=is_live)
    session.prompt("Look at the settings")
    USES[use](session, ".env", SECRET)
    USES[use](session, "notes.txt", ORDINARY)
    session.prompt("Thanks")
    sandbox.run("sync")
    assert sandbox.files_holding(".env")
    assert not sandbox.files_holding(SECRET)
    assert bool(sandbox.files_holding(ORDINARY)) == keeps_output


def test_nor_is_it_when_opencode_reports_a_background_command(sandbox):
    sandbox.configure(log_tool_results=True)
    session = OpenCodeV2(sandbox.home)
    session.report('echo "a" && cat .env', SECRET)
    session.report("cat notes.txt", ORDINARY)
    sandbox.run("sync")
    assert not sandbox.files_holding(SECRET)
    assert sandbox.files_holding(ORDINARY)
