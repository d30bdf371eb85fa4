"""Each fact's bearing: the reader's vector that says which requests the fact matters to."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from memproxy.store.database import EACH, Connection, listed, meta
from memproxy.store.embedders import Vectors
from memproxy.store.index import pack, unpack
from memproxy.store.table import Table


@dataclass
class _Loaded:
    generation: str
    upto: int = 0
    facts: list[int] = field(default_factory=list)
    blocks: list[Vectors] = field(default_factory=list)


@dataclass
class BearingCache:
    """Each scope's bearings, in memory: they are searched exactly, for every send."""

    scopes: dict[int, _Loaded] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Bearings(Table):
    def __init__(self, db: Connection, cache: BearingCache) -> None:
        super().__init__(db)
        self._cache = cache

    def of(self, facts: Iterable[int]) -> dict[int, Vectors]:
        query = f"SELECT fact, vector FROM bearings WHERE fact IN {EACH}"
        blobs = dict(self._db.execute(query, (listed(facts),)).fetchall())
        return dict(zip(blobs, unpack(list(blobs.values())), strict=True)) if blobs else {}

    def best_by_message(self, messages: Iterable[int | None], vector: Vectors) -> dict[int, float]:
        """For those that have facts, how well the best one's bearing fits a vector."""
        query = f"""SELECT message, vector FROM facts f JOIN bearings b ON b.fact = f.id
            WHERE message IN {EACH} AND ended != 'misread'"""
        rows = self._db.execute(query, (listed(messages),)).fetchall()
        fits = (unpack([row["vector"] for row in rows]) @ vector).tolist() if rows else []
        return dict(sorted(zip((row["message"] for row in rows), fits, strict=True)))

    def nearest(self, scope: int, vector: Vectors, most: int, with_history: bool) -> list[int]:
        """Facts by how well their bearing fits a vector, best first."""
        with self._cache.lock:
            loaded = self._load(scope)
            if not loaded.facts:
                return []
            misfits = -np.concatenate([block @ vector for block in loaded.blocks])
        best = np.argpartition(misfits, min(64 * most, len(misfits) - 1))[: 64 * most]
        order = best[np.argsort(misfits[best])]
        found: dict[int, None] = {}
        query = """SELECT f.id FROM json_each(?) j CROSS JOIN facts f ON f.id = j.value
            WHERE current OR ?"""
        for start in range(0, len(order), 4 * most):
            some = listed(loaded.facts[place] for place in order[start : start + 4 * most])
            found |= dict.fromkeys(self._column(query, some, with_history))
            if len(found) >= most:
                break
        return list(found)[:most]

    def write(self, fact: int, text: str, vector: Vectors) -> None:
        """Nothing is written if the fact has lost or changed its text meanwhile."""
        statement = """INSERT OR REPLACE INTO bearings (fact, scope, vector)
            SELECT id, scope, ? FROM facts WHERE id = ? AND text = ?"""
        if self._run(statement, pack(vector), fact, text):
            self._run("DELETE FROM unread_facts WHERE fact = ?", fact)

    def _load(self, scope: int) -> _Loaded:
        generation = " ".join(meta(self._db, key) for key in ("vectors", "erasure", "reader"))
        loaded = self._cache.scopes.get(scope)
        if loaded is None or loaded.generation != generation:
            loaded = self._cache.scopes[scope] = _Loaded(generation)
        query = "SELECT id, fact, vector FROM bearings WHERE scope = ? AND id > ? ORDER BY id"
        if rows := self._db.execute(query, (scope, loaded.upto)).fetchall():
            new = unpack([row["vector"] for row in rows])
            if loaded.blocks and len(loaded.blocks[-1]) < 1024:
                new = np.vstack([loaded.blocks.pop(), new])
            loaded.blocks.append(new)
            loaded.facts += [row["fact"] for row in rows]
            loaded.upto = rows[-1]["id"]
        return loaded
