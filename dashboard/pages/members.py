"""Who may see and change a tenant."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.access import OWN, actor_of, signed_in
from dashboard.pages.shell import render_page
from levers.actors import Actor
from levers.members import grant, remove_member
from levers.models import Role, Tenant, Via


class MemberForm(forms.Form):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"list": "people"}))
    role = forms.ChoiceField(choices=Role.choices)
    reads_text = forms.BooleanField(label="May read conversation text", required=False)

    def clean_username(self) -> User:
        if user := User.objects.filter(username=self.cleaned_data["username"]).first():
            return user
        raise forms.ValidationError("Nobody has that name. An administrator adds people first.")


@require_http_methods(["GET", "HEAD", "POST"])
def members(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    form = MemberForm(request.POST or None)
    if form.is_valid():
        user, role, reads_text = form.cleaned_data.values()
        member = grant(tenant, user, Role(role), actor_of(request), reads_text=reads_text)
        messages.success(request, f"{member}.")
        return _back(request, tenant)
    is_administrator = actor_of(request).is_administrator
    return render_page(
        request,
        "members",
        tenant,
        status=422 if form.errors else 200,
        form=form,
        roles=Role.choices,
        members=tenant.members.select_related("user"),
        people=User.objects.filter(is_superuser=False).only("username") if is_administrator else (),
    )


@require_POST
def remove(request: HttpRequest, tenant: Tenant, member_id: int) -> HttpResponse:
    member = get_object_or_404(tenant.members, pk=member_id)
    remove_member(member, actor_of(request))
    messages.success(request, f"{member.user} is no longer a member of {tenant}.")
    return _back(request, tenant)


def _back(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    """They may just have taken this page away from themselves."""
    is_owner = Actor.of(signed_in(request), Via.PAGE).may(OWN, tenant)
    return redirect("members", tenant.slug) if is_owner else redirect("overview")
