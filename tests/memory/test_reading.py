"""From messages, as people type them, to facts: with the real reader and the real store."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from memproxy.errors import UnavailableError
from memproxy.home import Home
from memproxy.language.reader import Reader
from memproxy.memory import Memory
from memproxy.memory.browse.library import NewMessage
from memproxy.memory.capture import reading
from memproxy.model import ROOT, Conversation, Message
from memproxy.settings import Settings
from memproxy.times import DAY
from tests.memory.talk import ask, on_disk, tell, values


def texts(memory, **options):
    return sorted(fact.text for fact in memory.facts.find(**options))


def profile(memory):
    results = memory.recall.fetch("what is 12 squared").results
    return " | ".join(item.text for item in results if item.kind == "profile")


@pytest.mark.parametrize(
    ("text", "kept", "left_out"),
    [
        (
            "been on sertraline 50mg for about 3 months now, is it normal to still be tired",
            "sertraline 50mg",
            "normal",
        ),
        ("tore my ACL in january, which gym machines are ok", "tore my ACL", "machines"),
        ("we're on postgres 16 + django. how do i add a partial index", "postgres 16", "index"),
        ("fruit salad ideas? my youngest is allergic to kiwi", "allergic to kiwi", "salad"),
        (
            "i just moved to denver last month and im looking for a good climbing gym, any ideas?",
            "moved to denver",
            "gym",
        ),
        ("I'm allergic to peanuts. How many calories are in 2 eggs?", "peanuts", "eggs"),
        ("Hi Gemini, I am allergic to peanuts.", "peanuts", "Gemini"),
        ("sono allergica alle noci, che torta posso fare?", "noci", "torta"),
        ("j'habite à Lyon, tu connais un bon marché ?", "Lyon", "marché"),
    ],
)
def test_the_clause_that_matters_is_kept_without_the_request(memory, text, kept, left_out):
    tell(memory, text)
    (fact,) = texts(memory)
    assert kept in fact
    assert left_out not in fact


@pytest.mark.parametrize(
    "text",
    [
        "Always give me measurements in metric please, I hate cups and ounces",
        "stop using emojis",
        "Please reply in Chinese from now on",
    ],
)
def test_a_standing_instruction_is_one_fact_and_goes_with_the_profile(memory, text):
    tell(memory, text)
    (fact,) = memory.facts.find()
    assert (fact.key, fact.kind) == ("user.instruction", "style")
    assert profile(memory) == fact.text


def test_what_to_be_called_goes_with_the_profile(memory):
    tell(memory, "call me Jo")
    assert profile(memory) == "call me Jo"


def test_an_instruction_on_one_subject_goes_when_that_comes_up(memory):
    tell(memory, "whenever you write SQL for me use lowercase keywords and CTEs")
    assert profile(memory) == ""
    assert "CTEs" in ask(memory, "write me a query for monthly revenue per customer")
    assert ask(memory, "who painted the night watch") == ""


@pytest.mark.parametrize("space", [" ", "  ", "\xa0"])
def test_any_kind_of_space_reads_alike(memory, space):
    tell(memory, f"I'm allergic{space}to peanuts")
    tell(memory, f"I live{space}in Oslo")
    assert {(f.key, f.value) for f in memory.facts.find()} == {
        ("user.allergy", "peanuts"),
        ("user.home", "Oslo"),
    }


def test_a_figure_of_speech_replaces_no_name_home_or_employer(memory):
    real = "My name is Ana.", "I live in Porto Alegre.", "I work at Kestrel."
    for text in *real, "I'm Team Python.", "I live in Excel all day.", "I joined Riverside Choir":
        tell(memory, text)
    current = {fact.key: fact.value for fact in memory.facts.find()}
    assert [current[f"user.{key}"] for key in ("name", "home", "employer")] == [
        "Ana",
        "Porto Alegre",
        "Kestrel",
    ]


@pytest.mark.parametrize(
    ("text", "diet", "town"),
    [
        ("Soy celíaca y vivo en Valencia", "celíaca", "Valencia"),
        ("Ich bin Vegetarier und wohne in Leipzig", "Vegetarier", "Leipzig"),
    ],
)
def test_other_languages_give_facts_that_english_finds(memory, text, diet, town):
    tell(memory, text)
    assert len(texts(memory)) == 2
    assert diet in ask(memory, "What should I cook tonight?")
    assert town in ask(memory, "Where do I live?")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("I'm vegan", "eating cheese again tbh"),
        ("we're flying to Lisbon for a week in the spring", "the lisbon trip got cancelled"),
        ("we have no car", "we got a car!"),
        ("I live in Bristol", "ich bin nach Hamburg gezogen"),
    ],
)
def test_a_later_statement_replaces_an_earlier_one(memory, before, after):
    tell(memory, before)
    tell(memory, after)
    (fact,) = memory.facts.find()
    assert fact.text in after
    assert len(memory.facts.history(fact.id)) == 2


def test_a_bare_cancellation_ends_the_plan_of_its_chat(memory):
    chat = tell(memory, "we're flying to Lisbon for a week in the spring, what should we see")
    chat.say("that got cancelled")
    block = ask(memory, "what should i pack for my trip in spring")
    assert "flying" not in block or "cancelled" in block


def test_an_import_sees_that_a_plan_was_put_off_though_its_first_date_is_past(memory):
    chat = tell(memory, "my driving test is on friday, any tips", at=time.time() - 20 * DAY)
    chat.say("ugh the driving test got moved to next month", at=time.time() - 20 * DAY + 60)
    block = ask(memory, "when is my driving test")
    assert "moved" in block


def test_a_second_allergy_or_pet_stands_beside_the_first(memory):
    said = "I'm allergic to kiwi", "I'm allergic to mango", "we have a beagle", "we got a kitten"
    for text in said:
        tell(memory, text)
    assert texts(memory) == sorted(said)


@pytest.mark.parametrize(
    ("text", "days"),
    [("I'm 7 months pregnant", 395), ("I have a job interview tomorrow", 4), ("I have a cold", 70)],
)
def test_what_passes_becomes_history(memory, text, days):
    tell(memory, text, at=time.time() - days * DAY)
    assert texts(memory) == []
    assert all(fact.expires_at for fact in memory.facts.find(all=True))


def test_a_plan_is_current_until_its_day_is_over(memory, monkeypatch):
    tell(memory, "I have a job interview tomorrow")
    assert texts(memory) == ["I have a job interview tomorrow"]
    later = time.time() + 4 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    assert (texts(memory), len(texts(memory, all=True))) == ([], 1)


def test_editing_a_message_takes_back_its_facts(memory):
    tell(memory, "I live in Porto.")
    chat = tell(memory, "I am allergic to kiwi. I moved to Faro.", "No kiwi, then.")
    chat.leaf = ROOT
    chat.say("I am allergic to mango.")
    assert values(memory) == ["Porto", "mango"]
    for prompt in "Suggest a smoothie recipe", "What did I say I was allergic to?":
        assert ("mango" in (block := ask(memory, prompt)), "kiwi" in block) == (True, False)


def test_a_decision_names_the_option(memory):
    chat = tell(memory, "where should we host the api", "1. Fly.io\n2. Hetzner\n3. Render")
    chat.say("ok go with the second")
    (fact,) = memory.facts.find()
    assert (fact.kind, "Hetzner" in fact.text, "Render" in fact.text) == ("decision", True, False)


def test_a_correction_wins_over_a_clock_that_was_ahead(memory):
    tell(memory, "I live in Porto.", at=time.time() + DAY)
    tell(memory, "I live in Braga.")
    assert values(memory) == ["Braga"]


def test_an_edited_fact_stays_one_fact(memory):
    chat = tell(memory, "i get terrible migraines from red wine, which white goes with fish")
    (old,) = memory.facts.find()
    new = memory.facts.edit(old.id, text="I get migraines from port")
    assert (new.id, new.message_id) == (old.id, chat.messages[0].id)
    assert [fact.text for fact in memory.facts.history(old.id)] == [new.text, old.text]
    assert "red wine" not in ask(memory, "What did I say gave me migraines before?")
    memory.forgetting.forget([old.id], confirm=True)
    assert on_disk(memory.store.home.path, "migraines") == []


def test_the_profile_has_who_where_and_how_and_nothing_private(memory):
    for text in (
        "im a bus driver, best cushion for a long shift?",
        "we live in Cardiff, any rainy day ideas",
        "my twins are 6, what board games work",
        "keep your answers short from now on",
        "i was diagnosed with bipolar disorder last year",
        "my wife and i are getting divorced and its getting nasty",
    ):
        tell(memory, text)
    sent = profile(memory)
    assert all(words in sent for words in ("bus driver", "Cardiff", "twins", "short"))
    assert not any(words in sent for words in ("bipolar", "divorce"))


def test_no_fault_in_reading_loses_a_message_or_holds_up_the_next(memory, monkeypatch):
    tell(memory, "My fırst favorite color is red.")
    real = Reader.read
    monkeypatch.setattr(
        Reader, "read", lambda self, text: 1 / ("Oslo" not in text) and real(self, text)
    )
    tell(memory, "I live in Oslo")
    tell(memory, "I love figs")
    assert len(memory.library.messages(role="user")) == 3
    assert "figs" in values(memory)
    assert memory.upkeep.status().to_read == 0


def test_while_the_model_is_missing_messages_are_stored_and_read_later(home, monkeypatch):
    def missing():
        raise UnavailableError("no model")

    with closing(Memory(Home(home), Settings())) as memory:
        with monkeypatch.context() as patch:
            patch.setattr(reading, "Reader", missing)
            memory.library.add([NewMessage("user", "I live in Oslo")])
            memory.facts.remember("My favourite tea is sencha")
            assert (values(memory), memory.upkeep.status().to_read) == (["sencha"], 1)
        assert values(memory) == ["Oslo", "sencha"]
        assert all(fact.kind for fact in memory.facts.find())


def test_a_store_of_the_old_rules_is_read_again_and_the_users_hand_stands(tmp_path):
    with closing(sqlite3.connect(tmp_path / "memory.db")) as db:
        dump = Path(__file__).parents[1] / "store/format-1-misread.sql"
        db.executescript(dump.read_text(encoding="utf-8"))
        before = dict(db.execute("SELECT text, uid FROM facts"))
    with closing(Memory(Home(tmp_path), Settings())) as memory:
        everything = {fact.id: fact for fact in memory.facts.find(all=True)}
        current = {fact.text: fact for fact in everything.values() if fact.current}
    assert set(before.values()) <= everything.keys()
    assert [f.value for f in current.values() if f.key == "user.name"] == ["Ana"]
    assert any("sertraline" in text for text in current)
    assert [f.key for f in current.values() if "cups" in f.text or "metric" in f.text] == [
        "user.instruction"
    ]
    assert current["I love figs"].pinned
    assert current["I work at Kestrel"].sensitive
    assert {"I love pears", "The boiler is serviced in May"} <= current.keys()
    assert not any(word in text for text in current for word in ("plums", "quinces"))


def test_a_better_reader_reads_again_and_ids_stay(home, monkeypatch):
    said, read, real = "tore my ACL in january, which gym machines are ok", [], Reader.read
    with closing(Memory(Home(home), Settings())) as memory:
        memory.library.add([NewMessage("user", said)])
        before = memory.facts.find(all=True)
        monkeypatch.setattr(reading, "reader_version", lambda: "a later one")
        monkeypatch.setattr(
            Reader, "read", lambda self, text: read.append(text) or real(self, text)
        )
        assert memory.facts.find(all=True) == before != []
        assert set(read) == {said}


def pick(memory, subject, options):
    chat = tell(memory, subject, options)
    chat.say("ok go with the second")
    return chat


def test_the_same_words_decide_another_thing_in_each_chat(memory):
    pick(memory, "where should we host the api", "1. Fly.io\n2. Hetzner")
    pick(memory, "which colour for the hallway", "1. Sage\n2. Ochre")
    assert [("Hetzner" in text, "Ochre" in text) for text in texts(memory)] == [
        (True, False),
        (False, True),
    ]


def test_a_forgotten_answer_does_not_live_on_in_the_decision_that_quoted_it(memory):
    chat = pick(memory, "where should we host the api", "1. Fly.io\n2. Zorblatt")
    memory.forgetting.forget([chat.messages[1].id], confirm=True)
    assert texts(memory) == ["ok go with the second"]
    assert on_disk(memory.store.home.path, "zorblat") == []


def test_a_message_that_has_not_been_read_goes_to_no_site(memory, monkeypatch):
    tell(memory, "hello")
    monkeypatch.setattr(reading.Backlog, "catch_up", lambda self: None)
    tell(memory, "I live at 12 Elm Street, Leeds", "Elm Street is nice.")
    assert "Elm" not in ask(memory, "@memory:recent", site="claude")


def test_an_old_version_that_was_never_read_is_not_recalled(memory):
    versions = [
        Message(f"v{n}", "user", f"I am allergic to {food}.", 1e9 + n, ROOT)
        for n, food in enumerate(["kiwi", "mango"])
    ]
    memory.live.history(Conversation("claude", "edited", tuple(versions)))
    sent = ask(memory, "What did I say I was allergic to before?")
    assert ("mango" in sent, "kiwi" in sent) == (True, False)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Don't forget this: my sister is called Ana", "Ana"),
        ("never forget that i cant eat shellfish", "shellfish"),
        ("Act as a nutritionist. I'm allergic to sesame and I need a weekly plan.", "sesame"),
    ],
)
def test_a_reminder_or_a_role_for_the_assistant_hides_no_fact(memory, text, kept):
    tell(memory, text)
    assert any(kept in fact.text for fact in memory.facts.find())
