"""Builds the network's files from the base model and our weights, once, without PyTorch.

The word table becomes a file of bytes that is read a row at a time. The layers become three ONNX
graphs with 8-bit weights: the shared ones, and the upper ones as they came and as we adapted them.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from memproxy.language.network import base

type Array = NDArray[Any]

_PARTS = {
    "qkv": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "mix": ["attention.output.dense"],
    "widen": ["intermediate.dense"],
    "narrow": ["output.dense"],
}
"""Our name for each linear step of a layer, and the base model's."""
_WORDS_AT_A_TIME = 8192
_LARGEST_WEIGHT = 64
"""Signed weights are multiplied fastest, but without VNNI two products have to fit in 16 bits."""


def build_base(folder: Path) -> None:
    shutil.copyfile(base.fetch(base.VOCABULARY), folder / base.VOCABULARY)
    with safe_open(base.fetch(base.WEIGHTS), "numpy") as weights:
        _write_words(weights.get_slice("embeddings.word_embeddings.weight"), folder)
        positions = weights.get_tensor("embeddings.position_embeddings.weight")
        first_kind = weights.get_tensor("embeddings.token_type_embeddings.weight")[0]
        np.save(folder / "positions.npy", positions + first_kind)
        _Graph(weights, {}).write(range(base.SHARED_LAYERS), folder / "shared.onnx")
        _Graph(weights, {}).write(range(base.SHARED_LAYERS, base.LAYERS), folder / "upper.onnx")


def build_reader(folder: Path, adapters: Mapping[str, Array]) -> None:
    with safe_open(base.fetch(base.WEIGHTS), "numpy") as weights:
        layers = range(base.SHARED_LAYERS, base.LAYERS)
        _Graph(weights, adapters).write(layers, folder / "upper.onnx")


def _write_words(table: Any, folder: Path) -> None:
    count, scales = table.get_shape()[0], []
    with (folder / "words.bin").open("wb") as file:
        for start in range(0, count, _WORDS_AT_A_TIME):
            rows, scale = _quantized(table[start : min(start + _WORDS_AT_A_TIME, count)])
            file.write(rows.tobytes())
            scales.append(scale)
    np.save(folder / "word_scales.npy", np.concatenate(scales))


def _quantized(rows: Array, largest: int = 127) -> tuple[Array, Array]:
    """Signed bytes, and for each row the factor that restores it."""
    scale = np.maximum(np.abs(rows).max(axis=1), 1e-8) / largest
    return np.rint(rows / scale[:, None]).astype(np.int8), scale.astype(np.float32)


class _Graph:
    """Some layers of a BERT encoder, for one text at a time, so with no padding and no mask."""

    def __init__(self, weights: Any, adapters: Mapping[str, Array]) -> None:
        self._weights, self._adapters = weights, adapters
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def write(self, layers: range, path: Path) -> None:
        x = "tokens" if layers.start else self._normalized("tokens", "embeddings")
        for number in layers:
            x = self._layer(x, number)
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["length", base.WIDTH])]
            for name in ("tokens", x)
        )
        graph = helper.make_graph(
            self._nodes, path.stem, inputs, outputs, initializer=self._constants
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=8)
        path.write_bytes(model.SerializeToString())

    def _layer(self, x: str, number: int) -> str:
        path = f"encoder.layer.{number}"
        attended = self._linear(self._attention(self._linear(x, number, "qkv")), number, "mix")
        x = self._normalized(self._op("Add", x, attended), f"{path}.attention.output")
        wide = self._op("Gelu", self._linear(x, number, "widen"), domain="com.microsoft")
        changed = self._op("Add", x, self._linear(wide, number, "narrow"))
        return self._normalized(changed, f"{path}.output")

    def _attention(self, qkv: str) -> str:
        size = base.WIDTH // base.HEADS
        split = self._op("Reshape", qkv, np.array([-1, 3, base.HEADS, size]))
        by_head = self._op("Transpose", split, perm=[1, 2, 0, 3])
        query, key, value = (self._op("Gather", by_head, np.array(part)) for part in range(3))
        scores = self._op(
            "FusedMatMul", query, key, domain="com.microsoft", transB=1, alpha=size**-0.5
        )
        mixed = self._op("MatMul", self._op("Softmax", scores), value)
        by_token = self._op("Transpose", mixed, perm=[1, 0, 2])
        return self._op("Reshape", by_token, np.array([-1, base.WIDTH]))

    def _linear(self, x: str, number: int, part: str) -> str:
        paths = [f"encoder.layer.{number}.{name}" for name in _PARTS[part]]
        weight, bias = (
            np.concatenate([self._weights.get_tensor(f"{path}.{kind}") for path in paths])
            for kind in ("weight", "bias")
        )
        if self._adapters:
            up, down, shift = (
                self._adapters[f"layers.{number}.{part}.{name}"] for name in ("up", "down", "shift")
            )
            weight, bias = weight + up @ down, bias + shift
        signed, scale = _quantized(weight, _LARGEST_WEIGHT)
        inputs = x, signed.T, scale, np.zeros(len(scale), np.int8), bias
        return self._op("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def _normalized(self, x: str, path: str) -> str:
        factors = (self._weights.get_tensor(f"{path}.LayerNorm.{k}") for k in ("weight", "bias"))
        return self._op("LayerNormalization", x, *factors, epsilon=1e-12)

    def _op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        """Add a node. An input is another node's output, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name
