"""Removing secrets from what is already stored."""

from __future__ import annotations

from agentlog_cli.operations.finish_removal import finish_removal
from agentlog_query.sqlite.index.redact import Redacted, redact_file, redact_stored
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.config import load_config
from agentlog_writer.home.policies import make_redactor


def redact(warehouse: Warehouse, root: str | None, secret: str | None = None) -> Redacted:
    """Apply the current rules to a repository, or to all. A given `secret` goes everywhere."""
    redactor = make_redactor(warehouse.home, load_config(warehouse.home))
    if secret is not None:
        try:
            redactor.remember(secret)
        except ValueError as error:
            raise AgentlogError(str(error)) from None
    warehouse.refresh()
    for spool in (warehouse.home.spool.folder).glob("*.jsonl"):
        redact_file(spool, redactor)
    redacted = redact_stored(warehouse, redactor, root if secret is None else None)
    finish_removal(warehouse)
    return redacted


def unlearn(home: Home, value: str) -> bool:
    """Stop replacing a value wherever it occurs, and tell whether it was being replaced."""
    try:
        return make_redactor(home, load_config(home)).unlearn(value)
    except ValueError as error:
        raise AgentlogError(str(error)) from None
