"""Finding and replacing secrets before anything is written."""

from agentlog_writer.secrets._files import WITHHELD, hints_at_secret_file, is_secret_file
from agentlog_writer.secrets._redactor import Redactor
from agentlog_writer.secrets._shell import names_secret_file, withhold_from_command

__all__ = [
    "WITHHELD",
    "Redactor",
    "hints_at_secret_file",
    "is_secret_file",
    "names_secret_file",
    "withhold_from_command",
]
