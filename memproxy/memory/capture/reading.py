"""Reads the user's stored messages for facts. It works from a backlog, after the commit, so that
no fault or delay in reading can cost a message."""

import logging
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from sqlite3 import OperationalError

from memproxy.errors import UnavailableError, cause_of
from memproxy.language.extraction import Context, statements_in
from memproxy.language.periods import period_told
from memproxy.language.reader import Reader, Reading, Vectors, reader_version
from memproxy.language.statement import Statement, referent_of
from memproxy.language.subjects import subject_of_wish
from memproxy.memory.capture import wishes
from memproxy.memory.facts import corrections, history, rereading
from memproxy.memory.facts.changes import Comparison, compare, rivals
from memproxy.memory.facts.versions import take_back_old_versions, was_edited
from memproxy.model import is_paste
from memproxy.store.records import FactRecord, FactSource, MessageRecord
from memproxy.store.store import Store, Transaction
from memproxy.store.unread import UnreadMessage, Urgency
from memproxy.store.worker import Worker

logger = logging.getLogger("memproxy")

MOST_READ_BEFORE_ANSWER = 192
"""How many waiting messages a command reads before it answers without the rest."""
_MIN_HINT = 0.03
"""The chance of a private matter at which a title is taken to hint at it."""
_BATCH_IN_BACKGROUND, _BATCH = 4, 32


@dataclass
class _Findings:
    """What one message says, ready to be written."""

    message: MessageRecord
    reading: Reading = field(default_factory=Reading)
    statements: list[Statement] = field(default_factory=list)
    old_facts: list[FactRecord] = field(default_factory=list)
    paired: dict[int, FactRecord] = field(default_factory=dict)
    """By place, the statements that are a new reading of an old fact."""
    new: dict[int, Comparison] = field(default_factory=dict)
    """By place, the others."""
    again: bool = False
    subject: Vectors | None = None
    """The vector of what it asks to have forgotten."""
    erasure: str | None = None
    """The store's last erasure when it was read."""


class Backlog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reader: Reader | None = None
        self._worker = Worker("read", lambda: bool(self._step(_BATCH_IN_BACKGROUND)), 2)
        self._in_background = self._release_held = False
        self._stepping = threading.Lock()
        self._live_is_read = threading.Event()
        self._live_is_read.set()

    def start(self) -> None:
        """Read in the background from now on, and never make a send wait for the model."""
        self._in_background = True
        with suppress(OperationalError), self._store.read() as db:
            self._release_held = db.unread.has_held()  # of an import that was cut off
        self._worker.start()

    def stop(self) -> None:
        self._worker.stop()

    @property
    def failure(self) -> str | None:
        return self._worker.failure

    @property
    def is_loaded(self) -> bool:
        return self._reader is not None

    def reader(self) -> Reader:
        """Raises UnavailableError if the model is missing, or is loading in the background."""
        if self._reader is None and self._in_background:
            failure = self.failure or self._store.vectors.model_failure
            raise UnavailableError(failure or "the model is still loading")
        return self._load()

    def reader_if_there(self) -> Reader | None:
        """For a caller who can wait for the model to load, and do without if it is missing."""
        with suppress(UnavailableError):
            return self._reader if self.failure else self._load()
        return None

    def message_stored(self) -> None:
        """A live message has been committed. With no work in the background, it is read now."""
        if self._in_background:
            self._live_is_read.clear()
            self._worker.wake()
        else:
            self.catch_up()

    def wait(self, seconds: float) -> None:
        """Until what was just said has been read, if the reader is there to do it."""
        if self.is_loaded and not self.failure:
            self._live_is_read.wait(seconds)

    def catch_up(self, most: int = MOST_READ_BEFORE_ANSWER) -> None:
        """Have the facts up to date, as far as the model and the store allow."""
        if self._in_background:
            self._worker.wake()
            return self.wait(1)
        with suppress(UnavailableError, OperationalError):
            self.read(most)

    def read(self, most: int) -> None:
        """Raises UnavailableError if there is something to read and the model is missing."""
        while most > 0 and (done := self._step(min(most, _BATCH))):
            most -= done

    def _load(self) -> Reader:
        self._reader = self._reader or Reader()
        return self._reader

    def _step(self, most: int) -> int:
        """Read some messages or, if none waits, give some facts their bearings."""
        if self._in_background:
            self._load()
        with self._stepping:
            self._tidy()
            with self._store.read() as db:
                waiting = db.unread.next(most)
                messages = {m.id: m for m in db.messages.each(u.message for u in waiting)}
                facts = db.facts.each(db.unread.facts(most))
            is_live = bool(waiting) and waiting[0].urgency == Urgency.LIVE
            if facts and not is_live:  # first, as new statements are compared by them
                return self._give_bearings(facts)
            if not is_live:
                self._live_is_read.set()
            if waiting:
                self._read_messages([(unread, messages[unread.message]) for unread in waiting])
            return len(waiting)

    def _tidy(self) -> None:
        with self._store.read() as db:
            is_outdated = db.unread.reader_version != reader_version()
            has_expired = db.facts.expired(time.time())
        if is_outdated or has_expired or self._release_held:
            with self._store.write() as db:
                history.retire_expired(db)
                if db.unread.reader_version != reader_version():
                    db.unread.add_all(reader_version())
                if self._release_held:
                    db.unread.release_held()
            self._release_held = False

    def _give_bearings(self, facts: list[FactRecord]) -> int:
        reader = self._load()
        with self._store.read() as db:
            said = {m.id: m.text for m in db.messages.each(f.message or 0 for f in facts)}
        notes = {message: reader.read(text).notes for message, text in said.items()}
        bearings = [reader.meaning(f.text, notes.get(f.message or 0, ())).bearing for f in facts]
        labels = {fact.id: reader.as_note(fact.text) for fact in facts if not fact.kind}
        with self._store.write() as db:
            for fact, bearing in zip(facts, bearings, strict=True):
                db.bearings.write(fact.id, fact.text, bearing)
                if marked := labels.get(fact.id):
                    db.facts.set_labels(fact.id, marked.kind, marked.matter)
        return len(facts)

    def _read_messages(self, waiting: list[tuple[UnreadMessage, MessageRecord]]) -> None:
        reader = self._load()
        threads = 1 if self._in_background else min(os.cpu_count() or 1, 8)
        without_facts: list[_Findings] = []
        with ThreadPoolExecutor(threads) as pool:
            readings = [pool.submit(_read, reader, message) for _, message in waiting]
            for (unread, message), reading in zip(waiting, readings, strict=True):
                try:
                    if reading.result().notes:  # their context is in the labels of those before
                        self._write(without_facts)
                        without_facts = []
                    findings = self._findings(reader, unread, message, reading.result())
                except (UnavailableError, OperationalError):
                    raise
                except Exception as error:  # one message must not hold up all that follow it
                    logger.warning("memproxy: a message gave no facts: %s", cause_of(error))
                    findings = _Findings(message)
                if findings.statements or findings.old_facts or findings.reading.may_be_a_wish:
                    self._write([*without_facts, findings])  # now, as the next may build on it
                    without_facts = []
                else:
                    without_facts.append(findings)
        self._write(without_facts)

    def _findings(
        self, reader: Reader, unread: UnreadMessage, message: MessageRecord, reading: Reading
    ) -> _Findings:
        found = _Findings(message, reading, again=unread.again)
        if reading.asks_to_forget and (subject := subject_of_wish(message.text)):
            with suppress(UnavailableError):  # then its words have to do
                found.subject = self._store.vectors.embed(subject)
        with self._store.read() as db:
            found.old_facts = db.facts.of_messages([message.id]) if unread.again else []
            found.erasure = db.erasure.stamp
            context = _context(db, reader, message) if reading.notes else Context()
            if not (is_paste(message.ext) or was_edited(db, message)):
                found.statements = statements_in(message.text, reading, context)
        found.paired = rereading.pair_up(found.old_facts, found.statements)
        for place, statement in enumerate(found.statements):
            if place not in found.paired:
                meaning = reader.meaning(statement.text, reading.notes)
                with self._store.read() as db:
                    nearest = rivals(db, statement, meaning, _source(message))
                    suspects = corrections.suspects(db, statement, message)
                found.new[place] = compare(
                    reader, statement, meaning, _source(message), nearest, unread.again
                )
                corrections.correct(reader, found.new[place], suspects)
        return found

    def _write(self, all_findings: list[_Findings]) -> None:
        if not all_findings:
            return
        with self._store.write() as db:
            for found in all_findings:
                now = db.messages.get(found.message.id)
                # If something was forgotten meanwhile, it may quote that, and is read again.
                is_fresh = not found.statements or found.erasure == db.erasure.stamp
                if now and is_fresh and db.unread.remove(now.id):
                    _write_findings(db, now, found)
        if any(found.new for found in all_findings):
            self._store.vectors.wake()
        if any(found.reading.is_off_record for found in all_findings):
            self._store.scrub()


def _read(reader: Reader, message: MessageRecord) -> Reading:
    """A paste may be anybody's words. All that is read from it is whether it is private."""
    reading = reader.read(message.text)
    if is_paste(message.ext):
        return replace(reading, notes=(), wants={**Reading().wants, "task": 1.0}, secret=0)
    return reading


def _write_findings(db: Transaction, message: MessageRecord, found: _Findings) -> None:
    if found.reading.as_request is not None:
        told = period_told(message.text, message.created_at)
        db.messages.set_labels(message.id, found.reading.want, found.reading.matter, told)
    if found.reading.may_be_a_wish:
        return wishes.grant(db, message, found.reading, found.subject, found.again)
    if was_edited(db, message):
        return take_back_old_versions(db, message)
    rereading.revise(db, message, found.old_facts, found.statements, found.paired)
    ids = message.user, message.site, message.conversation_ext, message.ext
    for place, comparison in found.new.items():
        # Beside old facts a number may be taken, or be that of one which was forgotten.
        name = comparison.statement.text if found.old_facts else place
        history.add_compared(db, history.fact_id(*ids, name), comparison, _source(message))


def _source(message: MessageRecord) -> FactSource:
    ids = message.site, message.conversation_ext, message.ext
    return FactSource(message.scope, message.created_at, message.id, *ids)


def _context(db: Transaction, reader: Reader, message: MessageRecord) -> Context:
    """Nothing that follows from a mention-only fact is quoted."""
    facts = db.facts.said_in(message.scope, message.site, message.conversation_ext)
    people = [
        fact.text
        for fact in facts
        if fact.category == "relationship"
        and fact.message_ext
        and fact.said_at < message.created_at
        and not (fact.sensitive or fact.matter or referent_of(fact.text))
    ]
    (first,) = db.messages.in_chat(message.conversation, limit=1) or [message]
    before = db.messages.find(message.conversation, message.parent)
    answer = before if before and before.role == "assistant" else None
    mention_only = {fact.message_ext for fact in facts if fact.sensitive}
    question = db.messages.question_of(answer) if answer else None
    subject = message.title or ("" if first.id == message.id or is_paste(first.ext) else first.text)
    if question and question.want == "recall":  # what follows is likely to correct its answer
        first, subject = question, question.text
    matter = first.matter
    if matter and subject == message.title and first.id != message.id:  # a title may not tell of it
        matter = matter if reader.skim(subject).matters.get(matter, 0) >= _MIN_HINT else ""
    return Context(
        said_at=message.created_at,
        last_answer=answer.text if answer and answer.parent not in mention_only else "",
        last_person=people[-1] if people else "",
        subject="" if first.ext in mention_only else subject,
        matter=matter or (question.matter if question else ""),
    )
