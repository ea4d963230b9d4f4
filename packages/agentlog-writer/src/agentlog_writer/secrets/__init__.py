"""Finding and replacing secrets before anything is written."""

from agentlog_writer.secrets._files import is_secret_file, names_secret_file
from agentlog_writer.secrets._redactor import Redactor

__all__ = ["Redactor", "is_secret_file", "names_secret_file"]
