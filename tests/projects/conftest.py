import pytest

from projects.history import ORIGIN, init, repository


@pytest.fixture
def cloned(sandbox):
    """A sandbox whose repository has an origin and an old first commit."""
    repository(sandbox, "repo", ORIGIN)
    return sandbox


@pytest.fixture
def project(cloned):
    init(cloned)
    return cloned
