"""Runs turns of the runtime, with each lever's decision beside the conversation."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from dashboard.access import signed_in
from dashboard.pages.shell import render_page
from dashboard.wording import KINDS
from levers.models import Tenant
from runtime.stored.conversations import traces_of


@require_safe
def playground(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    key = request.GET.get("conversation", "").replace("\0", "")
    end_user, traces = f"playground:{signed_in(request).username}", []
    if key:
        conversation = get_object_or_404(tenant.conversations, key=key)
        end_user, traces = conversation.end_user, traces_of(conversation)
    return render_page(
        request,
        "playground",
        tenant,
        live=tenant.live.composition,
        conversation_id=key,
        end_user=end_user,
        stored={"traces": traces, "kinds": KINDS},
    )
