from django import template

from dashboard import formats

register = template.Library()
register.filter(formats.dollars)
register.filter(formats.percent)
register.filter(formats.count)
