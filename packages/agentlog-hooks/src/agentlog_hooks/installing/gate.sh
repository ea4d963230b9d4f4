#!/bin/sh
# Stands in front of agentlog in the hooks that fire after each tool call. While an earlier hook of
# the session is still at work, it is asked for another round, which spares starting Python.
PATH=${PATH#*:}
payload=$(cat)
# Only its start, because a shell takes quadratic time to find that a pattern is missing.
session=$(printf %.300s "$payload")
session=${session#*\"session*[dD]\":\"}
session=${session%%\"*}

case $payload in
    # Cline's subagents are read with their session.
    *'"rootSessionId"'*) ;;
    # A subagent has a transcript of its own, and only its payloads may hold its patches. An old
    # Claude Code marks neither subagents nor prompts.
    *'"agent_id"'* | *'"agentId"'*) session= ;;
    *'"prompt_id"'*) ;;
    *'"structuredPatch"'*) session= ;;
esac

case $session in
    '' | *[!A-Za-z0-9_-]*) ;;
    *)
        export AGENTLOG_GATE="${0%/*}/../../open/$session"
        umask 077
        if read -r worker <"$AGENTLOG_GATE.worker" && kill -0 "$worker"; then
            : >"$AGENTLOG_GATE.due"
            exit
        fi
        ;;
esac

printf %s "$payload" | agentlog "$@"
