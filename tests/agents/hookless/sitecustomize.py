"""Registers a made-up agent in every Python process that has this folder in PYTHONPATH."""

import os

from agentlog_hooks import agents

agents.__path__.append(os.path.dirname(__file__))
agents.AGENTS += (
    agents.Agent(
        id="notepad",
        name="Notepad",
        default_persona="Notepad",
        project_folder=None,
        variables=("NOTEPAD_HOME",),
        resume=("notepad-agent", "{id}"),
    ),
)
