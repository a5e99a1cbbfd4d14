from django import template

from dashboard import formats, wording

register = template.Library()
register.filter(formats.dollars)
register.filter(formats.percent)
register.filter(formats.count)


@register.filter
def kind(code: str) -> str:
    return wording.KINDS[code]


@register.filter
def words(code: str) -> str:
    return code.replace("_", " ")
