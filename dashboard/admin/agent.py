"""What the runtime keeps: memories, to be edited, and conversations, to be read or deleted."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from unfold.admin import ModelAdmin

from dashboard.admin.records import RecordAdmin
from runtime.models import Conversation, Memory


@admin.register(Memory)
class MemoryAdmin(ModelAdmin):
    list_display = ["__str__", "tenant", "end_user", "layer", "pinned", "updated_at"]
    list_filter = ["tenant", "layer", "pinned"]
    list_select_related = ["tenant"]
    fields = ["tenant", "end_user", "layer", "text", "pinned"]
    search_fields = ["text", "end_user__exact"]
    search_help_text = "Words of the text, or an end user"


@admin.register(Conversation)
class ConversationAdmin(RecordAdmin):
    list_display = ["key", "tenant", "end_user", "updated_at"]
    fields = ["key", "tenant", "end_user", "updated_at", "transcript"]
    search_fields = ["key__exact", "end_user__exact"]
    search_help_text = "A conversation's id, or an end user"
    ordering = ["-id"]

    @admin.display
    def transcript(self, row: Conversation) -> str:
        url = reverse("playground", args=[row.tenant.slug], query={"conversation": row.key})
        return format_html('<a class="lv-link" href="{}">Open it in the playground</a>', url)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("runtime.delete_conversation")
