"""Tells django-axes whose sign-in an attempt is, and where it comes from."""

from collections.abc import Mapping
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils.crypto import salted_hmac


def counted_as(username: str) -> str:
    """A keyed hash, as what was typed for a name may be a password.

    It covers the user's present password, so that setting a new one also ends a lockout.
    """
    password = User.objects.filter(username=username).values_list("password", flat=True).first()
    return salted_hmac(__name__, f"{username}\n{password}", algorithm="sha256").hexdigest()


def name_of(request: HttpRequest, credentials: Mapping[str, str] | None) -> str:
    return counted_as((credentials or {}).get("username") or "")


def address_of(request: HttpRequest) -> str | None:
    # Each proxy adds the address that it saw. What stands before those is the client's own claim.
    hops = request.headers.get("X-Forwarded-For", "").split(",")[::-1]
    peer = request.META.get("REMOTE_ADDR", "")
    reported = hops[settings.LEVERS_PROXIES - 1 : settings.LEVERS_PROXIES]
    return next(filter(None, map(_subscriber, [*reported, peer])), None)


def _subscriber(hop: str) -> str | None:
    hop = hop.strip()
    try:
        has_port = hop.startswith("[") or hop.count(":") == 1  # Some load balancers add it.
        address = ip_address((urlsplit(f"//{hop}").hostname or "") if has_port else hop)
    except ValueError:
        return None
    if isinstance(address, IPv6Address):
        # One subscriber has a whole /64 to pick from.
        return str(address.ipv4_mapped or ip_network((address.packed, 64), strict=False)[0])
    return str(address)
