"""Copying every table of a SQLite database into PostgreSQL, streamed, in one transaction."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import JSONField, Model

from classifier.errors import Conflict
from classifier.services.database import fetch_rows, insert_rows

_ROWS_AT_ONCE = 2000
_OTHER_PROCESSES = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'knnsite' AND pid <> pg_backend_pid()
"""
_CARRY_ON_FROM = """
    SELECT setval(name, GREATEST(%s, nextval(name) - 1) + 1, false)
    FROM pg_get_serial_sequence(%s, 'id') name WHERE name IS NOT NULL
"""


def copy_into_postgres(source: str, last_ids: Mapping[str, int], report: Callable[[float], None]) -> None:
    """Replace all rows with those of the database whose alias is `source`. No id is ever given again."""
    if fetch_rows(_OTHER_PROCESSES, []):
        raise Conflict("A server or worker is using this database. Stop it first.")
    models = [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
    tables = [model._meta.db_table for model in models]
    total, done = sum(model._base_manager.using(source).count() for model in models), 0
    with transaction.atomic():
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
        for model, table in zip(models, tables, strict=True):
            columns = [str(field.column) for field in model._meta.concrete_fields]
            rows = _rows(model, source)
            while part := list(islice(rows, _ROWS_AT_ONCE)):
                insert_rows(table, columns, part)
                done += len(part)
                report(done / total)
            if table in last_ids:
                fetch_rows(_CARRY_ON_FROM, [last_ids[table], table])
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {', '.join(tables)}")


def _rows(model: type[Model], source: str) -> Iterator[Any]:
    fields = model._meta.concrete_fields
    stored = model._base_manager.using(source).order_by("pk").values_list(*(each.attname for each in fields))
    rows = stored.iterator(_ROWS_AT_ONCE)
    if not any(isinstance(field, JSONField) for field in fields):
        return rows
    return (
        [field.get_db_prep_save(value, connection) for field, value in zip(fields, row, strict=True)]
        for row in rows
    )
