"""Everyone signs in through the admin. Its lists hold what tenants share, for administrators."""

import threading
from typing import Any

from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest
from unfold import forms
from unfold.sites import UnfoldAdminSite

_one_at_a_time = threading.Lock()


class SignInForm(forms.AuthenticationForm):
    error_messages = AuthenticationForm.error_messages

    def clean(self) -> dict[str, Any]:
        # A failure counts only once its password is hashed. Guesses sent together would all pass.
        with _one_at_a_time:
            return super().clean()

    def confirm_login_allowed(self, user: Any) -> None:
        AuthenticationForm.confirm_login_allowed(self, user)


class Site(UnfoldAdminSite):
    login_form = SignInForm

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active
