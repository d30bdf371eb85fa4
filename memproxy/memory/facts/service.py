"""Listing, adding and changing facts."""

import time
import uuid
from dataclasses import dataclass, replace
from typing import Annotated, Protocol

from pydantic import Field

from memproxy.block import HEADINGS
from memproxy.errors import MemproxyError
from memproxy.language.cleaning import clean
from memproxy.language.extraction import statements_told
from memproxy.language.labels import KINDS
from memproxy.language.reader import Reader
from memproxy.language.redaction import REDACTED
from memproxy.language.statement import NOTE, Statement, make, note
from memproxy.memory.facts import history
from memproxy.memory.facts.changes import compare, rivals
from memproxy.memory.names import category_name, named_fact
from memproxy.memory.views import Fact, Limit, Offset, StoredMessage
from memproxy.model import DEFAULT_USER
from memproxy.settings import Name
from memproxy.store.records import FactRecord, FactSource
from memproxy.store.store import Store

LONGEST_FACT = 2000

Text = Annotated[str, Field(max_length=LONGEST_FACT)]


@dataclass(frozen=True)
class Category:
    name: str
    heading: str
    facts: int


@dataclass(frozen=True)
class FactStory:
    fact: Fact
    history: list[Fact]
    source: StoredMessage | None


class Reading(Protocol):
    """Whatever turns stored messages into facts."""

    def catch_up(self) -> None: ...
    def reader_if_there(self) -> Reader | None: ...


class Facts:
    def __init__(self, store: Store, reading: Reading) -> None:
        self._store, self._reading = store, reading

    def find(
        self,
        all: bool = False,
        category: str | None = None,
        matching: str | None = None,
        space: Name | None = None,
        user_id: Name = DEFAULT_USER,
        limit: Limit | None = None,
        offset: Offset = 0,
        exact: bool = False,
    ) -> list[Fact]:
        """Current facts, newest first; with `all`, superseded ones too. A category takes in
        those below it, as travel does travel:trips, unless `exact`."""
        self._reading.catch_up()
        with self._store.read() as db:
            found = db.facts.newest(
                db.scopes.find(user_id, space or self._store.settings.space),
                with_history=all,
                category=category and category_name(category),
                with_subcategories=not exact,
                matching=matching,
                limit=limit or -1,
                offset=offset,
            )
            return list(map(Fact.of, found))

    def categories(self, space: Name | None = None, user_id: Name = DEFAULT_USER) -> list[Category]:
        """The six categories and the user's own, with how many current facts each holds."""
        self._reading.catch_up()
        with self._store.read() as db:
            scope = db.scopes.find(user_id, space or self._store.settings.space)
            counts = dict.fromkeys(HEADINGS, 0)
            for name, _, count in db.facts.counts(scope):
                counts[name] = counts.get(name, 0) + count
        return [Category(name, HEADINGS.get(name, name), count) for name, count in counts.items()]

    def history(self, fact_id: str, user_id: Name = DEFAULT_USER) -> list[Fact]:
        """All that was said on this fact's subject, newest first."""
        with self._store.read() as db:
            fact = named_fact(db, user_id, fact_id)
            return list(map(Fact.of, db.facts.family(fact.scope, fact.family, most=200)))

    def show(self, fact_id: str, user_id: Name = DEFAULT_USER) -> FactStory:
        """One fact, with its history and the message that it came from."""
        with self._store.read() as db:
            fact = named_fact(db, user_id, fact_id)
            message = db.messages.get(fact.message)
        source = StoredMessage.of(message) if message else None
        return FactStory(Fact.of(fact), self.history(fact.uid, user_id), source)

    def remember(
        self,
        text: Text,
        category: str | None = None,
        pinned: bool = False,
        sensitive: bool = False,
        space: Name | None = None,
        user_id: Name = DEFAULT_USER,
    ) -> list[Fact]:
        """Keep a statement. It gets a key if it has one, and is kept as said otherwise."""
        return self.remember_from(None, text, category, pinned, sensitive, space, user_id)

    def remember_from(
        self,
        site: str | None,
        text: str,
        category: str | None = None,
        pinned: bool = False,
        sensitive: bool = False,
        space: str | None = None,
        user_id: str = DEFAULT_USER,
    ) -> list[Fact]:
        text, category = _told(text), category and category_name(category)
        self._reading.catch_up()
        reader = self._reading.reader_if_there()
        with self._store.write() as db:
            scope = db.scopes.make(user_id, space or self._store.settings.space)
        added = [self._add(reader, each, scope, site) for each in statements_told(text, reader)]
        with self._store.write() as db:
            for fact in (named_fact(db, user_id, uid) for uid in added):
                # A model may not move what is stored already out of a category that it is denied.
                is_known = len(db.facts.in_slot(fact, most=2)) > 1
                moved_to = None if site and is_known else category
                db.facts.set_choices(fact, moved_to, pinned or None, sensitive or None)
            facts = [Fact.of(named_fact(db, user_id, uid)) for uid in added]
        self._store.vectors.embed_newest(len(facts))
        return facts

    def _add(
        self, reader: Reader | None, statement: Statement, scope: int, site: str | None
    ) -> str:
        uid, source = history.fact_id(uuid.uuid4()), FactSource(scope, time.time(), site=site)
        comparison = None
        if reader:
            meaning = reader.meaning(statement.text)
            with self._store.read() as db:
                # Two things that the user noted by hand are both meant.
                nearest = [r for r in rivals(db, statement, meaning, source) if not r.fact.by_user]
            comparison = compare(reader, statement, meaning, source, nearest)
        with self._store.write() as db:
            source = replace(source, said_at=history.latest_moment(db, scope, statement.family))
            if comparison:
                history.add_compared(db, uid, comparison, source, by_user=True)
            else:
                history.add_fact(db, uid, statement, source, by_user=True)
        return uid

    def edit(
        self,
        fact_id: str,
        text: Text | None = None,
        value: Text | None = None,
        category: str | None = None,
        pinned: bool | None = None,
        sensitive: bool | None = None,
        user_id: Name = DEFAULT_USER,
        kind: str | None = None,
    ) -> Fact:
        """Change a fact. It keeps its id and its source, and its old words become history."""
        if kind not in (None, *KINDS):
            raise MemproxyError(f"a fact's kind is one of {', '.join(KINDS)}")
        category, statement = category and category_name(category), None
        if text is not None or value is not None:
            with self._store.read() as db:
                fact = named_fact(db, user_id, fact_id)
            statement = _reworded(fact, text, value, self._reading.reader_if_there())
        with self._store.write() as db:
            if statement:
                history.edit(db, named_fact(db, user_id, fact_id), statement)
                sensitive = True if statement.sensitive and sensitive is None else sensitive
            db.facts.set_choices(named_fact(db, user_id, fact_id), category, pinned, sensitive)
            if kind:
                db.facts.set_kind(named_fact(db, user_id, fact_id).id, kind)
            edited = Fact.of(named_fact(db, user_id, fact_id))
        self._reading.catch_up()
        self._store.vectors.embed_newest(1)
        return edited


def _told(text: str) -> str:
    if len(text) > LONGEST_FACT:
        raise MemproxyError(f"a fact can be {LONGEST_FACT:,} characters at most")
    if REDACTED in (text := clean(text)):
        raise MemproxyError(
            "that holds a secret, such as a key or a password, and those are never stored"
        )
    if not text:
        raise MemproxyError("there is no text to remember")
    return text


def _reworded(
    fact: FactRecord, text: str | None, value: str | None, reader: Reader | None
) -> Statement:
    if text is None:
        value = _told(value or "")
        said = fact.text
        text = said.replace(fact.value, value) if fact.value in said else value
    read = statements_told(text := _told(text), reader)[0]
    read = replace(read, kind=read.kind or fact.kind, matter=read.matter or fact.matter)
    if value is None or fact.key == NOTE:
        return replace(read, text=text, sensitive=note(text).sensitive or read.sensitive)
    family = fact.family if ":" not in fact.family else read.family
    keyed = make(fact.key, _told(value), text, fact.category, family=family, slot=fact.slot)
    return replace(keyed, kind=fact.kind, matter=read.matter)
