"""Who gets in. No user is made or changed here."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from symfonic_site.models import Identity


class SignInError(Exception):
    """The message is for the person at the sign-in page."""


@dataclass(frozen=True)
class Person:
    """What the issuer says of whoever signed in there."""

    issuer: str
    subject: str
    verified_email: str | None


def admit(person: Person) -> User:
    known = Identity.objects.filter(issuer=person.issuer, subject=person.subject).first()
    user = known.user if known else _link(person)
    if not user.is_active:
        raise SignInError("Your user has been deactivated. Ask an administrator.")
    return user


def _link(person: Person) -> User:
    if not person.verified_email:
        raise SignInError(
            "The sign-in service gave no verified e-mail address for you. "
            "Verify yours there, or ask an administrator."
        )
    user = _only_user_with(person.verified_email)
    try:
        with transaction.atomic():
            Identity.objects.get_or_create(user=user, issuer=person.issuer, subject=person.subject)
    except IntegrityError:
        raise SignInError(
            f"The user with the address {person.verified_email} signs in with another account. "
            "Ask an administrator to unlink it."
        ) from None
    return user


def _only_user_with(email: str) -> User:
    # Bytes fold ASCII alone. PostgreSQL can take a dotless i for an i: someone else's mailbox.
    users = [
        user
        for user in User.objects.filter(is_active=True, email__iexact=email)
        if user.email.encode().lower() == email.encode().lower()
    ]
    if not users:
        raise SignInError(f"No active user has the address {email}. Ask an administrator for one.")
    if len(users) > 1:
        raise SignInError(f"Several users have the address {email}. Ask an administrator.")
    return users[0]
