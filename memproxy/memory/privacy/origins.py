"""Limits follow origin: a text falls under the rules of all that it may repeat.

A fact, a message or a summary has labels, such as "site:qwen" or "matter:health", and a rule
forbids labels. An answer has the labels of all that its chat had been told or sent before it,
whatever its own wording. privacy/kept_limits.py writes them down before their source goes.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from memproxy.language.statement import referent_of
from memproxy.memory.privacy.repeats import FactValues, folded
from memproxy.store.erasure import Targets
from memproxy.store.limits import ChatName, KeptLimit, Received
from memproxy.store.records import FactRecord, MessageRecord, SummaryRecord
from memproxy.store.store import Transaction

type Labels = set[str]
type Source = FactRecord | MessageRecord | SummaryRecord

MENTION_ONLY = "mention-only"
FORGOTTEN = "forgotten"
"""It may repeat what was forgotten or off the record, so nobody is sent it."""
ON_REQUEST = "on request"
"""The same, until the user has decided on a request to forget."""
SITE, CATEGORY, MATTER = "site:", "category:", "matter:"
FACT = "fact:"
"""With its id: it may repeat that fact. No rule forbids this label. It keeps the way to the fact
open once the text that passed it on is gone."""
ELSEWHERE = "elsewhere"
"""It may repeat a fact that is in another space, because one of the two was moved."""
OF_HEALTH = "of health"
"""An allergy is not private, but a rule against `health` takes it in."""


@dataclass
class Heard:
    """What one chat has been told or sent."""

    sources: list[tuple[float, Source]] = field(default_factory=list)
    """Each with the position from which on the chat knew it."""
    profile: list[FactRecord] = field(default_factory=list)
    """These limit only the answers that repeat them, as nearly every chat has some."""
    kept: dict[str, list[KeptLimit]] = field(default_factory=lambda: defaultdict(list))
    """By their question."""
    said: dict[str, list[FactRecord]] = field(default_factory=lambda: defaultdict(list))
    """The facts of each of the user's messages, by its `ext`."""

    @cached_property
    def facts(self) -> list[FactRecord]:
        return [*self.profile, *(s for _, s in self.sources if isinstance(s, FactRecord))]

    @cached_property
    def profile_values(self) -> FactValues:
        return FactValues(self.profile, in_part=True)


def chat_of(source: Source) -> ChatName:
    return source.site or "", source.conversation_ext or ""


class Origins:
    """The labels within one scope, on one state of the store. What is about to be `forgotten`
    has that label already."""

    def __init__(self, db: Transaction, scope: int, forgotten: Targets | None = None) -> None:
        self._db, self._scope, self._forgotten = db, scope, forgotten or Targets()
        self._chats: dict[ChatName, Heard] = {}
        self._labels: dict[Source, Labels] = {}
        self._quoted: dict[int, MessageRecord | None] = {}

    def labels(self, source: Source) -> Labels:
        """Its own, and those of all that it may repeat, however indirectly."""
        if (known := self._labels.get(source)) is None:
            known = self._labels[source] = self._follow(source, set(), {})
        return set(known)

    def by_position(self, chat: ChatName) -> Iterator[tuple[float, Labels]]:
        """Earliest first: labels that a chat's answers have from that position on."""
        seen: set[tuple[type, int]] = set()
        followed: dict[ChatName, float] = {}
        for position, source in sorted(self.heard(chat).sources, key=lambda pair: pair[0]):
            yield position, self._follow(source, seen, followed)

    def heard(self, chat: ChatName) -> Heard:
        if chat not in self._chats:
            self._chats[chat] = self._gather(chat)
        return self._chats[chat]

    def _follow(
        self, source: Source, seen: set[tuple[type, int]], followed: dict[ChatName, float]
    ) -> Labels:
        labels, waiting = set[str](), [source]
        while waiting:
            if (type(each := waiting.pop()), each.id) not in seen:
                seen.add((type(each), each.id))
                labels |= self._own_labels(each)
                waiting += self._may_repeat(each, followed)
        return labels

    def _own_labels(self, source: Source) -> Labels:
        labels = {SITE + source.site} if source.site else set()
        if isinstance(source, FactRecord):
            marks = {
                FACT + source.uid: True,
                CATEGORY + source.category: True,
                MATTER + source.matter: bool(source.matter),
                OF_HEALTH: source.kind in ("allergy", "health"),
                MENTION_ONLY: source.sensitive,
                ELSEWHERE: source.scope != self._scope,
                ON_REQUEST: source.id in self._on_request.facts,
                FORGOTTEN: source.id in self._forgotten.facts,
            }
        elif isinstance(source, MessageRecord):
            marks = {
                MATTER + source.matter: bool(source.matter),
                ON_REQUEST: source.id in self._on_request.messages,
                FORGOTTEN: source.id in self._forgotten.messages,
            }
            if source.role == "assistant":
                kept = self.heard(chat_of(source)).kept
                limits = kept[""] + kept[source.parent]
                labels |= {limit.label for limit in limits if limit.since <= source.position}
        else:
            marks = {FORGOTTEN: source.id in self._forgotten.summaries}
            kept = self.heard(chat_of(source)).kept
            labels |= {limit.label for limits in kept.values() for limit in limits}
        return labels | {label for label, is_set in marks.items() if is_set}

    def _may_repeat(self, source: Source, followed: dict[ChatName, float]) -> list[Source]:
        """`followed` has the position up to which each chat's sources were given already."""
        if isinstance(source, FactRecord):
            return [answer] if (answer := self._answer_quoted_by(source)) else []
        heard = self.heard(chat := chat_of(source))
        if isinstance(source, MessageRecord) and source.role == "user":
            return list(heard.said[source.ext])
        found: list[Source] = list(heard.profile_values.repeated_in(source.text))
        position = source.position if isinstance(source, MessageRecord) else math.inf
        if position > followed.get(chat, -1):
            followed[chat] = position
            found += [earlier for since, earlier in heard.sources if since <= position]
        return found

    def _gather(self, chat: ChatName) -> Heard:
        db = self._db
        heard, positions = Heard(), db.limits.positions(chat)
        for limit in db.limits.kept(chat):
            heard.kept[limit.question].append(limit)
            if limit.label.startswith(FACT):
                passed_on = db.facts.with_uid(limit.label.removeprefix(FACT))
                heard.sources += [(limit.since, passed_on)] if passed_on else []
        for fact in db.facts.said_in_any_space(db.scopes.user_of(self._scope), *chat):
            heard.said[fact.message_ext or ""].append(fact)
            heard.sources.append((positions.get(fact.message_ext or "", 0), fact))
        marked = db.limits.marked_messages(chat)
        heard.sources += [(message.position, message) for message in db.messages.each(marked, 0)]
        for item in db.limits.received(chat):
            source = self._source_of(item)
            if item.is_profile and isinstance(source, FactRecord):
                heard.profile.append(source)
            elif source:
                heard.sources.append((positions.get(item.message_ext, 0), source))
        return heard

    def _source_of(self, item: Received) -> Source | None:
        """None if it is gone, and so has left its limits with the chat."""
        if item.fact:
            return self._db.facts.get(item.fact)
        if item.message:
            return self._db.messages.get(item.message)
        return self._db.summaries.get(item.summary)

    def _answer_quoted_by(self, fact: FactRecord) -> MessageRecord | None:
        """ "Go with the second" is kept with the words of that option."""
        if not (referent := referent_of(fact.text)):
            return None
        if fact.id not in self._quoted:
            message = self._db.messages.get(fact.message)
            answer = message and self._db.messages.find(message.conversation, message.parent)
            option = folded(referent.partition("; ")[0].rstrip("…"))
            is_quoted = answer and option in folded(answer.text.replace("*", ""))
            self._quoted[fact.id] = answer if is_quoted else None
        return self._quoted[fact.id]

    @cached_property
    def _on_request(self) -> Targets:
        return self._db.requests.withheld()
