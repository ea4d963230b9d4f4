"""Finding and replacing secrets before anything is written."""

from agentlog_writer.privacy.secrets._redactor import Redactor

__all__ = ["Redactor"]
