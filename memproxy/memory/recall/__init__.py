"""Chooses the block for a message. It only reads the store."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated

from pydantic import Field

from memproxy import block
from memproxy.language.follow_ups import is_follow_up
from memproxy.language.mentions import read_mentions
from memproxy.language.prompt import read_prompt
from memproxy.memory.capture.intake import space_for
from memproxy.memory.capture.reading import Backlog
from memproxy.memory.capture.summaries import HistoryMessage
from memproxy.memory.names import known_site
from memproxy.memory.privacy import rules
from memproxy.memory.recall.branch import Branch, read_branch
from memproxy.memory.recall.calibration import Scale, scale_of
from memproxy.memory.recall.composer import compose
from memproxy.memory.recall.draft import Draft, RecallRequest
from memproxy.memory.recall.hits import Query
from memproxy.model import DEFAULT_USER, Conversation, Recollection, Send, well_formed
from memproxy.settings import Name
from memproxy.store.store import Store

MOST_EMBEDDED_BEFORE_ANSWER = 192
"""How many passages of the backlog a command embeds before it answers without the rest."""


class Recall:
    def __init__(self, store: Store, backlog: Backlog) -> None:
        self._store, self._backlog = store, backlog

    def fetch(
        self,
        query: str,
        user_id: Name | None = None,
        project_id: Name | None = None,
        limit: Annotated[int, Field(ge=1, le=100)] | None = None,
        min_similarity: Annotated[float, Field(ge=-1, le=1)] | None = None,
        conversation_history: list[HistoryMessage] | None = None,
        site: str | None = None,
        profile: bool = True,
    ) -> Recollection:
        """The block that a message would get. Stores nothing. `project_id` names a space, and
        `site` applies that site's rules. With a history, the message is not a chat's first."""
        self.catch_up()
        with self._store.read() as db:
            site = known_site(db, site) if site else None
        history = [(turn.role, block.strip(turn.content)) for turn in conversation_history or ()]
        return self._recall(
            Send(site or "", block.strip(query), guest=not profile or bool(history)),
            user_id or DEFAULT_USER,
            project_id,
            history,
            limit,
            min_similarity,
        )

    def for_send(self, send: Send) -> Recollection:
        """The block for a message on its way to a site."""
        history = [(message.role, message.text) for message in send.earlier]
        if send.by_api and not self._store.settings.api_profile:
            send = replace(send, guest=True)
        return self._recall(send, DEFAULT_USER, None, history, None, None)

    def profile(self, space: Name | None = None, site: str | None = None) -> Recollection:
        """The profile alone, as a chat's first message gets it under the rules for `site`."""
        self._backlog.catch_up()
        settings, query = self._store.settings, self.query_by_words("")
        with self._store.read() as db:
            scope = db.scopes.find(DEFAULT_USER, space or settings.space)
            site = known_site(db, site) if site else None
            request = RecallRequest(scope, site, query, None, Branch(), settings.limit, None)
            return compose(Draft(db, settings, request), [], True, settings.profile)

    def catch_up(self) -> None:
        """For a caller who can wait: have the models ready, and the backlog worked off a little."""
        self._backlog.catch_up()
        self._store.vectors.catch_up(MOST_EMBEDDED_BEFORE_ANSWER)
        self._backlog.reader_if_there()

    def query(self, text: str, history: Sequence[tuple[str, str]] = ()) -> Query:
        text, reader = well_formed(text).strip(), self._backlog.reader()
        self._store.vectors.embed_ahead(text)
        prompt = read_prompt(text, time.time(), history, reader)
        return Query(prompt, self._store.vectors.embed(prompt.text), self._scale)

    def query_by_words(self, text: str) -> Query:
        return Query(read_prompt(well_formed(text), time.time()), None, Scale())

    @cached_property
    def _scale(self) -> Scale:
        return scale_of(self._store.vectors.model, self._store.vectors.embed)

    def _recall(
        self,
        send: Send,
        user: str,
        space: str | None,
        history: Sequence[tuple[str, str]],
        limit: int | None,
        floor: float | None,
    ) -> Recollection:
        settings, site = self._store.settings, send.site or None
        mentions, text = read_mentions(send.text)
        with self._store.read() as db:
            paused = rules.paused_for(db, send)
            if send.temporary or db.marks.is_temporary(send.site, send.conversation_id):
                return Recollection()
            if "recall" in paused:
                return Recollection(notices=("recalling is paused",))
            chat = db.conversations.find(user, send.site, send.conversation_id)
            new = Conversation(send.site, send.conversation_id or "", project=send.project)
            space = space or (
                send.terms.space if send.terms else space_for(db, settings, user, new)
            )
            scope = chat.scope if chat else db.scopes.find(user, space)
            branch = read_branch(db, chat, send.parent_id)
            if not history and is_follow_up(text):
                before = db.messages.each(branch.messages[-settings.context_messages :], 20_000)
                history = [(message.role, message.text) for message in before]
        history = history[-settings.context_messages :] if settings.context_messages else ()
        query = self.query(text, history)
        floor = settings.min_similarity if floor is None else floor
        request = RecallRequest(
            scope, site, query, chat, branch, limit or settings.limit, floor, history
        )
        with self._store.read() as db:
            db.remember_answers()
            with_profile = settings.profile and branch.is_start and not send.guest
            draft = Draft(db, settings, request)
            return compose(draft, mentions, "automatic" not in paused, with_profile)
