from django import template

from dashboard import formats, wording

register = template.Library()
register.filter(formats.dollars)
register.filter(formats.percent)
register.filter(formats.count)
register.filter("setting", wording.setting_name)
register.filter("readable", wording.readable_problem)
register.filter("magnitude", lambda amount: abs(amount))


@register.filter
def kind(code: str) -> str:
    return wording.KINDS[code]


@register.filter
def words(code: str) -> str:
    return code.replace("_", " ")


@register.filter
def duration(milliseconds: int) -> str:
    return f"{milliseconds:,} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.1f} s"
