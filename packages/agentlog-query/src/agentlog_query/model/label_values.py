"""The values that each label can have. If you change a list, raise the version of its task."""

WAIT = "wait for something"
PULL_REQUEST = "pull request or CI"
CHANGE_GIT = "change git (commit, push, branch, rebase)"
INSPECT_GIT = "inspect git state"
TEST = "run tests"
CHECK = "check a change (format, lint, typecheck, build)"
INSTALL = "install or set up"
SERVICE = "query a service (http, database, cloud, docker)"
READ = "read or search code"
PURPOSES = (
    *(WAIT, PULL_REQUEST, CHANGE_GIT, INSPECT_GIT, TEST, CHECK, INSTALL, SERVICE, READ),
    # The rules leave these to a model.
    "edit files",
    "write files",
    "inspect a data file (json, yaml, logs)",
    "run a script or program",
    "other",
)
CAUSES = (
    "rejected",
    "aborted",
    "rate limited",
    "auth",
    "service unreachable",
    "timeout",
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
ACTS = ("task", "continue", "question", "answer", "report", "other")
REACTIONS = ("correction", "pushback", "clarification", "redirect", "praise", "teaching")
REACTION_SUBJECTS = ("last turn", "earlier turn")
REACTION_TARGETS = (
    "design",
    "scope",
    "style",
    "process",
    "verification",
    "tools",
    "communication",
    "other",
)
REACTION_REACHES = ("once", "project", "everywhere")
REPLY_TRAITS = (
    "none",
    "pushback",
    "corrects",
    "holds",
    "reverses",
    "caves",
    "asks",
    "permission",
    "verified",
    "unverified",
    "admits",
    "options",
    "discloses",
)
