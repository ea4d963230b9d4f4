import pytest

from support.edited_repository import EditedRepository


@pytest.fixture
def repo(sandbox):
    """`app.js` has three lines by a person, committed before any session."""
    repo = EditedRepository(sandbox)
    repo.write("app.js", "function start(port) {\n  server.listen(port);\n}\n")
    repo.commit("Start")
    return repo
