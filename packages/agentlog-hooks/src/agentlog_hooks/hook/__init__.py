"""What a hook runs. It prints nothing and raises nothing: the agent must not notice it."""

from agentlog_hooks.hook._handler import run_hook

__all__ = ["run_hook"]
