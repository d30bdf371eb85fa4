"""The SQLite file: opening it safely, migrating it, and lending out connections."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from memproxy.errors import UnavailableError
from memproxy.store.schema import APPLICATION_ID, MIGRATIONS

type Connection = sqlite3.Connection

_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
_MOST_PAGES_A_STEP = 1024
BUSY_SECONDS = 10.0
EACH = "(SELECT value FROM json_each(?))"
"""Stands after IN, with `listed(...)` as its parameter."""


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def scalar(db: Connection, query: str, *parameters: object) -> Any:
    row = db.execute(query, parameters).fetchone()
    return None if row is None else row[0]


def column(db: Connection, query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters)]


def insert(db: Connection, table: str, **values: object) -> int:
    marks = ", ".join("?" * len(values))
    cursor = db.execute(
        f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", tuple(values.values())
    )
    return cursor.lastrowid or 0


def meta(db: Connection, key: str) -> str:
    return scalar(db, "SELECT value FROM meta WHERE key = ?", key) or ""


def set_meta(db: Connection, key: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


class Database:
    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
        self.path = path
        self._idle: list[Connection] = []
        self._writing = threading.Lock()
        self._closed = False
        self._damage: str | None = None
        if not path.exists():  # SQLite gives its journals the permissions of this file
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        try:
            version = check_format(path, len(migrations))
            self._migrate(version, migrations)
        except sqlite3.OperationalError as error:
            self.close()
            raise UnavailableError(f"cannot open {path}: {error}") from error

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection that sees one state of the store throughout."""
        with self._borrow() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, committed if the block ends without an error."""
        with self._writing, self._borrow() as db:
            if self._damage:  # what is left of it may still be saved
                raise UnavailableError(self._damage)
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute("COMMIT")

    def verify(self) -> None:
        """Read every page, if that takes only a moment. A larger store shows damage in use."""
        if self.path.stat().st_size < 64 << 20:
            with self.read() as db:
                if scalar(db, "PRAGMA quick_check(1)") != "ok":
                    self._damage = _damaged(self.path, "some pages do not add up")
                    raise UnavailableError(self._damage)

    def scrub(self) -> bool:
        """Rewrite the files so that nothing deleted is left in them.

        False if a long read kept the log from being emptied; it is then worth another try.
        """
        with self._writing, self._borrow() as db:
            db.execute("DELETE FROM vocabulary WHERE passages <= 0")
            db.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")
            db.execute("VACUUM")
            return not scalar(db, "PRAGMA wal_checkpoint(TRUNCATE)")

    def replace_with(self, other: "Database", last_look: Callable[[], None]) -> None:
        """Take on the content of another store of our format, in one transaction.

        `last_look` runs when no thread or process can write to this store any more, and its old
        content can still be read. It may change `other`. If it raises, nothing is replaced.
        """
        has_looked = False

        # SQLite holds the write lock from a copy's first step to its last, and starts the copy
        # over if its source is changed in between.
        def after_step(status: int, _remaining: int, _total: int) -> None:
            nonlocal has_looked
            if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise UnavailableError(f"another program has locked {self.path}; try again")
            if status == sqlite3.SQLITE_OK and not has_looked:
                has_looked = True
                last_look()

        with self._writing, self._borrow() as db, other._borrow() as source:
            pages = min(scalar(source, "PRAGMA page_count") // 2, _MOST_PAGES_A_STEP)
            source.backup(db, pages=pages, progress=after_step)

    def close(self) -> None:
        self._closed = True
        self._close_idle()

    @contextmanager
    def _borrow(self) -> Iterator[Connection]:
        try:
            db, is_new = self._idle.pop(), False
        except IndexError:
            db = sqlite3.connect(
                self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            is_new = True
        reusable = False
        try:
            if is_new:
                _prepare(db)
            reusable = True
            yield db
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_READONLY:  # a connection stays so, even if the file does not
                reusable = False
                self._close_idle()
            if code not in _DAMAGE:
                raise
            self._damage = _damaged(self.path, error)
            raise UnavailableError(self._damage) from error
        finally:
            db.rollback()
            if reusable and not self._closed and len(self._idle) < 6:
                self._idle.append(db)
            else:
                self._close(db)

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._close(self._idle.pop())

    def _close(self, db: Connection) -> None:
        """The last connection to close would copy the write-ahead log into a damaged file."""
        db.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, bool(self._damage))
        db.close()

    def _migrate(self, version: int, migrations: Sequence[str]) -> None:
        for number, script in enumerate(migrations[version:], version + 1):
            with self._borrow() as db:
                db.execute("PRAGMA journal_mode = WAL")
            with self.write() as db:
                if scalar(db, "PRAGMA user_version") >= number:  # another process came first
                    continue
                for statement in _statements(script):
                    db.execute(statement)
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {number}")


def check_sqlite() -> None:
    """Raises if this Python's SQLite lacks something that the store needs."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE probe USING fts5(words)")
    if sqlite3.sqlite_version_info < (3, 35):
        raise UnavailableError(f"SQLite {sqlite3.sqlite_version} is older than 3.35")


def check_format(path: Path, newest: int = len(MIGRATIONS)) -> int:
    """The version of the store at `path`. Refuses, without writing, what we must not touch."""
    has_log = Path(f"{path}-wal").exists()
    try:
        with closing(sqlite3.connect(path, BUSY_SECONDS)) as db:
            db.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)
            version, application, tables = db.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_schema)"
                " FROM pragma_user_version, pragma_application_id"
            ).fetchone()
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        raise UnavailableError(_damaged(path, error)) from error
    if tables and application != APPLICATION_ID:
        raise UnavailableError(f"{path} is not a memproxy store. It was left as it is")
    if version > newest:
        raise UnavailableError(
            f"{path} has format {version}, from a newer memproxy; this one reads up to {newest}. "
            "It was left as it is: please upgrade"
        )
    return int(version)


def _prepare(db: Connection) -> None:
    db.row_factory = sqlite3.Row
    db.create_function("casefold", 1, lambda text: text and text.casefold(), deterministic=True)
    db.executescript(
        "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;"
        "PRAGMA journal_size_limit = 16777216;"
    )


def _damaged(path: Path, sign: object) -> str:
    return f"{path} is damaged ({sign}). It was left as it is; see `memproxy restore`"


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit first, and a step must commit together with its version."""
    statement = ""
    for line in script.splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            yield statement
            statement = ""
