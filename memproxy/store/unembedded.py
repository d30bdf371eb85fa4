"""The passages that wait for their vectors, each with the text that stands for it."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from sqlite3 import Row

from memproxy.language.passages import LONG_ANSWER, LONG_PASTE, gist
from memproxy.store.database import Connection, scalar
from memproxy.store.embedders import Vectors
from memproxy.store.index import pack

_OWNERS = {"message": "messages", "fact": "facts", "summary": "summaries"}
_OLD_AFTER_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Waiting:
    passage: int
    shelf: int
    text: str


def next_waiting(db: Connection, most: int, after_reading: bool = False) -> list[Waiting]:
    """Newest first, so that live chat is never behind an import. Old answers and summaries are
    not urgent, and come last: with `after_reading`, only once no message waits for the reader."""
    query = """SELECT p.id, p.shelf, p.message, p.fact, p.summary, p.start, p.stop, p.said_at
        FROM {} waiting JOIN passages p ON p.id = waiting.passage
        ORDER BY waiting.passage DESC LIMIT ?"""
    rows = urgent = db.execute(query.format("urgent"), (most,)).fetchall()
    if not (urgent or (after_reading and scalar(db, "SELECT 1 FROM unread"))):
        rows = db.execute(query.format("backlog"), (most,)).fetchall()
    sources: dict[tuple[str, int], str] = {}
    waiting = []
    for row in rows:
        table, key = next((t, row[k]) for k, t in _OWNERS.items() if row[k] is not None)
        if (table, key) not in sources:
            sources[table, key] = scalar(db, f"SELECT text FROM {table} WHERE id = ?", key)
        whole = sources[table, key]
        text = whole[row["start"] : row["stop"]].strip()
        is_bulk = _is_inside_an_old_paste(row, whole) if urgent else len(whole) > LONG_ANSWER
        waiting.append(Waiting(row["id"], row["shelf"], gist(text) if is_bulk else text))
    return waiting


def write_vectors(db: Connection, embedded: Iterable[tuple[Waiting, Vectors]]) -> None:
    """Nothing is written for a passage that has been erased or embedded meanwhile."""
    for each, vector in embedded:
        if db.execute("DELETE FROM backlog WHERE passage = ?", (each.passage,)).rowcount:
            db.execute(
                "INSERT INTO vectors (passage, shelf, vector) VALUES (?, ?, ?)",
                (each.passage, each.shelf, pack(vector)),
            )


def _is_inside_an_old_paste(passage: Row, whole: str) -> bool:
    """The user's own point stands at one of its ends."""
    is_inside = passage["start"] > 0 and passage["stop"] < len(whole)
    is_old = passage["said_at"] < time.time() - _OLD_AFTER_SECONDS
    return bool(passage["message"] and len(whole) > LONG_PASTE and is_inside and is_old)
