"""Runs the network on ONNX Runtime. Its files are built on first use, in the model hub's cache."""

import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from memproxy.errors import UnavailableError
from memproxy.language.network import base
from memproxy.language.network.heads import Heads, Vectors

READER_WEIGHTS = Path(__file__).with_name("reader.npz")
_LAYOUT = 2
"""Raise this when `build` writes something else, so that old files are not used."""
_MOST_RECENT = 8

_loading = threading.Lock()


@contextmanager
def loading(model: str) -> Iterator[None]:
    """The hub and the runtimes raise errors of many types. Callers get one."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        yield
    except UnavailableError:
        raise
    except Exception as error:
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise UnavailableError(f"the model {model} could not be loaded: {reason}") from error


def open_session(path: Path) -> Any:
    """It uses one thread. Several texts can run side by side."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # Both keep memory for each length of text that they have seen.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@cache
def weights_version() -> str:
    return hashlib.sha256(READER_WEIGHTS.read_bytes()).hexdigest()[:12]


class Network:
    def __init__(self) -> None:
        with np.load(READER_WEIGHTS) as file:
            trained = {name: file[name].astype(np.float32) for name in file}
        self.heads = Heads(
            {name: trained[name] for name in trained if not name.startswith("layers.")}
        )
        folder = _built("base", lambda build, folder: build.build_base(folder))
        reader = _built(weights_version(), lambda build, into: build.build_reader(into, trained))
        self.tokenizer = base.Tokenizer(folder / base.VOCABULARY)
        self._words = folder / "words.bin"
        self._word_scales = np.load(folder / "word_scales.npy")
        self._positions = np.load(folder / "positions.npy")
        self._shared = open_session(folder / "shared.onnx")
        self._as_it_came = open_session(folder / "upper.onnx")
        self._adapted = open_session(reader / "upper.onnx")
        self._recent = lru_cache(_MOST_RECENT)(self._run_shared)
        self._lock_for = lru_cache(_MOST_RECENT)(lambda _: threading.Lock())

    def for_embedding(self, ids: list[int]) -> Vectors:
        """The base model's vector for each token, START and END included."""
        return _run(self._as_it_came, self._lower(tuple(ids)))

    def for_reading(self, ids: list[int]) -> Vectors:
        """The same from the adapted layers."""
        return _run(self._adapted, self._lower(tuple(ids)))

    def _lower(self, ids: tuple[int, ...]) -> Vectors:
        """A text that is both read and embedded passes these layers once, even on two threads."""
        with self._lock_for(ids):
            return self._recent(ids)

    def _run_shared(self, ids: tuple[int, ...]) -> Vectors:
        framed = [base.START, *ids, base.END]
        words = self._rows(framed) * self._word_scales[framed, None]
        return _run(self._shared, words + self._positions[: len(framed)])

    def _rows(self, ids: list[int]) -> NDArray[np.int8]:
        """Read from the word table each time. If it were mapped, most of it would stay resident."""
        rows = np.empty((len(ids), base.WIDTH), np.int8)
        with self._words.open("rb", buffering=0) as file:
            for row, token in zip(rows, ids, strict=True):
                file.seek(token * base.WIDTH)
                file.readinto(row.data)
        return rows


def load_network() -> Network:
    """There is one in a process."""
    with _loading, loading(base.NAME):
        return _network()


_network = cache(Network)


def _run(session: Any, tokens: Vectors) -> Vectors:
    result: Vectors = session.run(None, {"tokens": tokens})[0]
    return result


def _built(name: str, write: Callable[[Any, Path], None]) -> Path:
    """A folder of built files. It appears whole or not at all."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    folder = Path(HF_ASSETS_CACHE, "memproxy", f"{name}-{_LAYOUT}")
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / "building.lock"):
            if not folder.exists():
                from memproxy.language.network import build

                shutil.rmtree(unfinished := folder.with_name("unfinished"), ignore_errors=True)
                unfinished.mkdir()
                write(build, unfinished)
                unfinished.rename(folder)
    return folder
