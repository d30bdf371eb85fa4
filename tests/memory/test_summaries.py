import asyncio
import json
import time

import pytest
from starlette.responses import JSONResponse, Response

from memproxy.language.summarizing import count_words, summarize
from memproxy.memory.capture.summaries import HistoryMessage
from tests.memory.talk import Chat, ask, values

TURNS = [
    ("user", "I live in Porto. My phone number is +351 912 345 678. How do I start keeping bees?"),
    ("assistant", "Start with two hives of bees in spring. Place the hives facing south."),
    ("user", "Our allotment has been ours since 2019. What do the hives cost?"),
    ("assistant", "A hive with bees costs about 300 euros."),
    ("user", "Is a licence required for beekeeping?"),
]
HISTORY = [HistoryMessage(*turn) for turn in TURNS]


def test_a_summary_has_the_user_the_topics_the_answers_and_what_is_open():
    about, topics, answers, still_open = summarize(TURNS).splitlines()
    assert about == "About me: I live in Porto. Our allotment has been ours since 2019."
    assert "keeping bees" in topics
    assert "300 euros" in answers
    assert still_open == "Open: Is a licence required for beekeeping?"


def test_what_was_corrected_later_in_the_chat_is_left_out():
    turns = "I live in Porto. I'm vegan.", "I'm no longer vegan. I moved to Braga."
    summary = summarize([("user", text) for text in turns])
    assert summary == "About me: I'm no longer vegan. I moved to Braga."


@pytest.mark.parametrize(
    "words", ["item{0} and thing{0} go with part{0}. ", "第{0}个问题是关于养蜂{0}和蜂箱的。"]
)
def test_it_is_at_most_200_words(words):
    turns = [
        (
            ("user", "assistant")[n % 2],
            "I love " + "".join(words.format(9 * n + k) for k in range(9)),
        )
        for n in range(80)
    ]
    assert 100 < count_words(summarize(turns)) <= 200


def test_one_is_made_every_twenty_messages_and_when_idle_and_is_recalled(memory):
    def written(chat):
        while memory.summaries.write_due():
            pass
        return memory.library.show(chat.id).summary

    chat, quiet = Chat(memory), Chat(memory)
    for number in range(10):
        assert not number or written(chat) is None
        chat.say(
            f"What is the definition of topic{number} in biology?",
            f"Topic{number} concerns matter{number} entirely.",
        )
    assert "topic9" in written(chat).lower()
    found = memory.recall.fetch("where did we leave off?")
    assert "summary" in {item.kind for item in found.results}

    for text in "Which bees sting?", "Which bees make honey?":
        quiet.say(text, "Worker bees do that.", at=time.time() - 3600)
    assert "bees" in written(quiet)


class Answers(list):
    asked: list


@pytest.fixture
def model(memory, sites):
    """Answers with each of its `answers` in turn."""
    answers = Answers()
    answers.asked = []

    async def serve(request):
        if request.url.path == "/v1/chat/completions":
            answers.asked.append((await request.body()).decode())
            answer = answers.pop(0)
            if answer == "slow":
                await asyncio.sleep(3)
            return (
                Response(status_code=500)
                if answer is None
                else JSONResponse({"choices": [{"message": {"content": answer}}]})
            )

    sites.fallbacks.append(serve)
    memory.upkeep.configure("llm_url", f"http://127.0.0.1:{sites.plain_port}")
    yield answers
    sites.fallbacks.remove(serve)


def test_a_model_writes_the_summary_and_adds_only_facts_that_quote_the_user(memory, model):
    chat = Chat(memory)
    chat.say("Price of hives. Make it fit our allotment in Gaia.", TURNS[3][1])
    assert values(memory) == []
    facts = [
        {"key": "allotment", "value": "Gaia", "quote": "our allotment in Gaia"},
        {"key": "job", "value": "pilot", "quote": "I am a pilot, you know"},
        {"key": "cost", "value": "300", "quote": TURNS[3][1]},
    ]
    model += [
        "The user asked what hives cost: about 300 euros with bees.",
        f"```json\n{json.dumps({'facts': facts})}\n```",
    ]
    written = memory.summaries.of_conversation(chat.id)
    assert (written.method, memory.library.show(chat.id).summary) == ("model", written.summary)
    assert values(memory) == ["Gaia"]
    assert memory.facts.find()[0].message_id == chat.messages[0].id
    assert "Gaia" in ask(memory, "Where is my allotment?")


@pytest.mark.parametrize(
    "answer",
    [
        None,
        "slow",
        "",
        "bees " * 90,
        "Colourless green ideas sleep furiously under quantum marmalade.",
    ],
)
def test_a_model_that_fails_is_slow_or_talks_nonsense_is_fallen_back_from(memory, model, answer):
    memory.upkeep.configure("llm_timeout", 0.3 if answer == "slow" else 30)
    model.append(answer)
    written = memory.summaries.of_history(HISTORY)
    assert (written.method, written.summary) == ("extractive", summarize(TURNS))
    assert "summary model" in written.notice


def test_a_model_that_is_down_is_fallen_back_from(memory):
    memory.upkeep.configure("llm_url", "http://127.0.0.1:1/v1")
    assert "did not answer" in memory.summaries.of_history(HISTORY).notice


def test_the_model_is_not_sent_what_is_mention_only(memory, model):
    chat = Chat(memory)
    chat.say("What do the hives cost?", TURNS[3][1])
    chat.say("My phone number is +351 912 345 678.", "It ends in 678.")
    model.append("The user asked what hives cost: about 300 euros with bees.")
    assert memory.summaries.of_conversation(chat.id).method == "model"
    assert "300 euros" in model.asked[0]
    assert "678" not in "".join(model.asked)
