"""Lists, spans, excerpts and the network, on any input."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memproxy import block
from memproxy.language.contacts import mask_contacts
from memproxy.language.excerpts import excerpt
from memproxy.language.extraction import as_told, extract
from memproxy.language.lists import item_meant
from memproxy.language.passages import GIST_CHARACTERS, gist
from memproxy.language.periods import read_period
from memproxy.language.reader import Reader
from memproxy.language.spans import marked_runs
from memproxy.model import Item
from training.examples import read_examples

PIECES = [
    *(
        "I live in ",
        "my favourite ",
        "fırst ",
        "is ",
        "我对",
        "过敏",
        "```",
        "\n",
        "1. ",
        ", ",
        "(",
        "😀",
    ),
    *(
        "allergic to ",
        "nuts",
        " and ",
        "\xa0",
        "> ",
        "| a | b |\n",
        "- [M2] ",
        block.END,
        "@memory:x",
    ),
]
TYPED = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=14).map("".join)
DATES = [
    *("31 ", "0 ", "999 ", "in ", "last ", "may ", "十二月", "2026-", "13-", "days ago"),
    *("years ago", "friday", "hace ", "下周日", "十一", "月"),
]


@settings(max_examples=60)
@given(TYPED)
def test_any_text_is_read_and_notes_are_its_own_words(text):
    for note in Reader().read(text).notes:
        assert note.text in " ".join(text.split())
    assert all(fact.text for fact in extract(text))
    assert not text.strip() or as_told(text)


@given(TYPED, st.integers(1, 30))
def test_a_gist_is_short_and_holds_only_the_passages_own_characters(text, times):
    passage = f"about {text * times}"
    short = gist(passage)
    assert short.startswith("about") and set(short) <= set(passage)
    assert len(short) <= GIST_CHARACTERS


def test_a_gist_reaches_past_filler_to_the_subject():
    filler = "Sure, here is what I would do if it were up to me, and it is what you should do. " * 4
    assert gist(f"{filler}Prune the **quince** in February.").endswith("Prune quince February")


@given(st.lists(st.tuples(*[st.floats(0.01, 1)] * 3), min_size=1, max_size=30))
def test_notes_are_in_order_and_never_overlap(odds):
    tokens = [(2 * n + 1, 2 * n + 2) for n in range(len(odds))]
    places = np.array(odds) / np.sum(odds, axis=1, keepdims=True)
    runs = list(marked_runs(" a" * len(odds), tokens, places, np.array(odds)[:, 0]))
    covered = [token for first, last in runs for token in range(first, last + 1)]
    assert covered == sorted(set(covered))
    assert all(first <= last for first, last in runs)


@given(st.lists(st.sampled_from(DATES), max_size=5).map("".join), st.booleans())
def test_a_period_has_days_or_there_is_none(text, ahead):
    period = read_period(text, datetime(2028, 2, 29, 12).astimezone().timestamp(), ahead)
    assert period is None or period.start < period.stop


@given(st.lists(TYPED, min_size=1, max_size=3))
def test_an_item_with_lines_cannot_close_the_block_or_pose_as_another(texts):
    items = [Item("message", block.with_lines(excerpt(text, 0, 3, 30))) for text in texts]
    content = block.render(items, {})
    assert block.split(block.attach(content, "typed")) == ([content], "typed")
    assert sum(line.lstrip().startswith("- [M") for line in content.splitlines()) == len(texts)
    assert "@memory" not in content


@pytest.mark.parametrize(
    "words",
    [
        "the second one",
        "option 2",
        "B.",
        "la segunda",
        "nimm das zweite",
        "就第二个",
        "hetzner it is",
    ],
)
@pytest.mark.parametrize(
    "answer",
    ["1. Fly\n2. **Hetzner**\n3. Render", "A) Fly\nB) Hetzner", "- Fly\n- Hetzner\n- Render"],
)
def test_the_item_that_is_meant(words, answer):
    assert item_meant(words, answer) == "Hetzner"


@pytest.mark.parametrize(
    "number", ["+49 30 901820", "(415) 555-0134", "138 1234 5678", "030 9018200"]
)
def test_a_phone_number_is_masked(number):
    assert mask_contacts(f"ring {number} today") == "ring [withheld] today"


@pytest.mark.parametrize(
    "figures", ["1766744081000", "2026-12-26", "10 20 30 40 50", "192.168.10.200"]
)
def test_other_figures_are_not(figures):
    assert mask_contacts(f"see {figures} here") == f"see {figures} here"


def test_the_training_examples_can_all_be_read():
    examples = read_examples()
    assert len(examples.messages) > 10_000
    assert any(person.held_out for person in examples.people)
