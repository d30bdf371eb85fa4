"""Scores facts and passages for a prompt, each as a weighted sum of signs.

The signs are listed here. Their weights are in ranker.json, which training/fit_ranker.py fits.
"""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from pathlib import Path

from memproxy.language.labels import INSTRUCTIONS, LOOKING_BACK
from memproxy.language.passages import LONG_ANSWER, PassageRecord, Trait
from memproxy.language.prompt import Prompt
from memproxy.language.statement import Statement
from memproxy.language.terms import terms_of

type Signs = dict[str, float]

WEIGHTS = Path(__file__).with_name("ranker.json")
SAFETY_KINDS = ("allergy", "diet", "health")
PROJECT_KINDS = ("project", "decision", "plan", "goal")

MIN_SHARE_KNOWN = 0.6
"""Words count as a share of those that the store knows, but one stray word is no full match."""
_DONE_KINDS = ("event", "decision")
_FEW_NOTES = 16
_RRF_K = 60


@dataclass(slots=True)
class Hit:
    """A passage, with what it has in common with a prompt."""

    passage: PassageRecord
    cosine: float
    level: float | None
    """The cosine on the common scale. None if there is no vector, or none to be trusted."""
    matched: frozenset[str]
    coverage: float
    """The share of the prompt's terms that it holds, by weight."""
    rarity: float
    """The summed weight of those terms. A word that one passage in a hundred holds has 4.5."""
    exact: bool
    """It holds a rare identifier of the prompt, such as an error code."""
    timely: int
    """1 if it was said at the time that the prompt asks about or soon after, 2 if it names it."""
    signs: Signs = field(default_factory=dict)
    score: float = 0.0

    @property
    def strength(self) -> float:
        """How like the prompt it is, on a scale that does not depend on the other hits."""
        if self.exact:
            return 1.0
        return self.coverage if self.level is None else self.level + self.coverage / 2

    @property
    def reason(self) -> str:
        signs = [f"meaning {self.cosine:.2f}"] if self.level is not None else []
        if self.matched:
            signs.append(f"words: {', '.join(sorted(self.matched))}")
        return "; ".join(signs)


@dataclass(frozen=True)
class Passages:
    """The candidates for one prompt."""

    hits: list[Hit]
    with_neighbours: Mapping[int, Hit]
    """The hits and the passages around them, by id."""
    term_weights: Mapping[str, float]
    typicality: Mapping[int, float]
    """Each passage's likeness to all the others. What is near to everything says little."""
    bearings: Mapping[int, float]
    """For each message that has facts, how much the best of them bears on the prompt."""
    fact_levels: Mapping[int, float]
    """And how like the prompt the likest is."""
    titles: Mapping[int, str]
    """By chat."""


@dataclass(slots=True)
class NoteMatch:
    """A fact, with what it has in common with a prompt."""

    kind: str
    bearing: float
    hit: Hit | None
    source_level: float = 0.0
    """How like the prompt the message is that it came from."""
    chat: str | None = None
    is_sure: bool = True
    signs: Signs = field(default_factory=dict)
    chance: float = 0.0
    """That it would change the answer."""


def rank_notes(notes: list[NoteMatch], prompt: Prompt, stored: int) -> None:
    """Sets each note's signs and chance. The more are `stored`, the more match by accident."""
    best_in_chat = {note.chat: note.bearing for note in sorted(notes, key=lambda n: n.bearing)}
    bearings = sorted((note.bearing for note in notes), reverse=True)
    wants, looks_back = prompt.reading.wants, prompt.chance(*LOOKING_BACK)
    wants_nothing = prompt.chance("talk", "secret", "forget")
    for note in notes:
        hit = note.hit
        level, rarity = (hit.level or 0, min(hit.rarity, 12)) if hit else (0, 0)
        note.signs = {
            "always": 1,
            "bearing": note.bearing,
            "below the best": bearings[0] - note.bearing,
            "its chat's best": best_in_chat[note.chat] if note.chat else note.bearing,
            "its message's meaning": note.source_level,
            "notes stored": math.log(max(stored, _FEW_NOTES) / _FEW_NOTES),
            "meaning": level,
            "rare words": rarity / 10,
            "sure": note.is_sure,
            "instruction": note.kind in INSTRUCTIONS,
            "over and done, for advice": wants["advice"] * (note.kind in _DONE_KINDS),
            "bearing, looking back": note.bearing * looks_back,
            "wants a task": wants["task"],
            "wants nothing": wants_nothing,
            "looks back": looks_back,
            "meaning, looking back": level * looks_back,
            "rare words, looking back": rarity / 10 * looks_back,
            "safety, for advice": wants["advice"] * (note.kind in SAFETY_KINDS),
            "project, to resume": wants["resume"] * (note.kind in PROJECT_KINDS),
        }
        note.chance = _logistic(_weighed("notes", note.signs))


def rank_passages(candidates: Passages, prompt: Prompt, fusion: str = "score") -> list[Hit]:
    """The hits, best first, with their signs and scores set. A difference of 1 in score makes a
    passage about three times as likely to be the one."""
    loaded = candidates.with_neighbours
    known = max(sum(candidates.term_weights.values()), MIN_SHARE_KNOWN)
    match = {key: hit.coverage / known + (hit.level or 0) for key, hit in loaded.items()}
    best_in_chat: dict[int | None, float] = defaultdict(float)
    for key, hit in loaded.items():
        chat = hit.passage.conversation
        best_in_chat[chat] = max(best_in_chat[chat], match[key])
    after = {hit.passage.previous: hit for hit in loaded.values() if hit.passage.previous}
    in_title = {
        chat: min(len(set(prompt.terms).intersection(terms_of(title))), 2)
        for chat, title in candidates.titles.items()
    }
    reuse = prompt.reaches_for_an_answer
    for hit in candidates.hits:
        passage, question = hit.passage, _question_of(hit, loaded)
        before, following = loaded.get(passage.previous or 0), after.get(passage.id)
        earlier = loaded.get(before.passage.previous or 0) if before else None
        near = hit.matched.union(*(h.matched for h in (before, following, earlier) if h))
        answers = before and before.passage.traits & Trait.ASKS.value
        of_fact = candidates.fact_levels.get(passage.message or 0, 0)
        hit.signs = _own_signs(hit, reuse) | {
            "its fact's meaning": of_fact,
            "its fact is liker": max(of_fact - (hit.level or 0), 0) if of_fact else 0,
            "words": hit.coverage / known,
            "words nearby": sum(map(candidates.term_weights.__getitem__, near)) / known,
            "its chat's best": best_in_chat[passage.conversation],
            "answers a match": match[before.passage.id] if before and answers else 0,
            "goes on from a match": match[earlier.passage.id] if earlier else 0,
            "its title": in_title.get(passage.conversation or 0, 0),
            "its chat's best, reaching for an answer": best_in_chat[passage.conversation] * reuse,
            "its question, reached for": match[question.passage.id] * reuse if question else 0,
            "typical": candidates.typicality.get(passage.id, 0),
            "its fact bears": max(candidates.bearings.get(passage.message or 0, 0), 0),
        }
        hit.score = _weighed("passages", hit.signs)
    order = _fused(candidates.hits) if fusion == "rrf" else {}
    return sorted(
        candidates.hits,
        key=lambda hit: (order.get(hit.passage.id, 0), hit.score, hit.passage.id),
        reverse=True,
    )


def _question_of(hit: Hit, loaded: Mapping[int, Hit]) -> Hit | None:
    """For a passage of an answer, the user's passage before it, if that is among the loaded."""
    earlier: Hit | None = hit
    while earlier and earlier.passage.traits & Trait.BY_ASSISTANT.value:
        earlier = loaded.get(earlier.passage.previous or 0)
    return None if earlier is hit else earlier


def gate_signs(hits: list[Hit], prompt: Prompt) -> Signs:
    return {
        "always": 1,
        "looks back": _log_odds(prompt.chance(*LOOKING_BACK)),
        "best meaning": max(hit.level or 0 for hit in hits),
        "best fact's meaning": max(hit.signs["its fact's meaning"] for hit in hits),
        "best words": max(hit.coverage for hit in hits),
    }


def chance_of_an_answer(hits: list[Hit], prompt: Prompt) -> float:
    """That the prompt reaches back for something, and that it is among these."""
    return _logistic(_weighed("gate", gate_signs(hits, prompt))) if hits else 0.0


def change_signs(
    older: Statement,
    newer: Statement,
    replaces: float,
    fit: float,
    best_fit: float,
    likeness: float,
) -> Signs:
    """`replaces` is the reader's chance for the pair. `fit` says how well the newer follows on the
    older, and `best_fit` how well it follows on any fact. `likeness` is that of their bearings."""
    return {
        "always": 1,
        "replaces": _log_odds(replaces),
        "fit": fit,
        "below the best": best_fit - fit,
        "bear alike": likeness,
        "tells of a change": newer.is_change,
        "of one kind": older.kind == newer.kind,
        "share a word": not set(terms_of(older.text)).isdisjoint(terms_of(newer.text)),
    }


def chance_of_a_change(signs: Signs) -> float:
    """That the newer of two statements replaces the older."""
    return _logistic(_weighed("changes", signs))


def chance_of_overtaking(signs: Signs) -> float:
    """The same, for two notes that bear on one request. `recall/later_words.py` has the signs."""
    return _logistic(_weighed("overtaking", signs))


def _own_signs(hit: Hit, reuse: float) -> Signs:
    """`reuse` is the chance that the prompt reaches back for an answer."""
    passage = hit.passage
    traits, terms = Trait(passage.traits), passage.terms.count(" ") + 1
    is_answer, is_personal = Trait.BY_ASSISTANT in traits, Trait.FIRST_PERSON in traits
    return {
        "meaning": hit.level or 0,
        "identifier": hit.exact,
        "timely": hit.timely,
        "length": math.log(min(terms, 30)),
        "opens its chat": not passage.previous,
        "first person": is_personal,
        "asks": Trait.ASKS in traits,
        "tells when": Trait.TELLS_WHEN in traits,
        "answer, reached for": is_answer * reuse,
        "impersonal answer, not reached for": (is_answer and not is_personal) * (1 - reuse),
        "long answer, not reached for": is_long_answer(passage) * (1 - reuse),
    }


def is_long_answer(passage: PassageRecord) -> bool:
    return bool(passage.traits & Trait.BY_ASSISTANT.value) and passage.stop > LONG_ANSWER


def _fused(hits: list[Hit]) -> dict[int, float]:
    """Reciprocal rank fusion of the order by meaning and the order by words."""
    by_meaning = sorted((h for h in hits if h.level is not None), key=lambda h: -h.cosine)
    by_words = sorted((h for h in hits if h.matched), key=lambda h: -h.coverage)
    fused: dict[int, float] = defaultdict(float)
    for ranking in by_meaning, by_words:
        for rank, hit in enumerate(ranking, 1):
            fused[hit.passage.id] += 1 / (_RRF_K + rank)
    return fused


@cache
def _weights() -> dict[str, Signs]:
    weights: dict[str, Signs] = json.loads(WEIGHTS.read_bytes())
    return weights


def _weighed(model: str, signs: Signs) -> float:
    """A sign that has not been fitted yet counts for nothing."""
    weights = _weights()[model]
    return math.sumprod(map(weights.get, signs, repeat(0.0)), signs.values())


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 0.01), 0.99)
    return math.log(chance / (1 - chance))


def _logistic(score: float) -> float:
    return 1 / (1 + math.exp(-score))
