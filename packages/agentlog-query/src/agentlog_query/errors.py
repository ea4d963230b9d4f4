"""The errors that queries raise."""

from agentlog_writer.errors import AgentlogError


class WarehouseError(AgentlogError):
    """Raised when the warehouse file cannot be used: it is damaged, or from a newer release."""


class NotFoundError(AgentlogError):
    """Raised when an id names no session, or more than one."""


class QueryError(AgentlogError):
    """Raised when a filter, date or search that the user typed cannot be understood."""


class RemoteError(AgentlogError):
    """Raised when a remote cannot be used. The message holds no credentials."""


class QueryCancelledError(Exception):
    """Raised by a query that was stopped because its answer is no longer wanted."""
