"""Finds notes that a later one has overtaken, though that was not clear when they were said.

A request that both bear on shows that the two are on one subject.
"""

from collections.abc import Iterator
from functools import cache

from memproxy.language.ranking import Signs, chance_of_overtaking
from memproxy.language.terms import terms_of
from memproxy.memory.recall.fact_search import FoundFacts
from memproxy.store.records import FactRecord
from memproxy.store.store import Transaction

COST_OF_MISLEADING = 4.0
"""How much worse it is to send an outdated note than to leave out a useful one."""
MIN_CHANCE_IF_EXPIRED = 0.05
"""It is low, as a date that has passed is of little use beside later news on its subject."""
MOST_CHECKED = 10
"""The likeliest notes for the request. No others would be sent."""
MIN_SHARE_OF_ITS_CHANCE = 0.4
"""A later note that is of much less use for the request cannot stand in for the older."""
MIN_LIKENESS = 0.35
"""Of two notes' bearings. A pair with less is not weighed."""


def later_words(db: Transaction, found: FoundFacts, least: float) -> dict[int, FactRecord]:
    """By a fact's id, the note that has overtaken it, with at `least` that chance. The more a fact
    would help, the more certain that has to be."""
    weighed = [(chance_of_overtaking(signs), old, new) for old, new, signs in pairs(db, found)]
    instead = {}
    for chance, older, later in sorted(weighed, key=lambda each: each[0]):
        needed = max(least, found.chances[older.id] / COST_OF_MISLEADING)
        if chance >= (needed if older.current else MIN_CHANCE_IF_EXPIRED):
            instead[older.id] = later
    return instead


def pairs(db: Transaction, found: FoundFacts) -> Iterator[tuple[FactRecord, FactRecord, Signs]]:
    """An older note, a later one, and the signs that the later has overtaken it."""
    notes = {
        fact: note
        for fact, note in found.ranked
        if (fact.current or fact.ended == "expired") and fact.id in found.bearings
    }
    checked = list(filter(_may_be_overtaken, list(notes)[:MOST_CHECKED]))
    terms = cache(lambda fact: set(terms_of(fact.text)))
    for later, match in notes.items():
        likeness = {
            older: alike
            for older in checked
            if _may_follow(later, older)
            and match.chance >= MIN_SHARE_OF_ITS_CHANCE * notes[older].chance
            and (alike := float(found.bearings[older.id] @ found.bearings[later.id]))
            >= MIN_LIKENESS
        }
        has_history = bool(likeness) and len(db.facts.family(later.scope, later.family, 2)) > 1
        for older, alike in likeness.items():
            signs: Signs = {
                "always": 1,
                "bear alike": alike,
                "below the likest": max(likeness.values()) - alike,
                "bears less": max(notes[older].bearing - match.bearing, 0),
                "suspected": older.revised_by == later.uid,
                "tells of a change": later.is_change,
                "the older tells of one": older.is_change,
                "has replaced another": has_history,
                "of one kind": older.kind == later.kind,
                "of one chat": older.conversation_ext == later.conversation_ext,
                "share a word": not terms(older).isdisjoint(terms(later)),
            }
            yield older, later, signs


def _may_follow(later: FactRecord, older: FactRecord) -> bool:
    """Tastes all bear alike, so for those that is no sign unless a change was suspected."""
    is_later = later.current and older.said_at < later.said_at
    return is_later and (older.kind != "taste" or older.revised_by == later.uid)


def _may_be_overtaken(fact: FactRecord) -> bool:
    return not (fact.kind in ("allergy", "diet") or fact.by_user or fact.pinned)
