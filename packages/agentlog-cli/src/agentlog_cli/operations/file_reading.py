"""Opening the warehouse for a question about one file, which may be in another repository."""

from __future__ import annotations

from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_query.provenance.paths import Location
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import Home


def open_warehouse_for(home: Home, location: Location) -> Warehouse:
    root = current_root(home)
    return open_warehouse(root if root == location.checkout.root else None, home)
