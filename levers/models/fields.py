import json
from typing import Any

from django.db import models


class OrderedJSONField(models.JSONField):
    """JSON as text. PostgreSQL's own type reorders keys, which people and models have chosen."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)
