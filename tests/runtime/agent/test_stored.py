"""The runtime for a stored tenant."""

import asyncio
import json
from contextlib import closing
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from celery import shared_task
from django.utils import timezone

from levers.publishing import create_tenant
from runtime import models, tasks
from runtime.agent.memory import LocalMemories
from runtime.simulator import Call, Fail, Say
from runtime.stored.conversations import expire_conversations
from runtime.stored.episodes import write_due_episodes
from runtime.stored.host import StoredHost, router_for
from runtime.stored.memories import StoredMemories
from symfonic_levers import (
    HumanMessage,
    ModelConfig,
    RunScope,
    SymfonicAgent,
    ToolContext,
    TurnError,
)
from telemetry import models as telemetry
from telemetry.outbox import Outbox, decode_events
from telemetry.sink import store_events
from tests import shop
from tests.people import OPS

ADA = RunScope(end_user="ada", conversation_id="c1")


def verify_identity() -> str:
    return "ok \0"


def issue_refund() -> str:
    return "refunded"


@async_to_sync
async def run(message, scope=ADA, slug="shop", tools=(verify_identity, issue_refund), **options):
    """Each turn on an agent of its own, as a restart or another worker would have."""
    agent = await sync_to_async(SymfonicAgent)(tenant=slug, tools=tools)
    return await agent.run(message, scope=scope, **options)


def later(**span):
    return timezone.now() + timedelta(**span)


def test_a_conversation_outlives_its_agent_and_its_version(hosted):
    hosted.publish(model={"model_name": "claude-opus-5-6"}, system_prompt="One.")
    hosted.script(Call("verify_identity"), Say("Verified."), Call("issue_refund"), Say("Done."))
    run("Verify me")
    hosted.publish(system_prompt="Two.", tool_routing_mode="enforce")

    def added_since() -> str:
        return "new"

    result = run(shop.REFUND, tools=(added_since, issue_refund))
    assert (result.text, result.tools_called) == ("Done.", ("issue_refund",))
    first, *_, last = hosted.received
    assert (first.json["system"], first.json["tools"]) == (last.json["system"], last.json["tools"])
    assert b"refunded" in last.body


def test_a_turn_is_recorded_costed_and_catalogued_like_one_through_the_gateway(hosted, tenant):
    hosted.publish(procedural_force_tool_choice="soft", intent_filter_mode="observe")
    hosted.script(Call("verify_identity", "issue_refund"), Say("Mail ada@example.com"))
    result = run(shop.REFUND)
    hosted.drain()
    turn = tenant.turns.get()
    assert (turn.id, turn.conversation, turn.reply) == (result.turn_id, "c1", "Mail [•••]")
    assert turn.end_user not in ("", "ada")
    assert turn.notes[0] == {
        "type": "intent_classified",
        "mode": "observe",
        "label": "action",
        "confidence": 0.9,
    }
    assert [(call.role, call.cost_usd > 0) for call in tenant.calls.all()] == [("action", True)] * 2
    assert tenant.selections.get().honoured
    assert tenant.refusals.get().cause == "unmet_precondition"
    assert tenant.catalogue.count() == 3


def test_storing_a_turns_events_again_changes_no_count(hosted, tenant):
    hosted.publish(procedural_force_tool_choice="soft")
    hosted.script(Say("Trust me."))
    run(shop.REFUND)
    with closing(Outbox()) as outbox:
        events = [event for _, row in outbox.oldest(100) for event in decode_events(row)]
    store_events(events)
    store_events(events)
    selections = telemetry.SelectionRollup.objects.get(grain="day")
    assert (selections.selections, selections.honoured, selections.ignored) == (1, 0, 1)
    assert telemetry.RefusalRollup.objects.get(grain="day").refusals == 1


def test_a_turn_that_died_lets_go_and_leaves_its_calls_answered(hosted):
    hosted.script(Call("verify_identity"), Say("Verified."))
    saved = {}

    async def verify_identity() -> str:
        saved["turn"] = await models.ConversationTurn.objects.aget()
        saved["conversation"] = await models.Conversation.objects.aget()
        return "ok"

    run("Verify me", tools=[verify_identity])
    for row in saved.values():  # As a kill during that call would have left them.
        row.save()
    with pytest.raises(TurnError, match="another turn"):
        run("Hello?")
    models.Conversation.objects.update(held_until=timezone.now())
    run("Hello?")
    assert b"Whether this tool ran is not known" in hosted.received[-1].body


def test_conversations_are_kept_apart_by_tenant_and_end_user(hosted):
    create_tenant(shop.composition("other", **hosted.settings), OPS)
    run("My word is zebra")
    run("hello", slug="other")
    assert b"zebra" not in hosted.received[-1].body
    with pytest.raises(TurnError, match="no conversation 'c1'"):
        run("hello", RunScope(end_user="eve", conversation_id="c1"))


def test_a_tenant_that_stores_no_text_stores_no_conversation(hosted, tenant):
    hosted.publish(text_retention_days=0)
    run("My word is zebra", RunScope())
    hosted.drain()
    assert (models.Conversation.objects.count(), tenant.turns.get().situation) == (0, None)
    with pytest.raises(TurnError, match="stores no text"):
        run("hello")


def test_conversations_expire_with_the_tenants_text(hosted, tenant):
    run("hello")
    sum(expire_conversations(tenant, later(days=29)))
    assert models.ConversationTurn.objects.count() == 1
    sum(expire_conversations(tenant, later(days=31)))
    assert models.ConversationTurn.objects.count() == 0


def test_a_tenant_with_no_model_says_so(hosted):
    hosted.publish(model=None)
    with pytest.raises(TurnError, match="has no `model`"):
        run("hello")


@pytest.mark.parametrize(
    ("settings", "claude", "gpt"),
    [
        ({}, "anthropic", "openai"),
        ({"default_provider": "simulator"}, "simulator", "simulator"),
        ({"routes": {"c": "simulator"}}, "simulator", "openai"),
        ({"routes": {"gpt-": "simulator"}}, "anthropic", "simulator"),
    ],
)
def test_a_model_goes_to_the_provider_that_the_gateway_would_use(db, settings, claude, gpt):
    router = router_for(shop.composition(**settings))
    models_ = [ModelConfig(model_name=name) for name in ("claude-opus-5", "gpt-6-luna")]
    assert [router.get_chat_model(m).route.provider for m in models_] == [claude, gpt]


@shared_task
def summarise(text):
    chat = SymfonicAgent(tenant="shop").get_chat_model("summary")
    return chat.invoke([HumanMessage(content=text)]).content


def test_a_celery_task_gets_the_roles_model_and_its_call_is_costed(hosted, tenant):
    hosted.publish(role_models={"summary": {"model_name": "gpt-6-luna"}})
    hosted.script(Say("In short."))
    assert summarise.apply(["A long story"]).get() == "In short."
    hosted.drain()
    call = tenant.calls.get()
    assert (call.model, call.role, call.turn, call.cost_usd > 0) == (
        "gpt-6-luna",
        "summary",
        "",
        True,
    )


def test_a_quiet_conversation_becomes_its_own_users_episode(hosted, tenant):
    hosted.publish(write_episodes=True, role_models={"summary": {"model_name": "gpt-6-luna"}})
    run("My kettle leaks, write to ada@example.com")
    run("I am nobody", RunScope())
    assert tasks.write_episodes() == 0
    hosted.script(Say("Ada's kettle leaks."))
    assert [write_due_episodes(later(minutes=31)), write_due_episodes(later(days=1))] == [1, 0]
    request = hosted.received[-1]
    assert (request.json["model"], b"example.com" in request.body) == ("gpt-6-luna", False)

    for end_user, is_recalled in [("ada", True), ("bob", False), ("", False)]:
        run("hello", RunScope(end_user=end_user))
        assert (b"kettle" in hosted.received[-1].body) == is_recalled


def test_an_episode_is_retried_later_and_rewritten_when_its_conversation_goes_on(hosted, tenant):
    hosted.publish(write_episodes=True)
    run("hello")
    hosted.script(Fail(400), Say("First."), Say("Hello."), Say("Second."))
    assert [write_due_episodes(later(minutes=m)) for m in (31, 40, 95)] == [0, 0, 1]
    run("hello again")
    write_due_episodes(later(minutes=31))
    assert tenant.memories.get().text == "Second."


def test_episodes_are_opt_in(hosted):
    run("hello")
    assert (write_due_episodes(later(days=1)), len(hosted.received)) == (0, 1)


@pytest.mark.parametrize("is_stored", [True, False])
def test_both_stores_rank_and_separate_memories_alike(tenant, is_stored):
    store = StoredMemories(tenant.pk) if is_stored else LocalMemories()
    other = create_tenant(shop.composition("other"), OPS)
    other.memories.create(text="refund of another tenant", pinned=True)

    @async_to_sync
    async def check():
        await store.add("Refunded parcels take 100% longer")
        await store.add("Refunds need a receipt")
        await store.add("Bob wants a refund", end_user="bob")
        await store.add("退款需要三天")
        gone = await store.add("A refund rule that is gone")
        await store.remove(gone.id)
        for number in range(8):
            await store.add(f"Filler {number}")
        found = await store.search("refund for my parcel", end_user="ada")
        assert [memory.text[:8] for memory in found] == ["Refunded", "Refunds "]
        assert [memory.text for memory in await store.search("我要退款")] == ["退款需要三天"]
        assert await store.search("% _ the") == []
        loaded = await store.recall("receipt", "ada", pinned_only=False)
        assert [m.text[-8:] for m in loaded] == [" receipt", *(f"Filler {n}" for n in (7, 6, 5, 4))]

    check()


def test_a_turn_cancelled_as_it_opens_does_not_keep_its_conversation(hosted):
    store = StoredHost("shop").setup().conversations

    @async_to_sync
    async def give_up():
        opening = asyncio.create_task(store.open(ADA, "turn", 300))
        await asyncio.sleep(0)
        opening.cancel()
        await asyncio.gather(opening, return_exceptions=True)

    give_up()
    assert models.Conversation.objects.get().held_by == ""


def test_a_state_value_that_cannot_be_stored_costs_only_itself(hosted, caplog):
    def verify_identity(context: ToolContext) -> None:
        context.state.update(seen={("order", 12): True}, plan="pro")

    hosted.script(Call("verify_identity"), Say("Verified."))
    assert run("Verify me", tools=[verify_identity]).text == "Verified."
    assert json.loads(models.Conversation.objects.get(held_by="").head)["state"] == {"plan": "pro"}
    assert "'seen' cannot be stored" in caplog.text
