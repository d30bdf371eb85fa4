"""Fits the weights in memproxy/language/ranker.json.

The people of the examples are stored as a user's chats would be, and their `?` lines are asked of
the real search. Whatever rests on the reader is fitted on people that it was not trained on.
"""

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path

from memproxy.home import Home
from memproxy.language import ranking
from memproxy.language.labels import LOOKING_BACK
from memproxy.language.statement import own_words
from memproxy.language.terms import terms_of
from memproxy.memory import Memory
from memproxy.memory.capture.archive import Arrival, Batch
from memproxy.memory.facts.changes import MIN_FIT, MOST_COMPARED_WITH_A_CHANGE
from memproxy.memory.recall.chat_search import search_chats
from memproxy.memory.recall.fact_search import search_facts
from memproxy.memory.recall.later_words import MOST_RIVALS, LaterWords
from memproxy.model import DEFAULT_USER, Conversation
from memproxy.model import Message as Said
from memproxy.settings import Settings
from memproxy.store.records import FactRecord
from memproxy.times import DAY
from training.examples import FOLDER, Message, Note, Person, read_examples
from training.regression import Case, fit

PRIORS = {
    "identifier": 5.0,
    "timely": 1.5,
    "words": 4.0,
    "words nearby": 2.5,
    "its chat's best": 1.5,
    "opens its chat": 0.8,
    "answers a match": 1.2,
    "goes on from a match": 0.8,
    "length": 0.2,
    "tells when": 0.3,
    "first person": 1.2,
    "asks": -0.3,
}
"""These weights of passages are set, and the rest fitted around them. The examples have few error
codes and no dates, their chats and messages are short, and unlike real ones, their questions avoid
the words of their answers and their statements seldom end in a question."""
PEOPLE_IN_A_SPACE = 5
"""Others' chats are the clutter that a long history has."""


def main() -> None:
    people = [person for person in read_examples().people if person.held_out]
    histories = read_examples(sorted(FOLDER.glob("histories/*.txt"))).people
    cases: dict[str, list[Case]] = defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Memory(Home(Path(home)), Settings())) as memory,
    ):
        spaces = [*([person] for person in people), *batched(people + histories, PEOPLE_IN_A_SPACE)]
        for number, group in enumerate(spaces):
            ids = _store(memory, str(number), list(group))
            for person in group:
                for model, case in _ask(memory, str(number), person, ids):
                    cases[model].append(case)
            if len(group) == 1:
                cases["changes"] += _changes(memory, str(number), group[0], ids)
                cases["overtaking"] += _overtaking(memory, str(number), group[0], ids)
    weights = {
        name: fit(found, True, PRIORS) if name == "passages" else fit(found, False, {})
        for name, found in cases.items()
    }
    ranking.WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")
    print({name: len(found) for name, found in cases.items()}, "prompts")


def _store(memory: Memory, space: str, people: list[Person]) -> dict[int, str]:
    """Returns the stored id of each message, and of each note's message, by the object's id."""
    ids, arrivals = {}, []
    chats = [chat for person in people for chat in person.chats]
    for number, (title, messages) in enumerate(chats):
        said, began = [], time.time() - 5 * DAY * (1 - number / len(chats))
        for place, message in enumerate(messages):
            ext = f"{space}.{number}.{place}"
            ids |= dict.fromkeys(map(id, [message, *(message.notes or ())]), ext)
            role = "assistant" if message.by_assistant else "user"
            said.append(Said(ext, role, message.text, began + place))
        arrivals.append(Arrival(Conversation("claude", f"{space}.{number}", tuple(said), title)))
    memory.archive.take(Batch(arrivals), space)
    while memory.upkeep.work():
        pass
    return ids


def _ask(
    memory: Memory, space: str, person: Person, ids: dict[int, str]
) -> Iterator[tuple[str, Case]]:
    for probe, names in person.probes:
        needed, query = [person.named[name] for name in names], memory.recall.query(probe.text)
        with memory.store.read() as db:
            scope = db.scopes.find(DEFAULT_USER, space)
            facts, hits = search_facts(db, scope, query).ranked, search_chats(db, scope, query)
            exts = {m.id: m.ext for m in db.messages.each(h.passage.message or 0 for h in hits)}
        if person.notes:
            yield "notes", [(note.signs, _is_among(fact, needed, ids)) for fact, note in facts]
            yield "gate", [(ranking.gate_signs(hits, query.prompt), probe.want in LOOKING_BACK)]
        right = {ids[id(thing)] for thing in needed}
        case = [(hit.signs, exts.get(hit.passage.message or 0) in right) for hit in hits]
        if probe.want in LOOKING_BACK and any(is_right for _, is_right in case):
            yield "passages", case


def _is_among(fact: FactRecord, needed: Sequence[Note | Message], ids: dict[int, str]) -> bool:
    """Whether it is a reading of one of them, and not only from the same message."""
    terms = set(terms_of(own_words(fact.text)))
    wanted = (set(terms_of(t.text)) for t in needed if ids[id(t)] == fact.message_ext)
    return any(2 * len(terms & each) >= min(len(terms), len(each)) > 0 for each in wanted)


def _changes(memory: Memory, space: str, person: Person, ids: dict[int, str]) -> Iterator[Case]:
    """Each stored fact, with the earlier ones that it follows on best."""
    with memory.store.read() as db:
        facts = db.facts.oldest_first([db.scopes.find(DEFAULT_USER, space)])
        said = {
            message.id: message.text for message in db.messages.each(f.message or 0 for f in facts)
        }
    reader = memory.backlog.reader()
    meanings = {f: reader.meaning(f.text, reader.read(said[f.message or 0]).notes) for f in facts}
    for newer in facts:
        fits = {
            older: float(meanings[older].bearing @ meanings[newer].as_change)
            for older in facts
            if older.said_at < newer.said_at
        }
        case = []
        for older in sorted(fits, key=fits.__getitem__)[-MOST_COMPARED_WITH_A_CHANGE:]:
            if fits[older] >= MIN_FIT:
                pair = older.statement(), newer.statement()
                replaces = reader.relation(older.text, newer.text)["replaces"]
                likeness = float(meanings[older].bearing @ meanings[newer].bearing)
                best = max(fits.values())
                signs = ranking.change_signs(*pair, replaces, fits[older], best, likeness)
                case.append((signs, _replaces(newer, older, person, ids)))
        yield case


def _overtaking(memory: Memory, space: str, person: Person, ids: dict[int, str]) -> Iterator[Case]:
    """For each request for advice, the likeliest notes that it finds, each with later ones."""
    for probe in (probe for probe, _ in person.probes if probe.want == "advice"):
        query = memory.recall.query(probe.text)
        with memory.store.read() as db:
            found = search_facts(db, db.scopes.find(DEFAULT_USER, space), query)
            after = LaterWords(db, found).after
            pairs = [(old, *pair) for old, _ in found.ranked[:MOST_RIVALS] for pair in after(old)]
        yield [(signs, _replaces(later, older, person, ids)) for older, later, signs in pairs]


def _replaces(newer: FactRecord, older: FactRecord, person: Person, ids: dict[int, str]) -> bool:
    return any(
        relation == "replaces" and _is_among(newer, [new], ids) and _is_among(older, [old], ids)
        for old, new, relation in person.changes
    )


if __name__ == "__main__":
    main()
