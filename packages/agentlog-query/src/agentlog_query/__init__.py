"""The SQLite warehouse over agentlog session logs.

The API is in the public modules, which load separately so that a command starts quickly. Begin
with `warehouse.Warehouse`, and pass it to the functions of `sessions`, `search` and the others.
`history.History` lists every question that agentlog's own commands ask.
"""

__version__ = "0.3.0"
