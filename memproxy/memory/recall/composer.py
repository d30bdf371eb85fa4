"""Composes one block: the mentions, then what the prompt wants, then the profile."""

import time

from memproxy import block
from memproxy.language.labels import LOOKING_BACK
from memproxy.language.mentions import Mention
from memproxy.language.ranking import chance_of_an_answer
from memproxy.memory.capture.summaries import fresh_summary
from memproxy.memory.recall import advice, looking_back, mentioning, profile, resuming
from memproxy.memory.recall.by_key import facts_by_key
from memproxy.memory.recall.chat_search import chance_at_first_look, search_chats
from memproxy.memory.recall.draft import Draft
from memproxy.memory.recall.fact_search import FoundFacts, search_facts
from memproxy.memory.recall.later_words import LaterWords
from memproxy.memory.recall.selection import RESUMED
from memproxy.model import HeldBack, Recollection
from memproxy.sites import TITLES
from memproxy.times import DAY

RESUMED_AFTER = 2 * DAY
MIN_CHANCE_OF_LOOKING_BACK = 0.01
"""Below this, past messages are not even searched."""
MIN_CHANCE_AT_FIRST_LOOK, MIN_CHANCE_OF_AN_ANSWER = 0.03, 0.04
LONG_SHOT = 0.2
"""With less chance of an answer, the search is narrower, and only its best few hits are tried."""
MOST_IN_A_LONG_SHOT = 14
MIN_CHANCE_OF_WHOLE_PICTURE = 0.5
MIN_CHANCE_TO_OVERTAKE_THE_PROFILE = 0.2
_SURELY_A_LOOK_BACK = 0.9
_PLACES_KEPT_FOR_PROFILE = 4
_MOST_TERMS_ANSWERED_BY_KEY = 4


def compose(
    draft: Draft, mentions: list[Mention], automatic: bool, with_profile: bool
) -> Recollection:
    """Without `automatic`, only what is mentioned is sent."""
    sent = draft.request.branch.sent
    draft.chosen.exclude(sent, mentioned_only=True)
    mentioning.add_mentioned(draft, mentions)
    if automatic and not draft.prompt.reading.asks_to_forget:  # or it would get just that
        draft.chosen.exclude(sent)
        draft.chosen.exclude_texts([text for _, text in draft.request.history])
        about_user = profile.profile_facts(draft) if with_profile else []
        draft.in_profile = {fact.id for fact in about_user}
        _add_own_summary(draft)
        places_kept = min(len(about_user), _PLACES_KEPT_FOR_PROFILE, draft.budget.items * 2 // 5)
        _add_wanted(draft, places_kept, bool(mentions))
        for fact in about_user:
            if not draft.is_overtaken(fact, MIN_CHANCE_TO_OVERTAKE_THE_PROFILE):
                draft.add_fact(fact, "pinned" if fact.pinned else "profile")
    items = block.arrange(draft.chosen.items)
    sent_now = {item.id for item in items}
    held_back = (HeldBack(*pair) for pair in draft.held_back.items() if pair[0] not in sent_now)
    return Recollection(
        block.render(items, TITLES), tuple(items), tuple(draft.notices), tuple(held_back)
    )


def _add_wanted(draft: Draft, places_kept: int, has_mentions: bool) -> None:
    prompt = draft.prompt
    by_key = facts_by_key(draft.db, draft.request.scope, prompt)
    for fact in by_key:
        draft.add_fact(fact, "asked for by key")
    if by_key and len(prompt.terms) <= _MOST_TERMS_ANSWERED_BY_KEY:
        return
    if prompt.chance("profile") >= MIN_CHANCE_OF_WHOLE_PICTURE and not has_mentions:
        return profile.add_whole_picture(draft)
    if prompt.wants_recap and prompt.period:
        return looking_back.add_recap(draft, prompt.period)
    if prompt.terms or prompt.looks_back:
        _add_found(draft, places_kept, has_mentions)


def _add_found(draft: Draft, places_kept: int, has_mentions: bool) -> None:
    db, prompt, request = draft.db, draft.prompt, draft.request
    facts, hits = search_facts(db, request.scope, request.query), []
    draft.later_words = LaterWords(db, facts)
    if prompt.reading.want != "resume":
        draft.chances = facts.chances
    hope = _hope_of_an_answer(draft, facts)
    may_look_back, is_long_shot = hope >= MIN_CHANCE_AT_FIRST_LOOK, hope < LONG_SHOT
    is_short = len(prompt.text) <= advice.LONGEST_BARE_REQUEST
    has_identifier = prompt.identifiers and (is_short or prompt.reading.want != "task")
    if may_look_back or has_identifier:
        hits = search_chats(
            db,
            request.scope,
            request.query,
            other_than_chat=draft.own_chat,
            fusion=draft.settings.fusion,
            narrow=is_long_shot,
        )
    if prompt.chance("recall") < _SURELY_A_LOOK_BACK:
        advice.add_for_safety(draft, facts)
    places_kept = min(places_kept, draft.budget.items)
    draft.budget.items -= places_kept
    if not prompt.looks_back or prompt.chance("advice") >= advice.MIN_CHANCE_OF_ADVICE:
        advice.add_notes(draft, facts, has_mentions)
    if prompt.reading.want == "resume":
        resuming.add_state(draft, hits, facts)
    elif may_look_back and (chance := chance_of_an_answer(hits, prompt)) >= MIN_CHANCE_OF_AN_ANSWER:
        is_sparing = is_long_shot and chance < LONG_SHOT
        looking_back.add_passages(draft, hits[:MOST_IN_A_LONG_SHOT] if is_sparing else hits, facts)
    elif prompt.looks_back:
        looking_back.add_passages(draft, [hit for hit in hits if hit.exact], facts)
    elif has_identifier:
        looking_back.add_identified(draft, hits)
    draft.budget.items += places_kept


def _hope_of_an_answer(draft: Draft, facts: FoundFacts) -> float:
    """How far past messages are worth searching, from 0 to 1. Most prompts are spared that time."""
    prompt, request = draft.prompt, draft.request
    if prompt.looks_back or prompt.reading.want == "resume":
        return 1
    if not prompt.names_a_subject or prompt.chance(*LOOKING_BACK) < MIN_CHANCE_OF_LOOKING_BACK:
        return 0
    if not facts.like_passages:
        return 1
    return chance_at_first_look(draft.db, request.scope, request.query, facts.like_passages)


def _add_own_summary(draft: Draft) -> None:
    """A long chat that is taken up again after days gets its own summary, once."""
    chat, branch = draft.request.chat, draft.request.branch
    is_long = len(branch.messages) >= (draft.settings.summary_every or 20)
    was_idle = chat and chat.updated_at < time.time() - RESUMED_AFTER
    if chat and is_long and was_idle and (summary := fresh_summary(draft.db, chat)):
        draft.chosen.summary(summary, summary.text, draft.budget, RESUMED)
