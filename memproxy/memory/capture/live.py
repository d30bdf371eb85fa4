"""Stores what passes through the proxy, and gives resent history its blocks back."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from memproxy.memory.capture.intake import Intake, hidden_parent_alias, space_for
from memproxy.memory.capture.reading import Backlog
from memproxy.memory.capture.summaries import store_sent_summary
from memproxy.memory.privacy import rules
from memproxy.memory.privacy.origins import FORGOTTEN
from memproxy.memory.privacy.policy import Policy
from memproxy.model import (
    DEFAULT_USER,
    OFF_THE_RECORD,
    Conversation,
    Exchange,
    Progress,
    Replay,
    Send,
    Terms,
    is_paste,
)
from memproxy.store.limits import KeptLimit
from memproxy.store.records import AnswerRecord, ChatRecord, PauseRecord
from memproxy.store.store import Store, Transaction


class Live:
    def __init__(self, store: Store, backlog: Backlog) -> None:
        self._store, self._backlog = store, backlog

    def place(self, send: Send) -> Send:
        """Fill in the conversation and the parent, where a send only hints at them."""
        if not send.replaces and not (send.by_api and send.conversation_id is None):
            return send
        with self._store.read() as db:
            if send.replaces:
                chat = db.conversations.find(DEFAULT_USER, send.site, send.conversation_id)
                old = db.messages.find(chat.id, send.replaces) if chat else None
                return replace(send, parent_id=old.parent if old else None)
            before = send.earlier[0].parent_id if send.earlier else send.parent_id
            known = db.api_answers.by_alias(before)
        if known is None:
            return replace(send, conversation_id=before)
        return replace(
            send, conversation_id=known[0], parent_id=send.parent_id if send.earlier else known[1]
        )

    def with_terms(self, send: Send) -> Send:
        """Note whether, in which space and after which message a send's turn is to be stored."""
        chat = Conversation(send.site, send.conversation_id or "", project=send.project)
        with self._store.read() as db:
            send = _with_visible_parent(db, send)
            space = space_for(db, self._store.settings, DEFAULT_USER, chat)
            refusal = rules.refusal_to_store(db, send.site, send.conversation_id)
            if rules.is_next_chat_paused(db, send):
                refusal = rules.STORING_PAUSED
        if not refusal and self._backlog.is_loaded:
            self._store.vectors.embed_ahead(send.text.strip())
            reading = self._backlog.reader().skim(send.text.strip())
            refusal = OFF_THE_RECORD if reading.is_off_record else None
        return replace(send, terms=Terms(space, refusal))

    def turn(self, turn: Progress) -> None:
        chat = turn.chat
        with self._store.write() as db:
            _pass_on_pause(db, turn)
            intake = Intake(self._store, db, live=True, terms=turn.terms)
            intake.admit(_with_paste_placed(turn))
            if not db.marks.is_temporary(chat.site, chat.id):
                # This fixes its space, even while storing is paused.
                _note_send(db, intake.open(chat), turn)
        if intake.tally.added:
            self._backlog.message_stored()
        self._store.vectors.wake()

    def history(self, chat: Conversation) -> None:
        """A chat as its site shows it. Whether it is temporary is noted in any case."""
        if chat.messages and not chat.temporary and not self._store.settings.capture_history:
            return
        with self._store.write() as db:
            Intake(self._store, db, live=not chat.messages).admit(chat)
        self._store.vectors.wake()

    def replay(self, site: str, exchanges: Sequence[Exchange]) -> Replay:
        """The blocks to put back into an API call's history. This goes on during a pause, as
        caches and thinking signatures depend on it. A block is left out once an item of it is
        forgotten, or may no longer be sent there."""
        blocks, unbound, revoked = {}, set(), False
        with self._store.read() as db:
            settings = self._store.settings
            policy = cache(lambda scope: Policy(db, settings, scope, site, with_history=True))
            for exchange in exchanges:
                seen = [db.api_answers.find(site, digest) for digest in exchange.answers]
                # The same question may have been asked in other calls, with other blocks.
                if seen and seen[0]:
                    send = db.sends.get(seen[0].send)
                else:
                    send = db.sends.get(db.sends.latest_for_message(site, exchange.question))
                if send and send.block and policy(send.scope).allows_again(send.id):
                    blocks[exchange.question] = send.block
                elif send:
                    revoked = True
                for digest, answer in zip(exchange.answers, seen, strict=True):
                    if answer.blocks != len(blocks) if answer else revoked:
                        unbound.add(digest)
        return Replay(blocks, frozenset(unbound))


def _with_visible_parent(db: Transaction, send: Send) -> Send:
    """An edit may name a hidden message as its parent. It goes beside the question it replaces."""
    alias = hidden_parent_alias(send.site, send.conversation_id, send.parent_id)
    if not (known := db.api_answers.by_alias(alias)):
        return send
    chat = db.conversations.find(DEFAULT_USER, send.site, send.conversation_id)
    question = db.messages.find(chat.id, known[1]) if chat else None
    return replace(send, parent_id=question.parent) if question else send


def _with_paste_placed(turn: Progress) -> Conversation:
    """A paste that was sent with no words takes the place of its message."""
    chat = turn.chat
    if any(message.id == turn.message_id for message in chat.messages):
        return chat
    placed = (replace(m, parent_id=turn.parent_id) if is_paste(m.id) else m for m in chat.messages)
    return replace(chat, messages=tuple(placed))


def _pass_on_pause(db: Transaction, turn: Progress) -> None:
    """A chat that was put off the record before it had an id is paused under that id."""
    site, chat = turn.chat.site, turn.chat.id
    was_sent_unpaused = turn.terms and not turn.terms.refusal
    if was_sent_unpaused or rules.FROM_PAGE in db.rules.paused(site, chat):
        return
    if rules.is_next_chat_paused(db, Send(site, "", chat, parent_id=turn.parent_id)):
        db.rules.resume(rules.FROM_PAGE, site, rules.NEXT_CHAT)
        db.rules.pause(PauseRecord(rules.FROM_PAGE, site, chat, None))


def _note_send(db: Transaction, chat: ChatRecord, turn: Progress) -> None:
    erased = []
    if turn.sent and turn.sent.results:
        items = [store_sent_summary(db, item) for item in turn.sent.results]
        ids = chat.scope, chat.site, chat.ext, turn.message_id, turn.parent_id
        erased = db.sends.add(*ids, turn.sent.synthesized_memory, items)
    if erased or (turn.sent and turn.terms and turn.terms.refusal):
        before = db.messages.find(chat.id, turn.parent_id)  # the site knows it from here on
        since = before.position + 1e-6 if before else 0
        db.limits.keep((chat.site, chat.ext), KeptLimit(FORGOTTEN, since))
    if turn.answer:
        send = db.sends.latest_for_message(chat.site, turn.message_id) if turn.has_block else None
        answer = AnswerRecord(send, turn.blocks)
        db.api_answers.note(chat.site, turn.answer, answer, follows_question=bool(turn.message_id))
    for message in turn.chat.messages:
        if message.alias:
            last = message.id if message.text.strip() else message.parent_id or ""
            db.api_answers.note_alias(message.alias, chat.id, last)
