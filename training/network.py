"""The reader's network in PyTorch: the frozen base model, low-rank adapters, and the heads.

memproxy/language/network runs the same on ONNX Runtime.
"""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from memproxy.language.labels import FLAGS, HOLDS, KINDS, MATTERS, RELATIONS, WANTS
from memproxy.language.network import base

RANK = 24
DROPOUT = 0.1
SECRET_SIGNS = 160
TOKEN_HEADS = {
    "place": 3,
    "last": 1,
    "value": 1,
    "kind": len(KINDS),
    "flags": len(FLAGS),
    "holds": len(HOLDS),
    "note_matter": len(MATTERS),
}
TEXT_HEADS = {"has_note": 1, "want": len(WANTS), "matter": len(MATTERS), "former": 1}


class Adapted(nn.Module):
    """A frozen linear layer, plus a trained one of low rank if `trained`."""

    def __init__(self, weight: Tensor, bias: Tensor, trained: bool, rank: int = RANK) -> None:
        super().__init__()
        self.weight, self.bias, self.trained = weight, bias, trained
        if trained:
            self.down = nn.Parameter(torch.randn(rank, weight.shape[1]) / weight.shape[1] ** 0.5)
            self.up = nn.Parameter(torch.zeros(weight.shape[0], rank))
            self.shift = nn.Parameter(torch.zeros_like(bias))

    def forward(self, x: Tensor) -> Tensor:
        if not self.trained:
            return functional.linear(x, self.weight, self.bias)
        frozen = functional.linear(x, self.weight, self.bias + self.shift)
        return frozen.addmm_(x @ self.down.T, self.up.T)


class Batch:
    """Texts laid end to end. Only attention needs them padded, and texts of a like length share
    their padding."""

    def __init__(self, texts: list[list[int]]) -> None:
        self.lengths = [len(text) for text in texts]
        self.ids = torch.tensor([token for text in texts for token in text])
        self.positions = torch.cat([torch.arange(length) for length in self.lengths])
        places = torch.arange(len(self.ids)).split(self.lengths)
        by_length: dict[int, list[Tensor]] = {}
        for place in places:
            by_length.setdefault(max(len(place), 16).bit_length(), []).append(place)
        self.groups = [nn.utils.rnn.pad_sequence(g, True, -1) for g in by_length.values()]
        padded = torch.cat([group.flatten() for group in self.groups])
        self.gather = padded.clamp(min=0)
        self.scatter = padded.argsort()[-len(self.ids) :]

    def attend(self, qkv: Tensor) -> Tensor:
        parts = qkv.index_select(0, self.gather).split([group.numel() for group in self.groups])
        results = []
        for group, part in zip(self.groups, parts, strict=True):
            query, key, value = part.view(*group.shape, 3, base.HEADS, -1).permute(2, 0, 3, 1, 4)
            mask = (group >= 0)[:, None, None, :]
            attended = functional.scaled_dot_product_attention(query, key, value, mask)
            results.append(attended.transpose(1, 2).reshape(-1, base.WIDTH))
        return torch.cat(results).index_select(0, self.scatter)


class Layer(nn.Module):
    def __init__(self, weights: dict[str, Tensor], number: int) -> None:
        super().__init__()
        self.trained = trained = number >= base.SHARED_LAYERS

        def part(*names: str) -> tuple[Tensor, Tensor]:
            paths = [f"encoder.layer.{number}.{name}" for name in names]
            return (
                torch.cat([weights[f"{path}.weight"] for path in paths]),
                torch.cat([weights[f"{path}.bias"] for path in paths]),
            )

        qkv = part(*(f"attention.self.{name}" for name in ("query", "key", "value")))
        self.qkv = Adapted(*qkv, trained, 2 * RANK)
        self.mix = Adapted(*part("attention.output.dense"), trained)
        self.widen = Adapted(*part("intermediate.dense"), trained)
        self.narrow = Adapted(*part("output.dense"), trained)
        self.norms = part("attention.output.LayerNorm"), part("output.LayerNorm")

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        x = _normed(x + self.mix(batch.attend(self.qkv(x))), *self.norms[0])
        change = self.narrow(functional.gelu(self.widen(x)))
        change = functional.dropout(change, DROPOUT, self.training and self.trained)
        return _normed(x + change, *self.norms[1])


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.base = load_file(base.fetch(base.WEIGHTS))
        self.layers = nn.ModuleList(Layer(self.base, number) for number in range(base.LAYERS))
        self.heads = nn.ModuleDict(
            {name: nn.Linear(base.WIDTH, size) for name, size in (TOKEN_HEADS | TEXT_HEADS).items()}
        )
        self.heads["relation"] = nn.Linear(4 * base.WIDTH, len(RELATIONS))
        # fit_secrets.py fits these two afterwards. Until then they are only carried along.
        self.heads["secret_signs"] = nn.Linear(base.WIDTH, SECRET_SIGNS)
        self.heads["secret"] = nn.Linear(SECRET_SIGNS, 1)
        # These begin as the identity, so that "bears on" begins as "is similar to".
        same = torch.eye(base.WIDTH), torch.zeros(base.WIDTH)
        self.as_request, self.as_note, self.as_change = (Adapted(*same, True, 64) for _ in range(3))

    def forward(self, texts: list[list[int]]) -> list[Tensor]:
        """A vector for each token of each text."""
        batch = Batch(texts)
        word, position, kind = (
            self.base[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        x = word[batch.ids] + position[batch.positions] + kind[0]
        x = _normed(x, *(self.base[f"embeddings.LayerNorm.{name}"] for name in ("weight", "bias")))
        for layer in self.layers:
            x = layer(x, batch)
        return list(x.split(batch.lengths))


def _normed(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x, (base.WIDTH,), weight, bias, 1e-12)
