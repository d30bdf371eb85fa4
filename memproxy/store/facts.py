"""Facts. Only `memory.facts.history` adds them, or changes which are current."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Literal

from memproxy.language.statement import NOTE, REFERS_TO, UNKEYED, WHOLE_FAMILY, Statement
from memproxy.store.database import EACH, insert, listed
from memproxy.store.records import Ending, FactChoices, FactRecord, FactSource, MessageRecord
from memproxy.store.table import Table

# `new` takes the slot of `old`, takes it back, says again what `old` took back, or gives a
# favourite another rank.
TAKES_ITS_PLACE = f"""(new.slot = old.slot OR new.ends = '{WHOLE_FAMILY}'
    OR new.ends = old.slot AND (instr(' ' || new.normal || ' ', ' ' || old.normal || ' ')
                                OR instr(' ' || old.normal || ' ', ' ' || new.normal || ' '))
    OR old.normal = new.normal AND (old.ends = new.slot OR new.key GLOB 'user.favorite_*'))"""
# Facts said in one instant are in the order in which they were stored.
_REPLACES = f"""
    new.scope = old.scope AND new.family = old.family AND new.ended IN ('', 'expired')
    AND new.said_at >= old.said_at AND (new.said_at > old.said_at OR new.id > old.id)
    AND {TAKES_ITS_PLACE}"""
_COLUMNS = """f.*, s.user, s.space,
    iif(f.current, f.id, (SELECT twin.id FROM facts twin INDEXED BY facts_live WHERE twin.current
        AND twin.scope = f.scope AND twin.family = f.family AND twin.slot = f.slot
        AND twin.key = f.key AND twin.normal = f.normal)) AS current_twin"""
_OF_KIND = """SELECT id FROM facts INDEXED BY facts_kind
    WHERE scope = ? AND kind = ? AND current ORDER BY said_at DESC, id LIMIT ?"""
_IS_BELOW = "substr(category, 1, length({0}) + 1) = {0} || ':'"
_CLOCK_SLACK = 60
_PINNED_FIRST = "ORDER BY pinned DESC, said_at DESC"

type ReviewGroup = Literal["conflicts", "expired", "private", "new", "offered"]

_IS_DOUBTED = """EXISTS (SELECT 1 FROM facts newer
    WHERE newer.uid = f.revised_by AND newer.current AND newer.scope = f.scope)"""
_IS_UNSEEN = f"current AND NOT (reviewed OR by_user OR {_IS_DOUBTED})"
_TO_REVIEW: dict[ReviewGroup, str] = {
    "conflicts": f"current AND {_IS_DOUBTED}",
    "expired": "ended = 'expired' AND NOT reviewed",
    "private": f"{_IS_UNSEEN} AND (matter != '' OR sensitive)",
    "new": f"{_IS_UNSEEN} AND matter = '' AND NOT sensitive",
    "offered": "ended = 'offered'",
}


class Facts(Table):
    def _where(self, rest: str, *parameters: object, index: str = "") -> list[FactRecord]:
        """`index` is for where SQLite, which has no statistics, would choose a slower one."""
        source = f"facts f INDEXED BY {index}" if index else "facts f"
        query = (
            f"SELECT {_COLUMNS} FROM {source} CROSS JOIN scopes s ON s.id = f.scope WHERE {rest}"
        )
        return self._records(FactRecord, query, *parameters)

    def get(self, fact: int | None) -> FactRecord | None:
        return next(iter(self._where("f.id = ?", fact)), None)

    def with_uid(self, uid: str) -> FactRecord | None:
        return next(iter(self._where("uid = ?", uid)), None)

    def with_uid_from(self, user: str, start: str) -> list[FactRecord]:
        """Two at most: enough to tell that the beginning of an id is ambiguous."""
        return self._where("uid >= ?1 AND uid < ?1 || 'g' AND user = ?2 LIMIT 2", start, user)

    def each(self, ids: Iterable[int]) -> list[FactRecord]:
        return self._where(f"f.id IN {EACH}", listed(ids))

    def of_messages(self, messages: Iterable[int | None]) -> list[FactRecord]:
        return self._where(f"message IN {EACH} ORDER BY f.id", listed(messages))

    def ids_of_messages(self, messages: Iterable[int | None]) -> list[int]:
        return self._column(f"SELECT id FROM facts WHERE message IN {EACH}", listed(messages))

    def messages_of(self, facts: Iterable[int]) -> list[int | None]:
        return self._column(f"SELECT message FROM facts WHERE id IN {EACH}", listed(facts))

    def of_conversations(self, chats: Iterable[int]) -> list[FactRecord]:
        inside = f"message IN (SELECT id FROM messages WHERE conversation IN {EACH})"
        return self._where(inside, listed(chats))

    def said_in(self, scope: int, site: str, chat_ext: str) -> list[FactRecord]:
        """Also those that have outlived their message."""
        here = "conversation_ext = ? AND site = ? AND scope = ? ORDER BY f.id"
        return self._where(here, chat_ext, site, scope, index="facts_conversation")

    def in_reply_to(self, answer: MessageRecord) -> list[FactRecord]:
        replies = "message IN (SELECT id FROM messages WHERE conversation = ? AND parent = ?)"
        return self._where(replies, answer.conversation, answer.ext)

    def said_in_any_space(self, user: str, site: str | None, chat_ext: str) -> list[FactRecord]:
        here = "conversation_ext = ? AND site = coalesce(?, site) AND user = ?"
        return self._where(here, chat_ext, site, user, index="facts_conversation")

    def newest(
        self,
        scope: int,
        *,
        with_history: bool = False,
        category: str | None = None,
        with_subcategories: bool = False,
        matching: str | None = None,
        limit: int = -1,
        offset: int = 0,
    ) -> list[FactRecord]:
        rest = f"""scope = ?1 AND (?2 OR current) AND ended != 'offered'
            AND (?3 IS NULL OR category = ?3 OR ?4 AND {_IS_BELOW.format("?3")})
            AND (?5 IS NULL OR instr(casefold(text || ' ' || key), ?5))
            ORDER BY said_at DESC, f.id LIMIT ?6 OFFSET ?7"""
        words = matching and matching.casefold()
        return self._where(
            rest, scope, with_history, category, with_subcategories, words, limit, offset
        )

    def oldest_first(self, scopes: list[int]) -> list[FactRecord]:
        return self._where(f"scope IN {EACH} ORDER BY said_at, f.id", listed(scopes))

    def in_category(self, scope: int, category: str) -> list[FactRecord]:
        return self._where(
            f"scope = ? AND current AND category = ? {_PINNED_FIRST}", scope, category
        )

    def newest_in_category(self, scope: int, category: str, most: int) -> list[FactRecord]:
        rest = "scope = ? AND current AND category = ? ORDER BY said_at DESC LIMIT ?"
        return self._where(rest, scope, category, most, index="facts_category")

    def below_category(self, scope: int, category: str) -> list[FactRecord]:
        rest = f"scope = ?1 AND current AND {_IS_BELOW.format('?2')} {_PINNED_FIRST}"
        return self._where(rest, scope, category)

    def ever_in_categories(self, scope: int, categories: list[str]) -> list[FactRecord]:
        return self._where(f"scope = ? AND category IN {EACH}", scope, listed(categories))

    def pinned(self, scope: int, most: int) -> list[FactRecord]:
        rest = "scope = ? AND pinned AND current LIMIT ?"
        return self._where(rest, scope, most, index="facts_pinned")

    def mention_only(self, scope: int) -> list[FactRecord]:
        return self._where("scope = ? AND sensitive", scope, index="facts_sensitive")

    def with_keys(self, scope: int, keys: list[str], with_history: bool) -> list[FactRecord]:
        rest = f"""scope = ? AND key IN {EACH} AND (current OR ?)
            ORDER BY current DESC, said_at DESC LIMIT 20"""
        return self._where(rest, scope, listed(keys), with_history, index="facts_key")

    def favorites(self, scope: int, with_history: bool) -> list[FactRecord]:
        """By rank."""
        rest = """scope = ? AND key > 'user.favorite_' AND key < 'user.favorite`'
            AND (current OR ?) ORDER BY current DESC, slot + 0, said_at DESC"""
        return self._where(rest, scope, with_history, index="facts_key")

    def suggestions(self, scope: int, words: str, most: int) -> list[FactRecord]:
        """Those whose category or key holds `words`, or their text unless it is mention-only."""
        rest = f"""scope = ?1 AND current AND (instr(lower(category || ' ' || key), ?2)
            OR NOT sensitive AND instr(casefold(text), ?2)) {_PINNED_FIRST} LIMIT ?3"""
        return self._where(rest, scope, words, most)

    def family(self, scope: int, family: str, most: int) -> list[FactRecord]:
        """Newest first."""
        rest = "scope = ? AND family = ? ORDER BY said_at DESC, f.id DESC LIMIT ?"
        return self._where(rest, scope, family, most)

    def in_slot(self, fact: FactRecord, most: int) -> list[FactRecord]:
        """All the values that a fact's place has had, newest first."""
        rest = "scope = ? AND family = ? AND slot = ? ORDER BY said_at DESC, f.id DESC LIMIT ?"
        return self._where(rest, fact.scope, fact.family, fact.slot, most)

    def current_in_slot(self, scope: int, family: str, slot: str) -> FactRecord | None:
        rest = "scope = ? AND family = ? AND slot = ? AND current"
        return next(iter(self._where(rest, scope, family, slot)), None)

    def repetitions(self, fact: FactRecord) -> list[int]:
        """All facts that say what this one says, itself among them."""
        query = "SELECT id FROM facts WHERE (scope, normal, key) = (?, ?, ?) AND (? OR family = ?)"
        is_unkeyed = fact.key in UNKEYED  # the reader may have put it in any family
        return self._column(query, fact.scope, fact.normal, fact.key, is_unkeyed, fact.family)

    def unpinned_older_than(self, moment: float) -> list[int]:
        return self._column("SELECT id FROM facts WHERE said_at < ? AND NOT pinned", moment)

    def counts(self, scope: int) -> list[tuple[str, str | None, int]]:
        """How many current facts each category has from each site."""
        query = (
            "SELECT category, site, count(*) FROM facts WHERE scope = ? AND current GROUP BY 1, 2"
        )
        return list(map(tuple, self._db.execute(query, (scope,))))

    def category_names(self) -> list[str]:
        """In every space."""
        return self._column("SELECT DISTINCT category FROM facts")

    def count(self) -> int:
        return int(self._scalar("SELECT count(*) FROM facts WHERE current"))

    def expired(self, now: float) -> list[int]:
        query = """SELECT id FROM facts INDEXED BY facts_expiring
            WHERE current AND expires_at IS NOT NULL AND expires_at <= ? AND NOT pinned"""
        return self._column(query, now)

    def of_kinds(self, scope: int, kinds: Iterable[str], most_of_each: int) -> list[FactRecord]:
        """Current facts, kind by kind, newest first."""
        ids = self.ids_of_kinds(scope, kinds, most_of_each)
        by_id = {fact.id: fact for fact in self.each(ids)}
        return [by_id[fact] for fact in ids]

    def ids_of_kinds(self, scope: int, kinds: Iterable[str], most_of_each: int) -> list[int]:
        return [f for kind in kinds for f in self._column(_OF_KIND, scope, kind, most_of_each)]

    def lasting_of_kind(self, scope: int, kind: str, among_newest: int) -> Iterator[FactRecord]:
        """Those that are trusted, not private, and neither past nor passing. First come those with
        a key, then those that stand on their own, then those not in doubt. Each is read only when
        it is asked for."""
        query = f"""SELECT id FROM facts WHERE id IN ({_OF_KIND}) AND matter = ''
            AND (is_sure OR by_user OR is_change AND kind = 'home')
            AND ends IS NOT '' AND key NOT GLOB 'user.past_*'
            AND (expires_at IS NULL OR kind IN ('project', 'plan', 'goal'))
            ORDER BY key = ?, instr(text, ?) > 0, revised_by IS NOT NULL, said_at DESC, id"""
        ids = self._column(query, scope, kind, among_newest, NOTE, REFERS_TO)
        return filter(None, map(self.get, ids))

    def to_review(self, scope: int, group: ReviewGroup, most: int) -> tuple[list[FactRecord], int]:
        """The newest of a group, and how many it has in all."""
        wanted = f"scope = ? AND {_TO_REVIEW[group]}"
        total = self._scalar(f"SELECT count(*) FROM facts f WHERE {wanted}", scope)
        return self._where(f"{wanted} ORDER BY said_at DESC, f.id LIMIT ?", scope, most), total

    def moved(self, scopes: list[int]) -> list[FactRecord]:
        """Those whose message is in one of these scopes, while they are in another."""
        source = "(SELECT scope FROM messages WHERE id = f.message)"
        return self._where(f"{source} != f.scope AND {source} IN {EACH}", listed(scopes))

    def old_wordings(self, fact: FactRecord) -> list[int]:
        query = "SELECT id FROM facts WHERE revised_by = ? AND ended = 'edited'"
        return self._column(query, fact.uid)

    def replaced_by(self, fact: int, spare_twins: bool) -> list[int]:
        """The current facts that this one replaces. A twin is one that says the same."""
        query = f"""SELECT old.id FROM facts new, facts old INDEXED BY facts_live
            WHERE new.id = ? AND old.current AND {_REPLACES}
            AND NOT (? AND (old.key, old.normal) = (new.key, new.normal))"""
        return self._column(query, fact, spare_twins)

    def is_replaced(self, fact: int) -> bool:
        query = f"""SELECT 1 FROM facts old, facts new INDEXED BY facts_family
            WHERE old.id = ? AND {_REPLACES}"""
        return bool(self._scalar(query, fact))

    def retired_without_successor(self, scope: int, family: str) -> list[int]:
        query = f"""SELECT id FROM facts old WHERE scope = ? AND family = ? AND NOT current
            AND ended = '' AND NOT EXISTS (SELECT 1 FROM facts new WHERE {_REPLACES})"""
        return self._column(query, scope, family)

    def add(
        self,
        uid: str,
        statement: Statement,
        source: FactSource,
        stored_at: float,
        choices: FactChoices,
    ) -> int:
        """It is not current until `set_current` says so."""
        return insert(
            self._db,
            "facts",
            uid=uid,
            scope=source.scope,
            message=source.message,
            site=source.site,
            conversation_ext=source.conversation_ext,
            message_ext=source.message_ext,
            said_at=source.said_at,
            stored_at=stored_at,
            current=False,
            normal=statement.normal,
            **asdict(statement),
            **asdict(choices),
        )

    def reword(self, fact: int, statement: Statement, said_at: float, by_user: bool) -> None:
        values = asdict(statement) | {"normal": statement.normal, "said_at": said_at}
        changes = ", ".join(f"{name} = ?" for name in values)
        update = f"UPDATE facts SET {changes}, by_user = max(by_user, ?) WHERE id = ?"
        self._run(update, *values.values(), by_user, fact)

    def move_slot(self, fact: FactRecord, family: str, slot: str) -> None:
        """Give a fact, with its earlier values, another place."""
        statement = "UPDATE facts SET family = ?, slot = ? WHERE (scope, family, slot) = (?, ?, ?)"
        self._run(statement, family, slot, fact.scope, fact.family, fact.slot)

    def bring_back_from_future(self, scope: int, family: str, now: float, to: float) -> None:
        """Correct the dates that a clock which ran ahead gave."""
        statement = "UPDATE facts SET said_at = ? WHERE scope = ? AND family = ? AND said_at > ?"
        self._run(statement, to, scope, family, now + _CLOCK_SLACK)

    def set_labels(self, fact: int, kind: str, matter: str) -> None:
        self._run("UPDATE facts SET kind = ?, matter = ? WHERE id = ?", kind, matter, fact)

    def set_ended(self, facts: Iterable[int], why: Ending) -> None:
        self._run(f"UPDATE facts SET ended = ? WHERE id IN {EACH}", why, listed(facts))

    def set_reviewed(self, facts: Iterable[int], reviewed: bool) -> None:
        self._run(f"UPDATE facts SET reviewed = ? WHERE id IN {EACH}", reviewed, listed(facts))

    def set_kind(self, fact: int, kind: str) -> None:
        self._run("UPDATE facts SET kind = ?, by_user = true WHERE id = ?", kind, fact)

    def set_lasting(self, fact: int) -> None:
        self._run("UPDATE facts SET expires_at = NULL WHERE id = ?", fact)

    def set_scope(self, facts: Iterable[int], scope: int) -> None:
        """They lose their passages and bearings, which are kept by scope."""
        ids = listed(facts)
        self._run(f"UPDATE facts SET scope = ? WHERE id IN {EACH}", scope, ids)
        self._run(f"UPDATE dismissals SET scope = ? WHERE fact IN {EACH}", scope, ids)
        self._run(f"DELETE FROM passages WHERE fact IN {EACH}", ids)
        self._run(f"DELETE FROM bearings WHERE fact IN {EACH}", ids)
        self._run("INSERT OR IGNORE INTO unread_facts SELECT value FROM json_each(?)", ids)

    def set_revised_by(self, fact: int, newer_uid: str | None) -> None:
        self._run("UPDATE facts SET revised_by = ? WHERE id = ? AND ended = ''", newer_uid, fact)

    def set_current(self, facts: Iterable[int], current: bool) -> None:
        self._run(f"UPDATE facts SET current = ? WHERE id IN {EACH}", current, listed(facts))

    def set_choices(
        self, fact: FactRecord, category: str | None, pinned: bool | None, sensitive: bool | None
    ) -> None:
        """None leaves a choice as it is. Earlier values of the fact change along, or their
        messages would give it away."""
        if (category or None, pinned, sensitive) == (None, None, None):
            return
        statement = """UPDATE facts SET category = coalesce(?, category),
            pinned = coalesce(?, pinned), sensitive = coalesce(?, sensitive), by_user = true
            WHERE scope = ? AND family = ? AND slot = ?"""
        self._run(
            statement, category or None, pinned, sensitive, fact.scope, fact.family, fact.slot
        )

    def detach(self, facts: Iterable[FactRecord]) -> None:
        """Let these outlive their messages."""
        ids = listed(fact.id for fact in facts)
        self._run(f"UPDATE facts SET message = NULL WHERE id IN {EACH}", ids)
