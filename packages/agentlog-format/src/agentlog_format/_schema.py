"""The JSON Schema of one log line. `python -m agentlog_format._schema` generates it."""

from __future__ import annotations

import json
from importlib.resources import files
from typing import Any

import msgspec

from agentlog_format._records import Record


def load_schema() -> dict[str, Any]:
    """Return the packaged JSON Schema, which describes each record type of this release."""
    schema: dict[str, Any] = json.loads((files("agentlog_format") / "schema.json").read_bytes())
    return schema


def generate_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Record)
    for definition in schema["$defs"].values():
        if "v" in definition["properties"]:
            definition["required"].append("v")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "agentlog record, format version 1",
        **schema,
    }


if __name__ == "__main__":
    print(json.dumps(generate_schema(), indent=1))
