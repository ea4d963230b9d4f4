"""Locked, redacted appends to agentlog session logs.

The public modules (`config`, `policy`, `recorder`, `repositories` and so on) serve tools that
need more than the names below.
"""

from typing import TYPE_CHECKING

from agentlog_format.lazy import lazy_names

__version__ = "0.2.0"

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
    from agentlog_writer.errors import (
        AgentlogError,
        ConfigError,
        InvalidRecordError,
        LockTimeoutError,
    )
else:
    __getattr__ = lazy_names(
        __name__, ("errors", "appending.append_record", "appending.session"), __all__
    )
