"""The first way in. There is no default password."""

import secrets

from django.contrib.auth.models import User

from symfonic_site.management.base import author

NAME = "admin"


def first_password(*, renew: bool = False) -> str | None:
    """Make an administrator if there is none, and return the password, which is not kept."""
    if not renew and User.objects.filter(is_superuser=True).exists():
        return None
    rights = {"is_staff": True, "is_superuser": True, "is_active": True}
    user, _ = User.objects.update_or_create(rights, username=NAME)
    password = secrets.token_hex(10)
    user.set_password(password)
    user.save()
    author().did("access granted", None, f"{NAME} is an administrator.")
    return password
