"""agentlog-query."""

__version__ = "0.1.0"
