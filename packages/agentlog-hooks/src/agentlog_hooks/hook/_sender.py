"""Which agent an event is from. Cursor and VS Code also run other agents' hooks."""

from __future__ import annotations

from typing import Any

from agentlog_hooks.agents import AGENTS, Agent, find_agent


def sender_of(payload: dict[str, Any], hooked: Agent) -> Agent:
    """Return the agent that has run one of the hooks of `hooked`."""
    others = (agent for agent in AGENTS if hooked.id in agent.also_runs)
    return next((agent for agent in others if agent.triggers.is_sender(payload)), hooked)


def is_left_to_another_hook(sender: Agent, hooked: Agent, top: str) -> bool:
    """Of the hooks that a sender runs in the checkout `top`, only the first one handles an event.

    Its own come first.
    """
    order = (sender.id, *sender.also_runs)
    earlier = map(find_agent, order[: order.index(hooked.id)])
    return any(
        agent.installer and (agent.installer.installed(top) or agent.user_hook_files())
        for agent in earlier
    )
