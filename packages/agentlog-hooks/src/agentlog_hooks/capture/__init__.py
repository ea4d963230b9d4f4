"""The capture loop: from a source, through its adapter and the policy, to session logs."""

from typing import TYPE_CHECKING

from agentlog_format.lazy import lazy_names

__all__ = ["Capturer"]

if TYPE_CHECKING:
    from agentlog_hooks.capture.capturer import Capturer
else:
    __getattr__ = lazy_names(__name__, ("capturer",), __all__)
