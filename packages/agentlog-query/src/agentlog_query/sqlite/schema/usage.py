"""The table that spares `usage` a scan of every message."""

from agentlog_query.sqlite.schema.table import Table

USAGE_SLOT = Table(
    "usage_slot",
    "The sums of a session's requests to one model and service tier, on one branch, in one quarter"
    " of an hour. For dollars, see request_cost.",
    """
    session_id             TEXT
    first_seq              INTEGER  the first of its messages
    last_seq               INTEGER
    created_at             INTEGER  its earliest request
    model                  TEXT
    git_branch             TEXT
    least_context          INTEGER  the fewest tokens that one of its requests read
    most_context           INTEGER
    requests               INTEGER
    tokens_input           INTEGER
    tokens_output          INTEGER
    tokens_reasoning       INTEGER
    tokens_cache_read      INTEGER
    tokens_cache_write     INTEGER
    tokens_cache_write_1h  INTEGER
    reported_nanodollars   INTEGER  requests with a reported cost have slots of their own
    service_tier           TEXT
    web_searches           INTEGER
    partial_requests       INTEGER  those whose output count is only a lower bound
    """,
    key="session_id, first_seq",
    per_session=True,
)

# It has no definition in the file, since prices change with the config: see `usage.cost_view`.
REQUEST_COST = Table(
    "request_cost",
    "A view of each model request with its estimated cost, as `agentlog usage` works it out.",
    """
    message_id              TEXT
    session_id              TEXT
    created_at              INTEGER
    model                   TEXT
    git_branch              TEXT
    tokens_input            INTEGER  here a count that was not recorded is 0
    tokens_output           INTEGER
    tokens_reasoning        INTEGER
    tokens_cache_read       INTEGER
    tokens_cache_write      INTEGER
    cost                    REAL     US dollars; NULL if the request has no price
    service_tier            TEXT     NULL for the standard one
    web_searches            INTEGER
    tokens_are_lower_bound  INTEGER  1 if the client recorded only an early count of the output
    cost_is_lower_bound     INTEGER  1 if so, or if the cost leaves out a tier's premium or searches
    """,
)

TABLES = (USAGE_SLOT,)
VIEWS = (REQUEST_COST,)
