"""The state of the store, and looking after it: indexing, settings, backup and restore."""

import secrets
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from sqlite3 import OperationalError
from typing import Any, Literal, overload

from filelock import Timeout

from memproxy.errors import UnavailableError
from memproxy.health import Status
from memproxy.home import Home
from memproxy.memory.capture.reading import Backlog
from memproxy.memory.capture.summaries import Summaries
from memproxy.memory.privacy.restoring import keep_stricter, salvage
from memproxy.memory.privacy.restoring.kept import Kept
from memproxy.settings import NEED_RESTART, Settings, layers, load_settings, save_setting
from memproxy.store import backups, carrying
from memproxy.store.store import Store

_MOST_AT_A_TIME = 128


@dataclass(frozen=True)
class StoreStatus:
    messages: int
    conversations: int
    facts: int
    model: str
    model_loaded: bool
    index_open: bool
    to_embed: int
    to_index: int
    problems: list[str]
    to_read: int = 0
    """Messages that wait for the reader."""

    def within(self, status: Status) -> Status:
        return replace(
            status,
            messages=self.messages,
            conversations=self.conversations,
            facts=self.facts,
            model=self.model,
            to_embed=self.to_embed,
            to_index=self.to_index,
            to_read=self.to_read,
            problems=status.problems + self.problems,
        )


@dataclass(frozen=True)
class Setting:
    name: str
    value: Any
    source: str
    description: str
    needs_restart: bool


@dataclass
class Restored:
    earlier_store: str | None = None
    """The file with all that the store held, if it held anything."""
    left_behind: int = 0
    """How many messages are only in that file."""
    kept: Kept = field(default_factory=Kept)


def describe_settings(home: Home, overrides: Mapping[str, object] | None = None) -> list[Setting]:
    values = load_settings(home, overrides)
    sources = {name: source for source, layer in layers(home, overrides) for name in layer}
    return [
        Setting(
            name,
            getattr(values, name),
            sources.get(name, "default"),
            about.description or "",
            name in NEED_RESTART,
        )
        for name, about in Settings.model_fields.items()
    ]


class Upkeep:
    def __init__(self, store: Store, backlog: Backlog, summaries: Summaries) -> None:
        self._store, self._backlog, self._summaries = store, backlog, summaries
        self.overrides: Mapping[str, object] = {}
        self._reloading = threading.Lock()

    def status(self) -> StoreStatus:
        """What the store holds, and how far reading, embedding and indexing have come."""
        vectors = self._store.vectors
        failures = vectors.model_failure, self._backlog.failure, vectors.index_failure
        with self._store.read() as db:
            return StoreStatus(
                db.messages.count(),
                db.conversations.count_with_messages(),
                db.facts.count(),
                vectors.model_in_use(),
                vectors.loaded and (self._backlog.is_loaded or not vectors.in_background),
                vectors.index.is_open,
                *vectors.waiting(),
                list(dict.fromkeys(filter(None, failures))),
                db.unread.count(),
            )

    def work(self) -> int:
        """Let reading, summarising, embedding and indexing go on for a moment, in that order.
        Returns how many messages, chats and passages still wait."""
        store, vectors = self._store, self._store.vectors
        with store.read() as db:
            has_held = db.unread.has_held()
        if has_held:  # this is called once a whole file is in
            with store.write() as db:
                db.unread.release_held()
        if vectors.in_background:
            self._backlog.catch_up()
            time.sleep(0.25)
            if failure := vectors.model_failure or self._backlog.failure:
                raise UnavailableError(failure)
        with vectors.embedding_meanwhile():
            if not vectors.in_background:
                self._backlog.read(_MOST_AT_A_TIME)
            with store.read() as db:
                to_read = db.unread.count() + len(db.unread.facts(_MOST_AT_A_TIME))
            to_summarize = to_read or self._summaries.write_imported(_MOST_AT_A_TIME)
        if not to_summarize:
            vectors.catch_up()
        to_embed, to_index = vectors.waiting()
        return to_summarize + (to_embed or (0 if vectors.index_failure else to_index))

    def reindex(self, embed_again: bool = True) -> None:
        """Build a new index, from fresh vectors or from the stored ones."""
        self._store.vectors.reindex(embed_again)

    def settings(self) -> list[Setting]:
        """Every setting, with its value and where that comes from. If config.toml was edited by
        hand, that is taken up first, so that what is shown is in force."""
        self.reload()
        return describe_settings(self._store.home, self.overrides)

    def configure(self, name: str, value: Any = None) -> list[Setting]:
        """Write a setting to config.toml, or with no value take it out, and apply it."""
        save_setting(self._store.home, name, value)
        return self.settings()

    def reload(self) -> None:
        with self._reloading:  # or of two changes at once, the earlier reading could be put last
            self._store.settings = load_settings(self._store.home, self.overrides)

    def backup(self, path: str) -> int:
        """Copy the store, as it is in one instant, to a new file. Returns its size in bytes."""
        backups.back_up(self._store.database, target := Path(path))
        return target.stat().st_size

    @overload
    def restore(self, path: str, *, keep_forgotten: bool = False) -> str | None: ...
    @overload
    def restore(
        self,
        path: str,
        report: Literal[True],
        damaged: str | None = None,
        keep_forgotten: bool = False,
    ) -> Restored: ...
    def restore(
        self,
        path: str,
        report: bool = False,
        damaged: str | None = None,
        keep_forgotten: bool = False,
    ) -> Restored | str | None:
        """Replace the store by a backup. Where the store is the stricter, that stands: pauses,
        sharing rules and what is withheld; with `keep_forgotten`, also what was forgotten. The
        same goes for `damaged`, the file of a store that was set aside, as far as it can be read.

        Returns where what the store held, if anything, was put; with `report`, also what was kept.
        """
        backups.check_backup(source := Path(path))
        store, done = self._store, Restored()
        with (
            _workspace(store.home) as folder,
            closing(backups.open_copy(source, folder / "restored.db")) as copy,
        ):
            restored = replace(store, database=copy)
            if damaged:
                if remains := backups.open_damaged_copy(Path(damaged), folder / "damaged.db"):
                    with closing(remains):
                        salvage(
                            replace(store, database=remains), restored, done.kept, keep_forgotten
                        )
                else:
                    salvage(None, restored, done.kept, keep_forgotten)
            store.database.replace_with(
                copy, lambda: self._hand_over(restored, done, keep_forgotten)
            )
        store.vectors.restored()
        with suppress(OperationalError):  # it is restored; the next expiry finishes this
            store.scrub()
        return done if report else done.earlier_store

    def _hand_over(self, restored: Store, done: Restored, keep_forgotten: bool) -> None:
        """Nothing can be committed between this and the replacement."""
        present = self._store.database
        carrying.carry_row_numbers(present, restored.database)
        keep_stricter(self._store, restored, done.kept, keep_forgotten)
        if backups.holds_anything(present):
            done.left_behind = len(carrying.messages_left_behind(present, restored.database))
            done.earlier_store = str(_aside(self._store.home))
            self.backup(done.earlier_store)


def set_damaged_aside(home: Home) -> str:
    """Make room for a restore. The damaged files are kept."""
    aside = _aside(home)
    try:
        with home.lock("proxy").acquire(timeout=1):
            for suffix in ("", "-wal", "-shm"):
                if (part := Path(f"{home.database}{suffix}")).exists():
                    part.rename(f"{aside}{suffix}")
    except Timeout as error:
        raise UnavailableError("the store is damaged: stop the proxy, then restore") from error
    return str(aside)


@contextmanager
def _workspace(home: Home) -> Iterator[Path]:
    """An empty folder, for one restore at a time. Its name makes it one of the store's files."""
    folder = Path(f"{home.database}.restoring")
    with home.lock(folder.name):
        shutil.rmtree(folder, ignore_errors=True)  # of a restore that was cut off
        folder.mkdir(0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _aside(home: Home) -> Path:
    return home.path / f"before-restore-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.db"
