"""What a prompt gets, by what it wants."""

import time
from datetime import datetime

import pytest

from memproxy import block
from memproxy.errors import MemproxyError, NotFoundError
from memproxy.memory.capture.archive import Arrival, Batch
from memproxy.memory.facts import changes
from memproxy.model import Conversation, Message
from memproxy.times import DAY
from tests.memory.talk import Chat, ask, tell

RETRY = (
    """```python
def retry(call, attempts=5):
    for attempt in range(attempts):
        try:
            return call()

        except OSError:
            time.sleep(2**attempt)
"""
    + "".join(f"    log_step_{n}(call, attempts)\n" for n in range(40))
    + "    raise GaveUp(arr[M7])\n```"
)


def titled(memory, chat, title):
    memory.live.history(Conversation(chat.site, chat.id, title=title))
    return chat


@pytest.mark.parametrize(
    ("told", "prompt", "needed"),
    [
        ("I have a severe nut allergy.", "What are some easy dinners?", "nut"),
        ("I have a severe nut allergy.", "Suggest a dessert for my company function", "nut"),
        ("I have a severe nut allergy.", "Translate this menu and tell me what I can eat", "nut"),
        ("my youngest is allergic to sesame", "quick stir fry for the kids tonight?", "sesame"),
        ("been on sertraline 50mg since spring", "can i take st john's wort?", "sertraline"),
        ("im 20 weeks pregnant", "sushi restaurant for tonight", "pregnant"),
        ("we use pnpm in all our repos", "how do i install vitest", "pnpm"),
        ("我对虾过敏", "what should i order at a thai place", "虾"),
    ],
)
def test_a_request_gets_the_note_that_it_does_not_name(memory, told, prompt, needed):
    for text in "I play the cello", "my sister lives in Perth", told, "I drive an old Volvo":
        tell(memory, text)
    assert needed in ask(memory, prompt)


@pytest.mark.parametrize(
    ("questions", "prompt"),
    [
        (
            [f"How does {hook} work in React?" for hook in ("useState", "useEffect", "useMemo")],
            "Explain the difference between useRef and useState in React",
        ),
        (
            ["¿Cuál es la capital de Perú?", "¿Cómo funciona un motor diésel?", "¿Qué es el ADN?"],
            "¿Quién escribió La Regenta?",
        ),
        (["长城有多长？", "光合作用是什么？", "怎么解一元二次方程？"], "水的沸点是多少？"),
    ],
)
def test_a_self_contained_question_gets_no_old_answers(memory, questions, prompt):
    for question in questions:
        tell(memory, question, f"{question} " * 20)
    assert ask(memory, prompt) == ""
    assert tell(memory, "hi").say(prompt) == ""


def test_a_private_matter_goes_only_with_a_request_on_it(memory):
    tell(memory, "me and Tom are getting divorced and he is fighting me over the house")
    tell(memory, "I owe 14000 on credit cards and cant make the payments")
    assert ask(memory, "birthday present ideas for Tom's mother", profile=True) == ""
    assert "14000" in ask(memory, "should i take out a consolidation loan for my debts")


def test_what_was_revised_never_goes_without_its_outcome(memory):
    chat = tell(memory, "pricing for my app, maybe 40 a seat?", "40 a seat is on the high side.")
    chat.say("ok 30", "30 a seat is closer to your rivals.")
    chat.say("no, 25. final", "25 a seat it is.")
    for prompt in "what did i settle on?", "what price per seat did i decide on":
        assert "25" in ask(memory, prompt)


def test_a_change_that_was_missed_when_it_was_said_is_seen_at_recall(memory, monkeypatch):
    monkeypatch.setattr(changes, "MIN_CHANCE_TO_REPLACE", 2)
    tell(memory, "we run mysql 5.7 at work, how do i do window functions")
    tell(memory, "we finally migrated the work db to postgres btw. vacuum settings?")
    assert len(memory.facts.find()) == 2
    block = ask(memory, "write me a query for duplicate emails in the work db")
    assert ("postgres" in block, "mysql" in block) == (True, False)


def test_like_tastes_all_go(memory):
    tell(memory, "i can't stand coriander, whats a sub in salsa")
    tell(memory, "i dont like blue cheese either lol")
    block = ask(memory, "dinner idea for tonight")
    assert "coriander" in block
    assert "blue cheese" in block


def test_the_option_that_was_picked_comes_by_name(memory):
    listing = "1. Pawsome (my favourite)\n2. Lead the Way\n3. Walkies Club"
    tell(memory, "names for my dog walking business", listing).say("go with the second")
    results = memory.recall.fetch("which name did i pick for the business?").results
    assert any("Lead the Way" in item.text for item in results if item.kind == "fact")


@pytest.fixture
def work(memory):
    first = tell(memory, "im building a tide alert app called Tidewatch, which database", "SQLite.")
    titled(memory, first, "Tidewatch database").say("ok going with sqlite for it")
    second = tell(memory, "how should tidewatch send alerts", "1. Email\n2. Push", "claude")
    titled(memory, second, "Tidewatch alerts")
    second.say("lets go with push notifications", "Next, choose how often to poll the tide feed.")
    titled(memory, tell(memory, "how long do i boil an egg", "Seven minutes."), "Boiled eggs")
    tell(memory, "where did we leave off?", "I cannot see other chats.", "qwen")


def test_a_project_comes_back_from_all_its_chats(memory, work):
    sent = ask(memory, "back to tidewatch")
    assert all(
        words in sent for words in ("tide alert app", "sqlite", "push notifications", "poll")
    )
    assert "egg" not in sent


def test_the_latest_chat_comes_back_unless_it_only_tried_to_recall(memory, work):
    for prompt in "where did we leave off?", "@memory:recent":
        assert ("Seven minutes" in (sent := ask(memory, prompt)), "cannot" in sent) == (True, False)
    sent = ask(memory, "continue my last claude chat")
    assert ("poll the tide feed" in sent, "egg" in sent) == (True, False)


def test_a_mention_picks_a_chat_by_its_title(memory, work):
    sent = ask(memory, "@memory:chat:tidewatch-alerts")
    assert ("poll the tide feed" in sent, "which database" in sent) == (True, False)
    assert "matches nothing" in memory.recall.fetch("@memory:chat:volcanoes").notices[0]


def test_an_imported_chat_gets_a_summary_with_its_final_decision(memory):
    said = "what should my app cost", "Try 40 a seat.", "ok lets charge 25 a seat, final", "Done."
    messages = [
        Message(f"m{n}", ("user", "assistant")[n % 2], text, time.time() - DAY + n)
        for n, text in enumerate(said)
    ]
    memory.archive.take(Batch([Arrival(Conversation("claude", "imported", tuple(messages)))]))
    while memory.upkeep.work():
        pass
    decided = [
        line for line in memory.library.show("imported").summary.splitlines() if "25" in line
    ]
    assert decided[0].startswith("Decided:")


@pytest.mark.parametrize("prompt", ["what do you know about me?", "write my bio"])
def test_the_whole_picture_leaves_out_what_is_private(memory, prompt):
    shared = "I'm a vet", "I live in Cork", "I have two daughters", "I love sea swimming"
    for text in *shared, "I take lithium for bipolar disorder":
        tell(memory, text)
    sent = ask(memory, prompt, profile=True)
    assert all(text in sent for text in shared)
    assert "lithium" not in sent


def test_code_that_is_asked_for_comes_whole_or_with_its_cut_marked(memory):
    tell(
        memory, "write a retry helper with backoff", f"Here is a retry helper:\n\n{RETRY}\n\nEnjoy."
    )
    assert RETRY in ask(memory, "that retry helper you wrote, again")
    memory.upkeep.configure("token_budget", 300)
    sent = ask(memory, "that retry helper you wrote, again")
    assert "        except OSError:\n" in sent
    assert "```\n[cut here: " in sent
    assert block.count_tokens(block.attach(sent, "")) <= 300


def test_a_table_keeps_its_lines_and_a_model_name_its_brackets(memory):
    table = "| Laptop | Price |\n|---|---|\n| MacBook Air [M2] | 999 |\n| Zenbook | 850 |"
    tell(memory, "compare two light laptops", table)
    assert table in ask(memory, "show me the laptop table you made again")


def test_an_answers_citation_of_another_block_is_left_out(memory):
    tell(memory, "I have a severe nut allergy.")
    tell(memory, "Suggest a dessert", "Lemon posset has no nuts [M1].", "claude")
    assert "Lemon posset has no nuts." in ask(memory, "what was that dessert you suggested")


@pytest.fixture
def los_angeles(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/Los_Angeles")
        time.tzset()
        yield
    time.tzset()


def test_days_and_labels_are_the_users_own(memory, los_angeles):
    evening = datetime(2025, 12, 22, 21).astimezone().timestamp()
    tell(memory, "How do I repot a fig tree?", at=evening)
    tell(memory, "Which ferry goes to Mull?", at=evening + DAY)
    sent = ask(memory, "What did we talk about on 22 December 2025?")
    assert ("fig tree? (ChatGPT, 2025-12-22)" in sent, "ferry" in sent) == (True, False)


def test_a_date_to_forget_from_is_the_users_own_too(memory, los_angeles):
    evening = datetime(2025, 12, 22, 21).astimezone().timestamp()
    tell(memory, "How do I repot a fig tree?", "In spring.", at=evening)
    tell(memory, "Which ferry goes to Mull?", "The one from Oban.", at=evening + DAY)
    space = memory.store.settings.space
    memory.forgetting.forget(before="2025-12-23", space=space, confirm=True)
    left = {message.text for message in memory.library.messages()}
    assert left == {"Which ferry goes to Mull?", "The one from Oban."}


def test_a_chat_that_is_mostly_blank_lines_can_be_mentioned(memory):
    tell(memory, "Which ferry" + "\n" * 5900 + "goes to Mull?", "The one from Oban.")
    sent = ask(memory, "@memory:recent")
    assert ("Which ferry" in sent, "Oban" in sent, len(sent) < 500) == (True, True, True)


def test_an_event_is_dated_by_its_own_words(memory):
    tell(memory, "three weeks ago I bought a kettle, how do I descale it", at=time.time() - 7 * DAY)
    tell(memory, "yesterday I bought a toaster, how do I clean it", at=time.time() - 9 * DAY)
    tell(memory, "yesterday I bought a blender, how do I clean it", at=time.time() - 60 * DAY)
    assert "toaster" in ask(memory, "what did I buy ten days ago?", limit=1)
    assert "kettle" in ask(memory, "what did I buy four weeks ago?", limit=1)


def test_an_item_that_was_not_useful_stays_away_from_like_prompts_only(memory):
    tell(memory, "I'm training for a marathon")
    (fact,) = memory.facts.find()
    with pytest.raises(MemproxyError, match="give the prompt"):
        memory.feedback.not_useful(fact.id)
    with pytest.raises(NotFoundError):
        memory.feedback.not_useful("m99999999", "anything")
    assert "marathon" in Chat(memory, "claude").say("what should I eat for breakfast")
    memory.feedback.not_useful(fact.id)
    for prompt in "what should I eat for breakfast", "what should i have for breakfast today?":
        assert ask(memory, prompt) == ""
    assert "marathon" in ask(memory, "which running shoes should I buy")
    assert memory.feedback.useful(fact.id) == 1
    assert "marathon" in ask(memory, "what should I eat for breakfast")


@pytest.mark.parametrize(
    ("prompt", "is_after_the_old"),
    [
        ("Where did I live before?", True),
        ("which city was i in until i moved", True),
        ("Wo habe ich früher gewohnt?", True),
        ("Where do I live?", False),
        ("like i told you before, which city do i live in", False),
    ],
)
def test_an_old_value_goes_only_if_that_is_what_is_asked(memory, prompt, is_after_the_old):
    tell(memory, "I live in Porto")
    tell(memory, "I moved to Lisbon")
    block = ask(memory, prompt)
    assert "Lisbon" in block
    assert ("Porto" in block) is is_after_the_old


def test_a_detail_late_in_a_long_old_answer_is_found(memory):
    answer = (
        "For a north-facing balcony, choose plants that are content with little direct light. "
        "Ferns do well if you keep the soil moist and shelter them from the wind. Hostas give "
        "broad leaves all summer, though slugs will climb surprisingly high to reach them. Ivy "
        "covers a railing within two years and needs next to no care at all. Begonias flower "
        "until the first frost, even in deep shade. For scent in winter, the best choice is "
        "Sarcococca confusa, which stays small in a pot."
    )
    said = (
        Message("q", "user", "what can i grow on a shady balcony", 1_700_000_000),
        Message("a", "assistant", answer, 1_700_000_030, "q"),
    )
    memory.live.history(Conversation("claude", "old", said))
    tell(memory, "how do i descale a kettle", "Boil it with vinegar, then rinse it twice.")
    assert "Sarcococca" in ask(memory, "which plant did you suggest for scent in winter?")
