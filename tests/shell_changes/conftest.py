import pytest

from support.stand_in import StandIn, by_hand


@pytest.fixture
def user(sandbox):
    """Runs a command by hand. The repository has a.txt, b.txt and src/c.txt, of ten lines each."""
    by_hand(
        sandbox,
        """mkdir src; seq 1 10 > a.txt; seq 11 20 > b.txt; seq 21 30 > src/c.txt
        echo '*.log' > .gitignore; git add .; git commit -qm Start""",
    )
    return lambda command: by_hand(sandbox, command)


@pytest.fixture
def agent(sandbox, user):
    return StandIn(sandbox)


@pytest.fixture(params=[True, False], ids=["a snapshot per call", "a snapshot per turn"])
def hooks(request):
    return request.param
