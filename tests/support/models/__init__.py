"""Scripted stand-ins for the model APIs, served on loopback.

Every API plays the same kind of script::

    {
        "turns": [
            {
                "when": "text in the prompt",
                "steps": [
                    {
                        "blocks": [
                            {"thinking": "One file will do."},
                            {"text": "Writing it.", "pause": 0.5},
                            {"tool": "Write", "input": {...}, "id": "optional"},
                        ],
                        "usage": {"input": 100, "output": 20, "cache_read": 1000},
                    },
                    {"error": {"status": 400, "message": "Refused"}, "repeat": True},
                ],
            }
        ],
        "side": [{"when": "text in the request", "blocks": [{"text": "A title"}]}],
    }

One step answers one request. A request that offers tools gets the next step of the unfinished turn
whose `when` comes latest in its conversation, so subagents and queued prompts find their own.

- `side` steps answer what a client asks for itself (titles, summaries). They are tried first,
  against the newest user message and a tool-less request's system prompt, and never run out.
- `usage` has `input`, `output`, `cache_read`, `cache_write` and `reasoning`, which never overlap.
  Each API reports them in its own way; only Anthropic's has `cache_write`.
- `pause` is seconds spent half way through a block; `delay`, on a step, before answering at all.
  Either may be a function instead, and then lasts until that returns true. Use one to wait for
  something that the test or the client does.
- A `delay` stands for a real model's slowness, which gives hooks time to finish. They take longer
  on a busy machine, so under a `Client` it also lasts until they have.
- `repeat` keeps a step from being used up. Clients retry errors, even a 400.
- For the Responses API, a string `input` makes a custom tool call; a call may have a `namespace`.

Anything else is answered with "(unscripted)". `Script.served` lists every answer.
"""

from support.models import anthropic, completions, gemini, responses
from support.models.script import Reply, Script, Usage
from support.models.server import serve

__all__ = ["Reply", "Script", "Usage", "anthropic", "completions", "gemini", "responses", "serve"]
