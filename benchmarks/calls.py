"""Time library calls and MCP tools, and print the medians: calls.py AGENTLOG WORD SESSION"""

import asyncio
import json
import os
import sys
import time
from statistics import median

import mcp

from agentlog_query.conversation import read_conversation
from agentlog_query.search import search
from agentlog_query.sessions import list_sessions
from agentlog_query.usage.totals import usage_by
from agentlog_query.warehouse import Warehouse

RUNS = 9
program, word, session = sys.argv[1:]


async def timed(call):
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        assert await call()
        seconds.append(time.perf_counter() - start)
    return median(seconds)


async def library():
    with Warehouse() as warehouse:
        calls = {
            "search": lambda: search(warehouse, word).rows,
            "list_sessions": lambda: list_sessions(warehouse, limit=50).rows,
            "read_conversation": lambda: list(read_conversation(warehouse, f"claude:{session}")),
            "usage_by": lambda: usage_by(warehouse).rows,
        }
        return {
            f"Library, `{name}`": await timed(lambda call=call: asyncio.sleep(0, call()))
            for name, call in calls.items()
        }


async def server():
    tools = {
        "recall": {"question": f"why did we add {word}?"},
        "brief": {"session": session},
        "search": {"query": word},
        "list_sessions": {},
        "read_session": {"session": session},
    }
    command = mcp.StdioServerParameters(
        command=program, args=["mcp", "--global"], env={**os.environ}
    )
    async with mcp.stdio_client(command) as streams, mcp.ClientSession(*streams) as client:
        await client.initialize()

        async def ask(name):
            result = await client.call_tool(name, tools.get(name, {}))
            return "Quoted history" in result.content[0].text

        return {
            f"MCP, `{name}`": await timed(lambda name=name: ask(name)) for name in (*tools, "usage")
        }


print(json.dumps({**asyncio.run(library()), **asyncio.run(server())}))
