"""Cuts texts into passages, the unit of search."""

import re
from dataclasses import dataclass
from enum import IntFlag

from memproxy.block import count_tokens
from memproxy.language.terms import CJK, terms_of

PASSAGE_TOKENS = 170
"""Under the model's 256, and small enough for ten passages to fit a block."""
GIST_CHARACTERS = 112
"""Of Chinese, which has no spaces and says more with each, it is the first half as many."""
LONG_ANSWER = 450
"""In characters. A shorter answer is more of a remark than a piece of work."""
LONG_PASTE = 16 * PASSAGE_TOKENS
"""In characters. Hardly anybody types a longer message."""

_FIRST_WORDS = 4
_CJK = re.compile(f"[{CJK}]{{4}}")
_MARKS = '*#`.,:;()"-'
_BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"\n|[.!?]\s|[。！？]"), re.compile(r"[\s，；,]"))
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur|me)\b|我")
_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:19|20)\d\d"
    r"|(?:last|next|this) (?:week|weekend|month|year|night|morning|summer|winter|\w+day))\b"
    r"|昨天|今天|明天|[上下这]个?(?:周|星期|月)|[去今明]年",
    re.IGNORECASE,
)


class Trait(IntFlag):
    ASKS = 1
    FIRST_PERSON = 2
    TELLS_WHEN = 4
    BY_ASSISTANT = 8


@dataclass(frozen=True, slots=True)
class PassageRecord:
    """A searchable stretch of one message, fact or summary."""

    id: int
    message: int | None
    fact: int | None
    summary: int | None
    conversation: int | None
    previous: int | None
    start: int
    stop: int
    said_at: float
    traits: int
    terms: str
    vector: bytes | None


def traits_of(passage: str, by_assistant: bool) -> Trait:
    signs = {
        Trait.ASKS: "?" in passage or "？" in passage,
        Trait.FIRST_PERSON: _FIRST_PERSON.search(passage),
        Trait.TELLS_WHEN: _WHEN.search(passage),
        Trait.BY_ASSISTANT: by_assistant,
    }
    return Trait(sum(trait.value for trait, sign in signs.items() if sign))


def cut(text: str) -> list[tuple[int, int]]:
    """Spans that cover `text`, broken at paragraphs where possible, then sentences, then words."""
    # What follows a paste is usually the user's own point, and should not drown in it.
    last_line = text.rfind("\n") + 1 if len(text) > LONG_PASTE else 0
    spans, start = [], 0
    while start < len(text):
        end = last_line if start < last_line else len(text)
        stop = min(end, start + 4 * PASSAGE_TOKENS)
        while (tokens := count_tokens(text[start:stop])) > PASSAGE_TOKENS:
            stop = start + (stop - start) * PASSAGE_TOKENS // tokens
        if stop < end:
            stop = _last_break(text, start + (stop - start) // 2, stop)
        if not text[start:stop].isspace():
            spans.append((start, stop))
        start = stop
    return spans


def gist(passage: str) -> str:
    """Enough to tell what it is about: its first words, then each that adds a term."""
    most = GIST_CHARACTERS // 2 if _CJK.search(passage) else GIST_CHARACTERS
    if len(passage) <= most:
        return passage
    kept, known = list[str](), set[str]()
    for place, word in enumerate(passage.split()):
        terms = terms_of(word)
        if place < _FIRST_WORDS or not known.issuperset(terms):
            kept.append(word if place < _FIRST_WORDS else word.strip(_MARKS))
            known.update(terms)
            if len(" ".join(kept)) > most:
                break
    text = " ".join(kept)
    return text[: _last_break(text, most // 2, most)].strip() if len(text) > most else text


def cut_lines(text: str) -> list[tuple[int, int]]:
    """Spans for a list of separate notes: a line each."""
    return [
        (line.start() + start, line.start() + stop)
        for line in re.finditer(r"\S[^\n]*", text)
        for start, stop in cut(line[0])
    ]


def _last_break(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if found := [match.end() for match in pattern.finditer(text, earliest, latest)]:
            return found[-1]
    return latest
