"""For a request: the few notes that bear on it, those that matter for safety first."""

from memproxy.language.labels import INSTRUCTIONS
from memproxy.language.ranking import SAFETY_KINDS, NoteMatch
from memproxy.memory.recall.draft import Draft
from memproxy.memory.recall.fact_search import FoundFacts
from memproxy.store.records import FactRecord

MOST_NOTES = 8
"""Allergies and diets come on top of these."""
MIN_CHANCE_OF_ADVICE = 0.5
"""A prompt with less is a self-contained task or a remark, and gets one note at most."""
MIN_CHANCE_TO_BEGIN = 0.1
MIN_CHANCE = 0.04
"""Once one note has passed. The receiving model judges relevance far better than we do."""
MIN_CHANCE_FOR_A_TASK = 0.3
MIN_CHANCE_TO_OVERTAKE = 0.04
LONGEST_BARE_REQUEST = 200
"""In characters. A longer one brings its own context, as does one with a mention, and a task needs
none, so for those a note has to be on their subject too."""
MIN_LIKENESS_OF_SUBJECT = 0.35
MIN_BEARING_OFF_THE_SUBJECT = 0.6
"""This much does in place of that."""
MIN_BEARING_FOR_SAFETY = 0.3
MIN_BEARING_FOR_SAFETY_IN_A_TASK = 0.4
MORE_LEEWAY_ONCE_ONE_BEARS = 0.15
"""A list of allergies that lacks one reads as if that were safe."""
MIN_FIT_OF_A_RULE = 0.4
"""Its bearing and its likeness together."""
MIN_LIKENESS_OF_A_RULE = 0.18
MIN_CHANCE_OF_A_RULE = 0.03
MIN_BEARING_OF_HEALTH = 0.46
MIN_HINT_OF_A_MATTER = 0.15
MIN_BEARING_IF_UNHINTED = 0.6
"""With this much, a request is on a private note though it does not sound private itself."""
MIN_STRENGTHS_OF_SAVED = 0.15, 0.3
"""For the first and the second line of what sites saved themselves."""
BEARS, SAFETY = "bears on the request", "may matter for safety"


def add_for_safety(draft: Draft, found: FoundFacts) -> None:
    may_want_advice = draft.prompt.chance("advice") >= MIN_CHANCE_OF_ADVICE / 2
    least = MIN_BEARING_FOR_SAFETY if may_want_advice else MIN_BEARING_FOR_SAFETY_IN_A_TASK
    vital = [(f, note) for f, note in found.ranked if f.current and f.kind in ("allergy", "diet")]
    one_bears = any(note.bearing >= least for _, note in vital)
    for fact, note in vital if one_bears else ():
        if draft.budget.items and note.bearing >= least - MORE_LEEWAY_ONCE_ONE_BEARS:
            draft.add_fact(fact, SAFETY)


def add_notes(draft: Draft, found: FoundFacts, has_mentions: bool) -> None:
    discreet = {fact.id for fact, note in found.ranked if _is_discreet(draft, fact, note)}
    for fact, note in found.ranked[:2]:
        if note.chance >= MIN_CHANCE_FOR_A_TASK and fact.id not in discreet:
            draft.hold_back(fact)
    ranked = [
        (fact, note)
        for fact, note in found.ranked
        if fact.current and fact.id in discreet and not draft.chosen.holds(fact)
    ]
    rules = [p for p in ranked if _is_rule_on_it(*p) and p[0].id not in draft.in_profile][:1]
    if draft.prompt.chance("advice") < MIN_CHANCE_OF_ADVICE:
        best = [pair for pair in ranked[:1] if pair[1].chance >= MIN_CHANCE_FOR_A_TASK]
        sure = [pair for pair in best + rules if pair[0].is_sure and _clearly_bears(pair[1])]
        _add(draft, sure, discreet, most=1)
        return
    begins = ranked and ranked[0][1].chance >= MIN_CHANCE_TO_BEGIN
    if has_mentions or len(draft.prompt.text) > LONGEST_BARE_REQUEST:
        begins = begins and any(_clearly_bears(note) for _, note in ranked[:2])
    likely = [pair for pair in ranked if begins and pair[1].chance >= MIN_CHANCE]
    _add(draft, likely[:2] + rules + likely[2:], discreet, MOST_NOTES)
    for hit, least in zip(found.saved_by_sites, MIN_STRENGTHS_OF_SAVED, strict=False):
        if hit.strength >= least:
            draft.add_summary(hit)


def _add(
    draft: Draft, notes: list[tuple[FactRecord, NoteMatch]], discreet: set[int], most: int
) -> None:
    """One that was sent before takes its place too, or each turn would scrape a little lower."""
    for older, _ in notes:
        if not (most and draft.budget.items):
            return
        fact = draft.latest(older, MIN_CHANCE_TO_OVERTAKE)
        if fact.id in discreet and not draft.chosen.holds(fact):
            took_a_place = draft.is_there(fact) or draft.add_fact(fact, BEARS)
            if took_a_place and fact.id not in draft.in_profile:
                most -= 1


def _clearly_bears(note: NoteMatch) -> bool:
    is_on_subject = max(note.signs["meaning"], note.source_level) >= MIN_LIKENESS_OF_SUBJECT
    return is_on_subject or note.bearing >= MIN_BEARING_OFF_THE_SUBJECT


def _is_rule_on_it(fact: FactRecord, note: NoteMatch) -> bool:
    """An instruction names its subject, so likeness tells as much as its bearing does."""
    likeness = note.signs["meaning"]
    fits = likeness >= MIN_LIKENESS_OF_A_RULE and likeness + note.bearing >= MIN_FIT_OF_A_RULE
    return fact.kind in INSTRUCTIONS and fits and note.chance >= MIN_CHANCE_OF_A_RULE


def _is_discreet(draft: Draft, fact: FactRecord, note: NoteMatch) -> bool:
    """A private note goes only if the prompt is on that matter, or health may be at stake."""
    reading = draft.prompt.reading
    if not fact.matter or fact.matter == reading.matter:
        return True
    is_on_it = reading.matters.get(fact.matter, 0) >= MIN_HINT_OF_A_MATTER
    if is_on_it or (note.bearing >= MIN_BEARING_IF_UNHINTED and fact.matter != "health"):
        return note.chance >= MIN_CHANCE_FOR_A_TASK
    is_a_condition = fact.matter == "health" and fact.kind in (*SAFETY_KINDS, "family", "pet")
    return is_a_condition and note.bearing >= MIN_BEARING_OF_HEALTH
