"""Makes more messages out of the examples: typed less tidily, or run together."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace

from training.examples import Message, Note

_SHORT = 60
"""In characters."""
_SHARE_MIXED = 0.4


def retyped(message: Message, chance: random.Random) -> Message:
    """In lower case or without punctuation, now and then. Offsets stay as they are."""
    text = message.text
    if chance.random() < 0.25 and len(text.lower()) == len(text):
        text = text.lower()
    if chance.random() < 0.15 and message.want != "task":
        text = re.sub(r"[,.?!](?= |$)|[，。？！]", " ", text)
    return replace(message, text=text)


def mixed(messages: list[Message], chance: random.Random) -> Iterator[Message]:
    """A short statement counts also beside another, or beside a request on something else."""
    short = [message for message in messages if len(message.text) < _SHORT]
    statements = [m for m in short if m.want == "talk" and m.notes]
    requests = [
        m for m in short if m.want in ("task", "advice") and not m.notes and ":" not in m.text
    ]
    for statement in chance.sample(statements, int(_SHARE_MIXED * len(statements))):
        others = requests if chance.random() < 0.6 else statements
        pair = [statement, _partner(statement, others, chance)]
        yield _run_together(pair if chance.random() < 0.7 else pair[::-1], chance)


def with_aside(aside: Message, messages: list[Message], chance: random.Random) -> Message:
    """One of the messages, with the aside before or after it. It wants what the aside wants."""
    text = _partner(aside, messages, chance).text
    before, after = ("{}: ", "{}, ", "{}. ", "{} ", "{} - ", "({}) "), (" ({})", ", {}", "\n{}")
    words = aside.text if chance.random() < 0.6 else aside.text[0].upper() + aside.text[1:]
    if chance.random() < 0.6:
        return Message(chance.choice(before).format(words) + text, aside.want)
    return Message(text + chance.choice([*after, " {}", ". {}."]).format(words), aside.want)


def _partner(message: Message, others: list[Message], chance: random.Random) -> Message:
    """One of the others, in the same script if a few draws find one."""
    drawn = chance.choices(others, k=30)
    return next((m for m in drawn if m.text.isascii() == message.text.isascii()), drawn[0])


def _run_together(messages: list[Message], chance: random.Random) -> Message:
    text, notes = "", list[Note]()
    for message in messages:
        if text:
            text += " " if text[-1] in ".?!。？" else chance.choice([", ", ". ", ". ", "\n"])
        for note in message.notes or ():
            values = [(start + len(text), stop + len(text)) for start, stop in note.values]
            notes.append(replace(note, start=note.start + len(text), values=values))
        text += message.text
    return Message(text, None, None, notes)
