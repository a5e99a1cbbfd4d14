"""Says why a call failed, without the provider's key or address."""

import logging
import re
from urllib.parse import urlsplit

import httpx2

from levers.core.usage import Usage
from levers.core.wire import MalformedError
from runtime.keys import HIDDEN, without_key
from runtime.providers.base import ProviderError
from runtime.providers.clients import Connection, StatusError
from runtime.providers.reading import DeclinedError, EndedEarlyError, ErrorEventError

logger = logging.getLogger(__name__)

FAILURES = (
    StatusError,
    httpx2.RequestError,
    MalformedError,
    DeclinedError,
    EndedEarlyError,
    ErrorEventError,
)
_LONGEST_QUOTE = 500
_URL = r"https?://\S+"


def explain(
    error: Exception, name: str, connection: Connection, usage: Usage | None
) -> ProviderError:
    status, quote = 502, ""
    match error:
        case StatusError(status=answered) if answered < 400:
            event = f"answered {answered}, and redirects are not followed: check its `base_url`"
        case StatusError():
            status, event, quote = error.status, f"answered {error.status}", _message(error.body)
        case ErrorEventError():
            event, quote = "failed partway through its reply", _message(error.args[0])
        case DeclinedError():
            status, event, quote = 422, "declined to answer", str(error)
        case EndedEarlyError():
            event = "ended its reply early"
        case MalformedError():
            event, quote = "sent a reply that cannot be read", str(error)
        case httpx2.SSEError():
            event = "did not answer with a stream of events: check its `base_url`"
        case httpx2.TimeoutException():
            status, event = 504, "did not answer in time"
        case _:
            # The operator gets the details, which may hold the address.
            details = without_key(str(error), connection.key)
            logger.warning("The connection to provider %s failed: %s", name, details)
            event = f"could not be reached, or broke the connection ({type(error).__name__})"
    ending = f": {_without_secrets(quote, connection)}" if quote else "."
    return ProviderError(f"Provider {name!r} {event}{ending}", status, usage)


def _message(body: object) -> str:
    """Each API nests it differently, and a proxy may answer with a page."""
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict):
        for field in ("error", "message", "detail"):
            if body.get(field):
                return _message(body[field])
    return str(body or "")


def _without_secrets(text: str, connection: Connection) -> str:
    address = urlsplit(connection.api_root)
    secrets = filter(None, (connection.key, address.netloc, address.hostname))
    pattern = "|".join([_URL, *(rf"(?<!\w){re.escape(s)}(?!\w)" for s in secrets)])
    text = " ".join(without_key(text, connection.key).split())
    return re.sub(pattern, HIDDEN, text)[:_LONGEST_QUOTE]
