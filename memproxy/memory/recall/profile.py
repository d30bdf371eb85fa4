"""Who the user is: in a few lines for each new chat, and in full when they ask."""

from collections.abc import Iterator
from functools import cache
from itertools import islice, zip_longest

from memproxy import block
from memproxy.memory.recall.draft import Draft
from memproxy.memory.recall.selection import ITEM_TOKENS
from memproxy.store.records import FactRecord

PROFILE_TOKENS = 150
_MOST_OF_A_KIND = 20
_PLACES = (
    *("name", "style", "job", "style", "home", "family"),
    *("style", "employer", "family", "pet", "age", "origin"),
)
"""The kind of fact that gets each place in the profile, while there is room."""
_WHOLE_PICTURE = (
    *("name", "job", "home", "family", "project", "employer", "allergy", "diet", "pet", "taste"),
    *("goal", "setup", "style", "about", "age", "origin", "plan", "decision", "rule", "event"),
)


def profile_facts(draft: Draft) -> list[FactRecord]:
    """It does not depend on the prompt."""
    fitting, tokens = list[FactRecord](), PROFILE_TOKENS
    most = max(draft.request.limit * 6 // 10, 1)
    for fact in _in_turn(draft):
        together = [
            f for f in dict.fromkeys([fact, draft.outcome_of(fact)]) if f and f not in fitting
        ]
        headings = {f.category for f in together} - {f.category for f in fitting}
        cost = sum(block.count_tokens(f.text) + ITEM_TOKENS for f in together)
        cost += sum(block.count_tokens(block.HEADINGS.get(name, name)) + 1 for name in headings)
        may_go = all(draft.policy.allows_fact(f) and (f.pinned or not f.matter) for f in together)
        if may_go and cost <= tokens and len(fitting) + len(together) <= most:
            fitting += together
            tokens -= cost
        if len(fitting) == most or tokens <= ITEM_TOKENS:
            break
    return fitting


def _in_turn(draft: Draft) -> Iterator[FactRecord]:
    """Pinned facts, the best for each place, and what the user added. Only what is asked for is
    read, as the profile is often full before the last place."""
    facts, scope = draft.db.facts, draft.request.scope
    yield from sorted(facts.pinned(scope, most=50), key=lambda fact: -fact.said_at)
    left = cache(lambda kind: _best_first(draft, kind))
    for kind in _PLACES:
        yield from islice(left(kind), 1)
    identity = facts.newest_in_category(scope, "identity", _MOST_OF_A_KIND)
    yield from (fact for fact in identity if fact.by_user and not fact.matter)


def add_whole_picture(draft: Draft) -> None:
    """The best of each kind, then the second best, as far as the block goes."""
    for facts in zip_longest(*(_best_first(draft, kind) for kind in _WHOLE_PICTURE)):
        for fact in filter(None, facts):
            draft.add_fact(fact, "about you")


def _best_first(draft: Draft, kind: str) -> Iterator[FactRecord]:
    return draft.db.facts.lasting_of_kind(draft.request.scope, kind, _MOST_OF_A_KIND)
