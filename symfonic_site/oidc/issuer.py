"""The `LEVERS_OIDC_*` settings. Settings import this, so it must not import a model."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest

from symfonic_site.environment import Environment


@dataclass(frozen=True)
class Issuer:
    url: str
    name: str
    client_id: str
    client_secret: str = field(repr=False)  # Django's debug page prints the settings.


def configured_issuer(environment: Environment) -> Issuer | None:
    url, name = environment.oidc_issuer, environment.oidc_name
    required = {
        "LEVERS_OIDC_ISSUER": url,
        "LEVERS_OIDC_CLIENT_ID": environment.oidc_client_id,
        "LEVERS_OIDC_CLIENT_SECRET": environment.oidc_client_secret,
    }
    if environment.demo or not (name or any(required.values())):
        return None
    if missing := [variable for variable, value in required.items() if not value]:
        raise ImproperlyConfigured(
            f"for OIDC sign-in, also set {' and '.join(missing)}; or unset every LEVERS_OIDC_*"
        )
    try:
        from authlib.common.security import is_secure_transport
    except ModuleNotFoundError:
        raise ImproperlyConfigured(
            'OIDC sign-in needs the extra "oidc". Run `pipx install --force ".[oidc]"`, or for '
            "scripts/run, `.venv/bin/pip install -c requirements-dev.txt authlib`"
        ) from None
    if not is_secure_transport(url):
        raise ImproperlyConfigured(f"LEVERS_OIDC_ISSUER must be an https:// URL, not {url!r}")
    return Issuer(
        url,
        name or str(urlsplit(url).hostname),
        environment.oidc_client_id,
        environment.oidc_client_secret,
    )


def issuer_name(request: HttpRequest) -> dict[str, str]:
    return {"oidc_name": settings.LEVERS_OIDC.name} if settings.LEVERS_OIDC else {}
