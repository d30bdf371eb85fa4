"""A block in the making, with the rules that hold for whatever recall puts in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memproxy.language.ranking import Hit
from memproxy.language.statement import referent_of
from memproxy.memory.privacy.policy import Policy
from memproxy.memory.recall.branch import Branch
from memproxy.memory.recall.fact_search import FoundFacts
from memproxy.memory.recall.hits import Query
from memproxy.memory.recall.later_words import LaterWords
from memproxy.memory.recall.selection import Selection, whole_block
from memproxy.model import Kind, Restriction
from memproxy.settings import Settings
from memproxy.store.records import ChatRecord, FactRecord, MessageRecord
from memproxy.store.store import Transaction

OUTCOME = "what came of it"
MOST_HELD_BACK = 4
MIN_CHANCE_OF_OUTCOME, MIN_SHARE_OF_AN_OUTCOME = 0.02, 0.15
MIN_LIKENESS_TO_DISMISSED = 0.45
"""An item stays away from prompts that are this like one for which it was of no use."""


@dataclass(frozen=True)
class RecallRequest:
    """Everything about one prompt that decides its block."""

    scope: int
    site: str | None
    query: Query
    chat: ChatRecord | None
    branch: Branch
    limit: int
    floor: float | None
    history: Sequence[tuple[str, str]] = ()


class Draft:
    def __init__(self, db: Transaction, settings: Settings, request: RecallRequest) -> None:
        self.db, self.settings, self.request = db, settings, request
        self.prompt = request.query.prompt
        self.policy = Policy(db, settings, request.scope, request.site, self.prompt.looks_back)
        self.chosen = Selection(db, self.policy, request.query, request.floor)
        self.budget = whole_block(request.limit, settings.token_budget)
        self.own_chat = request.chat.id if request.chat else 0
        self.notices: list[str] = []
        self.held_back: dict[str, Restriction] = {}
        self.in_profile: set[int] = set()
        """Facts that go with this message anyway, as its profile."""
        self.chances: dict[int, float] | None = None
        """Once facts have been searched for, the chance of each that it would change the answer."""
        self.later_words = LaterWords(db, FoundFacts())
        self._overtaken: set[int] = set()
        """Facts in whose place a later one has been taken."""

    def latest(self, fact: FactRecord, least: float) -> FactRecord:
        """The fact itself, or the note that has overtaken it with at `least` that chance."""
        while later := self.later_words.instead_of(fact, least):
            self._overtaken.add(fact.id)
            fact = later
        return fact

    def is_overtaken(self, fact: FactRecord, least: float) -> bool:
        return fact.id in self._overtaken or self.latest(fact, least) is not fact

    def is_there(self, fact: FactRecord) -> bool:
        """Whether the site has it already: from this block, an earlier one or the chat itself."""
        chat = self.request.chat
        is_own = chat and (fact.site, fact.conversation_ext) == (chat.site, chat.ext)
        return bool(is_own) or self.chosen.has(fact)

    def add_fact(self, fact: FactRecord, reason: str) -> bool:
        """One that was or may have been revised goes with its outcome, or not at all."""
        kind: Kind = "profile" if fact.id in self.in_profile else "fact"
        if self.is_there(fact):
            return False
        if not self.policy.allows_fact(fact):
            self.hold_back(fact)
        elif kind == "fact" and fact.uid in self._dismissed:
            self.hold_back(fact, "not useful")
        elif self._add_outcomes([fact], fact.matter):
            return self.chosen.fact(fact, self.budget, reason, kind)
        return False

    def hold_back(self, fact: FactRecord, why: Restriction = "private") -> None:
        """Note it for the user. If the policy forbids it, that is the reason given."""
        is_news = fact.current and fact.scope == self.request.scope and not self.is_there(fact)
        if is_news and len(self.held_back) < MOST_HELD_BACK:
            why = why if self.policy.allows_fact(fact) else self.policy.why_not(fact)
            self.held_back.setdefault(fact.uid, why)

    def add_message(self, message: MessageRecord, text: str, reason: str, cosine: float) -> bool:
        """The same holds for a passage, and for an answer to one."""
        if f"m{message.id}" in self._dismissed or self.policy.message(message, text) is None:
            return False
        question = self.db.messages.question_of(message)
        facts = self.db.facts.of_messages([question.id])
        if any(fact.uid in self._dismissed for fact in facts):
            return False
        if not self._add_outcomes(facts, question.matter):
            return False
        return self.chosen.message(message, text, self.budget, reason, cosine)

    def add_summary(self, hit: Hit) -> bool:
        summary = self.db.summaries.get(hit.passage.summary)
        if not summary or summary.conversation == self.own_chat:
            return False
        if f"s{summary.id}" in self._dismissed or self.policy.matters(summary):
            return False
        text = summary.text[hit.passage.start : hit.passage.stop] if summary.ext else summary.text
        return self.chosen.summary(summary, text, self.budget, hit.reason)

    def _add_outcomes(self, facts: list[FactRecord], matter: str) -> bool:
        """False if one cannot go along, as a private one cannot with what is not private."""
        outcomes = [outcome for fact in facts if (outcome := self.outcome_of(fact))]
        missing = [fact for fact in outcomes if not self.is_there(fact)]
        if any(fact.matter and not matter for fact in missing) or len(missing) >= self.budget.items:
            return not missing
        return all(
            self.chosen.fact(
                fact, self.budget, OUTCOME, "profile" if fact.id in self.in_profile else "fact"
            )
            or self.is_there(fact)
            for fact in missing
        )

    def was_replaced(self, fact: FactRecord) -> bool:
        """A plan that was put off has been replaced, even once its own date has passed."""
        if fact.ended == "expired" and fact.current_twin is None:
            return self.db.facts.is_replaced(fact.id)
        return fact.current_twin is None and not fact.ended

    def outcome_of(self, fact: FactRecord) -> FactRecord | None:
        """The current fact that has replaced this one, or may have."""
        facts = self.db.facts
        if self.was_replaced(fact):
            successors = facts.family(fact.scope, fact.family, most=20)
            in_slot = facts.current_in_slot(fact.scope, fact.family, fact.slot)
            return in_slot or next((each for each in successors if each.current), None)
        newer = facts.with_uid(fact.revised_by) if fact.revised_by and not fact.ended else None
        if newer is None or self._is_beside_the_point(newer, fact):
            return None
        return facts.current_in_slot(newer.scope, newer.family, newer.slot)

    def _is_beside_the_point(self, newer: FactRecord, older: FactRecord) -> bool:
        """A fact that was suspected of revising another did not, if a request that calls for the
        older has no use for it. One such as "that fell through" is of no use alone."""
        if self.chances is None or (referent_of(newer.text) and newer.is_change):
            return False
        least = max(MIN_SHARE_OF_AN_OUTCOME * self.chances.get(older.id, 0), MIN_CHANCE_OF_OUTCOME)
        return self.chances.get(newer.id, 0) < least

    @cached_property
    def _dismissed(self) -> set[str]:
        query = self.request.query
        dismissals = self.db.dismissals.in_scope(self.request.scope)
        cosines = query.cosines([vector for _, vector in dismissals])
        return {
            item
            for (item, _), cosine in zip(dismissals, cosines, strict=False)
            if query.scale.level(cosine) >= MIN_LIKENESS_TO_DISMISSED
        }
