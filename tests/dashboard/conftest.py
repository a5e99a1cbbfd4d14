import pytest
from django.core.cache import cache
from django.test import Client

from levers.members import grant
from levers.tenants import get_tenant
from tests.people import OPS


@pytest.fixture(autouse=True)
def _forget_what_was_queued():
    cache.clear()


@pytest.fixture
def member(django_user_model):
    """A signed-in client for someone with a role in one tenant, or with none."""

    def sign_in(role=None, *, text=False, of="shop"):
        name = "-".join([role or "outsider", *["reading"] * text, *["elsewhere"] * (of != "shop")])
        user, _ = django_user_model.objects.get_or_create(username=name)
        if role:
            grant(get_tenant(of), user, role, OPS, reads_text=text)
        client = Client()
        client.force_login(user)
        client.user = user
        return client

    return sign_in
