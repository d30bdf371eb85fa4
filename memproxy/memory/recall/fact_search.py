"""Gathers the facts that may bear on a prompt, and has them ranked."""

from dataclasses import dataclass, field
from functools import cached_property

from memproxy.language.ranking import SAFETY_KINDS, Hit, NoteMatch, rank_notes
from memproxy.memory.recall.hits import Query, Shelf
from memproxy.store.embedders import Vectors
from memproxy.store.passages import chat_shelf, fact_shelf
from memproxy.store.records import FactRecord
from memproxy.store.store import Transaction

BY_BEARING, BY_MEANING, BY_KEYWORD, BY_MESSAGE, OF_EACH_SAFETY_KIND = 24, 8, 8, 12, 20
"""How many candidates each search gives."""
MIN_BEARING_IF_VITAL = 0.2
"""An allergy, a diet or a condition with this much is a candidate, however many others are."""


@dataclass(frozen=True)
class FoundFacts:
    ranked: list[tuple[FactRecord, NoteMatch]] = field(default_factory=list)
    """The likeliest first."""
    bearings: dict[int, Vectors] = field(default_factory=dict)
    saved_by_sites: list[Hit] = field(default_factory=list)
    """Lines of the memories that sites saved themselves, the strongest first."""
    like_passages: list[int] = field(default_factory=list)
    """Those of chats, which were looked up for their facts. The likest first."""

    @cached_property
    def chances(self) -> dict[int, float]:
        """By a fact's id, the chance that it would change the answer."""
        return {fact.id: note.chance for fact, note in self.ranked}


def search_facts(db: Transaction, scope: int, query: Query) -> FoundFacts:
    """What no longer holds is among them only if the prompt looks back."""
    prompt, number = query.prompt, fact_shelf(scope)
    shelf, request = Shelf(db, number, query), prompt.reading.as_request
    if not shelf.rarity.total or query.vector is None or request is None:
        return FoundFacts()
    find_like_passages = db.nearest.chats(chat_shelf(scope), query.vector, BY_MESSAGE)
    shelf.load([*db.nearest.facts(number, query.vector, BY_MEANING), *shelf.by_keyword(BY_KEYWORD)])
    for_safety = db.bearings.of(db.facts.ids_of_kinds(scope, SAFETY_KINDS, OF_EACH_SAFETY_KIND))
    by_bearing = db.bearings.nearest(scope, request, BY_BEARING, prompt.looks_back)
    like_passages = find_like_passages()
    ids = {
        *by_bearing,
        *(fact for fact, vector in for_safety.items() if vector @ request >= MIN_BEARING_IF_VITAL),
        *(hit.passage.fact for hit in shelf.hits.values() if hit.passage.fact),
        *(f.id for f in db.facts.of_messages(p.message for p in db.passages.each(like_passages))),
    }
    facts = [
        fact
        for fact in db.facts.each(ids)
        if fact.scope == scope
        and (fact.current or (prompt.looks_back and fact.ever_held and not fact.current_twin))
    ]
    shelf.load(db.passages.of_facts(ids))
    hits = sorted(shelf.hits.values(), key=lambda hit: hit.strength)
    best_hits = {hit.passage.fact: hit for hit in hits}
    vectors = db.bearings.of(ids)
    bearings = {fact: float(vector @ request) for fact, vector in vectors.items()}
    sources = db.passages.opening_vectors(fact.message for fact in facts)
    cosines = query.cosines(list(sources.values()))
    levels = dict(zip(sources, map(query.scale.level, cosines), strict=True))
    notes = [
        NoteMatch(
            kind=fact.kind,
            bearing=bearings.get(fact.id, 0),
            hit=(hit := best_hits.get(fact.id)),
            source_level=levels.get(fact.message or 0, (hit and hit.level) or 0),
            chat=fact.conversation_ext,
            is_sure=fact.is_sure,
        )
        for fact in facts
    ]
    rank_notes(notes, prompt, stored=shelf.rarity.total)
    return FoundFacts(
        sorted(zip(facts, notes, strict=True), key=lambda pair: -pair[1].chance),
        vectors,
        [hit for hit in reversed(hits) if hit.passage.summary],
        like_passages,
    )
