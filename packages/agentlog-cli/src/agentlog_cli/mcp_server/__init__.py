"""The MCP server: the query API as tools for an agent. Only `server` needs the SDK."""
