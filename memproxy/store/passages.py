"""Passages: the stretches of messages, facts and summaries that are searched.

Each scope has two shelves, one for conversations and one for facts.
"""

from collections.abc import Iterable
from typing import Literal

from memproxy.language.passages import PassageRecord, cut, cut_lines, traits_of
from memproxy.language.terms import date_terms, terms_of
from memproxy.store.database import EACH, insert, listed
from memproxy.store.records import FactRecord, MessageRecord, SummaryRecord
from memproxy.store.table import Table
from memproxy.times import DAY

EMBEDDED_AT_START, EMBEDDED_AT_END = 24, 8
"""How many passages of a long message are embedded. Its middle is found by keyword alone."""

_LONGEST_TOLD_PERIOD = 62 * DAY
_PASSAGES = "SELECT p.*, v.vector FROM passages p LEFT JOIN vectors v ON v.passage = p.id"


def chat_shelf(scope: int) -> int:
    return 2 * scope


def fact_shelf(scope: int) -> int:
    return 2 * scope + 1


class Passages(Table):
    def each(self, ids: Iterable[int]) -> list[PassageRecord]:
        return self._records(PassageRecord, f"{_PASSAGES} WHERE p.id IN {EACH}", listed(ids))

    def owners(self, passages: Iterable[int], owner: Literal["message", "fact"]) -> list[int]:
        """The messages or the facts that they are part of."""
        query = f"SELECT {owner} FROM passages WHERE id IN {EACH} AND {owner} IS NOT NULL"
        return self._column(query, listed(passages))

    def next_to(self, passages: list[PassageRecord]) -> list[PassageRecord]:
        """Those that come directly before or after these."""
        query = f"""{_PASSAGES} WHERE p.id IN (SELECT value FROM json_each(?)
            UNION SELECT id FROM passages WHERE previous IN {EACH})"""
        before, own = listed(p.previous for p in passages), listed(p.id for p in passages)
        return self._records(PassageRecord, query, before, own)

    def of_messages(self, messages: Iterable[int | None], most_of_each: int) -> list[int]:
        query = "SELECT id FROM passages WHERE message = ? ORDER BY id LIMIT ?"
        return [p for message in set(messages) for p in self._column(query, message, most_of_each)]

    def opening_vectors(self, messages: Iterable[int | None]) -> dict[int, bytes]:
        """The vector of each message's first passage."""
        query = f"""SELECT message, vector FROM passages p JOIN vectors v ON v.passage = p.id
            WHERE message IN {EACH} AND start = 0"""
        return dict(self._db.execute(query, (listed(messages),)).fetchall())

    def fact_vectors(self, messages: Iterable[int | None]) -> list[tuple[int, bytes]]:
        """The vectors of these messages' facts, each with its message."""
        query = f"""SELECT f.message, vector FROM facts f JOIN passages p ON p.fact = f.id
            JOIN vectors v ON v.passage = p.id WHERE f.message IN {EACH}"""
        return list(map(tuple, self._db.execute(query, (listed(messages),))))

    def of_facts(self, facts: Iterable[int]) -> list[int]:
        return self._column(f"SELECT id FROM passages WHERE fact IN {EACH}", listed(facts))

    def said_between(self, scope: int, start: float, stop: float, most: int) -> list[int]:
        """The user's own first."""
        query = """SELECT p.id FROM (SELECT id, role, created_at FROM messages WHERE scope = ?1
                AND created_at BETWEEN ?2 AND ?3 ORDER BY created_at LIMIT 4 * ?4) m
            JOIN passages p ON p.message = m.id ORDER BY role DESC, created_at LIMIT ?4"""
        return self._column(query, scope, start, stop, most)

    def telling_of(self, scope: int, start: float, stop: float, most: int) -> list[int]:
        """Those of messages whose own words name a time that overlaps this one."""
        query = """SELECT p.id FROM messages m JOIN passages p ON p.message = m.id
            WHERE m.scope = ?1 AND told_from BETWEEN ?2 - ?5 AND ?3 - 1
            AND told_until > ?2 LIMIT ?4"""
        return self._column(query, scope, start, stop, most, _LONGEST_TOLD_PERIOD)

    def vectors_of(self, owner: Literal["fact", "summary"], row: int) -> list[bytes]:
        query = (
            f"SELECT vector FROM passages p JOIN vectors v ON v.passage = p.id WHERE {owner} = ?"
        )
        return self._column(query, row)

    def write_for_message(self, message: MessageRecord) -> None:
        self._run("DELETE FROM passages WHERE message = ?", message.id)
        last_of_parent = """SELECT max(p.id) FROM messages m JOIN passages p ON p.message = m.id
            WHERE m.conversation = ? AND m.ext = ?"""
        self._add(
            chat_shelf(message.scope),
            message.text,
            cut(message.text),
            message.created_at,
            previous=self._scalar(last_of_parent, message.conversation, message.parent),
            by_assistant=message.role == "assistant",
            message=message.id,
            conversation=message.conversation,
        )

    def write_for_summary(self, summary: SummaryRecord) -> None:
        """What a site saved is a list of notes on the user, so it is searched with the facts."""
        self._run("DELETE FROM passages WHERE summary = ?", summary.id)
        shelf, split = (fact_shelf, cut_lines) if summary.ext else (chat_shelf, cut)
        self._add(
            shelf(summary.scope),
            summary.text,
            split(summary.text),
            summary.created_at,
            summary=summary.id,
            conversation=summary.conversation,
        )

    def write_for_fact(self, fact: FactRecord) -> None:
        """A fact is searchable unless it only repeats a current one, or never held."""
        if fact.current_twin not in (None, fact.id) or not fact.ever_held:
            self._run("DELETE FROM passages WHERE fact = ?", fact.id)
        elif not self._scalar("SELECT 1 FROM passages WHERE fact = ?", fact.id):
            self._add(fact_shelf(fact.scope), fact.text, cut(fact.text), fact.said_at, fact=fact.id)

    def _add(
        self,
        shelf: int,
        text: str,
        spans: list[tuple[int, int]],
        said_at: float,
        *,
        previous: int | None = None,
        by_assistant: bool = False,
        **owner: int,
    ) -> None:
        """`owner` names the row that holds `text`, and its conversation."""
        dated = date_terms(said_at) if "message" in owner else []
        for number, (start, stop) in enumerate(spans):
            in_middle = EMBEDDED_AT_START <= number < len(spans) - EMBEDDED_AT_END
            previous = insert(
                self._db,
                "passages",
                shelf=shelf,
                previous=previous,
                start=start,
                stop=stop,
                said_at=said_at,
                traits=traits_of(text[start:stop], by_assistant).value,
                embeds="summary" in owner or not in_middle,
                terms=" ".join(terms_of(text[start:stop]) + dated),
                **owner,
            )
