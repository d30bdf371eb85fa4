"""Compares a new statement with the few facts nearest to it: does one replace the other?"""

from dataclasses import dataclass, field, replace

from memproxy.language.labels import INSTRUCTIONS
from memproxy.language.ranking import chance_of_a_change, change_signs
from memproxy.language.reader import Meaning, Reader, Vectors
from memproxy.language.statement import NOTE, UNKEYED, Statement, note, referent_of
from memproxy.language.terms import terms_of
from memproxy.store.passages import fact_shelf
from memproxy.store.records import FactRecord, FactSource
from memproxy.store.store import Transaction

MIN_CHANCE_TO_REPLACE = 0.75
MIN_CHANCE_TO_DOUBT = 0.35
"""Between the two, both facts stay, and recall weighs them again for each request."""
MIN_CHANCE_TO_TAKE_A_SLOT = 0.3
"""A second job or home takes the place of the first unless the reader gives that less."""
MOST_COMPARED, MOST_COMPARED_WITH_A_CHANGE = 2, 4
MIN_FIT = 0.15
_NEAREST = 12


@dataclass(frozen=True)
class Rival:
    """A fact that a statement may follow on."""

    fact: FactRecord
    fit: float
    """The product of its bearing and the statement's `Meaning.as_change`."""
    likeness: float
    """That of the two bearings."""


@dataclass
class Comparison:
    """A statement, and what it does to the facts that are there."""

    statement: Statement
    bearing: Vectors
    replaces: list[FactRecord] = field(default_factory=list)
    """Also a fact that was said later, and so replaces the statement."""
    doubts: list[FactRecord] = field(default_factory=list)


def rivals(
    db: Transaction, statement: Statement, meaning: Meaning, source: FactSource
) -> list[Rival]:
    """The facts from other messages that held when it was said, and are most likely to be on the
    same subject."""
    terms, shelf = set(terms_of(statement.text)), fact_shelf(source.scope)
    by_words = db.keywords.matches(shelf, db.keywords.rarity(shelf, terms), _NEAREST)
    same_chat = db.facts.said_in(source.scope, source.site or "", source.conversation_ext or "")
    in_slot = db.facts.current_in_slot(source.scope, statement.family, statement.slot)
    ids = {
        *db.bearings.nearest(source.scope, meaning.as_change, _NEAREST, with_history=False),
        *db.bearings.nearest(source.scope, meaning.as_change, _NEAREST // 2, with_history=True),
        *db.passages.owners(by_words, "fact"),
        *(fact.id for fact in [*same_chat[-_NEAREST:], in_slot] if fact),
    }
    fits = {
        fact: (float(bearing @ meaning.as_change), float(bearing @ meaning.bearing))
        for fact, bearing in db.bearings.of(ids).items()
    }

    def nearness(rival: Rival) -> float:
        score = rival.fit + 0.05 * min(len(terms.intersection(terms_of(rival.fact.text))), 2)
        score += 0.1 if rival.fact.conversation_ext == source.conversation_ext else 0
        return score + (1 if _shares_slot(statement, rival.fact) else 0)

    others = [
        Rival(fact, *fits.get(fact.id, (MIN_FIT, 0.5)))
        for fact in db.facts.each(ids)
        if _held_at(fact, source.said_at)
        and (fact.message is None or fact.message != source.message)
    ]
    most = MOST_COMPARED_WITH_A_CHANGE if statement.is_change else MOST_COMPARED
    nearest = sorted(others, key=nearness, reverse=True)[:most]
    return [rival for rival in nearest if nearness(rival) >= MIN_FIT]


def compare(
    reader: Reader,
    statement: Statement,
    meaning: Meaning,
    source: FactSource,
    nearest: list[Rival],
    spares_users_choices: bool = False,
) -> Comparison:
    """This runs the model, so no transaction should be open."""

    def chances(rival: Rival) -> tuple[float, float]:
        """That one replaces the other: by the reader alone, and with all signs weighed."""
        older, newer, fit = rival.fact.statement(), statement, rival.fit
        if rival.fact.said_at > source.said_at:
            older, newer = newer, older
            fit = float(reader.meaning(newer.text).as_change @ meaning.bearing)
        replaces = reader.relation(older.text, newer.text)["replaces"]
        best_fit = max(fit, *(other.fit for other in nearest))
        signs = change_signs(older, newer, replaces, fit, best_fit, rival.likeness)
        return replaces, chance_of_a_change(signs)

    result = Comparison(statement, meaning.bearing)
    asked = [rival for rival in nearest if _is_for_the_reader(statement, rival.fact, source)]
    for rival in asked:
        fact, (replaces, chance) = rival.fact, chances(rival)
        is_spared = spares_users_choices and fact.by_user
        if _shares_slot(statement, fact):
            may_be_two = statement.kind in ("job", "employer", "home")
            if is_spared or (may_be_two and replaces < MIN_CHANCE_TO_TAKE_A_SLOT):
                result.statement = _unkeyed(statement)
        elif chance >= MIN_CHANCE_TO_REPLACE and not (is_spared or _is_too_vital(fact, statement)):
            result.replaces.append(fact)
        elif chance >= MIN_CHANCE_TO_DOUBT:
            result.doubts.append(fact)
    return result


def _held_at(fact: FactRecord, moment: float) -> bool:
    """An import reads a postponement long after the old date has passed."""
    return fact.current or (fact.ended == "expired" and (fact.expires_at or 0) > moment)


def _shares_slot(statement: Statement, fact: FactRecord) -> bool:
    return (fact.family, fact.slot) == (statement.family, statement.slot)


def _is_for_the_reader(statement: Statement, fact: FactRecord, source: FactSource) -> bool:
    if _shares_slot(statement, fact):
        return fact.normal != statement.normal
    return not _keys_decide(statement, fact) and _may_replace(statement, fact, source)


def _keys_decide(statement: Statement, fact: FactRecord) -> bool:
    """Where both have keys, as two allergies or a home and a past employer do, those say whether
    they conflict. A diet, a condition or a project can also give way to one with another key."""
    if statement.key in UNKEYED or fact.key in UNKEYED:
        return False
    is_open = {statement.kind, fact.kind} <= {"diet", "health", "project", "goal", "setup"}
    return fact.family == statement.family or not is_open


def _may_replace(statement: Statement, fact: FactRecord, source: FactSource) -> bool:
    """Without a word of change, only a like statement does, and tastes stand side by side. A choice
    in another chat has to be on the same subject."""
    if fact.kind in INSTRUCTIONS and statement.kind not in INSTRUCTIONS:
        return False
    if fact.conversation_ext == source.conversation_ext:
        return True
    if referent_of(statement.text) and referent_of(fact.text):
        return not set(terms_of(statement.text)).isdisjoint(terms_of(fact.text))
    if statement.is_change or (fact.is_change and fact.said_at > source.said_at):
        return True
    return statement.kind == fact.kind != "taste" and not referent_of(statement.text)


def _is_too_vital(fact: FactRecord, statement: Statement) -> bool:
    """To drop an allergy by mistake could do harm, so only words on that allergy end it."""
    return fact.kind == "allergy" and not (
        statement.kind == "allergy" or set(fact.normal.split()) <= set(terms_of(statement.text))
    )


def _unkeyed(statement: Statement) -> Statement:
    plain = note(statement.text)
    return replace(statement, key=NOTE, value=plain.value, family=plain.family, slot="", ends=None)
