"""What a fork copies is counted once, whatever became of its origin."""

import pytest

from agentlog_format import AssistantMsg, HarnessMsg, UserMsg, read_log
from agentlog_writer.home import default_home
from agentlog_writer.home.removals import Removal
from agents.account import warehouse_truth
from agents.claude_transcript import Transcript

pytestmark = pytest.mark.parametrize("style", ["--fork-session", "/branch", "2.1.63"])

COPIED = ["first", "never answered"]


@pytest.fixture
def origin(scratch_home):
    origin = Transcript(scratch_home)
    origin.prompt("first")
    origin.call("c1", "Write", file_path="/srv/app/a", content="a\n")
    origin.result("c1", "File created")
    origin.user([{"type": "text", "text": "[Request interrupted by user]"}])
    origin.prompt("never answered")
    return origin


def forked(origin, style, name="fork"):
    fork = origin.fork(name, style=style)
    fork.prompt(f"{name} asks")
    fork.reply(f"{name} is answered")
    return fork


def prompts_written_to(account, name):
    (log,) = (path for path in account.logs if path.stem.endswith(f"_{name}"))
    return [(r.content, r.origin) for r in read_log(log) if isinstance(r, UserMsg)]


def assert_counted_once(account, *forks):
    truth = account.truth()
    assert account.texts(UserMsg, "claude:origin") == COPIED
    assert (truth.prompts, truth.requests) == (2 + len(forks), 1 + len(forks))
    assert (truth.calls, len(truth.changes), len(account.of(HarnessMsg))) == (1, 1, 1)
    for name in forks:
        assert account.texts(AssistantMsg, f"claude:{name}") == [f"{name} is answered"]


def test_a_logged_origin_is_not_written_again(origin, style):
    account = forked(origin, style).capture()
    assert_counted_once(account, "fork")
    assert prompts_written_to(account, "fork") == [("fork asks", None)]


def test_an_origin_whose_log_is_behind_is_captured_first(origin, style):
    origin.capture()
    origin.reply("Late.")
    account = forked(origin, style).capture()
    assert [log.read_text().count("Late.") for log in account.logs] == [0, 1]


def test_an_absent_origin_is_kept_in_the_fork(origin, style):
    fork = forked(origin, style)
    origin.path.unlink()
    account = fork.capture()
    assert_counted_once(account, "fork")
    copies = [(text, "claude:origin") for text in COPIED]
    assert prompts_written_to(account, "fork") == [*copies, ("fork asks", None)]


def test_an_origin_captured_later_is_counted_once(origin, style, tmp_path):
    fork = forked(origin, style)
    hidden = origin.path.rename(tmp_path / "hidden")
    fork.capture()
    hidden.rename(origin.path)
    assert_counted_once(fork.capture(), "fork")


def test_two_forks_of_a_vanished_origin_are_counted_once(origin, style):
    forked(origin, style, "left")
    forked(origin, "--fork-session", "right")
    origin.path.unlink()
    assert_counted_once(origin.capture(), "left", "right")


def test_the_warehouse_counts_copies_once_as_their_origin_comes_and_goes(origin, style, sandbox):
    forked(origin, style, "left")
    forked(origin, "--fork-session", "right")
    hidden = origin.path.rename(sandbox.folder / "hidden")
    sandbox.run("sync")
    without_origin = warehouse_truth(sandbox)
    assert without_origin[:4] == (2, 4, 2, 3)
    assert (without_origin.calls, len(without_origin.changes)) == (1, 1)
    hidden.rename(origin.path)
    sandbox.run("sync")
    assert warehouse_truth(sandbox) == without_origin._replace(sessions=3)


def test_a_copied_prompt_that_was_never_answered_is_counted_once(sandbox, style):
    origin = Transcript(sandbox.home)
    origin.prompt("never answered")
    forked(origin, style)
    sandbox.run("sync")
    assert warehouse_truth(sandbox)[:3] == (2, 2, 1)


def test_a_fork_of_a_fork_is_counted_once(origin, style):
    account = forked(forked(origin, style, "middle"), style, "last").capture()
    assert_counted_once(account, "middle", "last")
    assert prompts_written_to(account, "last") == [("last asks", None)]


def test_a_forgotten_origin_does_not_return_through_a_fork(origin, style):
    Removal("claude:origin", removed_at=0, through=None).save(default_home())
    account = forked(origin, style).capture()
    assert account.texts(UserMsg) == ["fork asks"]
    assert account.truth().calls == 0
