"""Turns examples into lessons: small batches of texts, each with the loss that teaches them."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import batched

import torch
from torch import Tensor
from torch.nn import functional

from memproxy.language import labels
from memproxy.language.network import base
from training import neighbours
from training.examples import Bearing, Examples, Message, Note, Person, labelled
from training.network import Network

type Lesson = Callable[[Network], dict[str, Tensor]]
type Change = tuple[Note, Note, str]

LONGEST = 190
"""In tokens."""
SHARPNESS = 16.0
"""Turns a cosine into a logit."""
NO_NOTE = 0.3
"""The cosine that a note has to beat to bear on a request."""
HARDEST = 12
"""How many of a person's neighbouring notes one lesson has."""
_ONE_AT_A_TIME = {"name", "age", "home", "job", "employer", "diet", "style"}
"""Two notes of these kinds may well conflict, whoever said them."""


class Lessons:
    def __init__(self, examples: Examples, seed: int) -> None:
        self._examples, self._chance = examples, random.Random(seed)
        self._tokenizer = base.Tokenizer(base.fetch(base.VOCABULARY))

    def epoch(self, held_out: bool = False) -> list[Lesson]:
        people = [person for person in self._examples.people if person.held_out == held_out]
        loose = Examples() if held_out else self._examples
        messages = [message for person in people for message in person.messages]
        # The sides of pairs are many and nearly all bare notes, so a share of them is enough.
        messages += [m for m in loose.messages if m.want or self._chance.random() < 0.1]
        # Names, homes and allergies matter most and are a small share, so they come twice.
        messages += [m for m in loose.messages if m.want and any(n.values for n in m.notes or ())]
        # What is off the record gives no notes, whatever it tells.
        messages = [replace(m, notes=[]) if m.want == "secret" else m for m in messages]
        changes = loose.changes + [c for person in people for c in self._changes_of(person)]
        if not held_out:
            changes += self._unrelated(loose.changes)
            messages += [joined for person in people for joined in self._joined(person)]
            messages += self._mixed(loose.messages)
            messages = list(map(self._retyped, messages))
        lessons: list[Lesson] = [partial(self._person, person) for person in people]
        lessons += [partial(self._messages, some) for some in self._dealt(messages, 16)]
        lessons += [partial(self._bearings, some) for some in self._dealt(loose.bearings, 24)]
        lessons += [partial(self._changes, some) for some in self._dealt(changes, 20)]
        if not held_out:
            lessons += [partial(self._neighbours, person, people) for person in 2 * people]
        self._chance.shuffle(lessons)
        return lessons

    def _dealt[T](self, things: list[T], size: int) -> Iterator[tuple[T, ...]]:
        return batched(self._chance.sample(things, len(things)), size)

    def _retyped(self, message: Message) -> Message:
        """In lower case or without punctuation, now and then. Offsets stay as they are."""
        text = message.text
        if self._chance.random() < 0.25 and len(text.lower()) == len(text):
            text = text.lower()
        if self._chance.random() < 0.15 and message.want != "task":
            text = re.sub(r"[,.?!](?= |$)|[，。？！]", " ", text)
        return replace(message, text=text)

    def _joined(self, person: Person) -> Iterator[Message]:
        """Long messages are few, so some are made by running short ones together."""
        own = [message for message in person.messages if message.want in ("advice", "talk")]
        if own:
            yield self._run_together(
                self._chance.sample(own, min(len(own), self._chance.randint(2, 5)))
            )

    def _mixed(self, messages: list[Message]) -> Iterator[Message]:
        """A short statement counts also beside another, or beside a request on something else."""
        short = [message for message in messages if len(message.text) < 60]
        statements = [m for m in short if m.want == "talk" and m.notes]
        requests = [
            m for m in short if m.want in ("task", "advice") and not m.notes and ":" not in m.text
        ]
        for statement in self._chance.sample(statements, min(len(statements), 900)):
            others = requests if self._chance.random() < 0.6 else statements
            alike = (
                m
                for m in self._chance.sample(others, 30)
                if m.text.isascii() == statement.text.isascii()
            )
            pair = [statement, next(alike, others[0])]
            yield self._run_together(pair if self._chance.random() < 0.7 else pair[::-1])

    def _run_together(self, messages: list[Message]) -> Message:
        text, notes = "", list[Note]()
        for message in messages:
            if text:
                text += (
                    " " if text[-1] in ".?!。？" else self._chance.choice([", ", ". ", ". ", "\n"])
                )
            for note in message.notes or ():
                values = [(start + len(text), stop + len(text)) for start, stop in note.values]
                notes.append(replace(note, start=note.start + len(text), values=values))
            text += message.text
        return Message(text, None, notes=notes)

    def _changes_of(self, person: Person) -> list[Change]:
        """The marked changes, and some pairs of notes that stand beside each other."""
        notes = person.notes
        linked = {id(note) for change in person.changes for note in change[:2]}
        pairs = [
            (older, newer, "beside")
            for place, newer in enumerate(notes)
            for older in notes[:place]
            if not {id(older), id(newer)} <= linked
        ]
        self._chance.shuffle(pairs)
        alike = [pair for pair in pairs if pair[0].kind == pair[1].kind]
        changing = [pair for pair in pairs if "change" in pair[1].labels]
        return person.changes + alike[:4] + changing[:5] + pairs[:6]

    def _unrelated(self, changes: list[Change]) -> list[Change]:
        """Notes from different stories. Most pairs in a real store are such, and without them
        the reader would take any word of change for the end of any note."""
        olders = self._chance.sample([older for older, _, _ in changes], len(changes))
        return [
            (older, newer, "beside")
            for older, (own, newer, _) in zip(olders, changes, strict=True)
            if older.text != own.text and not {older.kind, newer.kind} <= _ONE_AT_A_TIME
        ]

    def _ids(self, *texts: str) -> list[int]:
        ids = [
            token for text in texts for token in (*self._tokenizer.ids(text)[:LONGEST], base.END)
        ]
        return [base.START, *ids]

    def _messages(self, messages: tuple[Message, ...], network: Network) -> dict[str, Tensor]:
        read = network([self._ids(message.text) for message in messages])
        places, values, notes, note_vectors = [], [], [], []
        for message, vectors in zip(messages, read, strict=True):
            ends = [stop for _, stop in self._tokenizer.tokens(message.text).spans[:LONGEST]]
            place, value = [labels.OUTSIDE] * len(ends), [0.0] * len(ends)
            for note in message.notes or ():
                if inside := [i for i, end in enumerate(ends) if note.start < end <= note.stop]:
                    for i in inside:
                        place[i] = labels.BEGINS if i == inside[0] else labels.CONTINUES
                        value[i] = float(any(a < ends[i] <= b for a, b in note.values))
                    notes.append(note)
                    note_vectors.append(vectors[1:-1][inside].mean(0))
            places += place
            values += value
        tokens, heads = torch.cat([vectors[1:-1] for vectors in read]), network.heads
        in_note = torch.tensor(places) != labels.OUTSIDE
        losses = {
            "place": 4 * functional.cross_entropy(heads["place"](tokens), torch.tensor(places))
        }
        has_note = torch.tensor([float(bool(message.notes)) for message in messages])
        losses["has_note"] = functional.binary_cross_entropy_with_logits(
            heads["has_note"](_means(read))[:, 0], has_note
        )
        if notes:
            losses["value"] = 5 * functional.binary_cross_entropy_with_logits(
                heads["value"](tokens[in_note])[:, 0], torch.tensor(values)[in_note]
            )
            losses |= _note_losses(network, notes, torch.stack(note_vectors))
        return losses | _message_losses(network, list(messages), _means(read))

    def _person(self, person: Person, network: Network) -> dict[str, Tensor]:
        notes, probes = person.notes, [probe for probe, _ in person.probes]
        needs = []
        for _, names in person.probes:
            named = [person.named[name] for name in names]
            parts = [n for x in named for n in ([x] if isinstance(x, Note) else x.notes or ())]
            needs.append([any(note is part for part in parts) for note in notes])
        return self._matching(network, notes, probes, torch.tensor(needs))

    def _bearings(self, bearings: tuple[Bearing, ...], network: Network) -> dict[str, Tensor]:
        requests, needs = [], []
        for bearing in bearings:
            requests += [Message(text, "advice", None) for text in bearing.requests]
            needs += [[other is bearing for other in bearings]] * len(bearing.requests)
            requests += [Message(text, None) for text in bearing.near_misses]
            needs += [[False] * len(bearings)] * len(bearing.near_misses)
        notes = [self._chance.choice(bearing.notes) for bearing in bearings]
        return self._matching(network, notes, requests, torch.tensor(needs))

    def _matching(
        self, network: Network, notes: list[Note], requests: list[Message], needs: Tensor
    ) -> dict[str, Tensor]:
        """`needs` says for each request which of the notes bear on it. Each of those should beat
        the other notes and NO_NOTE; where there is none, NO_NOTE should beat them all."""
        means = _means(network([self._ids(each.text) for each in [*notes, *requests]]))
        of_notes, of_requests = means[: len(notes)], means[len(notes) :]
        cosines = (
            functional.normalize(network.as_request(of_requests))
            @ functional.normalize(network.as_note(of_notes)).T
        )
        logits = SHARPNESS * (cosines - NO_NOTE)
        rivals = functional.softplus(logits.masked_fill(needs, -1e4).logsumexp(1, keepdim=True))
        losses = functional.softplus(rivals - logits)[needs].sum() + rivals[~needs.any(1)].sum() / 2
        return (
            {"bears": losses / len(requests)}
            | {name: loss / 2 for name, loss in _note_losses(network, notes, of_notes).items()}
            | _message_losses(network, requests, of_requests)
        )

    def _neighbours(
        self, person: Person, people: list[Person], network: Network
    ) -> dict[str, Tensor]:
        """The pairs that the reader now most takes for changes, among some that are."""

        def bearings(notes: list[Note]) -> Tensor:
            means = _means(network([self._ids(note.text) for note in notes]))
            return functional.normalize(network.as_note(means))

        others = [other for other in self._chance.sample(people, 5) if other is not person]
        with torch.no_grad():
            pairs = neighbours.candidates(person, others, self._chance, bearings)
            chances = network.heads["relation"](self._compared(pairs, network)).softmax(1)
        hardest = chances[:, labels.RELATIONS.index("replaces")].argsort(descending=True)
        changes = [(*pairs[place], "beside") for place in hardest[:HARDEST].tolist()]
        stored = neighbours.as_stored(person)
        changes += [(stored[id(old)], stored[id(new)], how) for old, new, how in person.changes]
        real = [change for change in self._examples.changes if change[2] == "replaces"]
        return self._changes((*changes, *self._chance.sample(real, HARDEST // 2)), network)

    def _changes(self, changes: tuple[Change, ...], network: Network) -> dict[str, Tensor]:
        means = self._compared([change[:2] for change in changes], network)
        relations = [relation for _, _, relation in changes]
        return {"relation": 1.5 * _choice(network, "relation", means, relations, labels.RELATIONS)}

    def _compared(self, pairs: list[neighbours.Pair], network: Network) -> Tensor:
        read = network([self._ids(old.text, new.text) for old, new in pairs])
        cuts = [len(self._ids(old.text)) for old, _ in pairs]
        older = _means([vectors[:cut] for vectors, cut in zip(read, cuts, strict=True)])
        newer = _means([vectors[cut:] for vectors, cut in zip(read, cuts, strict=True)])
        return torch.cat([older, newer, (older - newer).abs(), older * newer], 1)


def _means(read: list[Tensor]) -> Tensor:
    return torch.stack([vectors.mean(0) for vectors in read])


def _choice(
    network: Network, head: str, vectors: Tensor, right: list[str], options: tuple[str, ...]
) -> Tensor:
    wanted = torch.tensor(list(map(options.index, right)))
    return functional.cross_entropy(network.heads[head](vectors), wanted, label_smoothing=0.02)


def _matter(marks: list[str]) -> str:
    return next(iter(labelled(marks, "!")), "")


def _note_losses(network: Network, notes: list[Note], vectors: Tensor) -> dict[str, Tensor]:
    holds = [next((label for label in note.labels if label in labels.HOLDS), "") for note in notes]
    matters = [_matter(note.labels) for note in notes]
    flags = torch.tensor([[float(flag in note.labels) for flag in labels.FLAGS] for note in notes])
    return {
        "kind": 0.9 * _choice(network, "kind", vectors, [n.kind for n in notes], labels.KINDS),
        "holds": 0.4 * _choice(network, "holds", vectors, holds, labels.HOLDS),
        "note_matter": 0.6 * _choice(network, "note_matter", vectors, matters, labels.MATTERS),
        "flags": functional.binary_cross_entropy_with_logits(
            network.heads["flags"](vectors), flags
        ),
    }


def _message_losses(network: Network, messages: list[Message], means: Tensor) -> dict[str, Tensor]:
    losses = {}
    if wants := {i: message.want for i, message in enumerate(messages) if message.want}:
        right = list(wants.values())
        losses["want"] = _choice(network, "want", means[list(wants)], right, labels.WANTS)
    matters = {
        i: _matter([*m.labels, *(label for note in m.notes or () for label in note.labels)])
        for i, m in enumerate(messages)
        if m.want and m.labels is not None
    }
    if matters:
        right = list(matters.values())
        losses["matter"] = 0.6 * _choice(
            network, "matter", means[list(matters)], right, labels.MATTERS
        )
    return losses
