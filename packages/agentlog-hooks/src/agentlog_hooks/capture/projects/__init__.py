"""Which project a folder belonged to, when it is gone or was on another machine.

`evidence` collects what sessions show of their project, `project` compares that with a
repository's origin and history, `matching` decides, and `ties` remembers the answer. A folder's
name is never evidence.
"""
