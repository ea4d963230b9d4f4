"""The spellings under which one model is known. None of them drops part of a version."""

from __future__ import annotations

import re

# A model that runs on the user's own machine does not cost what its maker charges.
_LOCAL_PROVIDERS = ("ollama", "lmstudio", "llama-cpp", "llamacpp", "vllm", "local")


def price_key(name: str) -> str:
    """Clients differ in case, and in writing a version as 4.5 or 4-5."""
    return name.strip().lower().replace(".", "-")


def spellings(model: str) -> list[str]:
    """Return the keys under which to look for a model's price, the most exact first."""
    key = price_key(model)
    names = [key]
    if key.partition("/")[0] not in _LOCAL_PROVIDERS:
        while "/" in names[-1]:
            names.append(names[-1].partition("/")[2])
        if bedrock := _without_bedrock_parts(names[-1]):
            names.append(bedrock)
    forms = ((name, plain := name.removesuffix("[1m]"), _undated(plain)) for name in names)
    return list(dict.fromkeys(form for each in forms for form in each))


def _without_bedrock_parts(name: str) -> str | None:
    """Bedrock writes us.anthropic.claude-sonnet-4-5-20250929-v1:0."""
    _, maker, model = f"-{name}".partition("-anthropic-")
    return re.sub(r"-v\d(:\d)?(\[1m])?$", "", model) if maker else None


def _undated(name: str) -> str:
    return re.sub(r"[-@]20\d\d-?\d\d-?\d\d$", "", name)
