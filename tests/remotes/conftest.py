import pytest

from remotes.team import Team


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


@pytest.fixture
def you(team):
    return team.member("you")


@pytest.fixture
def teammate(team):
    return team.member("teammate")
