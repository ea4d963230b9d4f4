"""Labels that need a model. Only `run` sends anything, and only text that `excerpts` redacted."""
