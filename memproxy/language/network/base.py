"""The pretrained model that ours is built on, and its way of cutting text into tokens."""

from dataclasses import dataclass
from pathlib import Path

from memproxy.language.network.hub import hub_file

NAME = "paraphrase-multilingual-MiniLM-L12-v2"
WIDTH, LAYERS, HEADS = 384, 12, 12
SHARED_LAYERS = 4
"""The lower layers, which serve both embedding and reading. Training adapts those above."""
START, END = 0, 2
"""The tokens around each text."""
UNKNOWN = 3

WEIGHTS, VOCABULARY = "model.safetensors", "sentencepiece.bpe.model"


def fetch(file: str) -> Path:
    """One of the base model's files. Our weights fit no other version of it."""
    return hub_file(f"sentence-transformers/{NAME}", file)


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    spans: list[tuple[int, int]]
    """Where each stands in the text, without the space before it."""


class Tokenizer:
    """SentencePiece itself, as the `tokenizers` library needs several times the memory."""

    def __init__(self, vocabulary: Path) -> None:
        import sentencepiece

        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=vocabulary.read_bytes())

    def ids(self, text: str) -> list[int]:
        return _numbered(self._pieces.encode(text))

    def tokens(self, text: str) -> Tokens:
        found = self._pieces.encode(text, return_type="offset_mapping")
        spans = [(stop - len(text[start:stop].lstrip()), stop) for start, stop in found["offsets"]]
        return Tokens(_numbered(found["ids"]), spans)


def _numbered(pieces: list[int]) -> list[int]:
    """The model counts its special tokens differently from SentencePiece."""
    return [piece + 1 if piece else UNKNOWN for piece in pieces]
