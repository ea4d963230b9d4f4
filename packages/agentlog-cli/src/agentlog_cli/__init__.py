"""The agentlog command, web page and MCP server. `operations` is the part that programs can use."""

__version__ = "0.3.0"
