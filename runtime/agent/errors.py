from typing import Literal

Failure = Literal[
    "hard_stop",
    "provider_error",
    "tools_unavailable",
    "step_limit",
    "timeout",
    "busy",
    "not_found",
    "misconfigured",
]


class TurnError(RuntimeError):
    """A turn ended without an answer. Its conversation can be continued."""

    conversation_id = turn_id = ""

    def __init__(self, message: str, cause: Failure = "misconfigured") -> None:
        super().__init__(message)
        self.cause = cause


class HardStopError(TurnError):
    """Under `hard` forcing, the procedure could not be held to."""

    def __init__(self, message: str, cause: Failure = "hard_stop") -> None:
        super().__init__(message, cause)
