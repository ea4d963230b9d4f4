"""The values that coded labels can have. Changing a list raises the version of its task."""

CAUSES = (
    "rejected",
    "aborted",
    "rate limited",
    "auth",
    "service unreachable",
    "output too large",
    "edit mismatch",
    "environment",
    "invalid call",
    "missing target",
    "tool fault",
    "other",
)
SHELL_FAILURES = ("none", "command mistake", "real result", "environment", "permission", "timeout")
GOALS = (
    "build a feature",
    "fix a bug",
    "refactor, migrate or clean up",
    "review",
    "explore the codebase",
    "research outside the codebase",
    "debug or diagnose",
    "plan or specify",
    "verify behaviour",
    "ship and operate",
    "set up environment or session",
    "project admin",
    "writing",
    "extract or transform data",
    "harness test or probe",
    "no task",
    "other",
)
OUTCOMES = (
    "done",
    "partly done",
    "handed off",
    "blocked",
    "failed",
    "abandoned",
    "no task",
    "unclear",
)
