"""Over random compositions and conversations, the line that the product never crosses."""

import json
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.ledger.file_store import FileStore
from runtime.simulator import Call, Say
from symfonic_levers import MultiProviderRouter, TurnError
from tests import shop
from tests.paths import GatewayPath, RuntimePath, StoppedError, simulated

ADAPTIVE = {"type": "adaptive"}
MODELS = [
    ("messages", "claude-sonnet-4-6", None),
    ("messages", "claude-opus-4-6", shop.THINKING),
    ("messages", "claude-opus-4-6", ADAPTIVE),
    ("messages", "claude-opus-5", None),
    ("messages", "claude-haiku-5-5", None),
    ("messages", "claude-opus-5-5", ADAPTIVE),
    ("messages", "claude-opus-5-6", None),
    ("chat", "gpt-5.4", None),
    ("responses", "gpt-6-luna", None),
]
WORDS = ["order", "refund", "restart", "run", "invoice", "service", "query"]
MESSAGES = [
    *(shop.QUESTION, shop.REFUND, shop.RESTART, shop.WEATHER, "hello", "Yes, do it"),
    *("Run the query on my invoice", "Refund the service and restart it", "请取消我的订单"),
]

tools = st.sampled_from(shop.TOOLS)
modes = st.sampled_from(["off", "observe", "enforce", "enforce"])
keywords = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3)
capabilities = st.fixed_dictionaries(
    {"mode": modes, "keywords": keywords, "tools": st.lists(tools, max_size=6)}
)


@st.composite
def procedures(draw):
    """Each needs only tools that come later in one order, so there is no cycle."""
    order = draw(st.permutations(shop.TOOLS))
    return [
        {
            "id": f"p{number}",
            "action_tool": order[position],
            "preconditions": draw(st.lists(st.sampled_from([*order[position + 1 :], "Be calm"]))),
        }
        for number, position in enumerate(draw(st.lists(st.integers(0, 8), max_size=5)))
    ]


compositions = st.fixed_dictionaries(
    {
        "procedural_force_tool_choice": st.sampled_from(["off", "soft", "soft", "hard"]),
        "tool_routing_mode": modes,
        "intent_filter_mode": modes,
        "scope_filter_mode": modes,
        "tool_delivery": st.sampled_from(["auto", "filter", "grow", "defer", "restrict"]),
        "scope": st.just(shop.SCOPE),
        "lazy_tooling": st.booleans(),
        "always_include_tools": st.lists(tools, max_size=2),
        "tool_trigger_keywords": st.just(shop.KEYWORDS)
        | st.dictionaries(tools, keywords)
        | st.fixed_dictionaries(dict.fromkeys(shop.TOOLS, keywords)),
        "procedures": st.just(shop.SETTINGS["procedures"]) | procedures(),
        "capabilities": st.dictionaries(st.sampled_from("abc"), capabilities),
        "manifest_cache_position": st.sampled_from(["volatile", "cached"]),
        "procedural_render_preflight_in_l1": st.booleans(),
    }
)
# A turn is a message, and the tools that the model calls in each of its replies.
turns = st.tuples(
    st.sampled_from(MESSAGES), st.lists(st.lists(tools, min_size=1, max_size=2), max_size=2)
)
seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def play(path, message, replies):
    """Returns the arguments that the model was scripted to write."""
    written = [{"id": f"é{len(path.requests)}-{n}", "query": "refund"} for n in range(len(replies))]
    steps = [Call(*names, arguments=own) for names, own in zip(replies, written, strict=True)]
    with suppress(StoppedError):
        path.turn(message, *steps, Say("Shall I go on?"))
    path.simulator.forget_script()
    return written


@seeded
@given(st.sampled_from(MODELS), st.lists(st.tuples(compositions, turns), min_size=1, max_size=4))
def test_the_gateway_changes_only_tools_and_is_never_rejected(model, story):
    with tempfile.TemporaryDirectory() as folder, closing(FileStore(Path(folder) / "l")) as ledger:
        path = GatewayPath(ledger, *model)
        for composition, (message, replies) in story:
            path.publish(**composition)
            play(path, message, replies)

    def but_for_tools(body):
        fields = {k: v for k, v in json.loads(body).items() if k not in ("tools", "tool_choice")}
        history = "input" if "input" in fields else "messages"
        own = [item for item in fields[history] if item.get("role") not in ("system", "developer")]
        return fields | {history: own}

    asked = iter(map(but_for_tools, path.bodies))
    for request in path.requests:
        assert request.status == 200
        assert but_for_tools(request.body) in asked  # In order, and skipping those not sent.
        for tool in request.json.get("tools", ()):
            tool.pop("defer_loading", None)
            assert tool in shop.tools(path.wire)


def router(simulator):
    routes = {"gpt-5": simulated("chat", simulator), "gpt-6": simulated("responses", simulator)}
    return MultiProviderRouter(simulated("messages", simulator), routes)


def walk(value):
    yield value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from walk(child)


@seeded
@given(
    st.sampled_from(MODELS),
    st.sampled_from(MODELS),
    compositions,
    st.lists(turns, min_size=1, max_size=4),
)
def test_the_runtime_writes_no_arguments_alters_no_thinking_and_is_never_rejected(
    default, action, composition, story
):
    roles = {"action": {"model_name": action[1], "thinking": action[2]}}
    path, written = RuntimePath(*default, provider=router, role_models=roles, **composition), []
    for message, replies in story:
        try:
            written += play(path, message, replies)
        except TurnError as error:
            raise AssertionError(error) from error

    assert all(arguments in written for arguments in path.arguments)
    replayed = []
    for request in path.requests:
        assert request.status == 200
        assert (request.json["model"], request.json.get("thinking")) in (default[1:], action[1:])
        assert not request.json.keys() & {"reasoning", "reasoning_effort", "output_config"}
        parts = [part for part in walk(request.json) if isinstance(part, dict)]
        for part in parts:
            if part.get("type") == "tool_use":
                assert part["input"] in written
            elif "arguments" in part:
                assert json.loads(part["arguments"]) in written
        if request.path == "/v1/messages":
            # The simulator refuses an altered block; this shows that none was dropped either.
            thoughts = [part for part in parts if part.get("type") == "thinking"]
            assert thoughts[: len(replayed)] == replayed
            replayed = thoughts
