"""What each subject's queries share: running SQL, and turning rows into records."""

from collections.abc import Callable, Hashable
from dataclasses import fields
from functools import cache
from operator import itemgetter
from sqlite3 import Row
from typing import Any, cast

from memproxy.store.database import Connection, column, scalar


class Table:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._answers: dict[Hashable, Any] | None = None

    def remember_answers(self) -> None:
        """From now on, run each query only once. For a short transaction that only reads."""
        self._answers = {}

    def _run(self, statement: str, *parameters: object) -> int:
        """Returns how many rows it changed."""
        return self._db.execute(statement, parameters).rowcount

    def _scalar(self, query: str, *parameters: object) -> Any:
        return self._answer(scalar, query, *parameters)

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return column(self._db, query, *parameters)

    def _records[R](self, kind: type[R], query: str, *parameters: object) -> list[R]:
        """The query has a column for each field of `kind`, under the field's name."""
        return list(self._answer(_records, kind, query, parameters))

    def _record[R](self, kind: type[R], query: str, *parameters: object) -> R | None:
        return next(iter(self._records(kind, f"{query} LIMIT 1", *parameters)), None)

    def _answer(self, ask: Callable[..., Any], *question: object) -> Any:
        if self._answers is None:
            return ask(self._db, *question)
        if question not in self._answers:
            self._answers[question] = ask(self._db, *question)
        return self._answers[question]


def _records[R](
    db: Connection, kind: type[R], query: str, parameters: tuple[object, ...]
) -> list[R]:
    cursor = db.execute(query, parameters)
    if not (rows := cursor.fetchall()):
        return []
    return list(map(_maker(cast(Hashable, kind), cursor.description), rows))


@cache
def _maker(kind: Any, description: tuple[tuple[Any, ...], ...]) -> Callable[[Row], Any]:
    """What makes a record of a row. To look each field up by name in each row is slow."""
    columns = [name for name, *_ in description]
    in_order = itemgetter(*(columns.index(field.name) for field in fields(kind)))
    flags = [at for at, field in enumerate(fields(kind)) if field.type is bool]

    def make(row: Row) -> Any:
        values = list(in_order(tuple(row)))
        for at in flags:
            values[at] = bool(values[at])
        return kind(*values)

    return make
