"""Sends refusals to Python logging, with their fields as attributes of the record."""

import logging

from levers.core.events import RefusalEvent

logger = logging.getLogger("levers.refusals")
_FIELDS = (
    *("kind", "cause", "tenant", "version", "conversation_id", "turn_id"),
    *("procedure_id", "tool", "model", "reason"),
)


def log_refusal(event: RefusalEvent) -> None:
    if logger.isEnabledFor(event.kind.log_level):
        fields = {name: getattr(event, name) for name in _FIELDS} | {"kind": event.kind.value}
        # As reprs, so that no caller's text can start a line of its own.
        line = " ".join(f"{name}={value!r}" for name, value in fields.items() if value != "")
        logger.log(event.kind.log_level, "%s", line, extra=fields)
