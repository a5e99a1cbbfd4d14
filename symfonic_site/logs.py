"""The settings for logging. Everything goes to standard error."""

from typing import Any

_FORMATTERS: dict[str, dict[str, Any]] = {
    "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    "json": {
        "()": "pythonjsonlogger.json.JsonFormatter",
        "fmt": ["levelname", "name", "process", "message"],
        "rename_fields": {"levelname": "level", "name": "logger"},
        "timestamp": "time",
    },
}


def logging_for(log_format: str) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": _FORMATTERS[log_format]},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "chosen"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "django": {"handlers": [], "level": "ERROR"},
            "apprise": {"level": "CRITICAL"},  # It would log parts of its URLs, which are secrets.
            "axes": {"level": "ERROR"},  # It would log a password typed as a user name.
            "celery": {"level": "ERROR"},
            "psycopg": {"level": "ERROR"},  # The pool warns of each try during an outage.
        },
    }
