"""The reader: a small trained network that says what a message means.

`Reader.read` makes one pass over a message. It marks the notes in it, which are the stretches
worth keeping, and says what the message wants. training/ has the examples that it learned from.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from memproxy.language import labels
from memproxy.language.network import base
from memproxy.language.network.heads import Vectors
from memproxy.language.network.runtime import Network, load_network, weights_version
from memproxy.language.notes import Note, Window, private_matter
from memproxy.language.terms import terms_of

__all__ = ["Meaning", "Note", "Reader", "Reading", "Vectors", "reader_version"]

MOST_CHARACTERS_AT_START, MOST_CHARACTERS_AT_END = 3000, 600
"""The middle of a longer message is a paste, and is not read."""
MIN_CHANCE_OF_A_WISH = 0.7
MIN_CHANCE_OF_A_SECRET, MIN_CHANCE_TO_WITHHOLD_A_SECRET = 0.6, 0.4
"""The second is low, as what is withheld can be restored, and what is sent cannot be taken back."""

_WINDOW_TOKENS = 190
_OPENING_TOKENS = 24
"""Each later window begins with these again, as they say whose words follow."""
_REQUEST_TOKENS = 56
"""Of a long prompt, this much of each end tells what it wants."""
_RULES_VERSION = 1
"""Raise this when the same weights would give other facts, so that stores are read again."""

_NOT_OWN_WORDS = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|^>[^\n]*|@memory(?:-entry)?:[!-~]*",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Meaning:
    """What a note is matched by."""

    bearing: Vectors
    """Its product with a `Reading.as_request` says how much the note bears on that request."""
    as_change: Vectors
    """Its product with an older note's bearing says how well it follows on that very point."""


@dataclass(frozen=True)
class Reading:
    notes: tuple[Note, ...] = ()
    wants: Mapping[str, float] = field(default_factory=lambda: dict.fromkeys(labels.WANTS, 0.0))
    """The chance of each."""
    matter: str = ""
    matters: Mapping[str, float] = field(default_factory=dict)
    """The chance of each."""
    as_request: Vectors | None = field(default=None, compare=False)
    former: float = 0.0
    """If it looks back, the chance that it asks how something was before it changed."""
    secret: float = 0.0
    """The chance that it asks not to be kept, by both its whole and its most telling words."""

    @property
    def want(self) -> str:
        return max(self.wants, key=self.wants.__getitem__)

    @property
    def is_off_record(self) -> bool:
        return self.secret >= MIN_CHANCE_OF_A_SECRET

    @property
    def asks_to_forget(self) -> bool:
        return self.wants["forget"] >= MIN_CHANCE_OF_A_WISH

    @property
    def may_be_a_wish(self) -> bool:
        """That it asks the memory for one or the other, if not clearly for which."""
        is_a_wish = self.secret + self.wants["forget"] >= MIN_CHANCE_OF_A_WISH
        return is_a_wish or self.secret >= MIN_CHANCE_TO_WITHHOLD_A_SECRET


def reader_version() -> str:
    return f"{weights_version()}.{_RULES_VERSION}"


class Reader:
    def __init__(self, network: Network | None = None) -> None:
        """Raises UnavailableError if the model can be neither found nor fetched."""
        self._network = network or load_network()
        self._heads = self._network.heads
        self._skimmed = lru_cache(8)(self._skim)  # a send is read for its terms, then for recall

    def read(self, text: str) -> Reading:
        """All of a message that is the user's own writing."""
        notes, windows = list[Note](), []
        opening: list[int] = []
        for ids, spans in self._windows(text):
            vectors = self._network.for_reading(opening + ids)
            windows.append(vectors)
            own, mean = vectors[1 + len(opening) : -1], vectors.mean(axis=0)
            notes += Window(self._heads, text, spans, own, mean).notes()
            opening = opening or ids[:_OPENING_TOKENS]
        return self._reading(notes, windows) if windows else Reading()

    def skim(self, text: str) -> Reading:
        """For a send that is waiting: one short pass, over the two ends of a long text."""
        return self._skimmed(text)

    def _skim(self, text: str) -> Reading:
        tokens = self._tokens(text)
        if len(tokens) > 2 * _REQUEST_TOKENS:
            tokens = tokens[:_REQUEST_TOKENS] + tokens[-_REQUEST_TOKENS:]
        if not tokens:
            return Reading()
        vectors = self._network.for_reading([token for token, _ in tokens])
        spans, mean = [span for _, span in tokens], vectors.mean(axis=0)
        notes = Window(self._heads, text, spans, vectors[1:-1], mean).notes()
        return self._reading(notes, [vectors])

    def as_note(self, text: str) -> Note:
        """The labels of a text that is a note as a whole."""
        tokens = self._network.tokenizer.tokens(text)
        vectors = self._network.for_reading(tokens.ids[:_WINDOW_TOKENS])
        if not tokens.ids:
            return Note(text)
        spans = tokens.spans[:_WINDOW_TOKENS]
        window = Window(self._heads, text, spans, vectors[1:-1], vectors.mean(axis=0))
        return window.note(0, len(text), slice(None))

    def meaning(self, text: str, notes: Sequence[Note] = ()) -> Meaning:
        """Of a fact. With the `notes` of its message, half of it is what its words meant there."""
        vectors = self._network.for_reading(self._network.tokenizer.ids(text)[:_WINDOW_TOKENS])
        mean, terms = vectors.mean(axis=0), set(terms_of(text))
        own = max(notes, key=lambda note: _likeness(terms, set(terms_of(note.text))), default=None)
        if own and own.in_message is not None and not terms.isdisjoint(terms_of(own.text)):
            mean = (mean + own.in_message) / 2
        return Meaning(
            self._heads.direction("as_note", mean), self._heads.direction("as_change", mean)
        )

    def relation(self, older: str, newer: str) -> dict[str, float]:
        """The chance that a newer note replaces an older one, repeats it, or stands beside it."""
        first, second = (
            self._network.tokenizer.ids(t)[: _WINDOW_TOKENS // 2] for t in (older, newer)
        )
        vectors = self._network.for_reading([*first, base.END, *second])
        old, new = (part.mean(axis=0) for part in np.split(vectors, [len(first) + 2]))
        both = np.concatenate([old, new, np.abs(old - new), old * new])
        return dict(
            zip(labels.RELATIONS, self._heads.chances("relation", both).tolist(), strict=True)
        )

    def _tokens(self, text: str) -> list[tuple[int, tuple[int, int]]]:
        """Each token with its span, less code, quoted lines, mentions and the middle of a paste."""
        blanked = _NOT_OWN_WORDS.sub(lambda code: " " * len(code[0]), text)
        tail = max(MOST_CHARACTERS_AT_START, len(text) - MOST_CHARACTERS_AT_END)
        parts = [(0, MOST_CHARACTERS_AT_START), (tail, len(text))]
        if tail == MOST_CHARACTERS_AT_START:
            parts = [(0, len(text))]
        found: list[tuple[int, tuple[int, int]]] = []
        for start, stop in parts:
            tokens = self._network.tokenizer.tokens(blanked[start:stop])
            spans = [(start + a, start + b) for a, b in tokens.spans]
            found += zip(tokens.ids, spans, strict=True)
        return found

    def _windows(self, text: str) -> Iterator[tuple[list[int], list[tuple[int, int]]]]:
        """Runs of tokens that fit the network, cut at the end of a sentence if there is one."""
        tokens, size = self._tokens(text), _WINDOW_TOKENS
        while tokens:
            stop = size
            if len(tokens) > size:
                ends = [n for n in range(size // 2, size) if _ends_sentence(text, tokens[n][1][1])]
                stop = ends[-1] + 1 if ends else size
            yield [token for token, _ in tokens[:stop]], [span for _, span in tokens[:stop]]
            tokens, size = tokens[stop:], _WINDOW_TOKENS - _OPENING_TOKENS

    def _reading(self, notes: list[Note], windows: list[Vectors]) -> Reading:
        """The first window tells what a message wants. One private window makes it private."""
        means = np.stack([vectors.mean(axis=0) for vectors in windows])
        wants = dict(zip(labels.WANTS, self._heads.chances("want", means[0]).tolist(), strict=True))
        signs = self._heads.logits("secret_signs", windows[0]).clip(min=0)
        matters = self._heads.chances("matter", means)
        return Reading(
            tuple(notes),
            wants,
            next(
                filter(None, [*map(private_matter, matters), *(note.matter for note in notes)]), ""
            ),
            dict(zip(labels.MATTERS, matters.max(axis=0).tolist(), strict=True)),
            self._heads.direction("as_request", means[0]),
            float(self._heads.chance_of_yes("former", means[0])),
            (wants["secret"] + float(self._heads.chance_of_yes("secret", signs).max())) / 2,
        )


def _likeness(terms: set[str], others: set[str]) -> float:
    return len(terms & others) / max(len(others), 1)


def _ends_sentence(text: str, position: int) -> bool:
    return text[position - 1] in ".!?。！？" or text.startswith("\n", position)
