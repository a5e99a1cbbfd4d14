from typing import Any

from django import template

from dashboard import navigation, outages
from levers.models import Tenant

register = template.Library()
register.simple_tag(outages.notices, name="outage_notices")


@register.simple_tag(takes_context=True)
def sidebar_links(context: template.RequestContext) -> dict[str, list[navigation.Link]]:
    return navigation.sidebar(context.request)


@register.simple_tag(takes_context=True)
def tab_links(context: template.RequestContext, tenant: Tenant | None) -> dict[str, Any]:
    return dict(
        zip(("tabs", "pages"), navigation.tabs(context.request, tenant or None), strict=True)
    )


@register.simple_tag(takes_context=True)
def query_without(context: template.RequestContext, name: str) -> str:
    query = context.request.GET.copy()
    del query[name]
    return f"?{query.urlencode()}"
