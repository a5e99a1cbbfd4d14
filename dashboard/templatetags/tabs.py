from django import template

from dashboard.access import RUN_TURNS

register = template.Library()

_TABS = {
    "routing": "Routing",
    "keywords": "Keywords",
    "savings": "Savings",
    "levers": "Levers",
    "filters": "Filters",
    "roles": "Models",
    "playground": "Playground",
    "turns": "Turns",
    "tenant-refusals": "Refusals",
    "tenant-costs": "Costs",
}


@register.simple_tag(takes_context=True)
def tenant_tabs(context: template.Context) -> list[tuple[str, str]]:
    may_run = RUN_TURNS in context["perms"]
    return [tab for tab in _TABS.items() if may_run or tab[0] != "playground"]
