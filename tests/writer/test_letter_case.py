"""Paths on a disk that ignores letter case, as macOS has by default. The disk is simulated."""

import os

import pytest

from agentlog_writer.home import default_home, paths
from agentlog_writer.home.checkouts import find_checkout

pytestmark = pytest.mark.skipif(os.name == "nt", reason="its own functions allow for case")


@pytest.fixture(autouse=True)
def disk_ignores_case(monkeypatch, tmp_path):
    (tmp_path / "Café/.git").mkdir(parents=True)
    known = {os.fspath(path).lower() for path in (tmp_path / "Café", tmp_path / "Cafe\u0301")}
    monkeypatch.setattr(paths, "DISK_IGNORES_CASE", True)
    monkeypatch.setattr(os.path, "lexists", lambda path: path.lower() in known)


@pytest.mark.parametrize("typed", ["café", "CAFÉ", "Cafe\u0301"])
def test_any_spelling_finds_the_same_checkout(tmp_path, typed):
    real = tmp_path.resolve() / "Café"
    assert paths.on_disk(tmp_path / typed / "New.py") == str(real / "New.py")
    assert find_checkout(default_home(), tmp_path / typed).root == str(real)


def test_a_folder_that_is_gone_still_holds_its_other_spellings():
    assert paths.is_within("/users/ME/App/src", "/Users/me/app")
    assert not paths.is_within("/users/ME/Apple", "/Users/me/app")
