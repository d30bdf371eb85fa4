"""Gathers the facts that may bear on a prompt, and has them ranked."""

from dataclasses import dataclass, field
from functools import cached_property
from heapq import nlargest

from memproxy.language.ranking import Hit, NoteMatch, rank_notes
from memproxy.memory.recall.hits import FEW_TERMS, Query, Shelf
from memproxy.store.embedders import Vectors
from memproxy.store.passages import chat_shelf, fact_shelf
from memproxy.store.records import FactRecord
from memproxy.store.store import Transaction

BY_BEARING, BY_MEANING, BY_KEYWORD, BY_MESSAGE, OF_EACH_SAFETY_KIND = 18, 8, 8, 12, 20
"""How many candidates each search gives."""
SURELY_A_TASK, TIMES_FEWER_FOR_A_TASK = 0.7, 3
"""A self-contained task gets one note at most, and only one that stands out."""
MIN_BEARING_IF_VITAL = 0.15
"""An allergy, a diet or a condition with this much is a candidate, whatever else bears more."""
MOST_VITAL = {"allergy": 12, "diet": 4, "health": 4}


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
    is_task = prompt.chance("task") >= SURELY_A_TASK
    fewer = TIMES_FEWER_FOR_A_TASK if is_task else 1
    find_like_passages = db.nearest.chats(chat_shelf(scope), query.vector, BY_MESSAGE)
    by_meaning = [] if is_task else db.nearest.facts(number, query.vector, BY_MEANING)
    by_words = shelf.by_keyword(BY_KEYWORD // fewer, FEW_TERMS)
    for_safety = _for_safety(db, scope, request)
    by_bearing = db.bearings.nearest(scope, request, BY_BEARING // fewer, prompt.looks_back)
    like_passages = find_like_passages()
    ids = {
        *by_bearing,
        *for_safety,
        *db.passages.owners([*by_meaning, *by_words], "fact"),
        *db.facts.ids_of_messages(
            db.passages.owners(like_passages[: len(like_passages) // fewer], "message")
        ),
    }
    facts = [
        fact
        for fact in db.facts.each(ids)
        if fact.scope == scope
        and (fact.current or (prompt.looks_back and fact.ever_held and not fact.current_twin))
    ]
    shelf.load([*by_meaning, *by_words, *db.passages.of_facts(ids)])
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


def _for_safety(db: Transaction, scope: int, request: Vectors) -> list[int]:
    found: list[int] = []
    for kind, most in MOST_VITAL.items():
        bearings = db.bearings.of(db.facts.ids_of_kinds(scope, [kind], OF_EACH_SAFETY_KIND))
        best = nlargest(most, ((float(each @ request), fact) for fact, each in bearings.items()))
        found += [fact for bearing, fact in best if bearing >= MIN_BEARING_IF_VITAL]
    return found
