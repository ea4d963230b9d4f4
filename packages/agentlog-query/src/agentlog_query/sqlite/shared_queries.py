"""SQL that filters, listings and reports share, so that they always agree."""

# What must be equal for two calls to count as the same. A shell call's description is left out,
# because a model words it anew each time. SQLite refuses JSON that nests very deeply.
SAME_INPUT = """CASE WHEN family IS NOT 'shell' THEN coalesce(input_json, file)
                WHEN json_valid(input_json)
                    THEN coalesce(json_extract(input_json, '$.command'), input_json) END"""

# On `label`: the id of the session, call or message, which for a reaction is its prompt's.
OWNER_ID = (
    "CASE record_type WHEN 'reaction' THEN rtrim(rtrim(record_id, '0123456789'), '#')"
    " ELSE record_id END"
)

# Defines `prompts`, the labelled ones among `messages`, and their `reactions`. Each prompt takes
# them from the model that labelled it last.
REACTIONS = """prompts AS (
            SELECT m.id, m.session_id, m.created_at, labeller, version, max(labelled_at)
            FROM messages m JOIN label ON record_id = m.id AND name = 'act'
            WHERE actor = 'user' GROUP BY m.id
        ), reactions AS (
            SELECT r.record_id AS id, p.id AS message_id, p.session_id, p.created_at, p.labeller,
                p.version, r.value AS reaction
            FROM prompts p JOIN label r ON r.record_id > p.id || '#' AND r.record_id < p.id || '$'
                AND r.name = 'reaction' AND r.labeller = p.labeller AND r.version = p.version
        )"""


def label_value(record_id: str, name: str) -> str:
    """Return SQL for a record's label: the rules' value, else the newest model's, else NULL."""
    return (
        f"(SELECT value FROM label WHERE record_id = {record_id} AND name = '{name}'"
        " ORDER BY labeller = 'rules' DESC, labelled_at DESC LIMIT 1)"
    )


def retry_loops(source: str) -> str:
    """Return a SELECT of the inputs that a session sent three times or more, failing twice."""
    # Few sessions have the same input fail twice, so the inner query rules most of them out.
    return f"""SELECT session_id, id AS call, name, file, min(started_at) AS started_at,
                count(*) AS tries, sum(status = 'error') AS failed,
                {SAME_INPUT} AS same_input
            FROM {source} WHERE same_input NOTNULL AND session_id IN (
                SELECT session_id FROM tool_call WHERE status = 'error'
                GROUP BY session_id, name, {SAME_INPUT} HAVING count(*) >= 2)
            GROUP BY session_id, name, same_input HAVING tries >= 3 AND failed >= 2"""
