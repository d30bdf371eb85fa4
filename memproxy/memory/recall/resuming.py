"""For taking up work again: what it is, what was decided, and where it stopped."""

from collections import defaultdict

from memproxy.language.excerpts import excerpt
from memproxy.language.passages import cut
from memproxy.language.ranking import PROJECT_KINDS, Hit
from memproxy.language.terms import terms_of
from memproxy.memory.capture.summaries import fresh_summary
from memproxy.memory.recall.draft import Draft
from memproxy.memory.recall.fact_search import FoundFacts
from memproxy.sites import CODING_AGENTS, SITES
from memproxy.store.records import ChatRecord, FactRecord, MessageRecord

MOST_CHATS = 3
MAX_SCORE_BELOW_BEST = 2.0
MIN_SHARE_OF_STRONGEST = 0.85
"""A chat with a passage as like the prompt as this is on the subject too."""
MIN_CHANCE_FOR_A_FACT = 0.15
MIN_STRENGTH_OF_SUBJECT = 0.3
"""If no passage has this, the prompt is taken to mean the latest chat."""
_LATEST_LOOKED_AT = 50
STATE, LEFT_OFF = "state of the work", "where it stopped"


def add_state(draft: Draft, hits: list[Hit], facts: FoundFacts) -> None:
    named = draft.prompt.names_a_subject
    chats = _chats_on_subject(draft, hits, facts) if named else []
    if not chats and draft.request.branch.messages:
        return  # it means the chat that it is in
    on_subject = bool(chats)
    if not (chats := chats or latest_chats(draft, _site_named(draft))[:1]):
        return
    chances = facts.chances if on_subject else {}
    state = {fact for chat in chats for fact in _settled_in(draft, chat)}
    state |= {fact for fact, _ in facts.ranked if chances.get(fact.id, 0) >= MIN_CHANCE_FOR_A_FACT}
    ordered = sorted(
        state, key=lambda f: (_worth(f) + chances.get(f.id, 0), f.said_at), reverse=True
    )
    for fact in ordered:
        if fact.current and not fact.matter and draft.budget.items > 1:
            draft.add_fact(fact, STATE)
    latest, *earlier = sorted(chats, key=lambda chat: -chat.updated_at)
    _add_summary(draft, latest, LEFT_OFF)
    _add_last_words(draft, latest)
    for chat in earlier:  # for what was settled there in words that gave no fact
        _add_summary(draft, chat, STATE)


def latest_chats(draft: Draft, site: str | None = None) -> list[ChatRecord]:
    """Other chats that may be sent, latest first, less those that only tried to recall."""
    db = draft.db
    sites = [site] if site else db.conversations.sites()
    allowed = list(filter(draft.policy.rule.allows_source, sites))
    chats = db.conversations.latest(draft.request.scope, allowed, _LATEST_LOOKED_AT)
    return [c for c in chats if c.id != draft.own_chat and not db.messages.only_recalls(c.id)]


def _site_named(draft: Draft) -> str | None:
    terms = set(draft.prompt.terms)
    titles = CODING_AGENTS | {site.name: site.title for site in SITES}  # Claude Code before Claude
    stored = draft.db.conversations.sites()
    named = [name for name, title in titles.items() if terms.issuperset(terms_of(title))]
    return next((name for name in named if name in stored or name not in CODING_AGENTS), None)


def _chats_on_subject(draft: Draft, hits: list[Hit], facts: FoundFacts) -> list[ChatRecord]:
    if not any(hit.strength >= MIN_STRENGTH_OF_SUBJECT for hit in hits):
        return []
    scores: dict[int, float] = defaultdict(lambda: float("-inf"))
    for hit in hits:
        if chat_id := hit.passage.conversation:
            scores[chat_id] = max(scores[chat_id], hit.score)
    site, found = _site_named(draft), []
    for chat_id in sorted(scores, key=scores.__getitem__, reverse=True)[: 4 * MOST_CHATS]:
        chat = draft.db.conversations.get(chat_id)
        if chat and site in (None, chat.site) and not draft.db.messages.only_recalls(chat.id):
            found.append((scores[chat.id], chat))
    found.sort(key=lambda pair: -pair[0])
    least = MIN_SHARE_OF_STRONGEST * max(hit.strength for hit in hits)
    as_strong = {hit.passage.conversation for hit in hits if hit.strength >= least}
    return [
        chat
        for score, chat in found[:MOST_CHATS]
        if score >= found[0][0] - MAX_SCORE_BELOW_BEST or chat.id in as_strong
    ]


def _settled_in(draft: Draft, chat: ChatRecord) -> list[FactRecord]:
    """Its facts on work, each as it stands now, wherever it was revised."""
    facts = draft.db.facts
    said = facts.said_in(chat.scope, chat.site, chat.ext)
    on_work = [f for f in said if f.kind in (*PROJECT_KINDS, "setup") and f.ever_held]
    return [now for f in on_work if (now := facts.current_in_slot(f.scope, f.family, f.slot))]


def _worth(fact: FactRecord) -> float:
    return {"decision": 0.4, "project": 0.3, "plan": 0.2}.get(fact.kind, 0)


def _add_summary(draft: Draft, chat: ChatRecord, reason: str) -> None:
    if (summary := fresh_summary(draft.db, chat)) and not draft.policy.matters(summary):
        draft.chosen.summary(summary, summary.text, draft.budget, reason)


def _add_last_words(draft: Draft, chat: ChatRecord) -> None:
    last: list[MessageRecord] = draft.db.messages.last_in_chat(chat.id, 2, longest=2000)
    for message in reversed(last):
        if not draft.policy.matters(message):
            text = excerpt(message.text, *cut(message.text)[0], most_tokens=300)
            draft.add_message(message, text, LEFT_OFF, 0.0)
