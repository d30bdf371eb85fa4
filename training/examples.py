"""Reads the example files. Their format is in examples/README.md."""

import re
import sys
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memproxy.language.labels import FLAGS, HOLDS, KINDS, MATTERS, RELATIONS, WANTS

FOLDER = Path(__file__).parent / "examples"
TIMES_ASKED = ("latest", "former")
"""What a look back is after: how things stand, or how they were before they changed."""
ASIDE = "aside"
"""Marks a few words that could stand before or after any message."""

_NOTE = re.compile(r"\[\[([a-z]+(?: [^\s:]+)*): (.+?)\]\](?!\])", re.DOTALL)
_VALUE = re.compile(r"<<(.+?)>>")


@dataclass
class Note:
    text: str
    start: int
    kind: str
    labels: list[str]
    values: list[tuple[int, int]]
    """Offsets into the message, like `start`."""

    @property
    def stop(self) -> int:
        return self.start + len(self.text)


type Change = tuple[Note, Note, str]
"""An older note, a newer one, and their relation."""


@dataclass
class Message:
    text: str
    want: str | None
    """None where the example does not say."""
    labels: list[str] | None = field(default_factory=list)
    """None where it does not say whether the matter is private."""
    notes: list[Note] | None = None
    """None where its notes were not marked."""
    by_assistant: bool = False


@dataclass
class Person:
    chats: list[tuple[str, list[Message]]] = field(default_factory=list)
    probes: list[tuple[Message, list[str]]] = field(default_factory=list)
    named: dict[str, Note | Message] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    held_out: bool = False
    """The reader is not trained on this person, who serves to check it and to fit the ranker."""

    @property
    def notes(self) -> list[Note]:
        return [note for message in self.messages for note in message.notes or ()]

    @property
    def messages(self) -> list[Message]:
        return [message for _, chat in self.chats for message in chat if not message.by_assistant]


@dataclass
class Bearing:
    notes: list[Note]
    """Each of them bears on each request."""
    requests: list[str]
    near_misses: list[str]


@dataclass
class Examples:
    messages: list[Message] = field(default_factory=list)
    """Those that belong to no person."""
    people: list[Person] = field(default_factory=list)
    bearings: list[Bearing] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


def labelled(labels: list[str], sign: str) -> list[str]:
    """The labels that begin with a sign such as # or !, without it."""
    return [label[1:] for label in labels if label.startswith(sign)]


def read_examples(paths: list[Path] | None = None) -> Examples:
    examples, problems = Examples(), []
    for path in paths or sorted(FOLDER.glob("*.txt")):
        person = None
        for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
            if line.startswith("@ "):
                examples.people.append(person := Person(held_out=_is_held_out(line)))
            elif line.strip() and not line.startswith("# "):
                try:
                    _read_line(line, examples, person)
                except ValueError as error:
                    problems.append(f"{path.name}:{number}: {error}")
    if problems:
        raise SystemExit("\n".join(problems))
    return examples


def _is_held_out(description: str) -> bool:
    """One person in eight, and the same ones whatever is added."""
    return zlib.crc32(description.encode()) % 8 == 0


def _read_line(line: str, examples: Examples, person: Person | None) -> None:
    head, *fields = (
        part.strip().replace("\\n", "\n").replace("\\|", "|") for part in line.split(" | ")
    )
    first, *labels = head.split()
    if first == "B":
        told = [_only_note(text, examples) for text in fields if "[[" in text]
        requests = [text for text in fields if "[[" not in text and not text.startswith("~")]
        misses = [text[1:].strip() for text in fields if text.startswith("~")]
        if not told:
            raise ValueError("a B line needs a note")
        examples.bearings.append(Bearing(told, requests, misses))
    elif first == "C":
        older, newer = (_only_note(text, examples) for text in fields)
        examples.changes.append((older, newer, _one_of(" ".join(labels), RELATIONS)))
    elif first in ("=", "?", "A") and person is None:
        raise ValueError("this line belongs to a person, and none has begun")
    elif first == "=" and person:
        person.chats.append((" ".join(labels), []))
    elif first == "?" and person:
        text, needs = fields
        probe = Message(text, _one_of(labels[0], WANTS), _checked(labels[1:], []))
        if "[[" in text:
            raise ValueError("a ? line has no marks")
        ids = [
            _one_of(name.lstrip("#"), list(person.named)) for name in needs.split() if name != "-"
        ]
        person.probes.append((probe, ids))
    else:
        if not fields:
            raise ValueError("there is no text")
        text, notes = _unmarked(" | ".join(fields))
        if first == "A":
            message = Message(text, None, labels, by_assistant=True)
        else:
            labels = _checked(labels, [*TIMES_ASKED, ASIDE])
            message = Message(text, _one_of(first, WANTS), labels, notes)
        if person:
            _add_to_chat(message, person)
        else:
            examples.messages.append(message)


def _add_to_chat(message: Message, person: Person) -> None:
    if not person.chats:
        raise ValueError("a person's message needs a chat")
    person.chats[-1][1].append(message)
    for note in message.notes or ():
        for sign, relation in (">", "replaces"), ("=", "repeats"):
            for name in labelled(note.labels, sign):
                if not isinstance(older := person.named.get(name), Note):
                    raise ValueError(f"{name} is no earlier note")
                person.changes.append((older, note, relation))
        _name(note, person)
    _name(message, person)


def _name(thing: Note | Message, person: Person) -> None:
    for name in labelled(thing.labels or [], "#"):
        if person.named.setdefault(name, thing) is not thing:
            raise ValueError(f"#{name} is taken")


def _only_note(marked: str, examples: Examples) -> Note:
    text, notes = _unmarked(marked)
    if len(notes) != 1:
        raise ValueError("each side of a pair needs exactly one note")
    examples.messages.append(Message(text, None, notes=notes))
    return notes[0]


def _unmarked(marked: str) -> tuple[str, list[Note]]:
    text, notes, position = "", [], 0
    for match in _NOTE.finditer(marked):
        text += marked[position : match.start()]
        start, values = len(text), []
        for number, part in enumerate(_VALUE.split(match[2])):
            if number % 2:
                values.append((len(text), len(text) + len(part)))
            text += part
        if "[[" in text[start:]:
            raise ValueError("a note is not closed")
        kind, *labels = match[1].split()
        labels = _checked(labels, [*HOLDS, *FLAGS])
        notes.append(Note(text[start:], start, _one_of(kind, KINDS), labels, values))
        position = match.end()
    text += marked[position:]
    if re.search(rf"\[\[(?:{'|'.join(KINDS)})\b", text):
        raise ValueError("a note is not written as [[kind flags: words]]")
    return text, notes


def _checked(labels: list[str], plain: list[str]) -> list[str]:
    for label in labels:
        if label[0] not in "#>=":
            _one_of(label, plain + [f"!{matter}" for matter in MATTERS if matter])
    return labels


def _one_of(label: str, known: Sequence[str]) -> str:
    if label not in known:
        raise ValueError(f"{label!r} is unknown here")
    return label


if __name__ == "__main__":
    read = read_examples([Path(name) for name in sys.argv[1:]])
    print(len(read.people), "people,", len(read.bearings), "B,", len(read.changes), "changes")
    read.messages += [message for person in read.people for message in person.messages]
    print(dict(Counter(message.want for message in read.messages)))
    print(dict(Counter(note.kind for message in read.messages for note in message.notes or ())))
