"""Wiring: settings, URLs, the ASGI entry, the Celery app and the command line."""
