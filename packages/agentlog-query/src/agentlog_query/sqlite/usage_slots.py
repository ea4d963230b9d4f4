"""Slots: requests summed by the quarter of an hour. They hold no price, so none goes stale."""

# Every time zone's midnight, and every change of a price, falls on a quarter of an hour.
SLOT_MS = 15 * 60_000

TOKEN_COLUMNS = (
    "tokens_input",
    "tokens_output",
    "tokens_reasoning",
    "tokens_cache_read",
    "tokens_cache_write",
)
# What a request is priced from.
AMOUNTS = (*TOKEN_COLUMNS, "tokens_cache_write_1h", "web_searches", "reported_nanodollars")

# `context` picks the long-context rate. A row that sums a whole run is not one long request.
REQUESTS = f"""
    SELECT id, session_id, seq, created_at, model, git_branch, service_tier,
        ifnull(output_is_partial, 0) AS output_is_partial,
        max(ifnull(web_searches, 0), 0) AS web_searches,
        {", ".join(f"ifnull({column}, 0) AS {column}" for column in TOKEN_COLUMNS)},
        min(ifnull(tokens_cache_write_1h, 0), ifnull(tokens_cache_write, 0))
            AS tokens_cache_write_1h,
        CAST(round(max(ifnull(reported_cost, 0), 0) * 1e9) AS INTEGER) AS reported_nanodollars,
        CASE WHEN kind = 'run totals' THEN 0 ELSE
            ifnull(tokens_input, 0) + ifnull(tokens_cache_read, 0) + ifnull(tokens_cache_write, 0)
        END AS context
    FROM message
    WHERE ({" OR ".join(TOKEN_COLUMNS)} OR reported_cost > 0
        OR message.web_searches > 0 OR message.output_is_partial)
"""

# A session's requests or slots, from the quarter of an hour that holds a given time.
_FROM_QUARTER = f"session_id = ? AND created_at / {SLOT_MS} >= ? / {SLOT_MS}"
DELETE_SLOTS = f"DELETE FROM usage_slot WHERE {_FROM_QUARTER}"
# Unlike `sum`, `total` cannot overflow, so no count in a log can stop the indexer.
INSERT_SLOTS = f"""
    INSERT INTO usage_slot (
        session_id, first_seq, last_seq, created_at, model, git_branch, service_tier,
        least_context, most_context, requests, partial_requests, {", ".join(AMOUNTS)})
    SELECT session_id, min(seq), max(seq), min(created_at), model, git_branch, service_tier,
        min(context), max(context), count(*), sum(output_is_partial),
        {", ".join(f"CAST(total({column}) AS INTEGER)" for column in AMOUNTS)}
    FROM ({REQUESTS}) WHERE {_FROM_QUARTER}
    GROUP BY created_at / {SLOT_MS}, model, git_branch, service_tier, reported_nanodollars > 0
"""
