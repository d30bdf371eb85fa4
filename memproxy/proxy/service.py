"""The proxy's hold on the memory: opened in the background, and closed once, at the very end."""

import gc
import json
import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from filelock import Timeout

from memproxy.errors import MemproxyError, UnavailableError, cause_of
from memproxy.health import Health, Status
from memproxy.home import Home, write_private
from memproxy.proxy import heap
from memproxy.proxy.writer import Writer
from memproxy.settings import Settings, check_settings, load_settings

if TYPE_CHECKING:  # loading it takes a while, and traffic should flow by then
    from memproxy.memory import Memory

logger = logging.getLogger("memproxy")

_SECONDS_BETWEEN_TIDYING = 10
_STARTING = "the store is still opening"
_ON_LOOPBACK = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


class Service:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.health = Health(home)
        self.writer = Writer(partial(self.report, stops_memory=False))
        self.port: int | None = None
        self.notices: dict[str, str] = {}
        """What else the user should see in `status`, by subject."""
        self._settings, self._overrides = Settings(), dict[str, object]()
        self._memory: Memory | None = None
        self._failure = _STARTING
        self._tried, self._stopping = threading.Event(), threading.Event()
        self._lock = home.lock("proxy")
        self._thread: threading.Thread | None = None

    @property
    def settings(self) -> Settings:
        return self._memory.store.settings if self._memory else self._settings

    def configure(self, overrides: Mapping[str, object]) -> None:
        """Raises if an override is wrong. A broken config.toml only keeps the memory closed."""
        check_settings(overrides, "mitmproxy option")
        self._overrides = dict(overrides)
        with suppress(MemproxyError, OSError):
            self._settings = load_settings(self.home, overrides)
            if self._memory:
                self._memory.upkeep.overrides = self._overrides
                self._memory.upkeep.reload()

    def start(self, host: str, port: int | None) -> None:
        if self._thread is None:
            self.port = port
            host = _ON_LOOPBACK.get(host, host)
            url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            self._thread = threading.Thread(
                target=self._run, args=(url,), name="memproxy", daemon=True
            )
            self._thread.start()

    def stop(self) -> None:
        if self._thread is None or self._stopping.is_set():
            return
        if left := self.writer.finish():
            cause = self.writer.failure or "the store is too slow"
            logger.warning("memproxy: stopping with %d write(s) undone: %s", left, cause)
        self._stopping.set()
        self._thread.join(5)
        if self._memory:
            self._memory.close()
        if self._lock.is_locked:
            self.health.save()
            with suppress(OSError):
                self.home.proxy_address.unlink(missing_ok=True)
            self._lock.release()

    def memory(self, patience: float = 0) -> "Memory":
        self._tried.wait(patience)
        if self._memory is None:
            raise UnavailableError(self._failure)
        return self._memory

    def write(self, site: str, job: Callable[["Memory"], object]) -> Future[None]:
        return self.writer.submit(site, lambda: job(self.memory(patience=30)))

    def report(self, site: str, cause: str, stops_memory: bool = True) -> None:
        self.health.note_fault(site, cause, stops_memory)
        logger.warning("memproxy %s: %s", site, cause)

    def tell(self, site: str, notices: tuple[str, ...]) -> None:
        """What recall had to say of the latest send. It can quote a mention, so it
        is not logged."""
        self.notices.pop(site, None)
        if notices:
            self.notices[site] = f"the last message to {site}: {'; '.join(notices)}"

    def problem(self, site: str) -> str | None:
        """Why memory is not working on a site right now, if it is not."""
        if self._memory is None:
            return self._failure
        return (
            self._memory.store.vectors.model_failure
            or self._memory.backlog.failure
            or self.writer.failure
            or self.health.problem(site)
        )

    def status(self) -> Status:
        problems = [*self.notices.values(), *filter(None, [self.writer.failure])]
        status = Status(
            True,
            False,
            str(self.home.path),
            self.port,
            os.getpid(),
            problems=problems,
            sites=self.health.sites(),
        )
        try:
            store = self.memory().upkeep.status()
        except (MemproxyError, sqlite3.Error) as error:
            return replace(status, problems=[cause_of(error), *problems])
        ready = store.model_loaded and (store.index_open or bool(store.problems))
        return replace(store.within(status), ready=ready)

    def _run(self, url: str) -> None:
        frozen, tidied_at = False, time.monotonic()
        while not self._stopping.is_set():
            if self._memory is None:
                try:
                    self._open(url)
                except Exception as error:
                    if self._failure != (cause := cause_of(error)):
                        logger.warning(
                            "memproxy: memory is off, and chats pass untouched: %s", cause
                        )
                    self._failure = cause
                self._tried.set()
            if not frozen and self._memory and self._memory.store.vectors.loaded:
                gc.freeze()  # a collection that walks all the libraries stalls every stream
                frozen = True
            if time.monotonic() > tidied_at + _SECONDS_BETWEEN_TIDYING:
                heap.give_back_what_is_free()
                tidied_at = time.monotonic()
            if self._lock.is_locked:
                self.health.save()
            self._stopping.wait(1 if self._memory else 2)

    def _open(self, url: str) -> None:
        if not self._lock.is_locked:
            self.home.create()
            try:
                self._lock.acquire(timeout=1)
            except Timeout as error:
                raise UnavailableError(f"another proxy is using {self.home.path}") from error
        write_private(self.home.proxy_address, json.dumps({"url": url}).encode())
        shutil.rmtree(self.home.uploads, ignore_errors=True)  # of an import that was cut off
        from memproxy.memory import Memory

        memory = Memory(self.home, load_settings(self.home, self._overrides))
        memory.upkeep.overrides = self._overrides
        memory.start()
        self._memory = memory
