"""The official SDKs and LangChain read everything the simulator sends."""

import json

import anthropic
import openai
import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI

from runtime.simulator import Call, Fail, Say, Tokens

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "Look up the forecast."}
CLAUDE_TOOLS = [WEATHER | {"input_schema": SCHEMA}]
CHAT_TOOLS = [{"type": "function", "function": WEATHER | {"parameters": SCHEMA}}]
RESPONSES_TOOLS = [{"type": "function", "parameters": SCHEMA, **WEATHER}]
QUESTION = [{"role": "user", "content": "What is the weather in Oslo?"}]
ARGUMENTS = {"city": "simulated city"}
USAGE = Tokens(uncached=10, cache_read=200, cache_write=3000, output=40)

streamed_or_not = pytest.mark.parametrize("streamed", [False, True])


def ask_claude(client, streamed, **fields):
    fields = {"model": "claude-opus-5-6", "max_tokens": 100, "messages": QUESTION} | fields
    if not streamed:
        return client.messages.create(**fields)
    with client.messages.stream(**fields) as stream:
        return stream.get_final_message()


def ask_chat(client, streamed, **fields):
    fields = {"model": "gpt-5.4", "messages": QUESTION} | fields
    if not streamed:
        return client.chat.completions.create(**fields)
    with client.chat.completions.stream(**fields, stream_options={"include_usage": True}) as stream:
        return stream.get_final_completion()


def ask_responses(client, streamed, **fields):
    fields = {"model": "gpt-6-luna", "input": QUESTION} | fields
    if not streamed:
        return client.responses.create(**fields)
    with client.responses.stream(**fields) as stream:
        return stream.get_final_response()


@streamed_or_not
def test_anthropic_sdk_completes_a_tool_loop_with_thinking(claude, streamed):
    first = ask_claude(claude, streamed, tools=CLAUDE_TOOLS)
    thinking, call = first.content
    assert (thinking.type, call.name, call.input) == ("thinking", "get_weather", ARGUMENTS)
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "Rain"}
    history = [
        *QUESTION,
        {"role": "assistant", "content": first.content},
        {"role": "user", "content": [result]},
    ]
    second = ask_claude(claude, streamed, tools=CLAUDE_TOOLS, messages=history)
    assert (first.stop_reason, second.stop_reason) == ("tool_use", "end_turn")
    assert "simulated" in second.content[-1].text


@streamed_or_not
def test_openai_sdk_completes_a_tool_loop_on_chat(gpt, streamed):
    tools = [{"type": "function", "function": CHAT_TOOLS[0]["function"] | {"strict": True}}]
    first = ask_chat(gpt, streamed, tools=tools).choices[0]
    (call,) = first.message.tool_calls
    assert (first.finish_reason, json.loads(call.function.arguments)) == ("tool_calls", ARGUMENTS)
    result = {"role": "tool", "tool_call_id": call.id, "content": "Rain"}
    second = ask_chat(gpt, streamed, tools=tools, messages=[*QUESTION, first.message, result])
    assert "simulated" in second.choices[0].message.content


@streamed_or_not
def test_openai_sdk_completes_a_tool_loop_on_stored_responses(gpt, streamed):
    first = ask_responses(gpt, streamed, tools=RESPONSES_TOOLS)
    reasoning, call = first.output
    assert (reasoning.type, json.loads(call.arguments)) == ("reasoning", ARGUMENTS)
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Rain"}
    second = ask_responses(gpt, streamed, input=[result], previous_response_id=first.id)
    assert "simulated" in second.output_text


@streamed_or_not
def test_custom_and_namespaced_calls_keep_their_kind(simulator, gpt, streamed):
    group = {"type": "namespace", "name": "sky", "description": "", "tools": RESPONSES_TOOLS}
    simulator.script(Call("run_sql", "get_weather"))
    reply = ask_responses(gpt, streamed, tools=[{"type": "custom", "name": "run_sql"}, group])
    assert [(item.type, item.namespace) for item in reply.output[1:]] == [
        ("custom_tool_call", None),
        ("function_call", "sky"),
    ]


@streamed_or_not
def test_parallel_calls_arrive_whole_even_for_unlisted_tools(simulator, claude, gpt, streamed):
    simulator.script(*[Call("one", "two", arguments={"text": "é" * 20}, text="On it.")] * 3)
    expected = [("one", {"text": "é" * 20}), ("two", {"text": "é" * 20})]
    _, text, *blocks = ask_claude(claude, streamed).content
    message = ask_chat(gpt, streamed).choices[0].message
    response = ask_responses(gpt, streamed)
    assert text.text == message.content == response.output_text == "On it."
    assert [(block.name, block.input) for block in blocks] == expected
    for calls in ([call.function for call in message.tool_calls], response.output[2:]):
        assert [(call.name, json.loads(call.arguments)) for call in calls] == expected


@streamed_or_not
def test_anthropic_input_tokens_exclude_the_cache(simulator, claude, streamed):
    simulator.script(Say("Hi", usage=USAGE))
    usage = ask_claude(claude, streamed).usage
    assert (usage.input_tokens, usage.output_tokens) == (10, 40)
    assert (usage.cache_read_input_tokens, usage.cache_creation_input_tokens) == (200, 3000)


@streamed_or_not
def test_openai_input_tokens_include_the_cache(simulator, gpt, streamed):
    simulator.script(Say("Hi", usage=USAGE), Say("Hi", usage=USAGE))
    chat, responses = ask_chat(gpt, streamed).usage, ask_responses(gpt, streamed).usage
    assert chat.prompt_tokens == responses.input_tokens == 3210
    assert chat.completion_tokens == responses.output_tokens == 40
    for details in (chat.prompt_tokens_details, responses.input_tokens_details):
        assert (details.cached_tokens, details.cache_write_tokens) == (200, 3000)


@pytest.mark.parametrize(
    ("status", "kind"), [(429, "rate_limit_error"), (500, "api_error"), (529, "overloaded_error")]
)
def test_anthropic_failures_have_their_error_type(simulator, claude, status, kind):
    simulator.script(Fail(status, retry_after=7))
    with pytest.raises(anthropic.APIStatusError) as raised:
        ask_claude(claude, False)
    assert (raised.value.status_code, raised.value.type) == (status, kind)
    assert raised.value.response.headers["retry-after"] == "7"


@pytest.mark.parametrize(
    ("status", "code"), [(429, "rate_limit_exceeded"), (503, "server_is_overloaded")]
)
def test_openai_failures_have_their_error_code(simulator, gpt, status, code):
    simulator.script(Fail(status))
    with pytest.raises(openai.APIStatusError) as raised:
        ask_chat(gpt, False)
    assert (raised.value.status_code, raised.value.code) == (status, code)


def test_errors_inside_a_stream_reach_the_caller(simulator, claude, gpt):
    simulator.script(*[Say("one two three", error_after=2)] * 3)
    with pytest.raises(anthropic.APIError, match="Simulated overload"):
        ask_claude(claude, True)
    with pytest.raises(openai.APIError, match="Simulated server error"):
        ask_chat(gpt, True)
    events = list(gpt.responses.create(model="gpt-6-luna", input="Hi", stream=True))
    assert [event.type for event in events] == ["response.created", "response.in_progress", "error"]


def test_models_are_listed_in_each_providers_shape(claude, gpt):
    assert "claude-opus-5-6" in [model.id for model in claude.models.list()]
    assert "gpt-6-luna" in [model.id for model in gpt.models.list()]
    assert claude.models.retrieve("claude-opus-5").type == "model"
    with pytest.raises(openai.NotFoundError):
        gpt.models.retrieve("claude-opus-5")


def test_counted_tokens_match_the_billed_prompt(claude):
    prompt = {"model": "claude-opus-5", "messages": QUESTION, "tools": CLAUDE_TOOLS}
    counted = claude.messages.count_tokens(**prompt).input_tokens
    assert counted == ask_claude(claude, False, **prompt).usage.input_tokens


def test_embeddings_put_texts_with_shared_words_closer(gpt):
    # The SDK asks for base64, which its own strict validation does not expect.
    lenient = gpt.copy(_extra_kwargs={"_strict_response_validation": False})
    texts = ["refund the invoice", "invoice refunds", "weather in Oslo"]
    reply = lenient.embeddings.create(model="text-embedding-3-small", input=texts)
    first, *others = [item.embedding for item in reply.data]
    similarity = [sum(a * b for a, b in zip(first, other, strict=True)) for other in others]
    assert similarity == pytest.approx([1, 0])


@streamed_or_not
@pytest.mark.parametrize("api", ["messages", "chat", "responses"])
def test_langchain_completes_a_tool_loop(served, api, streamed):
    options = {"api_key": "unused", "streaming": streamed, "max_retries": 0}
    if api == "messages":
        model = ChatAnthropic(model="claude-opus-5-6", base_url=served.url, **options)
    else:
        options |= {"base_url": f"{served.url}/v1", "use_responses_api": api == "responses"}
        model = ChatOpenAI(model="gpt-5.4", **options)
    model = model.bind_tools(CHAT_TOOLS)
    history = [HumanMessage("What is the weather in Oslo?")]
    first = model.invoke(history)
    (call,) = first.tool_calls
    assert (call["name"], call["args"]) == ("get_weather", ARGUMENTS)
    second = model.invoke([*history, first, ToolMessage("Rain", tool_call_id=call["id"])])
    assert "simulated" in second.text
