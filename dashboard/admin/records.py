"""Lists of what the product has recorded. None of it is edited by hand."""

import json
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator
from unfold.admin import ModelAdmin
from unfold.paginator import InfinitePaginator

from dashboard.formats import dollars
from dashboard.wording import OBSTACLES
from levers.core.composition_file import dump_file
from levers.models import AuditEntry, CatalogueTool, Version
from telemetry.models import Call


def _preformatted(text: str) -> str:
    return format_html('<pre class="lv-code">{}</pre>', text)


class RecordAdmin(ModelAdmin):
    list_select_related = ["tenant"]
    list_filter = ["tenant"]
    list_per_page = 50

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(CatalogueTool)
class CatalogueAdmin(RecordAdmin):
    list_display = ["name", "tenant", "tokens", "last_seen_at"]
    fields = ["name", "tenant", "description", "schema", "tokens", "last_seen_at"]
    search_fields = ["name", "description"]
    ordering = ["-tokens", "name"]

    @admin.display
    def schema(self, tool: CatalogueTool) -> str:
        return _preformatted(json.dumps(tool.parameters, indent=2, ensure_ascii=False))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("levers.delete_cataloguetool")  # For a tool that is gone.


@admin.register(Version)
class VersionAdmin(RecordAdmin):
    list_display = ["__str__", "summary", "author", "published_at", "replay"]
    fields = ["tenant", "number", "author", "published_at", "changed", "replay", "composition_file"]

    @admin.display
    def replay(self, version: Version) -> str:
        url = reverse("version", args=[version.tenant.slug, version.number])
        return format_html('<a class="lv-link" href="{}">Replay or restore</a>', url)

    @admin.display(description="Changes")
    def summary(self, version: Version) -> str:
        first, *others = version.changes or ["Created"]
        return f"{first[:80]}, and {len(others)} more" if others else str(first[:100])

    @admin.display(description="Changes")
    def changed(self, version: Version) -> str:
        return format_html_join("", "<div>{}</div>", ([change] for change in version.changes))

    @admin.display
    def composition_file(self, version: Version) -> str:
        return _preformatted(dump_file(version.composition, version.number, []))


@admin.register(AuditEntry)
class AuditAdmin(RecordAdmin):
    list_display = ["at", "slug", "actor", "action", "summary", "reason"]
    fields = ["at", "slug", "actor", "action", "detail", "reason"]
    list_filter = ["tenant", "action"]

    @admin.display(description="Detail")
    def summary(self, entry: AuditEntry) -> str:
        return Truncator(entry.detail).chars(120)


@admin.register(Call)
class CallAdmin(RecordAdmin):
    list_display = ["at", "tenant", "model", "provider", "outcome", "tools", "cost"]
    fields = [
        *(
            "at",
            "tenant",
            "its_turn",
            "format",
            "provider",
            "model",
            "role",
            "status",
            "outcome",
            "duration_ms",
        ),
        *(
            "tools",
            "delivery",
            "forced_tool",
            "cache_miss",
            "sent_whole_because",
            "violations",
            "fault",
        ),
        *("uncached", "cache_read", "cache_write", "output", "cost"),
    ]
    search_fields = ["turn__exact"]
    search_help_text = "A turn's id, from X-Levers-Turn"
    ordering = ["-id"]
    sortable_by = ()
    paginator = InfinitePaginator  # Counting the rows would take longer than the page.
    show_full_result_count = False

    @admin.display(description="Turn")
    def its_turn(self, call: Call) -> str | None:
        if not call.turn:
            return None
        url = reverse("turn", args=[call.tenant.slug, call.turn])
        return format_html('<a class="lv-link" href="{}">{}</a>', url, call.turn)

    @admin.display(description="Tools sent")
    def tools(self, call: Call) -> str:
        return f"{call.tools_sent} of {call.tools_offered}"

    @admin.display
    def sent_whole_because(self, call: Call) -> str | None:
        return OBSTACLES.get(call.obstacle)

    @admin.display
    def cost(self, call: Call) -> str:
        notes = ["estimate"] * call.usage_is_estimate + ["simulated"] * call.simulated
        return dollars(call.cost_usd) + (f" ({', '.join(notes)})" if notes else "")
