"""The reader's last step: small linear layers that turn the network's vectors into answers."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

type Vectors = NDArray[np.float32]


class Heads:
    """Each method takes a head's name, as training/ has it, and one vector or many."""

    def __init__(self, weights: Mapping[str, Vectors]) -> None:
        self._weights = weights

    def logits(self, head: str, vectors: Vectors) -> Vectors:
        weight, bias = (self._weights[f"heads.{head}.{part}"] for part in ("weight", "bias"))
        logits: Vectors = vectors @ weight.T + bias
        return logits

    def chances(self, head: str, vectors: Vectors) -> Vectors:
        """Of a head that chooses one of several labels."""
        odds = np.exp((logits := self.logits(head, vectors)) - logits.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True), np.float32)

    def chance_of_yes(self, head: str, vectors: Vectors) -> Vectors:
        return np.asarray(1 / (1 + np.exp(-self.logits(head, vectors)[..., 0])), np.float32)

    def direction(self, head: str, mean: Vectors) -> Vectors:
        """A unit vector to be matched with others."""
        up, down, shift = (self._weights[f"{head}.{part}"] for part in ("up", "down", "shift"))
        vector = mean + up @ (down @ mean) + shift
        return np.asarray(vector / np.linalg.norm(vector), np.float32)
