"""What the ORM does not offer on both SQLite and PostgreSQL."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import DateTimeField, Func, JSONField, Model, QuerySet
from django.db.models.base import ModelState

T = TypeVar("T")
M = TypeVar("M", bound=Model)

# Well inside the 32,766 parameters that SQLite takes in one statement.
IDS_A_QUERY = 10_000
_PAUSE_SHARE = 1 / 3


class Likely(Func):
    """A condition that most rows meet, so that SQLite's planner seeks by another if it has one."""

    template = "%(expressions)s"

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="likely(%(expressions)s)")


def in_order(rows: QuerySet[Any], order: str) -> QuerySet[Any]:
    """Sort by `order`. An ordering that already ends in it is kept: its first column selects the index."""
    return rows if rows.query.order_by[-1:] == (order,) else rows.order_by(order)


def chunks(items: Sequence[T], size: int = IDS_A_QUERY) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def as_columns(rows: Sequence[Sequence[Any]], width: int) -> list[list[Any]]:
    """`zip(*rows)` makes an iterator for each row, which took a third of the time of loading a dataset."""
    return [list(map(itemgetter(column), rows)) for column in range(width)]


@contextmanager
def consistent_read() -> Iterator[None]:
    """All queries inside see one moment, and hold up no writer. Do not write inside."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        sqlite: Any = connection
        sqlite.ensure_connection()
        mode, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            sqlite.transaction_mode = mode
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


def fetch_rows(sql: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    """For frequent queries, where the ORM takes ten times as long to write the SQL as to run it."""
    own = connections[DEFAULT_DB_ALIAS]
    watched = own.queries_logged or own.execute_wrappers
    if own.vendor != "sqlite" or own.connection is None or own.needs_rollback or watched:
        with own.cursor() as cursor:
            cursor.execute(sql, params)
            return cursor.fetchall()
    # Django's cursor takes longer than SQLite does to find a row.
    with own.wrap_database_errors:
        return own.connection.execute(sql % (("?",) * len(params)), params).fetchall()


def from_row(model: type[M], columns: Sequence[str], row: Sequence[Any]) -> M:
    """As `Model.from_db`, but as quick as unpickling, which it copies. The other fields are deferred."""
    instance, state = model.__new__(model), ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    vars(instance).update(zip(columns, row, strict=True), _state=state)
    return instance


class Select(Generic[M]):
    """A frequent query for a model's rows, with SQL written once. `deferred` fields load on first use."""

    def __init__(self, model: type[M], where: str, *, deferred: Sequence[str] = ()):
        fields = [each for each in model._meta.concrete_fields if each.attname not in deferred]
        self._model, self._columns = model, [each.attname for each in fields]
        self._sql = f"SELECT {', '.join(self._columns)} FROM {model._meta.db_table} WHERE {where}"
        # Both drivers give the other kinds of field as the ORM would.
        self._converted = [each for each in fields if isinstance(each, DateTimeField | JSONField)]

    def __call__(self, *params: Any, lock: bool = False) -> list[M]:
        """`lock` holds the rows against other writers. On SQLite the transaction does that already."""
        sql = f"{self._sql} FOR NO KEY UPDATE" if lock and connection.vendor != "sqlite" else self._sql
        found = [from_row(self._model, self._columns, row) for row in fetch_rows(sql, params)]
        for field in self._converted:
            own, column = connections[DEFAULT_DB_ALIAS], field.cached_col
            for convert in own.ops.get_db_converters(column) + column.get_db_converters(own):
                for values in map(vars, found):
                    values[field.attname] = convert(values[field.attname], column, own)
        return found


@contextmanager
def sqlite_pragmas(**wanted: int) -> Iterator[None]:
    """Other values for this connection, while the block runs. They mean nothing to PostgreSQL."""
    names = wanted if connection.vendor == "sqlite" else ()
    usual = {name: fetch_rows(f"PRAGMA {name}", [])[0][0] for name in names}
    try:
        for name in names:
            fetch_rows(f"PRAGMA {name} = {wanted[name]:d}", [])
        yield
    finally:
        for name in names:
            fetch_rows(f"PRAGMA {name} = {usual[name]:d}", [])


def insert_rows(table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """The database's own fastest way in: `bulk_create` is eight times slower."""
    target = f"{table} ({', '.join(map(connection.ops.quote_name, columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
        else:
            with cursor.cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)


@contextmanager
def yielding_transaction(in_pause: Callable[[], object] = lambda: None) -> Iterator[None]:
    """One of the transactions of a long write, and then a pause, which `in_pause` may put to use.

    SQLite has no queue of writers: a waiting one looks again every 100 ms at most, and gets in only if
    the lock is free just then.
    """
    with transaction.atomic():
        began = time.monotonic()
        yield
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        ended = time.monotonic()
        in_pause()
        time.sleep(max(0, ended + (ended - began) * _PAUSE_SHARE - time.monotonic()))
