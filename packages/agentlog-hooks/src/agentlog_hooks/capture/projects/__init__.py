"""Which project a folder belonged to, when it is gone or was on another machine.

`evidence` collects what sessions show of their project, and `history` looks for it in a
repository's commits. The answer is remembered as a *tie*. A folder's name is never evidence.

Two questions are asked of the same evidence, and err in opposite directions. `matching` decides
what a stop keeps out of the logs, and ties a folder if in doubt. `claims` and `tying` decide what a
project's reads show, and do not.
"""
