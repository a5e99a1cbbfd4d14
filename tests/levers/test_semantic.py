"""A semantic map, with the real embedding model."""

import asyncio
import threading

import pytest

from levers import deciding, embeddings
from levers.catalogue import catalogue_toolset
from levers.core.decision import Situation
from levers.publishing import publish
from levers.tenants import get_tenant
from runtime.gateway.turns import widened
from runtime.simulator import Call
from telemetry.evidence import routing_totals
from telemetry.tasks import replay_tenant
from tests import history, shop
from tests.embedding_model import need_the_model
from tests.people import OPS


@pytest.fixture
def rules(load, learn):
    need_the_model()
    load(history.conversations(120))
    assert learn(semantic=True).recall >= 0.95
    return get_tenant("shop").live.rules


def decided(rules, text):
    return deciding.decide_now(rules, Situation(text), catalogue_toolset(get_tenant("shop")))


def test_it_understands_words_that_it_was_never_shown(rules):
    for text, tool in {"my package": "get_order", "a graph": "draw_chart"}.items():
        chances = decided(rules, f"{text} today").weighing.likely(0)
        assert max(chances, key=chances.get) == tool


def test_replay_waits_for_a_missing_model(rules, load, tmp_path, monkeypatch):
    tenant = get_tenant("shop")
    publish(tenant, tenant.live.composition.changed(always_include_tools=[]), OPS, None)
    with monkeypatch.context() as patch:
        patch.setenv(embeddings.VARIABLE, str(tmp_path))
        load([shop.transcript("late", "my parcel", "get_order")])
        assert replay_tenant(tenant.pk) == 0
    assert replay_tenant(tenant.pk) == 241


def test_text_beside_a_tool_result_widens_the_turn_by_its_terms(rules):
    results = shop.call_and_result("messages", "draw_chart")
    results[1]["content"].append({"type": "text", "text": "where is my parcel"})
    request = shop.read("messages", [shop.user("plot it"), *results])
    assert "get_order" in widened(("draw_chart",), request, get_tenant("shop").as_live)


def test_a_folder_serves_as_the_hub_does_and_another_model_does_not(rules, tmp_path, monkeypatch):
    expected = decided(rules, "my parcel").kept
    for folder, tail in (("same", b""), ("other", b" ")):
        (tmp_path / folder).mkdir()
        model = embeddings._find(embeddings.DEFAULT_MODEL, "onnx/model_quantized.onnx")
        (tmp_path / folder / "model.onnx").symlink_to(model.resolve())
        tokenizer = embeddings._find(embeddings.DEFAULT_MODEL, "tokenizer.json").read_bytes()
        (tmp_path / folder / "tokenizer.json").write_bytes(tokenizer + tail)
    monkeypatch.setenv(embeddings.VARIABLE, str(tmp_path / "same"))
    assert decided(rules, "my parcel").kept == expected != tuple(shop.TOOLS)
    monkeypatch.setenv(embeddings.VARIABLE, str(tmp_path / "other"))
    assert decided(rules, "my parcel").kept == tuple(shop.TOOLS)
    assert "Learn again" in deciding.meaning_of(rules, "hi").problem


def test_a_model_that_cannot_be_loaded_is_named(load, learn, tmp_path, monkeypatch):
    monkeypatch.setenv(embeddings.VARIABLE, str(tmp_path))
    load(history.conversations(120))
    assert embeddings.VARIABLE in learn(semantic=True).problem


def test_a_stuck_model_holds_up_neither_the_event_loop_nor_the_turn(rules, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(deciding, "embedder_for", lambda rules: released.wait() and None)

    async def wait_beside_other_work():
        waiting = asyncio.create_task(deciding.meaning_in_time(rules, "hi"))
        for _ in range(5):
            await asyncio.sleep(0)
        return waiting.done(), await waiting

    try:
        was_done, meaning = asyncio.run(wait_beside_other_work())
    finally:
        released.set()
    assert (was_done, meaning.vector) == (False, b"")
    assert "still loading" in meaning.problem


def test_a_turn_without_its_embedding_keeps_all_and_is_judged_by_replay(rules, traffic):
    tenant = get_tenant("shop")
    late = deciding.Meaning(problem="It was late.")
    traffic.send("chat", shop.body("chat", "my parcel"), Call("draw_chart"), meaning=late)
    assert tenant.refusals.get().cause == "no_embedding"
    assert routing_totals([tenant])[tenant.pk].missed_turns == 1
    publish(tenant, tenant.live.composition.changed(tool_routing_mode="enforce"), OPS, None)
    traffic.send("chat", shop.body("chat", "my parcel"), meaning=late)
    assert list(traffic.sent) == shop.TOOLS
