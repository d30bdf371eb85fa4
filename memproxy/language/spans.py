"""Turns the network's chances for single tokens into whole notes."""

import math
import re
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from memproxy.language import labels
from memproxy.language.network.heads import Vectors
from memproxy.language.terms import CJK

type Span = tuple[int, int]
type Word = list[int]
"""The numbers of its tokens. An empty one stands where text was left out."""

EVEN_CHANCE = 0.06
"""A word with this chance counts neither for nor against being in a note. It is under a half
because a word too many costs little, and a word too few can lose the point."""
WEIGHT_OF_A_WORD = 0.5
"""Beside the chances that a note begins and ends where it does. Neighbours err together."""
MIN_CHANCE_AT_A_PAUSE = 0.05
"""That a note which is there begins or ends at a punctuation mark."""
COST_TO_BEGIN, COST_TO_END = 0.5, 1.5
"""In log odds, where there is no such mark."""
_LEAST_DOUBT = 0.001

_PAUSES = ",.;:!?()\n—–，。；：！？（）"
_EDGES = " \t\n,;:-–—，；：、。"
_GOES_ON = re.compile(rf"[^\s{CJK}，。！？；：、]{{2}}")
_LONGEST_SPACE = 4
"""A wider gap between two tokens is where something was left out."""


def words_of(text: str, tokens: list[Span]) -> list[Word]:
    """So that no note begins or ends within a word. Each Chinese token is a word."""
    words: list[Word] = []
    for number, (start, _) in enumerate(tokens):
        if number and start > tokens[number - 1][1] + _LONGEST_SPACE:
            words.append([])
        follows_bare_space = number and not text[slice(*tokens[number - 1])]
        goes_on = follows_bare_space or (start and _GOES_ON.fullmatch(text[start - 1 : start + 1]))
        if words and words[-1] and goes_on:
            words[-1].append(number)
        else:
            words.append([number])
    return words


def marked_runs(
    text: str, tokens: list[Span], places: Vectors, lasts: Vectors, cost: float = 0
) -> Iterator[tuple[int, int]]:
    """The first and last token of each note. `places` has each token's chance of each place, and
    `lasts` its chance of being the last, if it is in a note. Each note has a `cost` in log odds, so
    with a higher one there are fewer and longer notes."""
    firsts = places[:, labels.BEGINS] / (1 - places[:, labels.OUTSIDE]).clip(1e-6)
    for is_text, stretch in groupby(words_of(text, tokens), bool):
        if is_text:
            words = list(stretch)
            inside = np.array([_chance_inside(word, text, tokens, places) for word in words])
            pauses = [True, *(_is_pause(text, tokens, *pair) for pair in pairwise(words)), True]
            begins = _at_pauses(
                [float(firsts[word[:2]].max()) for word in words], pauses[:-1], COST_TO_BEGIN
            )
            ends = _at_pauses(
                [float(lasts[word[-2:]].max()) for word in words], pauses[1:], COST_TO_END
            )
            notes = _likeliest_notes(inside, begins, ends, cost)
            firsts_of_notes = {first for first, _ in notes}
            for first, last in notes:
                is_one_word_short = not pauses[last + 1] and pauses[last + 2]
                if is_one_word_short and last + 1 not in firsts_of_notes:
                    last += 1
                yield words[first][0], words[last][-1]


def trimmed(text: str, start: int, stop: int) -> Span:
    """Without the punctuation around it, or half a pair of brackets."""
    words = text[start:stop]
    edges = _EDGES if "(" in words and ")" in words else _EDGES + "()"
    return stop - len(words.lstrip(edges + ".?!")), start + len(words.rstrip(edges + "?？"))


def _chance_inside(word: Word, text: str, tokens: list[Span], places: Vectors) -> float:
    """The stop at its end does not count."""
    letters = [token for token in word if re.search(r"\w", text[slice(*tokens[token])])] or word
    return float(1 - places[letters, labels.OUTSIDE].mean())


def _at_pauses(of_network: list[float], pauses: list[bool], cost: float) -> Vectors:
    """The chances, raised at a pause and lowered by `cost` elsewhere."""
    chances = np.array(of_network, float).clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
    within = chances / (chances + (1 - chances) * math.exp(cost))
    return np.where(pauses, chances.clip(MIN_CHANCE_AT_A_PAUSE), within)


def _is_pause(text: str, tokens: list[Span], before: Word, after: Word) -> bool:
    joint = text[tokens[before[-1]][1] - 1 : tokens[after[0]][0] + 1]
    return any(mark in joint for mark in _PAUSES)


def _likeliest_notes(inside: Vectors, begins: Vectors, ends: Vectors, cost: float) -> list[Span]:
    """The first and last word of each note, by Viterbi's algorithm. Each path is its score and
    its notes so far."""
    inside = inside.clip(0.02, 0.98)
    gains = WEIGHT_OF_A_WORD * np.log(inside / (1 - inside) * (1 - EVEN_CHANCE) / EVEN_CHANCE)
    closed: tuple[float, list[Span]] = 0.0, []
    still_open: tuple[float, list[Span], int] = -math.inf, [], 0
    for word, (gain, begin, end) in enumerate(zip(gains, begins, ends, strict=True)):
        score, notes, first = max(
            (closed[0] + math.log(begin) - cost, closed[1], word),
            (still_open[0] + math.log(1 - begin), *still_open[1:]),
        )
        closed = max(closed, (score + gain + math.log(end), [*notes, (first, word)]))
        still_open = score + gain + math.log(1 - end), notes, first
    return closed[1]
