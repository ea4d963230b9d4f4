"""Labels, and the runs that made them. Model labels are paid for: no rebuild removes them."""

from agentlog_query.schema.table import Table

LABEL = Table(
    "label",
    "One field of one record. Prefer the rules' value, then the newest model's.",
    """
    record_type  TEXT     tool_call | session | message | reaction
    record_id    TEXT     that record's id; a reaction's is <message id>#<n>
    labeller     TEXT     rules, or the id of the model that gave it
    version      INTEGER
    name         TEXT
    value        TEXT
    labelled_at  INTEGER
    """,
    key="record_id, name, labeller, version, record_type",
)

LABEL_RUN = Table(
    "label_run",
    "One run of model labelling.",
    """
    id          INTEGER_PRIMARY_KEY
    pid         INTEGER
    started_at  INTEGER
    ended_at    INTEGER
    outcome     TEXT     ok | stopped | limit | unreachable | failed
    error       TEXT
    model       TEXT
    """,
)

LABEL_RUN_TASK = Table(
    "label_run_task",
    "One task of a labelling run.",
    """
    run_id   INTEGER
    task     TEXT
    version  INTEGER
    planned  INTEGER  records to label
    done     INTEGER
    """,
    key="run_id, task",
)

TABLES = (LABEL, LABEL_RUN, LABEL_RUN_TASK)
