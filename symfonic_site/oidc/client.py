"""The exchange with the issuer. Authlib checks the state, the nonce and the ID token."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import DjangoOAuth2App, OAuth
from authlib.oidc.discovery import get_well_known_url
from django.conf import settings
from django.http import HttpRequest, HttpResponseRedirect
from requests import ConnectionError, Timeout

from symfonic_site.oidc.admission import Person, SignInError

logger = logging.getLogger(__name__)
_OPTIONS = {"scope": "openid email", "code_challenge_method": "S256", "default_timeout": 10}


def redirect_to_issuer(request: HttpRequest, callback_url: str) -> HttpResponseRedirect:
    with _client() as client:
        return client.authorize_redirect(request, callback_url)


def returning_person(request: HttpRequest) -> Person:
    if request.GET.get("error") == "access_denied":
        raise SignInError("Signing in was cancelled, or the sign-in service did not allow it.")
    with _client() as client:
        token = client.authorize_access_token(request)
        claims = token["userinfo"]  # Authlib's name for the checked claims of the ID token.
        email = _verified_email(claims)
        # An issuer may keep the address out of the ID token (OpenID Connect Core, 5.4).
        if not email and "userinfo_endpoint" in client.server_metadata:
            email = _verified_email(client.userinfo(token=token))
        return Person(claims["iss"], claims["sub"], email)


def _verified_email(claims: Mapping[str, Any]) -> str | None:
    # Microsoft Entra vouches with xms_edov instead, and some issuers send the boolean as text.
    verified = claims.get("email_verified", claims.get("xms_edov"))
    return claims.get("email") if verified in (True, "true") else None


@contextmanager
def _client() -> Iterator[DjangoOAuth2App]:
    """A new client each time: one that kept the metadata would send people to a dead issuer."""
    issuer = settings.LEVERS_OIDC
    assert issuer
    try:
        yield OAuth().register(
            "oidc",
            client_id=issuer.client_id,
            client_secret=issuer.client_secret,
            server_metadata_url=get_well_known_url(issuer.url, external=True),
            client_kwargs=_OPTIONS,
        )
    except MismatchingStateError:
        raise SignInError("That sign-in has expired or began elsewhere. Try again.") from None
    except (ConnectionError, Timeout) as error:
        logger.warning("The OIDC issuer cannot be reached: %r", error)
        raise SignInError("The sign-in service cannot be reached. Try again later.") from None
    except Exception as error:  # A malformed answer leaves Authlib as almost any built-in error.
        # The details stay off the page, since anyone can put an error's text in a link.
        logger.warning("OIDC sign-in failed: %s %r", type(error).__name__, str(error))
        raise SignInError("Signing in failed. The server's log has the reason.") from None
