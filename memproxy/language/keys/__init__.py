"""Gives keys and values to the notes that the reader has marked.

The reader decides what is worth keeping and of which kind it is. The patterns here only read off
what has a fixed form. A note that fits none is kept as said.
"""

from dataclasses import replace

from memproxy.language.keys import attributes, favorites, kinds
from memproxy.language.keys.wording import plain
from memproxy.language.reader import Note
from memproxy.language.sentences import sentences
from memproxy.language.statement import Statement, note


def statements_of(marked: Note, unkeyed_category: str | None = None) -> list[Statement]:
    """One for most notes, and one for each item of a ranked list or a list of allergies."""
    parts = [replace(marked, text=part) for part in sentences(marked.text)]
    if len(parts) > 1 and all(favorites.read(plain(part.text), part.text) for part in parts):
        return [statement for part in parts for statement in statements_of(part)]
    spelled = plain(marked.text)
    category = kinds.category_of(marked)
    is_favorite = marked.kind == "decision" and favorites.read(spelled, marked.text)
    if marked.kind in kinds.KEPT_AS_SAID and not is_favorite:
        found = [replace(note(marked.text, category), key=kinds.KEPT_AS_SAID[marked.kind])]
    else:
        found = _keyed(marked, spelled) or [note(marked.text, unkeyed_category or category)]
    return [replace(each, kind=each.kind or marked.kind, matter=marked.matter) for each in found]


def _keyed(marked: Note, spelled: str) -> list[Statement]:
    found = (
        favorites.read(spelled, marked.text)
        or attributes.read(spelled, marked.text)
        or kinds.read(marked, spelled)
    )
    return [statement for statement in found if statement.value]
