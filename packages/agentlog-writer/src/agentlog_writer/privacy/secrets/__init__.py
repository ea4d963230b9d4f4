"""Finding and replacing secrets before anything is written."""

from typing import TYPE_CHECKING

from agentlog_format.lazy import lazy_names

__all__ = [
    "WITHHELD",
    "Redactor",
    "hints_at_secret_file",
    "is_secret_file",
    "names_secret_file",
    "withhold_from_command",
]

if TYPE_CHECKING:
    from agentlog_writer.privacy.secrets._files import (
        WITHHELD,
        hints_at_secret_file,
        is_secret_file,
    )
    from agentlog_writer.privacy.secrets._redactor import Redactor
    from agentlog_writer.privacy.secrets._shell import names_secret_file, withhold_from_command
else:
    __getattr__ = lazy_names(__name__, ("_files", "_shell", "_redactor"), __all__)
