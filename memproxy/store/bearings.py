"""Each fact's bearing: the reader's vector that says which requests the fact matters to."""

from collections.abc import Iterable

from memproxy.store.database import EACH, Connection, listed, meta
from memproxy.store.embedders import Vectors
from memproxy.store.index import pack, unpack
from memproxy.store.scanning import Scanner
from memproxy.store.table import Table


class BearingCache(Scanner):
    def __init__(self) -> None:
        super().__init__(
            "SELECT id, fact, vector FROM bearings WHERE scope = ? AND id > ? ORDER BY id"
        )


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
        query = """SELECT f.id FROM json_each(?) j CROSS JOIN facts f ON f.id = j.value
            WHERE current OR ?"""

        def wanted(facts: list[int]) -> list[int]:
            return self._column(query, listed(facts), with_history)

        generation = " ".join(meta(self._db, key) for key in ("vectors", "erasure", "reader"))
        return self._cache.nearest(self._db, generation, scope, vector, most, wanted)

    def write(self, fact: int, text: str, vector: Vectors) -> None:
        """Nothing is written if the fact has lost or changed its text meanwhile."""
        statement = """INSERT OR REPLACE INTO bearings (fact, scope, vector)
            SELECT id, scope, ? FROM facts WHERE id = ? AND text = ?"""
        if self._run(statement, pack(vector), fact, text):
            self._run("DELETE FROM unread_facts WHERE fact = ?", fact)
