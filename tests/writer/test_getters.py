"""Looking something up saves nothing. Each write has a step of its own."""

import pytest

from agentlog_format.times import now_ms
from agentlog_writer.home import default_home
from agentlog_writer.home.config import accept_config_edits, load_config
from agentlog_writer.home.moves import all_moves
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.removals import Removal, find_removal, forget_with_parent, is_forgotten
from agentlog_writer.home.repositories import find_repository, follow_move
from agentlog_writer.home.restrictions import load_restrictions
from agentlog_writer.home.ties import Ties
from support.sandbox import GIT


@pytest.fixture
def home(sandbox):
    sandbox.run("init", "--agent", "claude")
    return default_home()


def contents(home):
    return {path: path.read_bytes() for path in home.path.rglob("*") if path.is_file()}


def test_a_moved_repository_is_found_before_its_move_is_saved(sandbox, home):
    root, before = str(sandbox.repo.rename(sandbox.folder / "moved")), contents(home)
    found = find_repository(home, root)
    assert found.is_recording and contents(home) == before
    follow_move(home, root)
    assert find_repository(home, root) == found
    assert [(move.source, move.target) for move in all_moves(home)] == [(str(sandbox.repo), root)]


@pytest.mark.skipif(not GIT, reason="only git can tell that the edit is the user's own")
def test_a_config_edit_applies_before_it_is_saved(sandbox, home):
    (sandbox.repo / ".agentlog" / "config.json").write_text('{"log_tool_results": true}')
    root, before = str(sandbox.repo), contents(home)
    config = load_config(home, root)
    assert config.log_tool_results and contents(home) == before
    assert accept_config_edits(home, root) == config
    assert find_repository(home, root).config == {"log_tool_results": True}


def test_a_subagent_is_forgotten_with_its_parent_but_not_pruned_with_it(home):
    Removal("a:forgotten", 1, through=None).save(home)
    Removal("a:pruned", 1, through=1).save(home)
    forget_with_parent(home, "a:one", "a:forgotten")
    forget_with_parent(home, "a:two", "a:pruned")
    assert is_forgotten(home, "a:one") and find_removal(home, "a:two") is None


def test_a_clone_of_a_stopped_repository_is_tied_to_it_only_on_saving(sandbox, home):
    sandbox.run("stop")
    clone = absolute(str(sandbox.folder / "clone"))
    sandbox.git("clone", "-q", ".", clone)
    before, restrictions = contents(home), load_restrictions(home)
    keys = restrictions.keys_of(clone, now_ms())
    assert keys and contents(home) == before
    restrictions.save_findings()
    assert set(Ties(home).keys_for(clone)) == keys


def test_saving_ties_keeps_those_that_another_process_saved(home):
    first, second = Ties(home), Ties(home)
    first.add("/folder", "one")
    second.add("/folder", "two")
    first.save()
    second.save()
    assert sorted(Ties(home).keys_for("/folder")) == ["one", "two"]
