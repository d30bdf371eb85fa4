"""The store as one object, and a transaction on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memproxy.home import Home
from memproxy.settings import Settings
from memproxy.store.bearings import BearingCache, Bearings
from memproxy.store.conversations import Conversations
from memproxy.store.copies import Copies
from memproxy.store.database import Connection, Database
from memproxy.store.dismissals import Dismissals
from memproxy.store.erasure import Erasure
from memproxy.store.facts import Facts
from memproxy.store.keywords import Keywords
from memproxy.store.ledger import Ledger
from memproxy.store.limits import Limits
from memproxy.store.marks import Marks
from memproxy.store.messages import Messages
from memproxy.store.passages import Passages
from memproxy.store.requests import Requests
from memproxy.store.rules import Rules
from memproxy.store.scopes import Scopes
from memproxy.store.sends import ApiAnswers, Sends
from memproxy.store.summaries import Summaries
from memproxy.store.sync_files import SyncFiles
from memproxy.store.unread import Unread
from memproxy.store.vectors import Nearest, VectorStore

MOST_BYTES_SCRUBBED_AT_ONCE = 32 << 20


class Transaction:
    """Each subject's queries, all on one state of the store."""

    def __init__(self, db: Connection, vectors: VectorStore, bearings: BearingCache) -> None:
        self.scopes = Scopes(db)
        self.conversations = Conversations(db)
        self.messages = Messages(db)
        self.facts = Facts(db)
        self.summaries = Summaries(db)
        self.passages = Passages(db)
        self.keywords = Keywords(db)
        self.nearest = Nearest(db, vectors)
        self.bearings = Bearings(db, bearings)
        self.unread = Unread(db)
        self.sends = Sends(db)
        self.api_answers = ApiAnswers(db)
        self.dismissals = Dismissals(db)
        self.limits = Limits(db)
        self.requests = Requests(db)
        self.marks = Marks(db)
        self.rules = Rules(db)
        self.erasure = Erasure(db)
        self.ledger = Ledger(db)
        self.copies = Copies(db)
        self.sync_files = SyncFiles(db)

    def remember_answers(self) -> None:
        """For recall, which only reads, and whose steps ask about the same few rows."""
        for table in self.messages, self.facts, self.keywords:
            table.remember_answers()


@dataclass
class Store:
    home: Home
    settings: Settings
    database: Database
    vectors: VectorStore
    _bearings: BearingCache = field(default_factory=BearingCache)

    @classmethod
    def open(cls, home: Home, settings: Settings) -> "Store":
        database = Database(home.create().database)
        return cls(home, settings, database, VectorStore(home, database, settings))

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.database.read() as db:
            yield Transaction(db, self.vectors, self._bearings)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Committed if the block ends without an error."""
        with self.database.write() as db:
            yield Transaction(db, self.vectors, self._bearings)

    def scrub(self) -> bool:
        """Finish any erasure on disk. False if that has to be tried again."""
        with self.read() as db:
            if db.erasure.is_scrubbed:
                return True
            stamp = db.erasure.stamp
        self.vectors.forget_cached()
        if not self.database.scrub():
            return False
        with self.write() as db:
            db.erasure.note_scrubbed(stamp)
        return True

    def scrub_or_leave(self) -> bool:
        """The same, unless it would take long and can be left to the work in the background."""
        is_large = self.database.path.stat().st_size > MOST_BYTES_SCRUBBED_AT_ONCE
        return not (self.vectors.in_background and is_large) and self.scrub()

    def close(self) -> None:
        self.vectors.close()
        self.database.close()
