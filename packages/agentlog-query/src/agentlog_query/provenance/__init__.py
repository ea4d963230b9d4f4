"""The history of files: which sessions changed them, and why.

Begin with `paths.locate`, and pass what it returns to `blame.blame`, `why.explain_lines` or
`why.file_history`. `commits.sessions_behind` starts from commits instead, and `logged` needs no
repository. The docstring of `_trace` explains the algorithm and its terms.
"""
