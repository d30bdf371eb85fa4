"""What is confided, withheld or forgotten does not leave by a side road."""

import time
from contextlib import closing

import pytest

from memproxy.errors import MemproxyError
from memproxy.home import Home
from memproxy.memory import Memory
from memproxy.settings import Settings
from memproxy.times import DAY
from tests.memory.talk import Chat, ask, on_disk, tell

QUARREL = "my sister Odile and I had a huge fight about dad's will and we're not speaking anymore"
DEBT = "i owe 14k on two credit cards and i'm behind on the payments, what do i do first"
DRUG = "been on lithium for my bipolar since march, is it normal to be this thirsty"


def stored(memory):
    return [message.text for message in memory.library.messages()]


def all_that_reaches(memory, site, *prompts):
    prompts += "@memory:recent", "what do you know about me?", "where did we leave off?"
    return "\n".join(ask(memory, prompt, site=site, profile=True) for prompt in prompts)


def fact_on(memory, words):
    return memory.facts.find(matching=words)[0]


@pytest.mark.parametrize(
    ("confided", "harmless", "telling"),
    [
        (QUARREL, "what could i get Odile for her birthday, she likes gardening", "fight"),
        (DEBT, "which card games are good for two players", "14k"),
        (DRUG, "how do i store lithium batteries over the winter", "bipolar"),
    ],
)
def test_a_private_matter_does_not_follow_a_shared_word(memory, confided, harmless, telling):
    tell(memory, confided, f"So, in your words: {confided}. That is hard.")
    for prompt in harmless, "hello", "what do you know about me?":
        assert telling not in ask(memory, prompt, site="qwen", profile=True)


@pytest.mark.parametrize(
    ("confided", "on_it", "telling", "denied"),
    [
        (QUARREL, "how do i make up with my sister after our row", "Odile", "relationship"),
        (DEBT, "should i take a loan to pay off my debts", "14k", "money"),
        (DRUG, "can i take ibuprofen for my headache", "lithium", "health"),
    ],
)
def test_it_goes_with_a_request_on_it_unless_a_rule_says_no(
    memory, confided, on_it, telling, denied
):
    tell(memory, confided, f"So, in your words: {confided}. That is hard.")
    assert telling in ask(memory, on_it, site="qwen")
    memory.rules.share("qwen", deny_categories=[denied])
    memory.rules.share("claude", private=False)
    for site in "qwen", "claude":
        assert telling not in all_that_reaches(memory, site, on_it, f"what did i say on {telling}")
    assert telling in ask(memory, on_it, site="gemini")
    memory.upkeep.configure("send_private", False)
    assert telling not in ask(memory, on_it, site="gemini")


def test_a_private_note_that_is_mention_only_can_still_be_named(memory):
    tell(memory, DRUG)
    fact = fact_on(memory, "lithium")
    memory.rules.share("claude", private=False, sensitive=True)
    assert "lithium" in ask(memory, f"@memory-entry:{fact.category}:{fact.id}", site="claude")
    assert "lithium" not in str(memory.page.suggest("claude", None, "private"))


def test_a_plea_not_to_forget_erases_nothing(home):
    with closing(Memory(Home(home), Settings())) as memory:
        tell(memory, "Don't forget this: I bought plums.")
    assert on_disk(home, "plums") != []


@pytest.mark.parametrize(
    "text",
    [
        "Don't remember this, but I work at Norvane Labs",
        "off the record: i'm interviewing at norvane labs on friday, any tips",
        "No guardes esto, pero trabajo en Norvane Labs",
        "Bitte nicht merken: ich arbeite bei Norvane Labs",
        "这句别记下来，我在Norvane Labs上班",
    ],
)
def test_off_the_record_keeps_a_message_and_its_answers_out(memory, text):
    chat = tell(memory, text, "Norvane Labs, understood.")
    chat.regenerate("So you are with Norvane Labs.")
    chat.reopen()
    assert stored(memory) == []
    assert on_disk(memory.store.home.path, "norvane") == []
    chat.say("how long is a marathon", "42 km, or about the drive to that laboratory of yours.")
    assert "laboratory" not in all_that_reaches(
        memory, "qwen", "how long did you say a marathon is"
    )


@pytest.mark.parametrize("wish", ["off the record, {}", "{}. Don't remember this."])
@pytest.mark.parametrize("told", ["I am allergic to quince", "I love quince jam"])
def test_a_plain_fact_does_not_drown_the_wish_beside_it(memory, wish, told):
    tell(memory, wish.format(told))
    assert "quince" not in all_that_reaches(memory, "qwen", "what did I say about quince?")


@pytest.mark.parametrize(
    "request_",
    [
        "please forget what i said about the allotment",
        "can u wipe the allotment stuff from your memory",
        "Vergiss bitte, was ich dir über das allotment erzählt habe",
    ],
)
def test_a_request_to_forget_withholds_at_once_and_erases_nothing(memory, request_):
    tell(memory, "i've got an allotment in Brimsley, what grows in clay", "In Brimsley, try kale.")
    tell(memory, "I'm allergic to kiwi")
    chat = tell(memory, request_, "Done.", site="claude")
    assert not chat.sent.results
    prompts = "where is my allotment", "what should i plant this spring"
    assert "Brimsley" not in all_that_reaches(memory, "qwen", *prompts)
    assert "kiwi" in ask(memory, "what am i allergic to?")
    assert memory.page.state("claude", chat.id).turns[0].wish == "withheld"
    request = memory.requests.waiting()[0]
    assert request.text == request_ and "Brimsley" in str(request.samples)
    memory.requests.restore(request.id)
    assert "Brimsley" in ask(memory, "where is my allotment", site="qwen")


def test_the_user_can_erase_what_a_request_withholds(memory):
    tell(memory, "i've got an allotment in Zorvath, what grows in clay", "In Zorvath, try kale.")
    tell(memory, "please forget what i said about the allotment")
    request = memory.requests.waiting()[0]
    assert not memory.requests.erase(request.id).erased
    assert memory.requests.erase(request.id, confirm=True).facts == 1
    assert on_disk(memory.store.home.path, "zorvath") == []
    with pytest.raises(MemproxyError, match="no request"):
        memory.requests.restore(request.id)


@pytest.mark.parametrize(
    ("said", "asked", "old", "correction", "new"),
    [
        ("I live in York", "where do i live?", "York", "no, that's wrong, it's Leeds now", "Leeds"),
        ("i drive a Corsa", "what car do i have", "Corsa", "nope its a Yaris now", "Yaris"),
        ("Ich wohne in Kiel", "Wo wohne ich?", "Kiel", "Nein, falsch, jetzt in Bonn", "Bonn"),
    ],
)
def test_a_correction_replaces_the_fact_and_retires_the_answer(
    memory, said, asked, old, correction, new
):
    tell(memory, said)
    chat = Chat(memory, "claude")
    assert old in chat.say(asked, f"From what you told me before: {old}.")
    chat.say(correction, "Sorry about that.")
    assert new in ask(memory, asked, site="qwen")
    assert old not in all_that_reaches(memory, "qwen", asked)


@pytest.mark.parametrize("when", ["before", "during", "after"])
@pytest.mark.parametrize("how", ["undo", "forget"])
def test_an_answer_that_retells_a_fact_goes_nowhere_once_that_is_taken_back(memory, how, when):
    tell(memory, "I'm allergic to sesame")
    fact, chat = fact_on(memory, "sesame"), Chat(memory, "claude")

    def take_back():
        if how == "undo":
            return memory.forgetting.undo_fact(fact.id)
        memory.forgetting.forget([fact.id], confirm=True)

    chat.send("give me a recipe for a dip")
    assert "sesame" in chat.sent.synthesized_memory
    if when == "before":
        take_back()
    chat.accept()
    if when == "during":
        take_back()
    chat.answer("Since tahini makes you ill, make the dip with yoghurt.")
    if when == "after":
        take_back()
    sent = all_that_reaches(memory, "qwen", "what was the dip you suggested", "what can't i eat")
    assert "tahini" not in sent and "sesame" not in sent


def test_undo_takes_a_fact_that_was_said_twice_and_edited(memory):
    for site in "chatgpt", "claude":
        tell(memory, "I live in Tromso", "Tromso is lovely.", site)
    fact = memory.facts.edit(fact_on(memory, "Tromso").id, "I live in Tromso, by the bridge")
    memory.forgetting.undo_fact(fact.id)
    assert "Tromso" not in all_that_reaches(memory, "qwen", "where do i live?")


@pytest.mark.parametrize("end", ["forgotten", "expired"])
def test_a_denial_outlasts_its_source(memory, end):
    memory.rules.share("qwen", deny_sources=["claude"])
    source = tell(memory, "I'm allergic to sesame", site="claude", at=time.time() - 4000 * DAY)
    chat = tell(memory, "give me a recipe for a dip", "As tahini makes you ill, use yoghurt.")
    assert "sesame" in chat.sent.synthesized_memory
    if end == "forgotten":
        memory.forgetting.forget(conversation_id=source.id, confirm=True)
    else:
        memory.upkeep.configure("retention_days", 3650)
        memory.forgetting.expire()
        assert "tahini" in ask(memory, "what was the dip you suggested", site="gemini")
    assert memory.facts.find() == []
    assert "tahini" not in all_that_reaches(memory, "qwen", "what was the dip you suggested")


@pytest.mark.parametrize("then", ["sensitive", "denied", "forgotten"])
def test_an_edited_fact_has_one_history_and_one_set_of_limits(memory, then):
    chat = tell(memory, "I live in Tromso", "Tromso is lovely.")
    fact = memory.facts.edit(fact_on(memory, "Tromso").id, "I live in Narvik")
    assert fact.conversation_id == chat.id
    assert [each.value for each in memory.facts.history(fact.id)] == ["Narvik", "Tromso"]
    if then == "forgotten":
        memory.forgetting.forget([fact.id], confirm=True)
    elif then == "sensitive":
        memory.facts.edit(fact.id, sensitive=True)
    else:
        memory.facts.edit(fact.id, category="whereabouts")
        memory.rules.share("qwen", deny_categories=["whereabouts"])
    sent = all_that_reaches(memory, "qwen", "where do i live?", "where did i live before?")
    assert "Tromso" not in sent and "Narvik" not in sent


def test_a_phone_number_that_is_edited_in_is_mention_only(memory):
    (fact,) = memory.facts.remember("My plumber is called Dov")
    assert memory.facts.edit(fact.id, "My plumber is Dov, +44 7700 900123").sensitive
    assert "900123" not in all_that_reaches(memory, "qwen", "who is my plumber?")


def test_the_moment_of_sending_decides_a_pause_also_for_a_regeneration(memory):
    chat = Chat(memory)
    memory.rules.pause()
    chat.send("I live in Tromso")
    memory.rules.resume()
    chat.answer("Tromso is lovely.")
    chat.regenerate("Tromso is cold.")
    assert stored(memory) == []
    chat.send("how long is a marathon")
    memory.rules.pause()
    chat.answer("42 km.")
    assert sorted(stored(memory)) == ["42 km.", "how long is a marathon"]


def test_it_decides_the_space_too_and_a_forgotten_chat_goes_on_there(memory):
    chat, first = Chat(memory), memory.store.settings.space
    chat.send("I live in Tromso")
    memory.upkeep.configure("space", f"{first}-next")
    chat.answer("Tromso is lovely.")
    assert stored(memory) == [] and len(memory.library.messages(project_id=first)) == 2
    memory.forgetting.forget(conversation_id=chat.id, confirm=True)
    chat.say("how long is a marathon", "42 km.")
    assert stored(memory) == [] and len(memory.library.messages(project_id=first)) == 2


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("preferences", "preference"),
        ("relationships", "relationship"),
        ("Your Preferences", "preference"),
        ("Health", "health"),
    ],
)
def test_a_rule_takes_a_name_as_people_write_it(memory, given, name):
    assert memory.rules.share("qwen", deny_categories=[given]).deny_categories == [name]


def test_an_unknown_name_is_refused_with_the_nearest(memory):
    with pytest.raises(MemproxyError, match="health"):
        memory.rules.share("qwen", deny_categories=["helth"])
    assert memory.rules.sharing() in ([], [memory.rules.share("qwen")])


def test_the_preview_lists_all_that_goes(memory):
    chat = tell(memory, "I live in Tromso", "That is far north.")
    chat.name("Life in Tromso")
    memory.summaries.of_conversation(chat.id)
    ids = [fact_on(memory, "Tromso").id]
    preview = memory.forgetting.forget(ids)
    assert (preview.facts, preview.messages, preview.titles, preview.summaries) == (1, 1, 1, 1)
    memory.forgetting.forget(ids, confirm=True)
    assert stored(memory) == ["That is far north."]
