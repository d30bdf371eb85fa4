"""The real SDKs, through the proxy, against stand-in APIs."""

import asyncio
import json
import sys
import zlib

import anthropic
import openai
import pytest
from starlette.responses import JSONResponse
from websockets.asyncio.client import connect

from tests.memory.talk import on_disk
from tests.standins.apis import ANSWER, Apis
from tests.standins.protocols import Turn
from tests.standins.rig import PATIENCE, Proxy, until

KEY = "test-key-that-must-not-be-stored"
ALLERGY = "I have a severe nut allergy."


@pytest.fixture
def apis(sites):
    sites.fallbacks.append(served := Apis())
    yield served
    sites.fallbacks.remove(served)


@pytest.fixture
def asked(proxy, request):
    """A conversation is known by its first question, so each test has its own."""
    proxy.post("/facts", text=ALLERGY)
    proxy.post("/facts", text="My name is Ana")
    return f"What dessert should I make tonight? #{zlib.crc32(request.node.name.encode())}"


def client(sdk, proxy, **options):
    kind = sdk.OpenAI if sdk is openai else sdk.Anthropic
    http = sdk.DefaultHttpxClient(proxy=proxy.url, verify=proxy.tls, trust_env=False)
    default = "https://api.openai.com/v1" if sdk is openai else "https://api.anthropic.com"
    return kind(api_key=KEY, http_client=http, max_retries=0, **{"base_url": default} | options)


def texts(proxy):
    return [message["text"] for message in proxy.get("/messages")][::-1]


def conversations(proxy):
    """The texts of each, in their order."""
    ids = {message["conversation_id"] for message in proxy.get("/messages")}
    return sorted([text for _, text in proxy.stored(one)] for one in ids)


def chat(api, messages, stream, **more):
    answer = api.chat.completions.create(model="m", messages=messages, stream=stream, **more)
    if stream:
        deltas = [chunk.choices[0].delta for chunk in answer if chunk.choices]
        calls = [call.model_dump() for delta in deltas for call in delta.tool_calls or []]
        return {"role": "assistant", "content": "".join(d.content or "" for d in deltas)} | (
            {"tool_calls": calls} if calls else {}
        )
    return answer.choices[0].message.model_dump(exclude_none=True)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "base_url",
    ["https://api.openai.com/v1", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"],
)
def test_a_chat_completions_tool_loop(proxy, apis, asked, stream, base_url):
    api, tools = (
        client(openai, proxy, base_url=base_url),
        [{"type": "function", "function": {"name": "pantry"}}],
    )
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": asked}]
    messages.append(call := chat(api, messages, stream, tools=tools))
    messages.append(
        {
            "role": "tool",
            "tool_call_id": call["tool_calls"][0]["id"],
            "content": "apples, for a dessert",
        }
    )
    messages.append(chat(api, messages, stream, tools=tools))
    messages.append({"role": "user", "content": "Another dessert for me?"})
    chat(api, messages, stream)

    first, second, third = (call["messages"] for call in apis.calls)
    assert ALLERGY in first[1]["content"]
    assert "Ana" not in first[1]["content"]  # no profile
    assert (second[:2], third[:4]) == (first, second)
    assert [first[0], *third[2:]] == [
        messages[0],
        *messages[2:],
    ]  # nothing else changed, nothing twice
    until(lambda: texts(proxy) == [asked, ANSWER, "Another dessert for me?", ANSWER])
    assert apis.headers[0]["authorization"] == f"Bearer {KEY}"
    assert (on_disk(proxy.home, KEY), KEY in proxy.log) == ([], False)


@pytest.mark.parametrize("stream", [False, True])
def test_responses_with_history_resent_or_kept_by_the_server(proxy, apis, asked, stream):
    def respond(**given):
        answer = client(openai, proxy).responses.create(model="m", stream=stream, **given)
        return list(answer)[-1].response if stream else answer

    first = respond(input=asked)
    assert ALLERGY in apis.calls[0]["input"]
    respond(input="Another dessert for me?", previous_response_id=first.id)
    assert apis.calls[1]["input"] == "Another dessert for me?"  # the server still has the block

    parts = [{"role": "user", "content": [{"type": "input_text", "text": asked}]}]
    respond(
        input=[
            *parts,
            *(item.model_dump(exclude_none=True) for item in first.output),
            {"role": "user", "content": "Thanks"},
        ]
    )
    assert apis.calls[2]["input"][0]["content"][0]["text"] == apis.calls[0]["input"]
    assert [one["messages"] for one in proxy.get("/conversations")] == [6]


def think(proxy, messages, stream=False, **more):
    api, given = (
        client(anthropic, proxy).messages,
        {"model": "m", "max_tokens": 99, "messages": messages, **more},
    )
    if stream:
        with api.stream(**given) as events:
            answer = events.get_final_message()
    else:
        answer = api.create(**given)
    messages.append(
        {
            "role": "assistant",
            "content": [part.model_dump(exclude_none=True) for part in answer.content],
        }
    )
    return answer.content[-1]


@pytest.mark.parametrize("stream", [False, True])
def test_thinking_stays_bound_through_a_tool_loop_a_pause_and_a_forget(proxy, apis, asked, stream):
    def kinds():
        return [
            [part["type"] for part in m["content"]]
            for m in apis.calls[-1]["messages"]
            if m["role"] == "assistant"
        ]

    tools, cached = [{"name": "pantry", "input_schema": {"type": "object"}}], {"type": "ephemeral"}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": asked, "cache_control": cached}]}
    ]
    use = think(proxy, messages, stream, tools=tools)
    result = {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": use.id, "content": "apples"},
            {"type": "text", "text": "Suggest a cake"},
        ],
    }
    think(proxy, messages := [*messages, result], stream, tools=tools)
    (question,) = apis.calls[-1]["messages"][0]["content"]
    assert (
        ALLERGY in question["text"],
        question["cache_control"],
        apis.calls[-1]["messages"][2],
    ) == (True, cached, result)

    proxy.post("/pause")
    think(proxy, messages := [*messages, {"role": "user", "content": "Go on"}], stream)
    assert kinds() == [["thinking", "tool_use"], ["thinking", "text"]]
    proxy.post("/resume")

    proxy.post(
        "/forget", matching="nut allergy", space=proxy.get("/facts")[0]["space"], confirm=True
    )
    think(proxy, messages := [*messages, {"role": "user", "content": "And then?"}], stream)
    assert "allergy" not in json.dumps(apis.calls[-1])
    assert kinds() == [["tool_use"], ["text"], ["text"]]
    think(proxy, [*messages, {"role": "user", "content": "More"}], stream)
    assert kinds()[-1] == ["thinking", "text"]  # made after the block went, so it stays


def test_a_turn_carried_on_from_its_thinking_keeps_its_block_until_a_forget(proxy, apis, asked):
    think(proxy, messages := [{"role": "user", "content": asked}])
    proxy.post("/pause")  # a new question would get no block now
    think(proxy, messages)
    assert apis.calls[1]["messages"][0] == apis.calls[0]["messages"][0]
    proxy.post("/resume")

    proxy.post(
        "/forget", matching="nut allergy", space=proxy.get("/facts")[0]["space"], confirm=True
    )
    think(proxy, [*messages, {"role": "user", "content": "And then?"}])
    assert "thinking" not in json.dumps(apis.calls[2])


@pytest.mark.parametrize("change", ["category denied", "made mention-only", "source denied"])
def test_a_block_is_put_back_only_while_the_rules_allow_it(proxy, apis, asked, change):
    proxy.say("qwen", Turn("I am vegan.", "Good to know."))
    proxy.settle()
    think(proxy, messages := [{"role": "user", "content": asked}])
    proxy.post("/facts", text="I love rhubarb.")  # other changes leave it alone
    think(proxy, messages := [*messages, {"role": "user", "content": "Go on"}])
    first, again = (call["messages"][0]["content"] for call in apis.calls)
    assert (ALLERGY in first, "vegan" in first, again) == (True, True, first)

    if change == "made mention-only":
        (allergy,) = proxy.get("/facts", matching="allergy")
        proxy.post("/facts/edit", fact_id=allergy["id"], sensitive=True)
    elif change == "category denied":
        proxy.post("/sharing", site="anthropic-api", deny_categories=["preference"])
    else:
        proxy.post("/sharing", site="anthropic-api", deny_sources=["qwen"])
    think(proxy, [*messages, {"role": "user", "content": "Thanks"}])
    assert apis.calls[2]["messages"][0]["content"] == asked
    assert "thinking" not in json.dumps(apis.calls[2])


def test_history_taken_to_another_vendor_does_not_bring_its_blocks(proxy, apis, asked):
    proxy.post("/sharing", site="anthropic-api", categories=["identity"])
    messages = [{"role": "user", "content": asked}]
    answer = {
        "role": "assistant",
        "content": chat(client(openai, proxy), messages, False)["content"],
    }
    messages += [answer, {"role": "user", "content": "Thanks"}]
    think(proxy, list(messages))
    chat(client(openai, proxy), messages, False)
    assert [ALLERGY in json.dumps(call) for call in apis.calls] == [True, False, True]


def test_tool_calls_without_ids_keep_their_questions_block(proxy, sites, asked):
    call = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "pantry"}}]}
    messages, seen = [{"role": "user", "content": asked}], []

    async def ollama(request):
        seen.append((await request.json())["messages"][0]["content"])
        return JSONResponse({"message": call, "done": True})

    for _ in range(3):
        url = f"http://localhost:{sites.plain_port}/api/chat"
        proxy.client().post(url, json={"messages": messages}, headers=sites.expect(ollama))
        messages += [call, {"role": "tool", "content": "apples"}]
    assert ALLERGY in seen[0]
    assert seen == [seen[0]] * 3


def test_two_calls_with_one_question_each_get_their_own_block_back_after_a_restart(
    home, sites, apis
):
    with Proxy(home, sites, apis="true", deadline=20) as proxy:
        tools, loops = [{"name": "pantry", "input_schema": {"type": "object"}}], []
        for fact in None, ALLERGY:
            if fact:
                proxy.post("/facts", text=fact)
            use = think(
                proxy, messages := [{"role": "user", "content": "Suggest a dessert"}], tools=tools
            )
            loops.append(
                [
                    *messages,
                    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": use.id}]},
                ]
            )
        proxy.stop()
        proxy.start(ready=False)
        for messages in loops:
            think(proxy, messages, tools=tools)
    assert [call["messages"][0] for call in apis.calls[2:]] == [
        call["messages"][0] for call in apis.calls[:2]
    ]
    assert apis.calls[0]["messages"] != apis.calls[1]["messages"]


MARK = {"cache_control": {"type": "ephemeral"}}
DOCUMENT = {"type": "text", "text": "The menu follows."}


def test_a_cached_document_is_left_alone_and_the_block_stays_put_when_the_mark_moves(
    proxy, apis, asked
):
    question = {"type": "text", "text": asked}
    think(proxy, messages := [{"role": "user", "content": [DOCUMENT | MARK, question]}])
    messages[0]["content"][0] = DOCUMENT
    think(
        proxy, [*messages, {"role": "user", "content": [{"type": "text", "text": "More"} | MARK]}]
    )
    first, again = (call["messages"][0]["content"] for call in apis.calls)
    assert (first[0], again) == (DOCUMENT | MARK, [DOCUMENT, first[1]])
    assert ALLERGY in first[1]["text"]


def test_a_part_before_an_openai_cache_breakpoint_is_left_alone(proxy, apis, asked):
    cached = DOCUMENT | {"prompt_cache_breakpoint": {"mode": "explicit"}}
    parts = [cached, {"type": "text", "text": asked}]
    chat(client(openai, proxy), [{"role": "user", "content": parts}], False)
    document, question = apis.calls[0]["messages"][0]["content"]
    assert (document, ALLERGY in question["text"]) == (cached, True)


def test_counting_tokens_gets_earlier_blocks_back_but_no_new_one_and_stores_nothing(
    proxy, apis, asked
):
    def count(messages):
        client(anthropic, proxy).messages.count_tokens(model="m", messages=messages)
        return apis.calls[-1]["messages"]

    messages = [{"role": "user", "content": asked}]
    assert count(messages) == messages
    think(proxy, messages)
    until(lambda: texts(proxy) == [asked, ANSWER])
    before = proxy.status()["sites"]["anthropic-api"]
    more = {"role": "user", "content": "What is my name?"}
    assert count([*messages, more]) == [*apis.calls[1]["messages"], messages[1], more]
    assert texts(proxy) == [asked, ANSWER]
    assert proxy.status()["sites"]["anthropic-api"] == before


def test_a_history_is_counted_and_compacted_as_the_model_saw_it(proxy, apis, asked):
    api, history = client(openai, proxy).responses, [{"role": "user", "content": asked}]
    answer = api.create(model="m", input=history)
    history += [item.model_dump(exclude_none=True) for item in answer.output]
    api.input_tokens.count(model="m", input=history)
    shorter = api.with_raw_response.compact(model="m", input=history).http_response.json()["output"]
    until(lambda: texts(proxy) == [asked, ANSWER])
    api.create(model="m", input=[*shorter, {"role": "user", "content": "Thanks"}])
    first, *others = (call["input"][0]["content"] for call in apis.calls)
    assert (first.count(ALLERGY), others) == (1, [first] * 3)
    until(lambda: conversations(proxy) == [[asked, ANSWER, "Thanks", ANSWER]])


def over_socket(proxy, talk):
    """`talk` gets a function that sends some calls, and returns the last event of each answer."""

    async def run():
        address = "wss://api.openai.com/v1/responses"
        async with (
            asyncio.timeout(PATIENCE),
            connect(address, ssl=proxy.tls, proxy=proxy.url, open_timeout=None) as socket,
        ):

            async def call(*calls):
                events = [{"type": "response.create", "model": "m"} | one for one in calls]
                for event in events:
                    await socket.send(json.dumps(event))
                ends = []
                while len(ends) < sum(event["type"] == "response.create" for event in events):
                    event = json.loads(await socket.recv())
                    ends += [event] * (event["type"] in ("response.completed", "error"))
                return ends

            await talk(call)

    proxy.sites.run(run())


def test_responses_over_a_socket_go_on_from_an_answer_that_is_not_stored_there(proxy, apis, asked):
    async def talk(call):
        await call({"input": [], "generate": False}, {"model": "unknown", "input": "Refused"})
        (end,) = await call({"input": asked, "store": False})
        more = {"input": "Another dessert for me?", "previous_response_id": end["response"]["id"]}
        await call(more)

    over_socket(proxy, talk)
    assert [ALLERGY in json.dumps(call) for call in apis.calls[2:]] == [True, False]
    until(lambda: conversations(proxy) == [[asked, ANSWER, "Another dessert for me?", ANSWER]])


def test_answers_that_overtake_each_other_on_a_socket_find_their_own_questions(proxy, apis, asked):
    slow = {"input": asked, "stream_id": "a", "metadata": {"answer": "A pie.", "hold": "yes"}}
    quick = {"input": f"{asked} too", "stream_id": "b", "metadata": {"answer": "A tart."}}
    over_socket(proxy, lambda call: call(slow, quick))
    until(lambda: conversations(proxy) == [[asked, "A pie."], [f"{asked} too", "A tart."]])


def test_a_steered_socket_passes_untouched_and_status_says_so(proxy, apis, asked):
    steer = {"type": "response.steer", "previous_response_id": "r", "input": "Shorter"}
    over_socket(proxy, lambda call: call(steer, {"input": asked}))
    assert [call["input"] for call in apis.calls] == ["Shorter", asked]
    assert "steering a response is not supported" in str(proxy.status()["sites"]["openai-api"])


DASHSCOPE = "https://dashscope-intl.aliyuncs.com/api/v1/services/aigc"


@pytest.mark.parametrize(
    ("model", "streamed", "options"),
    [
        ("m", False, {}),
        ("m", False, {"result_format": "message"}),
        ("m", True, {}),
        ("m", True, {"result_format": "message", "incremental_output": True}),
        ("thinker", True, {"result_format": "message"}),
    ],
)
def test_dashscopes_own_route(proxy, apis, asked, model, streamed, options):
    def call(**given):
        proxy.client().post(
            f"{DASHSCOPE}/text-generation/generation",
            json={"model": model, "input": given, "parameters": options},
            headers={"x-dashscope-sse": "enable"} if streamed else {},
        )
        return apis.calls[-1]["input"]

    assert ALLERGY in (first := call(prompt=asked)["prompt"])
    turns = ("user", asked), ("assistant", ANSWER), ("user", "Thanks")
    again = call(messages=[{"role": role, "content": text} for role, text in turns])
    assert [message["content"] for message in again["messages"]] == [first, ANSWER, "Thanks"]
    until(lambda: conversations(proxy) == [[asked, ANSWER, "Thanks", ANSWER]])


@pytest.mark.parametrize("stream", [False, True])
def test_ollamas_generate_goes_on_from_its_context(proxy, sites, apis, asked, stream):
    def generate(**given):
        url = f"http://localhost:{sites.plain_port}/api/generate"
        answer = proxy.client().post(url, json={"model": "m", "stream": stream, **given})
        return json.loads(answer.text.splitlines()[-1])["context"]

    generate(prompt="Another dessert for me?", context=generate(prompt=asked))
    generate(prompt=asked, raw=True)
    generate(prompt=asked, suffix="}")
    generate()
    assert [ALLERGY in json.dumps(call) for call in apis.calls] == [True] + [False] * 4
    until(lambda: conversations(proxy) == [[asked, ANSWER, "Another dessert for me?", ANSWER]])


@pytest.mark.parametrize(
    ("site", "url", "name"),
    [
        ("openai-api", "https://api.openai.com/v1/completions", "text completions"),
        ("openai-api", "https://api.openai.com/v1/realtime", "realtime sessions"),
        ("anthropic-api", "https://api.anthropic.com/v1/messages/batches", "batches"),
        ("dashscope-api", f"{DASHSCOPE}/multimodal-generation/generation", "multimodal calls"),
        ("dashscope-api", "https://dashscope-intl.aliyuncs.com/api/v1/apps/a/completion", "calls"),
    ],
)
def test_a_route_that_gets_no_memory_passes_untouched_and_is_named(proxy, asked, site, url, name):
    body = json.dumps({"messages": [{"role": "user", "content": asked}]}).encode()
    proxy.fetch(*(("GET", url, {}) if "realtime" in url else ("POST", url, {}, body)))
    health = proxy.status()["sites"][site]
    assert f"{name} are not supported" in list(health["faults"])[-1]
    assert name not in (health["problem"] or "")


PROGRAM = """
import sys, httpx, openai
question, port = sys.argv[1:]
call = {"model": "m", "messages": [{"role": "user", "content": question}]}
for base_url in "https://api.openai.com/v1", "https://llm.test/v1":
    api = openai.OpenAI(api_key="k", base_url=base_url)
    print(api.chat.completions.create(**call).choices[0].message.content)
call["messages"][0]["content"] += " please"  # the same call again would be stored once
httpx.post(f"http://localhost:{port}/api/chat", json=call)
print(httpx.get("https://elsewhere.test/").text)
sys.exit(7)
"""


def test_exec_gives_a_program_memory_and_its_other_traffic_still_verifies(
    proxy, sites, apis, asked
):
    env = {"SSL_CERT_FILE": str(sites.ca), "NO_PROXY": "localhost"}
    done = proxy.cli(
        "exec", "--", sys.executable, "-c", PROGRAM, asked, sites.plain_port, env=env, check=False
    )
    assert (done.returncode, done.stdout.splitlines()) == (7, [ANSWER, ANSWER, "not found"])
    assert [ALLERGY in call["messages"][0]["content"] for call in apis.calls] == [True] * 3
    until(lambda: texts(proxy)[-2:] == [f"{asked} please", ANSWER])
    assert texts(proxy).count(asked) == 2
    with pytest.raises(
        openai.APIConnectionError
    ):  # the CA that the system trusts cannot vouch for it
        chat(client(openai, proxy, base_url="https://llm.test/v1"), [], False)

    # Rejecting the second CA says nothing of the first: that client keeps its memory elsewhere.
    until(lambda: "certificate for llm.test" in proxy.log)
    chat(client(openai, proxy), [{"role": "user", "content": f"{asked} tonight"}], False)
    assert ALLERGY in apis.calls[-1]["messages"][0]["content"]
