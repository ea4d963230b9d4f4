"""Opening the warehouse for a question about one file, which may be in another repository."""

from __future__ import annotations

from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_query.provenance.paths import Location
from agentlog_query.warehouse import Warehouse


def open_warehouse_for(location: Location) -> Warehouse:
    root = current_root()
    return open_warehouse(root if root == location.checkout.root else None)
