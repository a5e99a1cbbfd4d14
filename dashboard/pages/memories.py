"""What the runtime remembers for a tenant."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.access import EDIT, actor_of
from dashboard.pages.shell import asked, render_page
from levers.models import Tenant
from runtime.models import Memory
from runtime.stored.memories import erase_memory

MEMORIES_PER_PAGE = 25


class MemoryForm(forms.ModelForm[Memory]):
    class Meta:
        model = Memory
        fields = ["text", "layer", "end_user", "pinned"]
        widgets = {"text": forms.Textarea({"rows": 3, "dir": "auto"})}


@require_http_methods(["GET", "HEAD", "POST"])
def memories(request: HttpRequest, tenant: Tenant, memory_id: int | None = None) -> HttpResponse:
    edited = (
        get_object_or_404(tenant.memories, pk=memory_id) if memory_id else Memory(tenant=tenant)
    )
    form = MemoryForm(request.POST or None, instance=edited)
    if request.method == "POST":
        actor_of(request).require(tenant, EDIT)
        if form.is_valid():
            form.save()
            messages.success(request, "The memory is saved.")
            return redirect("memories", tenant.slug)
    search = asked(request, "q")
    rows = tenant.memories.filter(Q(text__icontains=search) | Q(end_user=search)).order_by("-id")
    page = Paginator(rows, MEMORIES_PER_PAGE).get_page(asked(request, "page"))
    status = 422 if form.errors else 200
    return render_page(
        request, "memories", tenant, status=status, form=form, page=page, search=search
    )


@require_POST
def erase(request: HttpRequest, tenant: Tenant, memory_id: int) -> HttpResponse:
    erase_memory(get_object_or_404(tenant.memories, pk=memory_id), actor_of(request))
    messages.success(request, "The memory is erased.")
    return redirect("memories", tenant.slug)
