"""The exceptions that agentlog's libraries raise on purpose."""


class AgentlogError(Exception):
    """The base class. Each message is one line that gives the cause and what to do about it."""


class ConfigError(AgentlogError):
    """Raised when a config or settings file cannot be read. Nothing is logged until it can."""


class InvalidRecordError(AgentlogError, ValueError):
    """Raised when a record to be written breaks the format."""


class LockTimeoutError(AgentlogError):
    """Raised when another process has held a lock for longer than we wait."""
