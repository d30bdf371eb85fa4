"""Finds the notes in a text that the network has read, and labels them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from memproxy.language import labels
from memproxy.language.network.heads import Heads, Vectors
from memproxy.language.spans import Span, marked_runs, trimmed, words_of
from memproxy.language.terms import terms_of

COST_OF_A_NOTE, COST_OF_A_SHORT_NOTE = 2.0, -1.0
"""In doubt, two clauses stay together, as each may need the other. The second gives their parts."""
MIN_NOTE_CHANCE = 0.15
"""A note is kept if its tokens have this chance, on average, of being in one,"""
MIN_EVIDENCE = 0.3
"""and its message has this much: the chance of its best note, times its chance of holding any."""
MIN_EVIDENCE_IN_PARAGRAPHS = 0.8
"""A message of several paragraphs is often a request with a paste."""
WEIGHT_OF_HOLDING_ANY = 3
"""The power to which that chance is raised. The network seldom doubts it without a reason."""
MIN_SURENESS = 0.45
"""A note is sure if this is the chance both that it is one, and that it is of its kind."""
MIN_CHANCE_IN_A_TASK = 0.8
"""The "I" of a self-contained task is often not the user, so less likely notes are not kept. The
less clearly a message is a task, the less is asked."""
MIN_PRIVATE_CHANCE, MIN_PRIVATE_CHANCE_IN_A_CONFIDENCE = 0.4, 0.15
"""The second is for a note whose message is private."""
MIN_PASSING_CHANCE = 0.7

_FLAG_LOGITS = np.array([-1.0 if flag == "change" else 0.0 for flag in labels.FLAGS])
"""To miss a change is worse than to suspect one."""
_KINDS_ALIKE = labels.INSTRUCTIONS, ("job", "employer"), ("allergy", "diet")


@dataclass(frozen=True)
class Note:
    """The labels are those of `language.labels`."""

    text: str
    start: int = 0
    kind: str = "about"
    kind_chances: Mapping[str, float] = field(default_factory=dict)
    holds: str = ""
    matter: str = ""
    flags: frozenset[str] = frozenset()
    values: tuple[str, ...] = ()
    """What it names: the town in a note on where they live, or each allergen."""
    chance: float = 1.0
    """That it is worth keeping."""
    in_message: Vectors | None = field(default=None, compare=False)
    """The mean of its tokens' vectors, as they were read among the others."""

    @property
    def is_sure(self) -> bool:
        """Doubt between two kinds that are treated alike does not count."""
        chances = self.kind_chances
        likeliest = max(chances, key=chances.__getitem__)
        alike = next((kinds for kinds in _KINDS_ALIKE if likeliest in kinds), [likeliest])
        return self.chance * sum(chances[kind] for kind in alike) >= MIN_SURENESS


@dataclass(frozen=True)
class Window:
    """As much of a text as the network reads at once."""

    heads: Heads
    text: str
    spans: list[Span]
    """Where each of its tokens stands in the text."""
    vectors: Vectors
    """For each of those."""
    mean: Vectors
    """Of all that was read."""

    def notes(self) -> list[Note]:
        least = MIN_CHANCE_IN_A_TASK * self.heads.chances("want", self.mean)[0] ** 2
        needed = MIN_EVIDENCE_IN_PARAGRAPHS if "\n\n" in self.text else MIN_EVIDENCE
        holds_any = self.heads.chance_of_yes("has_note", self.mean) ** WEIGHT_OF_HOLDING_ANY
        if holds_any < needed:
            return []
        notes = [note for note in self._marked() if note.chance >= least]
        return notes if any(note.chance * holds_any >= needed for note in notes) else []

    def note(self, start: int, stop: int, tokens: slice) -> Note:
        heads, mean = self.heads, self.vectors[tokens].mean(axis=0)
        kinds, flags = heads.chances("kind", mean), heads.logits("flags", mean) > _FLAG_LOGITS
        least = MIN_PRIVATE_CHANCE_IN_A_CONFIDENCE if self._is_private else MIN_PRIVATE_CHANCE
        return Note(
            text=" ".join(self.text[start:stop].split()),
            start=start,
            kind=_kind(kinds),
            kind_chances=dict(zip(labels.KINDS, kinds.tolist(), strict=True)),
            holds=_unless_lasting(heads.chances("holds", mean)),
            matter=private_matter(heads.chances("note_matter", mean), least),
            flags=frozenset(
                flag for flag, is_set in zip(labels.FLAGS, flags, strict=True) if is_set
            ),
            values=self._values(tokens),
            in_message=mean,
        )

    @cached_property
    def _is_private(self) -> bool:
        return bool(private_matter(self.heads.chances("matter", self.mean), MIN_PRIVATE_CHANCE))

    def _marked(self) -> Iterator[Note]:
        text, spans = self.text, self.spans
        places = self.heads.chances("place", self.vectors)
        lasts = self.heads.chance_of_yes("last", self.vectors)

        def notes(cost: float) -> Iterator[Note]:
            for first, last in marked_runs(text, spans, places, lasts, cost):
                start, stop = trimmed(text, spans[first][0], spans[last][1])
                tokens = slice(first, last + 1)
                chance = float(1 - places[tokens, labels.OUTSIDE].mean())
                if chance >= MIN_NOTE_CHANCE and terms_of(text[start:stop]):
                    yield replace(self.note(start, stop, tokens), chance=chance)

        short = list(notes(COST_OF_A_SHORT_NOTE))
        for note in notes(COST_OF_A_NOTE):
            parts = [part for part in short if 0 <= part.start - note.start < len(note.text)]
            yield from parts if _belong_apart(parts) else [note]

    def _values(self, tokens: slice) -> tuple[str, ...]:
        spans, logits = self.spans[tokens], self.heads.logits("value", self.vectors[tokens])
        values = []
        for is_value, run in groupby(
            words_of(self.text, spans), lambda word: bool(word) and logits[word].mean() > 0
        ):
            if is_value:
                words = list(run)
                value = self.text[spans[words[0][0]][0] : spans[words[-1][-1]][1]]
                values += re.split(r"[,，、]|\s[-*•]\s", value)
        return tuple(filter(None, (" ".join(v.strip(" .!?;:()。").split()) for v in values)))


def private_matter(chances: Vectors, least: float = MIN_PRIVATE_CHANCE) -> str:
    """The likeliest, if all of them together have the `least` chance."""
    return labels.MATTERS[1 + chances[1:].argmax()] if 1 - chances[0] >= least else ""


def _belong_apart(parts: list[Note]) -> bool:
    """A name, home or allergy is replaced alone, and what is private is held back alone."""
    has_value = len(parts) > 1 and any(part.values for part in parts)
    return has_value or len({part.matter for part in parts}) > 1


def _kind(chances: Vectors) -> str:
    """A kind that puts a note in the profile has to be more likely than not."""
    kind = labels.KINDS[chances.argmax()]
    goes_everywhere = kind in ("name", "age", "home", "origin", "employer", "family", "pet")
    return "about" if goes_everywhere and chances.max() < 0.5 else kind


def _unless_lasting(chances: Vectors) -> str:
    """Of the times that a passing note may hold, the longer one is the safer guess."""
    if 1 - chances[0] < MIN_PASSING_CHANCE:
        return ""
    so_far = np.cumsum(chances[1:]) / chances[1:].sum()
    return labels.HOLDS[1 + int((so_far >= MIN_PASSING_CHANCE).argmax())]
