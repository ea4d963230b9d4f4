"""Locked, redacted appends to agentlog session logs.

Its three folders each import only those after it: `appending` writes records to logs, `home` keeps
agentlog's own files, and `privacy` decides what may be stored.
"""

from typing import TYPE_CHECKING

from agentlog_format.lazy import lazy_names
from agentlog_writer.errors import AgentlogError, ConfigError, InvalidRecordError, LockTimeoutError

__version__ = "0.3.0"

__all__ = [
    "AgentlogError",
    "ConfigError",
    "InvalidRecordError",
    "LockTimeoutError",
    "Session",
    "append_record",
]

if TYPE_CHECKING:
    from agentlog_writer.appending.append_record import append_record
    from agentlog_writer.appending.session import Session
else:
    __getattr__ = lazy_names(__name__, ("appending.append_record", "appending.session"), __all__)
