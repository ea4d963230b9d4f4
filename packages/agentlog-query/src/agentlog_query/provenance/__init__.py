"""The history of files: which sessions changed them, and why.

Begin with `paths.locate` for `blame.blame`, or with `why.parse_target` for `why.explain`.
`commits.sessions_behind` starts from commits instead, and `logged` needs no repository. The
docstring of `_trace` explains the algorithm and its terms.
"""
