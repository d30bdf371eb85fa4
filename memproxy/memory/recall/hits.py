"""Loads passages as candidates for one prompt, each with the signs that it matches."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from memproxy.language.labels import WANTS
from memproxy.language.passages import PassageRecord
from memproxy.language.prompt import Prompt
from memproxy.language.ranking import Hit
from memproxy.memory.recall.calibration import Scale
from memproxy.store.embedders import Vectors
from memproxy.store.index import unpack
from memproxy.store.store import Transaction

FEW_TERMS = 4
"""For a quick search by keyword. The rarest terms tell most, and are the quickest to look up."""
_MOST_USES_OF_RARE_IDENTIFIER = 20
_FEWEST_FOR_TYPICALITY = 20
"""Of fewer passages than this, none can be called typical."""


@dataclass(frozen=True)
class Query:
    prompt: Prompt
    vector: Vectors | None
    scale: Scale

    @property
    def trusts_vectors(self) -> bool:
        return self.scale.reads_cjk or not self.prompt.in_cjk

    def as_search(self) -> "Query":
        """A search looks through all that was said, answers too, however it is worded."""
        wants = dict.fromkeys(WANTS, 0.0) | {"recall": 0.5, "reuse": 0.5}
        reading = replace(self.prompt.reading, wants=wants)
        return replace(self, prompt=replace(self.prompt, reading=reading))

    def cosines(self, blobs: list[bytes]) -> list[float]:
        if not blobs or self.vector is None:
            return []
        cosines: list[float] = (unpack(blobs) @ self.vector).clip(-1, 1).tolist()
        return cosines


class Shelf:
    """Loads one shelf's passages as hits for one query."""

    def __init__(self, db: Transaction, shelf: int, query: Query) -> None:
        self.hits: dict[int, Hit] = {}
        self._db, self._shelf, self._query = db, shelf, query
        prompt = query.prompt
        terms = {*prompt.terms, *prompt.identifiers}
        self.rarity = db.keywords.rarity(shelf, terms)
        # A term that the store has never seen still counts against a match, but not in full:
        # a question is rarely put in the words of its answer.
        weights = {
            term: self.rarity.weight(term)
            * (1 if term in self.rarity.counts else 0.7)
            / (2 if len(term) == 1 else 1)
            for term in terms
        }
        self._total = total = sum(weights.values()) or 1.0
        self.weights = {term: weights[term] / total for term in self.rarity.counts}
        self._terms = frozenset(self.weights)
        self._told = prompt.period.told if prompt.period else None
        self._telling: set[int] = set()
        self._rare = {
            t
            for t in prompt.identifiers
            if self.rarity.counts.get(t, 0) <= _MOST_USES_OF_RARE_IDENTIFIER
        }

    def by_keyword(self, most: int, terms: int) -> list[int]:
        return self._db.keywords.matches(self._shelf, self.rarity, most, terms=terms)

    def by_time(self, scope: int, most: int) -> list[int]:
        """Passages that tell of the prompt's period, or were said from its start on."""
        if not (period := self._query.prompt.period):
            return []
        passages = self._db.passages
        self._telling = set(passages.telling_of(scope, period.start, period.stop, most))
        return [*self._telling, *passages.said_between(scope, period.start, period.told[1], most)]

    def load(self, passages: Iterable[int]) -> list[Hit]:
        missing = set(passages) - self.hits.keys()
        return self._read(self._db.passages.each(missing)) if missing else []

    def load_neighbours(self, hits: list[Hit]) -> list[Hit]:
        neighbours = self._db.passages.next_to([hit.passage for hit in hits])
        return self._read([passage for passage in neighbours if passage.id not in self.hits])

    def typicality(self) -> dict[int, float]:
        """Each hit's mean likeness to all that are loaded, on the common scale."""
        passages = [hit.passage for hit in self.hits.values() if hit.level is not None]
        if len(passages) < _FEWEST_FOR_TYPICALITY:
            return {}
        vectors = unpack([passage.vector for passage in passages if passage.vector])
        likeness = map(self._query.scale.level, (vectors @ vectors.mean(axis=0)).tolist())
        return dict(zip((passage.id for passage in passages), likeness, strict=True))

    def _read(self, passages: list[PassageRecord]) -> list[Hit]:
        query, trusted = self._query, self._query.trusts_vectors
        blobs = {passage.id: passage.vector for passage in passages if passage.vector}
        cosines = dict(zip(blobs, query.cosines(list(blobs.values())), strict=False))
        hits = []
        for passage in passages:
            cosine = cosines.get(passage.id, 0.0)
            level = query.scale.level(cosine) if trusted and passage.id in cosines else None
            matched = self._terms.intersection(passage.terms.split())
            coverage = sum(map(self.weights.__getitem__, matched))
            exact = not self._rare.isdisjoint(matched)
            said_then = self._told is not None and self._told[0] <= passage.said_at <= self._told[1]
            timely = 2 if passage.id in self._telling else int(said_then)
            rarity = coverage * self._total
            hits.append(Hit(passage, cosine, level, matched, coverage, rarity, exact, timely))
            self.hits[passage.id] = hits[-1]
        return hits
