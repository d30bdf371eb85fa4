"""How far each of the network's heads is from what the examples say."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from memproxy.language import labels
from training.examples import TIMES_ASKED, Message, Note, labelled
from training.network import Network

type Losses = dict[str, Tensor]

SHARPNESS = 16.0
"""Turns a cosine into a logit."""
NO_MATCH = 0.3
"""The cosine that a note has to beat to bear on a request, or to be replaced by another note."""


@dataclass
class Read:
    """A message after its pass through the network."""

    message: Message
    vectors: Tensor
    """For each token, START and END included."""
    ends: list[int]
    """Where each token between those two ends in the text."""

    def tokens_of(self, note: Note) -> list[int]:
        return [i for i, end in enumerate(self.ends) if note.start < end <= note.stop]

    def mean_of(self, note: Note) -> Tensor:
        """That of the whole message, if the note lies beyond what was read."""
        inside = self.tokens_of(note)
        return (self.vectors[1:-1][inside] if inside else self.vectors).mean(0)


def means(read: list[Tensor]) -> Tensor:
    return torch.stack([vectors.mean(0) for vectors in read])


def of_reading(network: Network, reads: list[Read]) -> Losses:
    """Where the notes of some messages are, and all the labels of both."""
    places, lasts, values, notes, note_vectors = [], [], [], [], []
    for read in reads:
        place = [labels.OUTSIDE] * len(read.ends)
        for note in read.message.notes or ():
            if inside := read.tokens_of(note):
                for i in inside:
                    place[i] = labels.BEGINS if i == inside[0] else labels.CONTINUES
                    lasts.append(float(i == inside[-1]))
                    values.append(float(any(a < read.ends[i] <= b for a, b in note.values)))
                notes.append(note)
                note_vectors.append(read.mean_of(note))
        places += place
    tokens, wanted = torch.cat([read.vectors[1:-1] for read in reads]), torch.tensor(places)
    messages, wholes = [read.message for read in reads], means([read.vectors for read in reads])
    losses = {
        "place": 5 * functional.cross_entropy(network.heads["place"](tokens), wanted),
        "has_note": _yes_or_no(network, "has_note", wholes, [[bool(m.notes)] for m in messages]),
    }
    if notes:
        in_notes = tokens[wanted != labels.OUTSIDE]
        losses["last"] = 4 * _yes_or_no(network, "last", in_notes, [[last] for last in lasts])
        losses["value"] = 5 * _yes_or_no(network, "value", in_notes, [[value] for value in values])
        losses |= of_notes(network, notes, torch.stack(note_vectors))
    return losses | of_messages(network, messages, wholes)


def of_notes(network: Network, notes: list[Note], vectors: Tensor) -> Losses:
    holds = [next((label for label in note.labels if label in labels.HOLDS), "") for note in notes]
    matters = [_matter(note.labels) for note in notes]
    flags = [[flag in note.labels for flag in labels.FLAGS] for note in notes]
    return {
        "kind": 0.7 * _choice(network, "kind", vectors, [n.kind for n in notes], labels.KINDS),
        "holds": 0.4 * _choice(network, "holds", vectors, holds, labels.HOLDS),
        "note_matter": 0.6 * _choice(network, "note_matter", vectors, matters, labels.MATTERS),
        "flags": _yes_or_no(network, "flags", vectors, flags),
    }


def of_messages(network: Network, messages: list[Message], vectors: Tensor) -> Losses:
    losses = {}
    if wants := {i: message.want for i, message in enumerate(messages) if message.want}:
        right = list(wants.values())
        losses["want"] = _choice(network, "want", vectors[list(wants)], right, labels.WANTS)
    former = {
        i: ["former" in m.labels]
        for i, m in enumerate(messages)
        if m.labels and not set(m.labels).isdisjoint(TIMES_ASKED)
    }
    if former:
        loss = _yes_or_no(network, "former", vectors[list(former)], list(former.values()))
        losses["former"] = 0.6 * loss
    matters = {
        i: _matter([*m.labels, *(label for note in m.notes or () for label in note.labels)])
        for i, m in enumerate(messages)
        if m.want and m.labels is not None
    }
    if matters:
        right = list(matters.values())
        losses["matter"] = 0.6 * _choice(
            network, "matter", vectors[list(matters)], right, labels.MATTERS
        )
    return losses


def of_matching(cosines: Tensor, wanted: Tensor, unknown: Tensor | None = None) -> Tensor:
    """Each row has the notes that it `wanted`. Each of those should beat the other notes and
    NO_MATCH; where there is none, NO_MATCH should beat them all. The `unknown` do not count."""
    logits = SHARPNESS * (cosines - NO_MATCH)
    no_rival = wanted if unknown is None else wanted | unknown
    rivals = functional.softplus(logits.masked_fill(no_rival, -1e4).logsumexp(1, keepdim=True))
    shares = wanted / wanted.sum(1, keepdim=True).clamp(min=1).sqrt()
    missed = (functional.softplus(rivals - logits) * shares).sum()
    return (missed + rivals[~wanted.any(1)].sum() / 2) / len(cosines)


def of_relations(network: Network, pairs: Tensor, relations: list[str]) -> Tensor:
    return _choice(network, "relation", pairs, relations, labels.RELATIONS)


def _choice(
    network: Network, head: str, vectors: Tensor, right: list[str], options: tuple[str, ...]
) -> Tensor:
    wanted = torch.tensor(list(map(options.index, right)))
    return functional.cross_entropy(network.heads[head](vectors), wanted, label_smoothing=0.02)


def _yes_or_no(
    network: Network, head: str, vectors: Tensor, right: list[list[bool]] | list[list[float]]
) -> Tensor:
    logits = network.heads[head](vectors)
    return functional.binary_cross_entropy_with_logits(logits, torch.tensor(right).float())


def _matter(marks: list[str]) -> str:
    return next(iter(labelled(marks, "!")), "")
