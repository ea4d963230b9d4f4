"""The list of commands in `agentlog --help`, by what a user wants to do.

The lines are kept here, and not taken from the commands, so that the list imports none of them.
"""

COMMAND_GROUPS = {
    "Start recording": {
        "tour": "See what agentlog does, on your history or on a sample.",
        "init": "Record coding agents in this repository.",
        "sync": "Import the history that your agents already keep.",
        "status": "Show whether this folder is being recorded.",
        "stop": "Stop recording this repository; the logs stay.",
    },
    "Find a session": {
        "recall": "Ask in your own words.",
        "search": "Find exact words and phrases.",
        "log": "List sessions, newest first.",
        "serve": "Browse everything on a private web page.",
    },
    "Read it, or carry on": {
        "brief": "Sum up work for a hand-over, pull request or stand-up.",
        "show": "Print a session, or some of its turns.",
        "timeline": "Show how long each turn and call took.",
        "tree": "Show the subagents that a session started.",
        "resume": "Reopen a session in its agent.",
    },
    "Explain code": {
        "why": "Show who wrote a line or a file, and why.",
        "blame": "Show each line of a file with its session and prompt.",
    },
    "Measure": {
        "usage": "Show tokens and their estimated cost.",
        "report": "Answer a common question, such as which tools fail most.",
        "labels": "Have a model label goals, outcomes and your reactions.",
        "sql": "Run a read-only SQL query.",
        "stats": "Show how much is logged, and the space it takes.",
    },
    "Share and move history": {
        "push": "Send your sessions to your team.",
        "pull": "Fetch the sessions of teammates and your other machines.",
        "export": "Write sessions as JSON, Markdown, text or HTML.",
        "import": "Add an archive, or a copied .agentlog folder.",
        "link": "Make other folders' sessions part of this project.",
        "mcp": "Let an agent ask this history, over MCP.",
    },
    "Remove": {
        "forget": "Remove sessions, and never log them again.",
        "prune": "Delete old sessions.",
        "redact": "Remove secrets from what is already stored.",
    },
    "Set up and maintain": {
        "config": "Manage the global defaults.",
        "completion": "Print the script for tab completion in your shell.",
        "clickhouse": "Print the SQL that sets up ClickHouse for an organisation.",
        "doctor": "Check the installation and the warehouse.",
        "compact": "Make the warehouse smaller and faster.",
    },
}
