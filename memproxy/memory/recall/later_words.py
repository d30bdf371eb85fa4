"""Finds notes that a later one has overtaken, though that was not clear when they were said.

A request that both bear on shows that the two are on one subject.
"""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from memproxy.language.ranking import Signs, chance_of_overtaking
from memproxy.language.terms import terms_of
from memproxy.memory.recall.fact_search import FoundFacts
from memproxy.store.embedders import Vectors
from memproxy.store.records import FactRecord
from memproxy.store.store import Transaction

COST_OF_MISLEADING = 4.0
"""How much worse it is to send an outdated note than to leave out a useful one."""
MIN_CHANCE_IF_EXPIRED = 0.05
"""It is low, as a date that has passed is of little use beside later news on its subject."""
MOST_RIVALS = 10
"""A later note may follow on any of the likeliest notes for the request, but only on one."""
MIN_SHARE_OF_ITS_CHANCE = 0.4
"""A later note that is of much less use for the request cannot stand in for the older."""
MIN_LIKENESS = 0.35
"""Of two notes' bearings. A pair with less is not weighed."""


class LaterWords:
    """For the notes that one request has found. A note is weighed only when it is asked about."""

    def __init__(self, db: Transaction, found: FoundFacts) -> None:
        self._db, self._found = db, found
        self._notes = notes = [
            (fact, note)
            for fact, note in found.ranked
            if (fact.current or fact.ended == "expired") and fact.id in found.bearings
        ]
        self._places = {fact.id: place for place, (fact, _) in enumerate(self._notes)}
        self._likeliest: dict[int, tuple[float, FactRecord | None]] = {}
        self._terms = cache(lambda place: set(terms_of(notes[place][0].text)))
        self._has_history = cache(lambda family, scope: len(db.facts.family(scope, family, 2)) > 1)

    def instead_of(self, older: FactRecord, least: float) -> FactRecord | None:
        """The note that has overtaken it, with at `least` that chance. The more the older would
        help, the more certain that has to be."""
        if older.id not in self._likeliest:
            weighed = [(chance_of_overtaking(signs), later) for later, signs in self.after(older)]
            self._likeliest[older.id] = max(weighed, key=lambda pair: pair[0], default=(0.0, None))
        chance, later = self._likeliest[older.id]
        needed = max(least, self._found.chances.get(older.id, 0) / COST_OF_MISLEADING)
        return later if chance >= (needed if older.current else MIN_CHANCE_IF_EXPIRED) else None

    def after(self, older: FactRecord) -> Iterator[tuple[FactRecord, Signs]]:
        """Each note that may have overtaken it, with the signs that it has."""
        if (old := self._places.get(older.id)) is None:
            return
        for new in np.flatnonzero(self._likeness[old] >= MIN_LIKENESS).tolist():
            if not self._may_follow(new, old):
                continue
            (later, match), alike = self._notes[new], float(self._likeness[old, new])
            likelier = np.flatnonzero(self._likeness[new, :MOST_RIVALS] > alike).tolist()
            rivals = [self._likeness[new, p] for p in likelier if self._may_follow(new, p)]
            signs: Signs = {
                "always": 1,
                "bear alike": alike,
                "below the likest": float(max(rivals, default=alike)) - alike,
                "bears less": max(self._notes[old][1].bearing - match.bearing, 0),
                "suspected": older.revised_by == later.uid,
                "tells of a change": later.is_change,
                "the older tells of one": older.is_change,
                "has replaced another": self._has_history(later.family, later.scope),
                "of one kind": older.kind == later.kind,
                "of one chat": older.conversation_ext == later.conversation_ext,
                "share a word": not self._terms(old).isdisjoint(self._terms(new)),
            }
            yield later, signs

    @cached_property
    def _likeness(self) -> Vectors:
        bearings = np.stack([self._found.bearings[fact.id] for fact, _ in self._notes])
        return np.asarray(bearings @ bearings.T)

    def _may_follow(self, new: int, old: int) -> bool:
        """Tastes all bear alike, so for those that is no sign unless a change was suspected."""
        (later, match), (older, its_match) = self._notes[new], self._notes[old]
        return (
            later.current
            and older.said_at < later.said_at
            and match.chance >= MIN_SHARE_OF_ITS_CHANCE * its_match.chance
            and not (older.kind in ("allergy", "diet") or older.by_user or older.pinned)
            and (older.kind != "taste" or older.revised_by == later.uid)
        )
