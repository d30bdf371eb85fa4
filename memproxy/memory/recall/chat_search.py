"""Gathers the past messages and summaries that may answer a prompt, and has them ranked."""

from collections.abc import Sequence

from memproxy.language.ranking import Hit, Passages, chance_of_an_answer, rank_passages
from memproxy.memory.recall.hits import FEW_TERMS, Query, Shelf
from memproxy.store.keywords import MOST_TERMS
from memproxy.store.passages import chat_shelf, fact_shelf
from memproxy.store.store import Transaction

CANDIDATES = 50
"""From each of vector and keyword search."""
CANDIDATES_IN_PERIOD = 100
"""More, if the prompt names a time."""
CANDIDATES_BY_FACT = 12
"""More: the messages whose facts bear on the prompt, and as many whose facts are like it."""
SEEDS = 10
"""The best candidates, whose neighbours are candidates too."""
FIRST_LOOK = 6
"""So many of each search's best are enough to tell whether any may be an answer."""


def search_chats(
    db: Transaction,
    scope: int,
    query: Query,
    *,
    other_than_chat: int | None = None,
    fusion: str = "score",
    candidates: int = CANDIDATES,
    also: Sequence[int] = (),
    narrow: bool = False,
) -> list[Hit]:
    """Hits, best first. Whether any is good enough is for the caller to say. A `narrow` search
    takes no more from each source than a first look does."""
    number, of_facts, best, terms = chat_shelf(scope), CANDIDATES_BY_FACT, SEEDS, MOST_TERMS
    if narrow:
        candidates, of_facts, best, terms = FIRST_LOOK, FIRST_LOOK, FIRST_LOOK, FEW_TERMS
    nearest = list if query.vector is None else db.nearest.chats(number, query.vector, candidates)
    shelf = Shelf(db, number, query)  # read while the index works, in its own process
    shelf.load([*shelf.by_time(scope, CANDIDATES_IN_PERIOD), *also])
    by_facts = db.passages.of_messages(_by_their_facts(db, scope, query, of_facts), most_of_each=3)
    shelf.load([*shelf.by_keyword(candidates, terms), *by_facts])
    shelf.load(nearest())

    def wanted() -> list[Hit]:
        return [hit for hit in shelf.hits.values() if hit.passage.conversation != other_than_chat]

    seeds = sorted(wanted(), key=lambda hit: hit.strength, reverse=True)[:best]
    shelf.load_neighbours(shelf.load_neighbours(seeds) + seeds[:4])
    return _ranked(db, shelf, wanted(), query, fusion)


def chance_at_first_look(db: Transaction, scope: int, query: Query, nearest: list[int]) -> float:
    """That `search_chats` would find an answer, for a fraction of its cost. `nearest` has the
    passages that are most like the prompt."""
    shelf = Shelf(db, chat_shelf(scope), query)
    hits = shelf.load([*shelf.by_keyword(FIRST_LOOK, FEW_TERMS), *nearest[:FIRST_LOOK]])
    return chance_of_an_answer(_ranked(db, shelf, hits, query), query.prompt)


def _ranked(
    db: Transaction, shelf: Shelf, hits: list[Hit], query: Query, fusion: str = "score"
) -> list[Hit]:
    messages, request = {hit.passage.message for hit in hits}, query.prompt.reading.as_request
    bearings = {} if request is None else db.bearings.best_by_message(messages, request)
    titles = db.conversations.titles({hit.passage.conversation for hit in hits})
    levels = _levels_of_facts(db, messages, query)
    found = Passages(hits, shelf.hits, shelf.weights, shelf.typicality(), bearings, levels, titles)
    return rank_passages(found, query.prompt, fusion)


def _by_their_facts(db: Transaction, scope: int, query: Query, most: int) -> list[int | None]:
    """What is said in passing drowns in its message's vector, but not in that of its fact."""
    facts: list[int] = []
    if (request := query.prompt.reading.as_request) is not None:
        facts += db.bearings.nearest(scope, request, most, True)
    if query.vector is not None:
        alike = db.nearest.facts(fact_shelf(scope), query.vector, most)
        facts += db.passages.owners(alike, "fact")
    return db.facts.messages_of(facts)


def _levels_of_facts(db: Transaction, messages: set[int | None], query: Query) -> dict[int, float]:
    vectors = db.passages.fact_vectors(messages)
    levels = map(query.scale.level, query.cosines([vector for _, vector in vectors]))
    return dict(sorted(zip((message for message, _ in vectors), levels, strict=False)))
