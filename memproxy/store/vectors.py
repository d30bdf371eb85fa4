"""Keeps every passage embedded and indexed, and finds the nearest ones."""

import os
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

import numpy as np

from memproxy.errors import UnavailableError
from memproxy.home import Home
from memproxy.language.network.hub import download_through
from memproxy.settings import Settings
from memproxy.store.database import Connection, Database, column, listed, meta, scalar, set_meta
from memproxy.store.embedders import Embedder, Vectors, load_embedder, model_name
from memproxy.store.index import LARGE_BATCH, SMALL_BATCH, Index, unpack
from memproxy.store.scanning import Scanner
from memproxy.store.unembedded import Waiting, next_waiting, write_vectors
from memproxy.store.worker import Worker

UNINDEXED_IN_PROXY = 3000
"""While the index is down or behind, a send is compared with this many of the newest vectors."""

_LONGEST_AHEAD = 400
"""In characters. Of a longer prompt only a part may be embedded."""
_BATCH_IN_BACKGROUND, _BATCH_MEANWHILE = 16, 8


class VectorStore:
    def __init__(self, home: Home, database: Database, settings: Settings) -> None:
        download_through(settings.upstream)  # the reader, too, fetches its model after this
        self.model = model_name(settings)
        self.index = Index(home, database, settings.chroma_url)
        self._database, self._settings = database, settings
        self._embedder: Embedder | None = None
        self._recent: OrderedDict[str, Vectors] = OrderedDict()
        self._helper = ThreadPoolExecutor(1, "memproxy-embed-aside")
        self._ahead: tuple[str, Future[Vectors]] | None = None
        self._fails_meanwhile = False
        self._fact_shelves = Scanner(
            "SELECT id, passage, vector FROM vectors WHERE shelf = ? AND id > ? ORDER BY id"
        )
        self._loading, self._caching = threading.Lock(), threading.Lock()
        self._embedding = Worker("embed", self._embed_some, idle_seconds=2)
        self._indexing = Worker("index", self.index.step, idle_seconds=2)
        self.in_background = self._index_started = self._index_is_tainted = False

    def start(self) -> None:
        """Work in the background from now on, and never make a caller wait for the model."""
        self.in_background, self.index.batch = True, SMALL_BATCH
        self._embedding.start()
        self._start_index()

    def wake(self) -> None:
        self._embedding.wake()

    def close(self) -> None:
        self._embedding.stop()
        self._indexing.stop()
        self._helper.shutdown(wait=False)
        self.index.close()
        if self._index_is_tainted:
            self.index.discard()

    def forget_cached(self) -> None:
        """After an erasure. Chroma keeps deleted vectors in its files, so those have to go too:
        now if no process has them open, else on closing."""
        self._index_is_tainted = True
        with self._caching:
            self._recent.clear()
            self._ahead = None
        if not self._index_started:
            self.index.discard()

    @property
    def loaded(self) -> bool:
        return self._embedder is not None

    @property
    def model_failure(self) -> str | None:
        return self._embedding.failure

    @property
    def index_failure(self) -> str | None:
        return self._indexing.failure

    def model_in_use(self) -> str:
        """Until ours has loaded, that is the model which embedded what is stored."""
        with self._database.read() as db:
            return self.model if self.loaded else meta(db, "model") or self.model

    def waiting(self) -> tuple[int, int]:
        """How many passages are still to be embedded, and how many vectors to be indexed."""
        unindexed = "SELECT count(*) FROM vectors WHERE id > ? AND shelf % 2 = 0"
        with self._database.read() as db:
            upto = self.index.upto if self.index.holds(meta(db, "vectors"), 0) else 0
            return (
                scalar(db, "SELECT count(*) FROM backlog"),
                scalar(db, unindexed, upto) if self._index_started else 0,
            )

    def catch_up(self, most: int = LARGE_BATCH) -> None:
        """For a caller who can wait: have the model ready. With no work going on in the
        background, also embed up to `most` passages and, if that was all, level the index."""
        if self.in_background:
            if not self.loaded and self.model_failure:
                raise UnavailableError(self.model_failure)
            self._load()
            return
        self._start_index()
        self._load()
        while embedded := self._embed_batch(min(most, LARGE_BATCH)):
            if (most := most - embedded) <= 0:
                return
        with self._database.read() as db:
            newest = scalar(db, "SELECT id FROM vectors WHERE shelf % 2 = 0 ORDER BY id DESC") or 0
            generation = meta(db, "vectors")
        # Without an index, as when another command has it, search is exact.
        while not (self.index.holds(generation, newest) or self._indexing.failure):
            self._indexing.wake()
            time.sleep(0.02)

    @contextmanager
    def embedding_meanwhile(self) -> Iterator[None]:
        """Reading and summarising leave a core idle now and then. Within this, embedding gets it.
        If that fails it is given up, and `catch_up` tells why."""
        if not (self.in_background or self._fails_meanwhile):
            with suppress(UnavailableError):
                self._load()  # on this thread, where Ctrl-C can stop a download
            self._fails_meanwhile = not self.loaded
        if self.in_background or self._fails_meanwhile:
            yield
            return
        embedding = self._helper.submit(self._embed_until, done := threading.Event())
        try:
            yield
        finally:
            done.set()
            self._fails_meanwhile = embedding.exception() is not None

    def embed_ahead(self, text: str) -> None:
        """Begin on another core with a prompt that `embed` is about to be asked for."""
        is_free = (ahead := self._ahead) is None or ahead[1].done()
        if self.loaded and is_free and len(text) <= _LONGEST_AHEAD and text not in self._recent:
            with suppress(RuntimeError):  # the store is being closed
                self._ahead = text, self._helper.submit(self._embed, text)

    def embed(self, text: str) -> Vectors:
        """The vector of a prompt. It is kept a while, as the same text is stored next."""
        if self._embedder is None and self.in_background:
            raise UnavailableError(self.model_failure or "the model is still loading")
        if (ahead := self._ahead) and ahead[0] == text:
            wait([ahead[1]])
        return self._embed(text)

    def _embed(self, text: str) -> Vectors:
        if (vector := self._recent.get(text)) is None:
            vector = self._load().embed([text])[0]
            with self._caching:
                self._recent[text] = vector
                while len(self._recent) > 64:
                    self._recent.popitem(last=False)
        return vector

    def embed_newest(self, most: int) -> None:
        """Embed what was just stored, so that the very next send can find it."""
        if self._embedder is not None:
            self._embed_batch(most)

    def nearest_chats(
        self, db: Connection, shelf: int, vector: Vectors, most: int
    ) -> Callable[[], list[int]]:
        """Start a search among conversations; the function returned finishes it."""
        upto = self.index.upto if self.index.holds(meta(db, "vectors"), 0) else 0
        answer = self.index.search(shelf, vector, most) if upto else list

        def finish() -> list[int]:
            indexed = answer()
            cursor = db.execute(
                "SELECT passage, vector FROM vectors WHERE shelf = ? AND id > ?"
                " ORDER BY id DESC LIMIT ?",
                (shelf, upto if indexed else 0, UNINDEXED_IN_PROXY if self.in_background else -1),
            )
            best: list[tuple[float, int]] = []
            while rows := cursor.fetchmany(4096):
                cosines = (unpack([row[1] for row in rows]) @ vector).tolist()
                best += zip(cosines, (row[0] for row in rows), strict=True)
                best = sorted(best, reverse=True)[:most]
            return (indexed or []) + [passage for _, passage in best]

        return finish

    def nearest_facts(self, db: Connection, shelf: int, vector: Vectors, most: int) -> list[int]:
        query = "SELECT passage FROM json_each(?) j CROSS JOIN vectors ON passage = j.value"
        generation = f"{meta(db, 'vectors')} {meta(db, 'erasure')}"
        return self._fact_shelves.nearest(
            db, generation, shelf, vector, most, lambda some: column(db, query, listed(some))
        )

    def reindex(self, embed_again: bool) -> None:
        self._load()
        with self._database.write() as db:
            if embed_again:
                self._drop_vectors(db)
            set_meta(db, "vectors", secrets.token_hex(8))
        self.wake()
        self._indexing.wake()

    def restored(self) -> None:
        """The record has been replaced, perhaps by one that another model embedded."""
        with self._database.write() as db:
            set_meta(db, "vectors", secrets.token_hex(8))  # the index is of another store now
        if self.loaded:
            self._adopt_model()
        self.wake()
        self._indexing.wake()

    def _load(self) -> Embedder:
        with self._loading:
            if self._embedder is None:
                cores = min(os.cpu_count() or 1, 8)
                threads = max(cores // 2, 1) if self.in_background else cores
                embedder = load_embedder(self._settings, threads)
                self._adopt_model()  # only now: a mistyped name must not cost the old vectors
                self._embedder = embedder
            return self._embedder

    def _adopt_model(self) -> None:
        with self._database.read() as db:
            if (known := meta(db, "model")) == self.model:
                return
        with self._database.write() as db:
            if known:
                self._drop_vectors(db)
            set_meta(db, "model", self.model)

    def _drop_vectors(self, db: Connection) -> None:
        db.execute("DELETE FROM vectors")
        db.execute("DELETE FROM retired")
        db.execute("INSERT OR IGNORE INTO backlog SELECT id FROM passages WHERE embeds")
        set_meta(db, "vectors", secrets.token_hex(8))

    def _embed_some(self) -> bool:
        self._load()
        return bool(self._embed_batch(_BATCH_IN_BACKGROUND))

    def _embed_until(self, done: threading.Event) -> None:
        embedder = self._load()

        def on_one_core(texts: Sequence[str]) -> Vectors:
            return np.concatenate([embedder.embed([text]) for text in texts])

        while not done.is_set():
            with self._database.read() as db:
                waiting = next_waiting(db, _BATCH_MEANWHILE, after_reading=True)
            if not self._embed_passages(waiting, on_one_core):
                done.wait(0.2)

    def _embed_batch(self, most: int) -> int:
        with self._database.read() as db:
            waiting = next_waiting(db, most)
        return self._embed_passages(waiting, self._load().embed)

    def _embed_passages(
        self, waiting: list[Waiting], embed: Callable[[Sequence[str]], Vectors]
    ) -> int:
        if not waiting:
            return 0
        texts = dict.fromkeys(each.text for each in waiting)
        known = {text: vector for text in texts if (vector := self._recent.get(text)) is not None}
        if missing := [text for text in texts if text not in known]:
            known |= zip(missing, embed(missing), strict=True)
        with self._database.write() as db:
            if meta(db, "model") != self.model:
                raise UnavailableError("another memproxy process changed the store's model")
            write_vectors(db, ((each, known[each.text]) for each in reversed(waiting)))
        self._indexing.wake()
        return len(waiting)

    def _start_index(self) -> None:
        if not self._index_started:
            self._index_started = True
            self._indexing.start()


class Nearest:
    """Vector search within one transaction. It gives the ids of passages."""

    def __init__(self, db: Connection, vectors: VectorStore) -> None:
        self._db, self._vectors = db, vectors

    def chats(self, shelf: int, vector: Vectors, most: int) -> Callable[[], list[int]]:
        """Start a search, which runs in another process. The function returned finishes it."""
        return self._vectors.nearest_chats(self._db, shelf, vector, most)

    def facts(self, shelf: int, vector: Vectors, most: int) -> list[int]:
        return self._vectors.nearest_facts(self._db, shelf, vector, most)
