import pytest
from django.contrib.auth.models import Permission
from django.test import Client


@pytest.fixture
def staff(django_user_model):
    """A signed-in client for a staff member who has just the given permissions."""

    def sign_in(*codenames):
        name = "-".join(["staff", *codenames])
        user, _ = django_user_model.objects.get_or_create(username=name, is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        client = Client()
        client.force_login(user)
        return client

    return sign_in
