"""What the dashboard and the API answer while the database is away."""

from django.utils.deprecation import MiddlewareMixin


class OutageMiddleware(MiddlewareMixin):
    pass
