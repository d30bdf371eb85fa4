"""Keyword search, at a cost that does not grow with the prompt or the store."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from memproxy.store.database import EACH, listed
from memproxy.store.table import Table

MOST_TERMS = 8
MOST_POSTINGS = 700
"""Of a commoner term only the newest passages are read."""


@dataclass(frozen=True)
class Rarity:
    """How many of a shelf's passages hold each of some terms."""

    total: int
    counts: Mapping[str, int]

    def weight(self, term: str) -> float:
        """BM25's inverse document frequency, steadied for a store that is nearly empty."""
        count = self.counts.get(term, 0)
        return math.log(1 + (max(self.total, 200) - count + 0.5) / (count + 0.5))


class Keywords(Table):
    def rarity(self, shelf: int, terms: Iterable[str]) -> Rarity:
        counts = dict(
            self._db.execute(
                f"SELECT term, passages FROM vocabulary WHERE shelf = ? AND term IN {EACH}"
                " AND passages > 0",
                (shelf, listed(["", *terms])),
            ).fetchall()
        )
        return Rarity(counts.pop("", 0), counts)

    def matches(
        self,
        shelf: int,
        known: Rarity,
        most: int,
        postings: int = MOST_POSTINGS,
        terms: int = MOST_TERMS,
    ) -> list[int]:
        """Passages by the summed weight of the rarest terms in them; of equals, the newest."""
        lists, weights = [], []
        for term in sorted(known.counts, key=lambda term: (known.counts[term], term))[:terms]:
            joined = self._scalar(
                "SELECT group_concat(rowid) FROM"
                " (SELECT rowid FROM keywords WHERE keywords MATCH ? ORDER BY rowid DESC LIMIT ?)",
                f'"{shelf}_{term}"',
                postings,
            )
            if joined:
                lists.append(np.fromstring(joined, dtype=np.int64, sep=","))
                weights.append(np.full(len(lists[-1]), known.weight(term)))
        if not lists:
            return []
        passages, places = np.unique(np.concatenate(lists), return_inverse=True)
        scores = np.bincount(places, np.concatenate(weights))
        best: list[int] = passages[np.argsort(scores, kind="stable")[::-1][:most]].tolist()
        return best
