"""Chooses the stretch of a message to send, so that no code block or table is cut unmarked."""

import re

from memproxy.block import count_tokens

_CODE_OR_TABLE = re.compile(
    r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1[ \t]*$|\Z)|(?:^[ \t]*\|[^\n]*\|[ \t]*(?:\n|\Z)){2,}",
    re.DOTALL | re.MULTILINE,
)
_SENT_WHOLE_UP_TO = 900
"""In characters. An answer this short is not worth cutting."""
_NEARBY = 400
"""Code that begins this soon after a passage is what the passage introduces."""


def has_layout(text: str) -> bool:
    """Whether its line breaks carry meaning."""
    return bool(_code_and_tables(text))


def excerpt(text: str, start: int, stop: int, most_tokens: int = 10**6) -> str:
    """The passage, widened to take in whole any code block or table that it touches."""
    touched = [
        found
        for found in _code_and_tables(text)
        if found.start() < stop + _NEARBY and found.end() > start
    ]
    if touched:
        start, stop = min(start, touched[0].start()), max(stop, touched[-1].end())
        if count_tokens(text[start:stop]) > most_tokens:
            return _cut_at_a_line(touched[0][0].strip("\n"), most_tokens)
    before, after = "… " if start else "", " …" if text[stop:].strip() else ""
    if touched:  # a fence has to begin and end its line
        before, after = before.replace(" ", "\n"), after.replace(" ", "\n")
    return before + text[start:stop].strip() + after


def of_answer(text: str, start: int, stop: int, most_tokens: int) -> str:
    if len(text) <= _SENT_WHOLE_UP_TO:
        start, stop = 0, len(text)
    return excerpt(text, start, stop, most_tokens)


def _code_and_tables(text: str) -> list[re.Match[str]]:
    """Most texts have none, which a look for their marks tells much sooner."""
    has_marks = any(mark in text for mark in ("```", "~~~", "|"))
    return list(_CODE_OR_TABLE.finditer(text)) if has_marks else []


def _cut_at_a_line(code: str, most_tokens: int) -> str:
    lines, kept = code.split("\n"), list[str]()
    if count_tokens(code) <= most_tokens:
        return code
    most_tokens -= 20  # for the mark
    for line in lines:
        if (most_tokens := most_tokens - count_tokens(line) - 1) < 0:
            break
        kept.append(line)
    fence = re.match(r"\s*(```|~~~)", code)
    closing = [fence[1]] if fence and kept else []
    return "\n".join([*kept, *closing, f"[cut here: {len(lines) - len(kept)} more lines]"])
