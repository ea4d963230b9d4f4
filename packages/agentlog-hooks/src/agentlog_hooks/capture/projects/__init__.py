"""Which project a folder belonged to, when it is gone or was on another machine.

`evidence` collects what sessions show of their project, `project` compares that with a
repository's origin and history, and `matching` decides. The answer is remembered as a *tie* between
the folder and the repository. A folder's name is never evidence.
"""
