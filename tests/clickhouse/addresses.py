"""Each test gets a database of its own: embedded, or on the server that TEST_CLICKHOUSE names."""

import uuid
from contextlib import closing, contextmanager

from agentlog_query.clickhouse.address import parse_address
from agentlog_query.clickhouse.connection import Connection
from agentlog_writer.home import default_home
from support.cache import DEVELOPER_ENV


def new_address(folder):
    """TEST_CLICKHOUSE is like clickhouse://default@localhost:8123, of a user with no password."""
    server = DEVELOPER_ENV.get("TEST_CLICKHOUSE")
    return f"{server}/test_{uuid.uuid4().hex}" if server else f"chdb://{folder}/clickhouse"


@contextmanager
def connected(address):
    """Yield a connection, as an administrator would have one."""
    with closing(Connection(default_home(), parse_address(address))) as connection:
        yield connection
