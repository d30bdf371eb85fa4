"""Options, safe defaults for mitmproxy's own, and the start and end of the service."""

import asyncio
import atexit
import itertools
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mitmproxy import connection, contentviews, ctx, exceptions
from mitmproxy.addonmanager import Loader
from mitmproxy.proxy.mode_specs import ProxyMode

from memproxy.errors import MemproxyError, cause_of
from memproxy.proxy import heap, hosts, internals
from memproxy.proxy.service import Service
from memproxy.proxy.turns import Turns
from memproxy.proxy.upstream import Upstream
from memproxy.proxy.view import MemoryView
from memproxy.settings import Settings
from memproxy.system import ca

logger = logging.getLogger("memproxy")

_LOOPBACK = "127.0.0.1", "::1"
_OPTIONS = {f"memproxy_{name}": name for name in Settings.model_fields}


class Startup:
    def __init__(self, service: Service, turns: Turns, upstream: Upstream) -> None:
        self._service, self._turns, self._upstream = service, turns, upstream
        self._defaults: dict[str, Any] = {}
        self._hosts: list[str] = []
        self._listening: object = None
        self._is_listening_wide = False
        self._ticking: asyncio.Task[None] | None = None

    def load(self, loader: Loader) -> None:
        first = not self._defaults
        if first:
            self._service.configure({})
            self._defaults = self._service.settings.model_dump()
        for option, name in _OPTIONS.items():
            value, about = self._defaults[name], Settings.model_fields[name].description or ""
            if isinstance(value, list):
                loader.add_option(option, Sequence[str], value, about)
            elif isinstance(value, int):
                loader.add_option(option, type(value), value, about)
            else:  # mitmproxy has no options of type float
                loader.add_option(option, str, "" if value is None else str(value), about)
        contentviews.add(MemoryView)
        if first:
            self._set_defaults()

    def configure(self, updated: set[str]) -> None:
        if updated.isdisjoint(_OPTIONS):
            return
        try:
            self._configure()
        except (MemproxyError, exceptions.OptionsError) as error:
            if self._ticking is None and not internals.is_serving():
                sys.exit(f"memproxy: {error}")  # mitmproxy would bury it in a traceback
            raise exceptions.OptionsError(str(error)) from error

    def _configure(self) -> None:
        options = ctx.options
        changed = {
            name: getattr(options, o) for o, name in _OPTIONS.items() if options.has_changed(o)
        }
        self._service.configure(changed)
        settings = self._service.settings
        theirs = [pattern for pattern in options.allow_hosts if pattern not in self._hosts]
        self._hosts = hosts.patterns(settings)
        options.allow_hosts = theirs + self._hosts
        if self._ticking is None:  # still starting
            if options.listen_port is None:
                options.listen_port = settings.port
            if settings.upstream:
                self._upstream.chain(settings.upstream)

    def running(self) -> None:
        if self._ticking is None:
            self._ticking = asyncio.create_task(self._run())
            atexit.register(self._service.stop)

    def client_connected(self, client: connection.Client) -> None:
        """For when mitmproxy was listening before we were loaded, until it has moved."""
        if self._is_listening_wide and client.sockname[0] not in _LOOPBACK:
            client.error = "memproxy listens on loopback only"

    def done(self) -> None:
        if ctx.master.should_exit.is_set():  # and not merely the script being reloaded
            self._turns.close_all()
            self._service.stop()

    def _set_defaults(self) -> None:
        options = ctx.options
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        heap.share_between_threads()
        sys.setswitchinterval(0.001)  # how long a chunk can wait for a busy background thread
        if not internals.hold_back_port():
            self._listening, self._is_listening_wide = _listening(), not options.listen_host
        if not options.listen_host:
            options.listen_host = "127.0.0.1"
        if not options.has_changed("connection_strategy"):
            options.connection_strategy = "lazy"  # what we answer ourselves must not reach the site
        if "flow_detail" in options and not options.has_changed("flow_detail"):
            options.flow_detail = 0  # addresses can hold tokens, and what was typed
        if "termlog_verbosity" not in options or options.termlog_verbosity != "debug":
            logging.getLogger("mitmproxy.proxy.server").setLevel(logging.WARNING)
        for chatty in (
            "filelock",
            "httpx",
            "httpx2",
            "httpcore",
            "httpcore2",
            "sentence_transformers",
        ):
            logging.getLogger(chatty).setLevel(logging.WARNING)
        logging.getLogger("asyncio").addFilter(_is_news)
        internals.outlive_a_full_disk()
        ours = ca.folder_of(self._service.home)
        if not options.has_changed("confdir") or Path(options.confdir) == ours:
            try:
                folder = ca.authority(self._service.home).folder
            except (MemproxyError, OSError) as error:
                self._notify("ca", f"memory is off, as there is no CA: {cause_of(error)}")
                options.ignore_hosts = [".*"]  # with any other CA, the browser would refuse us
            else:
                # A foreign name copied from a site's certificate would void ours.
                options.update(confdir=str(folder), upstream_cert=False)

    async def _run(self) -> None:
        was_held_back_or_moved = self._listening != _listening()
        if was_held_back_or_moved and not await internals.listen_again():
            ctx.master.shutdown()
            return
        host, port = internals.listening_at()
        if internals.can_listen_again():
            self._is_listening_wide = False
        self._service.start(host, port)
        for second in itertools.count():
            if second % 86_400 == 0 and Path(ctx.options.confdir) == ca.folder_of(
                self._service.home
            ):
                with suppress(MemproxyError, OSError):
                    if warning := ca.authority(self._service.home).warning():
                        self._notify("ca", warning)
            await asyncio.sleep(1)
            self._turns.sweep()

    def _notify(self, subject: str, notice: str) -> None:
        self._service.notices[subject] = notice
        logger.warning("memproxy: %s", notice)


def _listening() -> object:
    host, port = ctx.options.listen_host, ctx.options.listen_port
    modes = map(ProxyMode.parse, ctx.options.mode)
    return [(mode, mode.listen_host(host), mode.listen_port(port)) for mode in modes]


def _is_news(record: logging.LogRecord) -> bool:
    """Python 3.12.1 logs a traceback for each connection that is open at the end."""
    return not (record.exc_info and record.exc_info[0] is asyncio.CancelledError)
