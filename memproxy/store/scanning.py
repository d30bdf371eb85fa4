"""Vectors that every send is compared with one by one, kept in memory at a byte for each number.

Facts match weakly, which is where an index such as Chroma's misses most.
"""

import threading
from array import array
from collections.abc import Callable, Iterable

import numpy as np
import simsimd
from numpy.typing import NDArray

from memproxy.store.database import Connection
from memproxy.store.embedders import Vectors
from memproxy.store.index import unpack

_BLOCK = 1024
_MOST_PASSED_OVER = 64
"""For each one that is wanted. So much of the nearest may be gone or outdated."""


class Scanner:
    """A table's vectors, group by group. `query` takes a group and a row's id, and gives the id,
    the owner and the vector of the group's later rows, in order."""

    def __init__(self, query: str) -> None:
        self._query = query
        self._groups: dict[int, _Group] = {}
        self._generation = ""
        self._lock = threading.Lock()

    def nearest(
        self,
        db: Connection,
        generation: str,
        group: int,
        vector: Vectors,
        most: int,
        wanted: Callable[[list[int]], Iterable[int]],
    ) -> list[int]:
        """The nearest vectors' owners, best first, of those that `wanted` lets through. All is
        loaded anew when the `generation` changes."""
        with self._lock:
            if generation != self._generation:
                self._groups, self._generation = {}, generation
            loaded = self._groups.setdefault(group, _Group())
            cursor = db.execute(self._query, (group, loaded.upto))
            while rows := cursor.fetchmany(_BLOCK - len(loaded.owners) % _BLOCK):
                loaded.add(*zip(*rows, strict=True))
            if not loaded.owners:
                return []
            distances = loaded.distances(vector)
        found: dict[int, None] = {}
        for count in 2 * most, 8 * most, _MOST_PASSED_OVER * most:
            owners = [loaded.owners[place] for place in _smallest(distances, count)]
            found = dict.fromkeys(wanted(owners))
            if len(found) >= most or count >= len(distances):
                break
        return list(found)[:most]


class _Group:
    def __init__(self) -> None:
        self.upto = 0
        self.owners = array("q")
        self._blocks: list[NDArray[np.int8]] = []
        self._scales = array("f")
        self._last_scan: tuple[Vectors, Vectors] | None = None

    def add(self, ids: tuple[int, ...], owners: tuple[int, ...], blobs: tuple[bytes, ...]) -> None:
        """No more than the last block has room for."""
        block, scales = _in_bytes(unpack(list(blobs)))
        if len(self.owners) % _BLOCK:
            block = np.vstack([self._blocks.pop(), block])
        self._blocks.append(block)
        self._scales.extend(scales.tolist())
        self.owners.extend(owners)
        self.upto, self._last_scan = ids[-1], None

    def distances(self, vector: Vectors) -> Vectors:
        """Only their order counts. One send asks several times with one vector."""
        if self._last_scan is None or self._last_scan[0] is not vector:
            row, _ = _in_bytes(vector[None])
            products = [np.asarray(simsimd.cdist(row, block, "dot"))[0] for block in self._blocks]
            self._last_scan = vector, -np.concatenate(products) * np.array(self._scales)
        return self._last_scan[1]


def _in_bytes(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """And for each, the factor that restores it."""
    scales = np.abs(vectors).max(axis=1) / 127
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


def _smallest(values: Vectors, count: int) -> list[int]:
    """Their places, in order."""
    some = np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
    places: list[int] = some[np.argsort(values[some], kind="stable")].tolist()
    return places
