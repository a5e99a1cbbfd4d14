"""Runs turns of the runtime, with each lever's decision beside the conversation."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from dashboard.access import READ_CONVERSATIONS, require, signed_in
from dashboard.pages.shell import render_page, tenant_or_404
from dashboard.wording import KINDS
from runtime.stored.conversations import traces_of


@require_safe
def playground(request: HttpRequest, slug: str) -> HttpResponse:
    tenant, key = tenant_or_404(slug), request.GET.get("conversation", "").replace("\0", "")
    end_user, traces = f"playground:{signed_in(request).username}", []
    if key:
        conversation = get_object_or_404(tenant.conversations, key=key)
        if conversation.end_user != end_user:
            require(request, READ_CONVERSATIONS)
        end_user, traces = conversation.end_user, traces_of(conversation)
    return render_page(
        request,
        "playground",
        tenant.name,
        tenant=tenant,
        tab="playground",
        live=tenant.live.composition,
        conversation_id=key,
        end_user=end_user,
        stored={"traces": traces, "kinds": KINDS},
    )
