"""Turns examples into lessons: batches of texts, each with the losses that teach them."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched

import torch
from torch import Tensor
from torch.nn import functional

from memproxy.language.network import base
from memproxy.language.statement import note as as_statement
from memproxy.language.statement import with_referent
from training import losses, retyping
from training.examples import Bearing, Change, Examples, Message, Note, Person
from training.losses import Losses, Read
from training.network import Network

type Lesson = Callable[[Network], Losses]

LONGEST = 190
"""In tokens."""
SHARE_BLOTTED = 0.05
"""Of the tokens, so that the reader does not learn a message by one word."""
MOST_NOTES, MOST_REQUESTS = 2, 3
"""Of one B line in one lesson."""
HARDEST = 10
"""How many pairs of a person's notes are taught as no change, of those that look most like one."""
_ONE_AT_A_TIME = {"name", "age", "home", "job", "employer", "diet", "style"}
"""Two notes of these kinds may well conflict, whoever said them."""


class Lessons:
    def __init__(self, seed: int) -> None:
        self._chance = random.Random(seed)
        self._tokenizer = base.Tokenizer(base.fetch(base.VOCABULARY))

    def epoch(self, examples: Examples) -> list[Lesson]:
        chance = self._chance
        # The sides of pairs are many and nearly all bare notes, so a share of them is enough.
        messages = [m for m in examples.messages if m.want or chance.random() < 0.1]
        # Names, homes and allergies matter most and are a small share, so they come twice.
        messages += [m for m in messages if m.want and any(n.values for n in m.notes or ())]
        messages += retyping.mixed(examples.messages, chance)
        bearings = examples.bearings + [b for b in examples.bearings if len(b.notes) > MOST_NOTES]
        lessons = self.of_people([person for person in examples.people if not person.held_out])
        lessons += [partial(self._messages, some) for some in self._dealt(messages, 32)]
        lessons += [partial(self._bearings, some) for some in self._dealt(bearings, 28)]
        lessons += [partial(self._changes, some) for some in self._dealt(examples.changes, 20)]
        chance.shuffle(lessons)
        return lessons

    def of_people(self, people: list[Person]) -> list[Lesson]:
        return [partial(self._person, person) for person in people]

    def _dealt[T](self, things: list[T], size: int) -> Iterator[tuple[T, ...]]:
        return batched(self._some(things, len(things)), size)

    def _some[T](self, things: list[T], most: int) -> list[T]:
        return self._chance.sample(things, min(most, len(things)))

    def _ids(self, *texts: str) -> list[int]:
        ids = [
            token for text in texts for token in (*self._tokenizer.ids(text)[:LONGEST], base.END)
        ]
        return [base.START, *ids]

    def _means(self, texts: Sequence[Note | Message], network: Network) -> Tensor:
        return losses.means(network([self._ids(each.text) for each in texts]))

    def _read(self, messages: Sequence[Message], network: Network) -> list[Read]:
        # What is off the record gives no notes, whatever it tells.
        messages = [replace(m, notes=[]) if m.want == "secret" else m for m in messages]
        if network.training:
            messages = [retyping.retyped(message, self._chance) for message in messages]
        tokens = [self._tokenizer.tokens(message.text) for message in messages]
        share = SHARE_BLOTTED * network.training
        blotted = [
            [base.UNKNOWN if self._chance.random() < share else i for i in each.ids[:LONGEST]]
            for each in tokens
        ]
        vectors = network([[base.START, *ids, base.END] for ids in blotted])
        ends = [[stop for _, stop in each.spans[:LONGEST]] for each in tokens]
        return list(map(Read, messages, vectors, ends))

    def _messages(self, messages: tuple[Message, ...], network: Network) -> Losses:
        return losses.of_reading(network, self._read(messages, network))

    def _person(self, person: Person, network: Network) -> Losses:
        """As in a store: a note's meaning is half its own, and half what it is in its message."""
        reads, notes = self._read(person.messages, network), _as_stored(person)
        probes = [probe for probe, _ in person.probes]
        alone, asked = self._means([*notes, *probes], network).split([len(notes), len(probes)])
        in_message = [
            read.mean_of(note)
            for read, message in zip(reads, person.messages, strict=True)
            for note in message.notes or ()
        ]
        meanings = (alone + torch.stack(in_message)) / 2
        needs, follows = _needs(person), _follows(person)
        is_linked = (follows | follows.T).float()
        bears = _cosines(network.as_request(asked), network.as_note(meanings))
        changes = _cosines(network.as_change(meanings), network.as_note(meanings))
        unknown = ~_said_before(person) | (follows.float() @ is_linked > 0) & ~follows
        has_changes = follows.any(1)
        pairs = _marked_and_hardest(person, notes, changes.masked_fill(unknown | follows, -1))
        found = losses.of_reading(network, reads)
        found["bears"] = 1.5 * losses.of_matching(bears, needs, needs.float() @ is_linked > 0)
        found["follows"] = losses.of_matching(changes, follows, unknown) * (
            len(notes) / (4 + 2 * has_changes.sum())
        )
        found["relation"] = self._relations(pairs, network)
        of_probes = losses.of_messages(network, probes, asked)
        return found | {f"{name} of probes": 0.7 * loss for name, loss in of_probes.items()}

    def _bearings(self, bearings: tuple[Bearing, ...], network: Network) -> Losses:
        told = [(b, note) for b in bearings for note in self._some(b.notes, MOST_NOTES)]
        notes, requests, needs = [note for _, note in told], [], []
        for bearing in bearings:
            for text in self._some(bearing.requests, MOST_REQUESTS):
                requests.append(Message(text, "advice", None))
                needs.append([other is bearing for other, _ in told])
            for text in self._some(bearing.near_misses, 1):
                requests.append(Message(text, None))
                needs.append([False] * len(told))
        alone, asked = self._means([*notes, *requests], network).split([len(notes), len(requests)])
        cosines = _cosines(network.as_request(asked), network.as_note(alone))
        labelling = losses.of_notes(network, notes, alone)
        labelling |= losses.of_messages(network, requests, asked)
        found = {name: loss / 2 for name, loss in labelling.items()}
        return found | {"bears": 1.5 * losses.of_matching(cosines, torch.tensor(needs))}

    def _changes(self, changes: tuple[Change, ...], network: Network) -> Losses:
        """Notes from different stories stand beside each other. Most pairs in a real store are
        such, and without them any word of change would be taken for the end of any note."""
        olders, newers = [change[0] for change in changes], [change[1] for change in changes]
        old, new = self._means([*olders, *newers], network).split([len(changes)] * 2)
        cosines = _cosines(network.as_change(new), network.as_note(old))
        follows = torch.tensor([relation != "beside" for _, _, relation in changes]).diag()
        unknown = torch.tensor(
            [[{a.kind, b.kind} <= _ONE_AT_A_TIME for a in olders] for b in newers]
        ).fill_diagonal_(False)
        unrelated = cosines.masked_fill(unknown, -1).fill_diagonal_(-1).argmax(1).tolist()
        strangers = [(olders[a], b, "beside") for a, b in zip(unrelated, newers, strict=True)]
        return {
            "follows": losses.of_matching(cosines, follows, unknown),
            "relation": 1.5 * self._relations([*changes, *strangers[::3]], network),
        }

    def _relations(self, changes: list[Change], network: Network) -> Tensor:
        read = network([self._ids(old.text, new.text) for old, new, _ in changes])
        cuts = [len(self._ids(old.text)) for old, _, _ in changes]
        older = losses.means([vectors[:cut] for vectors, cut in zip(read, cuts, strict=True)])
        newer = losses.means([vectors[cut:] for vectors, cut in zip(read, cuts, strict=True)])
        pairs = torch.cat([older, newer, (older - newer).abs(), older * newer], 1)
        return losses.of_relations(network, pairs, [relation for _, _, relation in changes])


def _cosines(rows: Tensor, columns: Tensor) -> Tensor:
    return functional.normalize(rows) @ functional.normalize(columns).T


def _as_stored(person: Person) -> list[Note]:
    """A decision, or a note that leans on its chat, has the chat's title too."""
    stored = []
    for title, messages in person.chats:
        for note in (note for m in messages if not m.by_assistant for note in m.notes or ()):
            leans = title and (note.kind == "decision" or "lean" in note.labels)
            text = with_referent(as_statement(note.text), title).text if leans else note.text
            stored.append(replace(note, text=text))
    return stored


def _needs(person: Person) -> Tensor:
    """For each probe, whether it needs each note."""
    rows = []
    for _, names in person.probes:
        named = [person.named[name] for name in names]
        parts = [n for x in named for n in ([x] if isinstance(x, Note) else x.notes or ())]
        rows.append([any(note is part for part in parts) for note in person.notes])
    return torch.tensor(rows)


def _follows(person: Person) -> Tensor:
    """For each note, whether it replaces or repeats each other one."""
    pairs, notes = {(id(old), id(new)) for old, new, _ in person.changes}, person.notes
    return torch.tensor([[(id(old), id(new)) in pairs for old in notes] for new in notes])


def _said_before(person: Person) -> Tensor:
    """For each note, whether each other one is from an earlier message."""
    places = torch.tensor([n for n, m in enumerate(person.messages) for _ in m.notes or ()])
    return places[:, None] > places


def _marked_and_hardest(person: Person, stored: list[Note], cosines: Tensor) -> list[Change]:
    """A person's changes, and the pairs with the highest `cosines` as no change."""
    by_id = dict(zip(map(id, person.notes), stored, strict=True))
    pairs = [(by_id[id(old)], by_id[id(new)], how) for old, new, how in person.changes]
    for place in cosines.flatten().argsort(descending=True)[:HARDEST].tolist():
        newer, older = divmod(place, len(stored))
        pairs.append((stored[older], stored[newer], "beside"))
    return pairs
