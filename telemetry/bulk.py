"""Writes many rows at once, in SQL that SQLite and PostgreSQL share.

`bulk_create` is several times slower, and cannot add to a row that already exists.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from django.db import connection, models


def _json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()


def upsert(
    model: type[models.Model],
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    key: Sequence[str] = ("id",),
    add: bool = False,
) -> None:
    """Insert rows. One whose key exists replaces the other columns, or with `add`, adds to them."""
    quote = connection.ops.quote_name
    table = quote(model._meta.db_table)
    fields = {field.name: field for field in model._meta.concrete_fields}
    columns = {name: quote(str(fields[name].column)) for name in names}
    updates = ", ".join(
        f"{column} = excluded.{column}" + (f" + {table}.{column}" if add else "")
        for name, column in columns.items()
        if name not in key
    )
    statement = (
        f"INSERT INTO {table} ({', '.join(columns.values())})"
        f" VALUES ({', '.join(['%s'] * len(names))})"
        f" ON CONFLICT ({', '.join(columns[name] for name in key)}) DO UPDATE SET {updates}"
    )
    adapt_time = lru_cache(connection.ops.adapt_datetimefield_value)
    adapters: dict[type, Callable[[Any], Any]] = {
        models.JSONField: _json,
        models.DateTimeField: adapt_time,
    }
    values = [list(row) for row in rows]
    for position, name in enumerate(names):
        if adapt := adapters.get(type(fields[name])):
            for row in values:
                row[position] = adapt(row[position])
    with connection.cursor() as cursor:
        cursor.executemany(statement, values)


def save_all(model: type[models.Model], objects: Iterable[models.Model]) -> None:
    fields = model._meta.concrete_fields
    attributes = [field.attname for field in fields]
    rows = ([vars(instance)[name] for name in attributes] for instance in objects)
    upsert(model, [field.name for field in fields], rows)
