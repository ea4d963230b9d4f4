import pytest

from labels.labeller import answering
from support.models.chat import chat_server


@pytest.fixture
def server(sandbox):
    """The endpoint that the sandbox's commands label with, as the model `tiny`."""
    with chat_server(answering()) as server:
        sandbox.env.update(AGENTLOG_LABEL_ENDPOINT=server.url, AGENTLOG_LABEL_MODEL="tiny")
        yield server


@pytest.fixture
def label(sandbox, server):
    return lambda *arguments, **options: sandbox.run("labels", "run", "-y", *arguments, **options)
