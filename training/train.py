"""Trains the reader's adapters and heads. A run that is cut off goes on from its checkpoint."""

import argparse
import os
import random
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import torch

from training.examples import FOLDER, Examples, read_examples
from training.lessons import Lesson, Lessons
from training.network import Network

CHECKPOINT = Path(__file__).parent / "checkpoint.pt"
WEIGHTS = Path(__file__).parents[1] / "memproxy/language/network/reader.npz"
LEARNING_RATE = 8e-4
WARM_UP = 0.03
"""The share of all steps over which the rate rises, before it falls to nothing."""
SHARE_OF_THE_REST = 0.35
"""With `--mostly`, this much of the other files' examples is in each epoch."""
MOST_THREADS = 4


class Trainer:
    """Each core works through lessons on its own copy of the network, and they take turns to
    change the weights. Lessons are too small for cores to share one well."""

    def __init__(self, steps: int, rate: float, start_from: Path | None) -> None:
        self.network, self.done, self._steps, self._rate = Network(), 0, steps, rate
        self._optimizer = torch.optim.AdamW(
            self.network.parameters(), rate, weight_decay=0.01, fused=True
        )
        self._own, self._turn, self._began = threading.local(), threading.Lock(), time.monotonic()
        if CHECKPOINT.exists() and (saved := torch.load(CHECKPOINT))["steps"] == steps:
            self.network.load_state_dict(saved["network"])
            self._optimizer.load_state_dict(saved["optimizer"])
            self.done = saved["done"]
        elif start_from:
            given = {name: torch.tensor(value) for name, value in np.load(start_from).items()}
            self.network.load_state_dict(given, strict=False)

    def learn(self, lesson: Lesson) -> None:
        copy = self._copy()
        loss = torch.stack(list(lesson(copy).values())).sum()
        slopes = torch.autograd.grad(loss, list(copy.parameters()), allow_unused=True)
        with self._turn:
            for weight, slope in zip(self.network.parameters(), slopes, strict=True):
                weight.grad = slope if slope is None else slope.contiguous()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 4.0)
            self.done += 1
            share = self.done / self._steps
            self._optimizer.param_groups[0]["lr"] = self._rate * min(share / WARM_UP, 1.02 - share)
            self._optimizer.step()
            if self.done % 100 == 0:
                self._save_checkpoint()

    def check(self, lesson: Lesson) -> dict[str, float]:
        with torch.no_grad():
            return {name: loss.item() for name, loss in lesson(self._copy().eval()).items()}

    def _copy(self) -> Network:
        if not hasattr(self._own, "network"):
            self._own.network = Network()
        copy: Network = self._own.network
        with self._turn:
            copy.load_state_dict(self.network.state_dict())
        return copy.train()

    def _save_checkpoint(self) -> None:
        state = {"network": self.network.state_dict(), "optimizer": self._optimizer.state_dict()}
        torch.save(state | {"done": self.done, "steps": self._steps}, CHECKPOINT)
        seconds = time.monotonic() - self._began
        print(f"step {self.done} of {self._steps}, {seconds:.0f} s", flush=True)


def train(
    epochs: int,
    rate: float,
    output: Path,
    start_from: Path | None,
    mostly: list[Path],
    blend: float,
) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    plan = [Lessons(seed).epoch(_examples_of_epoch(mostly, seed)) for seed in range(epochs)]
    held_out = Lessons(0).of_people([p for p in read_examples().people if p.held_out])
    trainer, before = Trainer(sum(map(len, plan)), rate, start_from), 0
    start = dict(np.load(start_from)) if start_from else {}
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        for lessons in plan:
            if left := lessons[trainer.done - before :]:
                list(pool.map(trainer.learn, left))
                _save(trainer.network, output, start, blend)
                _report(list(pool.map(trainer.check, held_out)))
            before += len(lessons)
    CHECKPOINT.unlink(missing_ok=True)


def _save(network: Network, output: Path, start: Mapping[str, Any], blend: float) -> None:
    """A short run makes the reader forget a little, which a `blend` of the `start` makes good."""
    arrays = {
        name: torch.lerp(value, torch.as_tensor(start.get(name, value)).float(), blend)
        for name, value in network.state_dict().items()
    }
    np.savez(output, allow_pickle=False, **{name: a.half().numpy() for name, a in arrays.items()})


def _examples_of_epoch(mostly: list[Path], seed: int) -> Examples:
    if not mostly:
        return read_examples()
    names, chance = {path.name for path in mostly}, random.Random(seed)
    examples = read_examples(mostly)
    rest = read_examples([path for path in sorted(FOLDER.glob("*.txt")) if path.name not in names])
    for name, things in vars(rest).items():
        getattr(examples, name).extend(chance.sample(things, int(SHARE_OF_THE_REST * len(things))))
    return examples


def _report(checks: list[dict[str, float]]) -> None:
    losses = defaultdict(list)
    for check in checks:
        for name, loss in check.items():
            losses[name].append(loss)
    print("held-out losses:", {k: round(mean(v), 3) for k, v in sorted(losses.items())}, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--rate", type=float, default=LEARNING_RATE, help="less for a short run")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--start-from", type=Path, help="weights to go on from")
    parser.add_argument(
        "--mostly", type=Path, nargs="+", default=[], help="files that those weights have not seen"
    )
    parser.add_argument(
        "--blend", type=float, default=0.0, help="the share of those weights in what is saved"
    )
    train(**vars(parser.parse_args()))
