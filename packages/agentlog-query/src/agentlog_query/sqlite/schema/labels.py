"""Labels, and the runs that made them. Model labels are paid for: no rebuild removes them."""

from agentlog_query.sqlite.schema.table import Table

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
    labelled_at  INTEGER  for rules, the time of the record itself
    """,
    key="record_id, name, labeller, version, record_type",
)

# Not `per_session`: like the labels, it outlives a rebuild of its session's rows.
LABEL_INPUT = Table(
    "label_input",
    "What a model was shown of a record, as a hash, so that no input is paid for twice.",
    """
    record_id   TEXT
    task        TEXT
    labeller    TEXT
    session_id  TEXT
    digest      TEXT  covers the task's version and the redacted text
    """,
    key="record_id, task, labeller",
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


# On `label`: the id of the session, call or message, which for a reaction is its prompt's.
OWNER_ID = (
    "CASE record_type WHEN 'reaction' THEN rtrim(rtrim(record_id, '0123456789'), '#')"
    " ELSE record_id END"
)


LABELLED_CALL = Table(
    "labelled_call",
    "A view of tool_call, with all its columns and these. Rules' labels come before a model's.",
    """
    subject     TEXT     the start of its file, command, pattern or other input
    purpose     TEXT     what a shell call was for
    cause       TEXT     why it failed
    failure     TEXT     for a shell call: real result | none | command mistake | environment ...
    recovery    TEXT     recovered | not recovered
    is_problem  INTEGER  1 if it failed, unless it was refused, stopped, or gave a real result
    """,
    is_view=True,
)

TABLES = (LABEL, LABELLED_CALL, LABEL_INPUT, LABEL_RUN, LABEL_RUN_TASK)
