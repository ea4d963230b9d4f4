"""Capture of coding agents' sessions into agentlog session logs.

The API is in the public modules, which load separately so that a hook starts quickly:
`agents` (the registry), `capture` (transcripts to logs) and `hook` (what a hook runs).
"""

__version__ = "0.3.0"
