"""For a look back: the past messages that hold the answer, and what was settled after them."""

from collections.abc import Container, Iterator

from memproxy.language.excerpts import excerpt, of_answer
from memproxy.language.follow_ups import is_follow_up
from memproxy.language.labels import LOOKING_BACK
from memproxy.language.passages import Trait, cut
from memproxy.language.periods import Period
from memproxy.language.ranking import Hit, is_long_answer
from memproxy.language.terms import DATE_TERMS
from memproxy.memory.recall.advice import MIN_CHANCE_TO_OVERTAKE
from memproxy.memory.recall.draft import OUTCOME, Draft
from memproxy.memory.recall.fact_search import FoundFacts
from memproxy.store.records import FactRecord, MessageRecord

MIN_STRENGTH_OF_BEST = 0.2
"""In a small store, even the best passage may have nothing to do with the prompt."""
MIN_STRENGTH_IF_IN_DOUBT = 0.25
"""For each passage, if the prompt may not be a look back at all."""
MAX_SCORE_BELOW_BEST = 7.0
MAX_SCORE_BELOW_BEST_IF_PRIVATE = 1.5
MIN_STRENGTH_IF_PRIVATE, MIN_WORDS_IF_PRIVATE = 0.4, 0.3
"""A private passage goes if the prompt is on that matter, or asks for this very passage."""
MIN_HINT_IF_FOUND = 0.01
MOST_CHARACTERS = 3800
"""Once this much is chosen, no further passage is."""
MIN_CHANCE_FOR_A_FACT, MIN_BEARING_FOR_A_FACT = 0.3, 0.55
"""Either is enough."""
MIN_CHANCE_FOR_AN_OPEN_FACT = 0.15
"""For one that is not private, or is on the same matter as the prompt."""
MOST_FACTS = 1
MIN_CHANCE_OF_REUSE = 0.2
"""Below this, no long answer is sent."""
MIN_CHANCE_TO_OVERTAKE_A_MESSAGE = 0.2
"""It is higher than for advice, as a look back may be after the older words."""
MOST_CHATS_IN_RECAP = 30
_LONGEST_BARE_QUESTION = 60
_MOST_REPEATS = 4
_MOST_VALUES_OF_A_FACT = 3
_WRONG_ONCE_REVISED = ("decision", "plan", "project", "name", "home")
"""A message that told one of these is not sent after it has changed. Unless the prompt clearly
looks back, the same goes for every kind."""
AT_THAT_TIME, ANSWERS = "said at that time", "answers the question"


def add_passages(draft: Draft, hits: list[Hit], facts: FoundFacts) -> None:
    """`hits` are best first."""
    if not draft.prompt.looks_back:
        hits = [hit for hit in hits if hit.strength >= MIN_STRENGTH_IF_IN_DOUBT]
    hits = [hit for hit in hits if hit.exact or not _is_one_word(hit)]
    hits = [hit for hit in hits[:_MOST_REPEATS] if _is_new(draft, hit)] + hits[_MOST_REPEATS:]
    if all(hit.strength < MIN_STRENGTH_OF_BEST for hit in hits):
        hits = []
    best = max((hit.score for hit in hits), default=0.0)
    matters = _matters_asked_about(draft, hits)
    likely_sent = {hit.passage.message for hit in hits[: draft.budget.items // 2]}
    may_reuse = draft.prompt.reaches_for_an_answer >= MIN_CHANCE_OF_REUSE
    seen: set[int | None] = set()
    quoted: set[int | None] = set()
    for hit in _unless_sent_already(draft, hits):
        passage, size = hit.passage, sum(len(item.text) for item in draft.chosen.items)
        if not draft.budget.items or size >= MOST_CHARACTERS:
            break
        if hit.score < best - MAX_SCORE_BELOW_BEST and not hit.exact:
            continue
        if passage.summary:  # a chat's summary adds little to the chat's own words
            if passage.conversation not in quoted and draft.prompt.looks_back:
                draft.add_summary(hit)
        elif is_long_answer(passage) and not may_reuse:
            seen.add(passage.message)
        elif passage.message not in seen and (message := draft.db.messages.get(passage.message)):
            seen.add(message.id)
            if _is_wanted(draft, hit, message, best, matters) and _add(draft, hit, message):
                _add_decision(draft, message, facts.chances, always=not quoted)
                quoted.add(passage.conversation)
            else:
                _add_facts_instead(draft, message, facts.chances)
        if len(quoted) == 1:
            _add_facts(draft, facts, unless_in=likely_sent)
    _add_facts(draft, facts)


def add_identified(draft: Draft, hits: list[Hit]) -> None:
    """Whatever a prompt wants, the user's own words on the very same error code may help."""
    for hit in [hit for hit in hits if hit.exact][:3]:
        message = draft.db.messages.get(hit.passage.message)
        if message and message.role == "user" and not draft.policy.matters(message):
            _add(draft, hit, message)


def add_recap(draft: Draft, period: Period) -> None:
    """Each other conversation of that time, by its first question then. The longest first."""
    for message in draft.db.messages.first_questions(
        draft.request.scope, period.start, period.stop, draft.own_chat, MOST_CHATS_IN_RECAP
    ):
        if not draft.policy.matters(message):
            text = excerpt(message.text, *cut(message.text[:2000])[0], most_tokens=200)
            draft.add_message(message, text, AT_THAT_TIME, 0.0)


def _unless_sent_already(draft: Draft, hits: list[Hit]) -> Iterator[Hit]:
    """People paste one text into many chats. Once a copy has gone, the rest need no weighing."""
    sent: dict[tuple[str, int], Hit] = {}
    for hit in hits:
        earlier = sent.get(words := (hit.passage.terms, hit.passage.start))
        if not (earlier and _whole_text(draft, earlier) == _whole_text(draft, hit)):
            before = len(draft.chosen.items)
            yield hit
            if any(item.kind in ("message", "summary") for item in draft.chosen.items[before:]):
                sent[words] = hit


def _whole_text(draft: Draft, hit: Hit) -> str | None:
    db, passage = draft.db, hit.passage
    whole = db.messages.get(passage.message) or db.summaries.get(passage.summary)
    return whole.text if whole else None


def _is_one_word(hit: Hit) -> bool:
    """A bare "Noted." answers nothing. "What is a fjord?" does tell what was asked."""
    passage = hit.passage
    if hit.matched and Trait.ASKS in Trait(passage.traits):
        return False
    return passage.terms.count(" ") <= (DATE_TERMS if passage.message else 0)


def _is_new(draft: Draft, hit: Hit) -> bool:
    """This chat's own words, and the same question asked before, would set the bar too high."""
    message = draft.db.messages.get(hit.passage.message)
    if not message:
        return True
    is_own = any(text == message.text for _, text in draft.request.history)
    return not (is_own or _tells_nothing(message))


def _tells_nothing(message: MessageRecord) -> bool:
    """Out of its own chat, "and the second one?" does not. Nor does an earlier look back."""
    if message.role == "user" and message.text.endswith(("?", "？")) and is_follow_up(message.text):
        return True
    return message.want in LOOKING_BACK and len(message.text) < _LONGEST_BARE_QUESTION


def _matters_asked_about(draft: Draft, hits: list[Hit]) -> set[str]:
    """The private matter that the prompt is on, or that it hints at and its best answer is on."""
    reading = draft.prompt.reading
    best = draft.db.messages.get(hits[0].passage.message) if hits else None
    found = draft.policy.matters(best) if best else set()
    return {reading.matter, *(m for m in found if reading.matters.get(m, 0) >= MIN_HINT_IF_FOUND)}


def _is_wanted(
    draft: Draft, hit: Hit, message: MessageRecord, best: float, matters: set[str]
) -> bool:
    prompt, question = draft.prompt, draft.db.messages.question_of(message)
    if _tells_nothing(message):
        return False
    if draft.policy.matters(message) - matters:
        is_near_best = hit.score >= best - MAX_SCORE_BELOW_BEST_IF_PRIVATE
        is_meant = hit.score == best and hit.signs["words nearby"] >= MIN_WORDS_IF_PRIVATE
        is_close = is_near_best and hit.strength >= MIN_STRENGTH_IF_PRIVATE
        return prompt.looks_back and (is_meant or is_close)
    if prompt.about_past:
        return True
    facts = draft.db.facts.of_messages([question.id])
    if prompt.looks_back:
        facts = [fact for fact in facts if fact.kind in _WRONG_ONCE_REVISED]
    return not any(draft.was_replaced(fact) or _is_overtaken(draft, fact) for fact in facts)


def _is_overtaken(draft: Draft, fact: FactRecord) -> bool:
    least = MIN_CHANCE_TO_OVERTAKE_A_MESSAGE if draft.prompt.looks_back else MIN_CHANCE_TO_OVERTAKE
    return draft.is_overtaken(fact, least)


def _add(draft: Draft, hit: Hit, message: MessageRecord) -> bool:
    facts = draft.db.facts.of_messages([message.id])
    if len(facts) == 1 and not draft.prompt.about_past and facts[0].text == message.text:
        (fact,) = facts  # if that is over, the message has nothing to add to its outcome
        if fact.current_twin is None and (outcome := draft.outcome_of(fact)):
            return draft.add_fact(outcome, OUTCOME)
    take = of_answer if draft.prompt.reading.want == "reuse" else excerpt
    text = take(
        message.text, hit.passage.start, hit.passage.stop, draft.budget.tokens * 9 // 10 - 40
    )
    return draft.add_message(message, text, hit.reason, hit.cosine)


def _add_decision(
    draft: Draft, message: MessageRecord, chances: dict[int, float], always: bool
) -> None:
    """The latest thing that its chat settled after a message, if that may be on the subject."""
    facts = draft.db.facts.said_in(message.scope, message.site, message.conversation_ext)
    later = [
        fact
        for fact in facts
        if fact.kind == "decision" and fact.said_at >= message.created_at and not fact.matter
    ]
    for fact in later[-1:]:
        if (always or chances.get(fact.id, 0) >= 0.05) and fact.ever_held:
            now = draft.db.facts.current_in_slot(fact.scope, fact.family, fact.slot)
            draft.add_fact(now or fact, OUTCOME)


def _add_facts_instead(draft: Draft, message: MessageRecord, chances: dict[int, float]) -> None:
    """The rest of a message may be private or outdated, while the part that answers is neither."""
    for fact in draft.db.facts.of_messages([message.id]):
        answers = not fact.matter and chances.get(fact.id, 0) >= MIN_CHANCE_FOR_A_FACT
        if answers and fact.current_twin is not None and not _is_overtaken(draft, fact):
            draft.add_fact(fact, ANSWERS)


def _add_facts(draft: Draft, facts: FoundFacts, unless_in: Container[int | None] = ()) -> None:
    """`unless_in` has the messages that will bring their facts with them."""
    for fact, note in facts.ranked[:MOST_FACTS]:
        is_timely = fact.current or fact.ended == "expired" or draft.prompt.about_past
        comes_anyway = fact.message and fact.message in unless_in
        is_open = fact.matter in ("", draft.prompt.reading.matter)
        least = MIN_CHANCE_FOR_AN_OPEN_FACT if is_open else MIN_CHANCE_FOR_A_FACT
        fits = note.chance >= least or note.bearing >= MIN_BEARING_FOR_A_FACT
        if fits and is_timely and not comes_anyway:
            draft.add_fact(fact, ANSWERS)
        if fits and draft.prompt.about_past:
            for earlier in draft.db.facts.in_slot(fact, _MOST_VALUES_OF_A_FACT):
                if earlier.ever_held and earlier.said_at < fact.said_at:
                    draft.add_fact(earlier, ANSWERS)
    for hit in facts.saved_by_sites[:1]:
        if hit.strength >= 0.5:
            draft.add_summary(hit)
