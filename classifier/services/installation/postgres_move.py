"""Copying every table between SQLite and PostgreSQL, streamed, in one transaction."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import DateField, JSONField, Model, UUIDField

from classifier.errors import Conflict
from classifier.services.database import consistent_read, fetch_rows, insert_rows

_ROWS_AT_ONCE = 2000
_OTHER_PROCESSES = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'knnsite' AND pid <> pg_backend_pid()
"""
_LAST_IDS = """
    SELECT name, COALESCE(pg_sequence_last_value(pg_get_serial_sequence(name, 'id')), 0)
    FROM unnest(%s::text[]) name
"""
_CARRY_ON_FROM = """
    SELECT setval(name, GREATEST(%s, nextval(name) - 1) + 1, false)
    FROM pg_get_serial_sequence(%s, 'id') name WHERE name IS NOT NULL
"""


def require_alone() -> None:
    if fetch_rows(_OTHER_PROCESSES, []):
        raise Conflict("A server or worker is using this database. Stop it first.")


def copy_into_postgres(source: str, last_ids: Mapping[str, int], report: Callable[[float], None]) -> None:
    """Replace all rows with those of the database whose alias is `source`. No id is ever given again."""
    tables = _tables()
    total, done = sum(model._base_manager.using(source).count() for model in tables.values()), 0
    with transaction.atomic():
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(tables)))
        for table, model in tables.items():
            for part in _parts(model, source, DEFAULT_DB_ALIAS):
                insert_rows(table, _columns(model), part)
                done += len(part)
                report(done / total)
            if table in last_ids:
                fetch_rows(_CARRY_ON_FROM, [last_ids[table], table])
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {', '.join(tables)}")


def copy_out_of_postgres(target: str) -> None:
    """Replace all rows of the migrated SQLite database whose alias is `target`."""
    tables, sqlite = _tables(), connections[target]
    with consistent_read(), transaction.atomic(target), sqlite.cursor() as cursor:
        sqlite.ops.execute_sql_flush(sqlite.ops.sql_flush(no_style(), list(tables)))
        for table, model in tables.items():
            columns = [sqlite.ops.quote_name(column) for column in _columns(model)]
            insert = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
            for part in _parts(model, DEFAULT_DB_ALIAS, target):
                cursor.executemany(insert, part)
        numbered = [table for table, model in tables.items() if model._meta.auto_field]
        for table, last in fetch_rows(_LAST_IDS, [numbered]):
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])


def _tables() -> dict[str, type[Model]]:
    models = apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if not model._meta.proxy}


def _columns(model: type[Model]) -> list[str]:
    return [str(field.column) for field in model._meta.concrete_fields]


def _parts(model: type[Model], source: str, target: str) -> Iterator[list[Any]]:
    """A table's rows in one database, a few at a time, in the form that the other stores."""
    fields, database = model._meta.concrete_fields, connections[target]
    stored = model._base_manager.using(source).order_by("pk").values_list(*(each.attname for each in fields))
    rows: Iterator[Any] = stored.iterator(_ROWS_AT_ONCE)
    if any(isinstance(field, JSONField | DateField | UUIDField) for field in fields):
        rows = (
            [field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)]
            for row in rows
        )
    while part := list(islice(rows, _ROWS_AT_ONCE)):
        yield part
