import json

import pytest

from levers.core.delivery import Obstacle, Rewrite, advance
from levers.core.providers import ProviderConfig
from levers.core.wire.writing import write
from runtime.gateway.delivering import needed_by, occasion_of
from tests import shop
from tests.shop import READERS, read

MARKER = {"type": "ephemeral"}
each_format = pytest.mark.parametrize("wire", shop.FORMATS)


def occasion(request):
    return occasion_of(request, ProviderConfig(name="p", kind="simulator"), {}, was_bound=False)


def filtered(request, kept):
    return write(
        request, advance(Rewrite("filter"), {*kept, *needed_by(request)}, occasion(request))[1]
    )


def sent(request, kept):
    return json.loads(filtered(request, kept).body)


@each_format
def test_only_tools_change_and_other_values_keep_their_exact_bytes(wire):
    odd = b'"future": {"n": 1.10, "big": 123456789012345678901234567890, "s": "\\u00e9"}'
    body = json.dumps(shop.body(wire, "hi")).encode()[:-1] + b", " + odd + b"}"
    result = filtered(READERS[wire].read_request(body), ["bash", "get_order"]).body
    assert odd.partition(b": ")[2] in result
    assert json.loads(result) == json.loads(body) | {
        "tools": shop.tools(wire, ["get_order", "bash"])
    }


@each_format
def test_keeping_every_tool_sends_the_callers_bytes(wire):
    request = read(wire)
    assert filtered(request, shop.TOOLS).body is request.body


@each_format
def test_an_empty_subset_takes_the_fields_that_need_tools_with_it(wire):
    choice = {"type": "auto"} if wire == "messages" else "auto"
    result = sent(read(wire, tool_choice=choice, parallel_tool_calls=True), [])
    assert result.keys().isdisjoint({"tools", "tool_choice", "parallel_tool_calls"})


@each_format
@pytest.mark.parametrize(("past", "listed"), [("bash", ["bash"]), ("retired", shop.TOOLS)])
def test_an_empty_subset_after_tool_calls_lists_tools_but_forbids_calling(wire, past, listed):
    history = [shop.user("run"), *shop.call_and_result(wire, past), shop.user("why?")]
    result = sent(read(wire, history), [])
    assert shop.names(result["tools"]) == listed
    assert result["tool_choice"] in ("none", {"type": "none"})


@pytest.mark.parametrize(
    ("wire", "expected"),
    [("messages", ["get_order", "bash"]), ("chat", ["get_order"]), ("responses", ["get_order"])],
)
def test_a_tool_called_in_an_earlier_turn_stays_only_where_its_absence_could_fail(wire, expected):
    history = [shop.user("run"), *shop.call_and_result(wire, "bash"), shop.user("order")]
    assert shop.names(sent(read(wire, history), ["get_order"])["tools"]) == expected


@each_format
def test_a_tool_called_in_this_turn_stays(wire):
    history = [shop.user("order"), *shop.call_and_result(wire, "bash")]
    assert shop.names(sent(read(wire, history), ["get_order"])["tools"]) == ["get_order", "bash"]


@pytest.mark.parametrize(
    ("wire", "choice"),
    [
        ("messages", {"type": "tool", "name": "bash"}),
        ("chat", {"type": "function", "function": {"name": "bash"}}),
        ("responses", {"type": "function", "name": "bash"}),
        (
            "chat",
            {
                "type": "allowed_tools",
                "allowed_tools": {
                    "mode": "auto",
                    "tools": [{"type": "function", "function": {"name": "bash"}}],
                },
            },
        ),
        (
            "responses",
            {
                "type": "allowed_tools",
                "mode": "auto",
                "tools": [{"type": "function", "name": "bash"}],
            },
        ),
    ],
)
def test_the_callers_choice_and_its_tool_stay(wire, choice):
    result = sent(read(wire, tool_choice=choice), [])
    assert (shop.names(result["tools"]), result["tool_choice"]) == (["bash"], choice)


@each_format
def test_a_demand_for_some_call_is_never_left_without_tools(wire):
    request = read(wire, tool_choice={"type": "any"} if wire == "messages" else "required")
    assert filtered(request, []).body is request.body


@pytest.mark.parametrize(
    "block",
    [
        {"type": "tool_result", "content": [{"type": "tool_reference", "tool_name": "bash"}]},
        {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "bash"}},
    ],
)
def test_a_tool_that_the_history_refers_to_stays(block):
    request = read("messages", [shop.user([block]), shop.user("order")])
    assert shop.names(sent(request, ["get_order"])["tools"]) == ["get_order", "bash"]


@pytest.mark.parametrize(
    ("marked", "kept", "expected"),
    [("d", "ab", "b"), ("b", "acd", "a"), ("a", "cd", "c"), ("bd", "ac", "ac"), ("cd", "ac", "c")],
)
def test_a_dropped_tools_cache_breakpoint_moves_to_a_kept_one(marked, kept, expected):
    tools = [
        shop.tool("messages", name, **({"cache_control": MARKER} if name in marked else {}))
        for name in "abcd"
    ]
    result = sent(read("messages", tools=tools), kept)["tools"]
    assert [tool["name"] for tool in result if tool.get("cache_control") == MARKER] == list(
        expected
    )


def test_a_breakpoint_never_lands_on_a_deferred_tool_nor_are_only_deferred_tools_left():
    tools = [
        shop.tool("messages", "a"),
        shop.tool("messages", "b", defer_loading=True),
        shop.tool("messages", "c", cache_control=MARKER),
    ]
    request = read("messages", tools=tools)
    assert sent(request, "ab")["tools"] == [tools[0] | {"cache_control": MARKER}, tools[1]]
    assert filtered(request, "b").obstacle is Obstacle.ONLY_DEFERRED


@pytest.mark.parametrize(
    ("wire", "fields", "expected"),
    [
        ("messages", {"model": "claude-opus-4-6"}, None),
        ("messages", {"model": "claude-opus-5-6"}, Obstacle.BOUND_THINKING),
        ("messages", {"model": "claude-next"}, Obstacle.UNKNOWN_MODEL),
        ("messages", {"thread": {"type": "create"}}, Obstacle.THREAD),
        ("messages", {"fallbacks": [{"model": "claude-opus-5-6"}]}, Obstacle.BOUND_THINKING),
        ("messages", {"fallbacks": "default"}, Obstacle.UNKNOWN_MODEL),
        ("chat", {"model": "llama-9"}, None),
        ("chat", {"model": "anthropic/Claude-Opus-5.6"}, Obstacle.UNKNOWN_MODEL),
    ],
)
def test_filtering_is_ruled_out_wherever_it_could_be_rejected(wire, fields, expected):
    request = read(wire, **fields)
    assert occasion(request).abilities.obstacle is expected


@pytest.mark.parametrize("choice", ["auto", {"type": "function", "name": "extra"}])
def test_tools_defined_outside_the_list_keep_their_choice(choice):
    added = {
        "type": "additional_tools",
        "role": "developer",
        "tools": shop.tools("responses", ["extra"]),
    }
    request = read("responses", [added, shop.user("hi")], tool_choice=choice)
    assert filtered(request, []).body is request.body
