"""Record types, codec and specification of agentlog session logs.

The modules `ids`, `layout`, `times`, `jsonl` and `fingerprints` hold the rest of the API.
"""

from typing import TYPE_CHECKING

from agentlog_format.lazy import lazy_names

__version__ = "0.3.0"

__all__ = [
    "AssistantMsg",
    "Command",
    "Count",
    "Event",
    "FileChange",
    "HarnessMsg",
    "Integer",
    "LogReader",
    "Op",
    "Problem",
    "Reasoning",
    "Record",
    "Request",
    "SessionEnd",
    "SessionStart",
    "Title",
    "ToolCall",
    "ToolResult",
    "UserMsg",
    "Withdrawal",
    "apply_corrections",
    "encode_record",
    "load_schema",
    "read_log",
    "validate_log",
]

if TYPE_CHECKING:
    from agentlog_format._codec import LogReader, Problem, encode_record, read_log, validate_log
    from agentlog_format._records import (
        AssistantMsg,
        Command,
        Count,
        Event,
        FileChange,
        HarnessMsg,
        Integer,
        Op,
        Reasoning,
        Record,
        Request,
        SessionEnd,
        SessionStart,
        Title,
        ToolCall,
        ToolResult,
        UserMsg,
        Withdrawal,
        load_schema,
    )
    from agentlog_format.corrections import apply_corrections
else:
    __getattr__ = lazy_names(__name__, ("_records", "_codec", "corrections"), __all__)
