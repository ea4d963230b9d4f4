from importlib.util import find_spec

import pytest

from clickhouse.addresses import new_address
from remotes.team import Team


@pytest.fixture(autouse=True, scope="module")
def needs_the_extra():
    if not find_spec("chdb"):
        pytest.skip("chDB needs Python 3.10, on Linux or macOS")


@pytest.fixture
def address(tmp_path):
    return new_address(tmp_path)


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


@pytest.fixture
def you(team):
    return team.member("you")
