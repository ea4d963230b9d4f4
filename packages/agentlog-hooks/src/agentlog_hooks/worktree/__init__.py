"""Which files a shell command changed. A transcript has the command, but not its effect.

Three sources *observe* the working tree: our own snapshots (`snapshots`, `_comparison`), OpenCode's
snapshots and Claude Code's reports. The last two are both *reports*, and come in through `reports`.
Each gives an `Observation`: the commands that ran, and every file that changed meanwhile, whoever
changed it. The same two functions then decide for all three:

- `attribution.attribute` takes out git's work, the edits that are logged already, and what changed
  while none of the session's commands ran. Each change that is left is a *candidate*.
- `judgement.judge` *credits* a candidate to its command if there is *evidence* that the command
  wrote it. It takes out *hand edits*, which are lines that a person added to the same file, sums up
  an install's many files, and limits the text that is kept.

A change that may or may not be the command's is *unknown*: an event names the file and the reason.

For example, between two snapshots the agent edits `a.py` with its editing tool, and then runs
`sed -i s/get/load/ a.py b.py && pytest`. The user saves two files while the tests run:

    observed                                    attribute              judge
    a.py    +import os  -get() +load()          drops the logged       credited: `sed` names a.py
                                                `+import os`
    b.py    -get() +load()  +rate = 0.19        candidate              credited without the hand
                                                                       edit `rate`; also unknown
    note.md created                             candidate              unknown: no evidence

Had the user saved `note.md` before the command began, `attribute` would have dropped it.
"""
