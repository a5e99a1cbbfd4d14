"""The kinds of value that a composition is made of, each with its checks."""

import re
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from levers.core.matching import normalize
from levers.core.validation import MOST_ENTRIES

MOST_KEYWORDS = 200_000

Mode = Literal["off", "observe", "enforce"]
MODES: tuple[Mode, ...] = get_args(Mode)
ForceMode = Literal["off", "soft", "hard"]
ENFORCING_MODES = frozenset({"enforce", "hard"})
# The editor splits on these, so a keyword that held one would not survive being saved there.
KEYWORD_SEPARATOR = re.compile(r"[,;，；、]")
_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")


def _false_is_off(value: Any) -> Any:
    """Most YAML tools turn a bare `off` into false."""
    return "off" if value is False or value == "false" else value


def _check_keyword(keyword: str) -> str:
    keyword = " ".join(keyword.split())
    if not keyword.rstrip("* "):
        raise ValueError(f"{keyword!r} would match every message; pin the tool instead")
    if KEYWORD_SEPARATOR.search(keyword):
        raise ValueError(f"{keyword!r} holds a comma or semicolon; list each keyword separately")
    if "*" in keyword[:-1]:
        raise ValueError(f"{keyword!r} has a * before its end; only a trailing * is supported")
    return keyword


def _check_count(keywords: Any) -> Any:
    if isinstance(keywords, list) and len(keywords) > MOST_ENTRIES:
        raise ValueError(f"it is past the limit of {MOST_ENTRIES:,} keywords")
    return [] if keywords is None else keywords


def _check_total(entries: Any) -> Any:
    lists = entries.values() if isinstance(entries, dict) else ()
    if sum(len(keywords) for keywords in lists if isinstance(keywords, list)) > MOST_KEYWORDS:
        raise ValueError(f"it is past the limit of {MOST_KEYWORDS:,} keywords for all tools")
    return entries


def _without_repeats(keywords: list[str]) -> list[str]:
    distinct: dict[str, str] = {}
    for keyword in keywords:
        distinct.setdefault(normalize(keyword), keyword)
    return list(distinct.values())


def _check_slug(slug: str) -> str:
    if not _SLUG.fullmatch(slug):
        raise ValueError(f"{slug!r:.80} must be up to 50 lower-case letters, digits, - and _")
    return slug


def _refuse_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"{text!r:.200} holds a NUL character")
    return text


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
        raise ValueError("must be an address that starts with http:// or https://")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ValueError("must hold no credentials, query or fragment")
    return url


def _check_variable(name: str) -> str:
    # The value is left out of the message: a key pasted here by mistake must not reach a log.
    if name and not (name.isascii() and name.isidentifier()):
        raise ValueError("must be the name of an environment variable, not the key itself")
    return name


Url = Annotated[str, StringConstraints(max_length=500), AfterValidator(_check_url)]
Variable = Annotated[str, StringConstraints(max_length=100), AfterValidator(_check_variable)]
Slug = Annotated[str, AfterValidator(_check_slug)]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_refuse_nul),
]
Prose = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=2000),
    AfterValidator(_refuse_nul),
]
Line = Annotated[Prose, AfterValidator(lambda text: " ".join(text.splitlines()))]
Identifier = Annotated[str, StringConstraints(max_length=200), AfterValidator(_refuse_nul)]
Instructions = Annotated[str, StringConstraints(max_length=200_000), AfterValidator(_refuse_nul)]
Keywords = Annotated[
    list[Annotated[Name, AfterValidator(_check_keyword)]],
    BeforeValidator(_check_count),
    AfterValidator(_without_repeats),
]
KeywordMap = Annotated[
    dict[Name, Keywords],
    BeforeValidator(_check_total),
    AfterValidator(lambda entries: {tool: words for tool, words in entries.items() if words}),
]
Switch = Annotated[Mode, BeforeValidator(_false_is_off)]
ForceSwitch = Annotated[ForceMode, BeforeValidator(_false_is_off)]
