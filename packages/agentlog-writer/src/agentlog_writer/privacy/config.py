"""The user's settings. `home.config` reads them from their files."""

from typing import Any, Final, Literal, NamedTuple, Union

NO_CAP = -1
FAILURES: Final = "failures"
# The value of a switch. Only `log_tool_results` can be "failures".
Level = Union[bool, Literal["failures"]]


def lower_level(first: Level, second: Level) -> Level:
    """Return the value that logs less: false, then "failures", then true."""
    return second if first is True or second is False else first


class Config(NamedTuple):
    """The settings in force. Those after `gitignore` can be set in the global config only."""

    log_tool_calls: bool = True
    log_tool_results: Level = False
    log_assistant_messages: bool = True
    log_user_messages: bool = True
    content_max_chars: int = NO_CAP
    gitignore: bool = True
    redact: bool = True
    redact_patterns: list[str] = []  # noqa: RUF012
    prices: dict[str, Any] = {}  # noqa: RUF012
    labels: dict[str, Any] = {}  # noqa: RUF012

    @property
    def logs_all_output(self) -> bool:
        return self.log_tool_results is True

    def repository_keys(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in REPOSITORY_KEYS}


REPOSITORY_KEYS = Config._fields[:6]
# The settings that turn one kind of text on or off.
SWITCHES = REPOSITORY_KEYS[:4]
