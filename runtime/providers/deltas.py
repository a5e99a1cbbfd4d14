"""Joins the deltas of a Chat stream, keeping the fields that only its server knows."""

from typing import Any

# Any other text, such as a role, a type or a signature, arrives whole and may be repeated.
_SENT_IN_PIECES = frozenset(
    {
        "arguments",
        "reasoning",
        "reasoning_content",
        "reasoning_text",
        "refusal",
        "summary",
        "text",
        "thinking",
    }
)


def merge(whole: dict[str, Any], delta: dict[str, Any]) -> None:
    for field, value in delta.items():
        known = whole.get(field)
        if isinstance(value, list):
            _extend(whole, field, value)
        elif known is None:
            if value is not None:
                whole[field] = value
        elif isinstance(value, dict) and isinstance(known, dict):
            merge(known, value)
        elif isinstance(value, str) and field in _SENT_IN_PIECES:
            whole[field] = known + value
        elif value:
            whole[field] = value


def _extend(whole: dict[str, Any], field: str, parts: list[Any]) -> None:
    for part in parts:
        known = whole.setdefault(field, [])
        if known and _continues(known[-1], part):
            merge(known[-1], part)
        else:
            known.append(part)


def _continues(last: object, part: object) -> bool:
    """A block of reasoning is streamed as many parts, and is only accepted back as one."""
    return (
        isinstance(last, dict)
        and isinstance(part, dict)
        and all(last.get(field) == part.get(field) for field in ("type", "index"))
        and not _SENT_IN_PIECES.isdisjoint(last)
        and not last.get("signature")
    )
