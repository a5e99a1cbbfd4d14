import threading
from unittest.mock import patch

import pytest
from django import db
from django.db.models import Sum
from msgspec.structs import replace

from levers.core.events import CallEvent
from levers.publishing import publish
from runtime import simulator
from runtime.simulator import Say
from telemetry.models import Call, UsageRollup
from telemetry.outbox import encode_events
from telemetry.removal import remove_rows
from telemetry.sink import store_events
from telemetry.writer import drain, run
from tests import shop
from tests.end_to_end.waiting import until
from tests.people import OPS


@pytest.fixture
def event(traffic):
    traffic.send("chat", shop.body("chat", "hi"))
    return next(event for event in traffic.events if isinstance(event, CallEvent))


def counts(outbox):
    return outbox.backlog().waiting, outbox.backlog().rejected


def test_one_bad_event_is_set_aside_and_the_rest_are_stored_even_of_its_own_call(traffic, event):
    calls = [replace(event, call_id=str(n), duration_ms=ms) for n, ms in enumerate([1, 1, -1, 1])]
    traffic.outbox.append(calls[:1])
    traffic.outbox.append(calls[1:])
    drain(traffic.outbox, store_events)
    assert set(Call.objects.values_list("pk", flat=True)) == {event.call_id, "0", "1", "3"}
    assert counts(traffic.outbox) == (0, 1)


def test_calls_that_go_while_the_writer_is_dead_are_not_billed_again(tenant, traffic, event):
    def die(row_id):
        raise SystemExit

    outbox = traffic.outbox
    outbox.append([replace(event, call_id="stored")])
    with patch.object(outbox, "remove_through", die), pytest.raises(SystemExit):
        drain(outbox, store_events)
    assert remove_rows(tenant.calls.all()) == 2
    outbox.append([replace(event, call_id="later")])
    drain(outbox, store_events)
    assert (tenant.calls.get().pk, counts(outbox)) == ("later", (0, 0))
    assert UsageRollup.objects.filter(grain="day").aggregate(n=Sum("calls")) == {"n": 3}


def test_what_is_set_aside_holds_no_text_and_is_stored_once_it_can_be(tenant, traffic):
    traffic.send("chat", shop.body("chat", "zebra"), Say("zebra"))
    tenant.calls.all().delete()
    traffic.outbox.append(traffic.events)
    drain(traffic.outbox, lambda events: 1 / 0)
    kept = b"".join(traffic.outbox.rejected())
    assert (b"gpt-5.4" in kept, b"zebra" in kept) == (True, False)
    stop = threading.Event()
    stop.set()
    run(traffic.outbox, store_events, stop)
    assert (tenant.calls.count(), counts(traffic.outbox)) == (1, (0, 0))


@pytest.mark.parametrize("error", [db.OperationalError, db.InternalError, db.DatabaseError])
def test_events_wait_while_the_database_is_away_read_only_or_damaged(traffic, event, error):
    def away(events):
        raise error

    traffic.outbox.append([event])
    with pytest.raises(error):
        drain(traffic.outbox, away)
    assert counts(traffic.outbox) == (1, 0)


def test_a_turn_whose_calls_arrive_out_of_order_is_stored_whole(tenant, traffic):
    """As when two instances have served it, and the first one's writer was held up."""
    forcing = tenant.live.composition.changed(procedural_force_tool_choice="soft")
    publish(tenant, forcing, OPS, None)
    rows, history = [], [shop.user(shop.REFUND)]
    traffic.outbox.append = rows.append
    for tool in ("verify_identity", "bash"):
        reply = traffic.send("chat", shop.body("chat", history), simulator.Call(tool))
        message = reply["choices"][0]["message"]
        result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "ok"}
        history += [message, result]
    for events in reversed(rows):
        store_events(events)
    turn = tenant.turns.get()
    assert (turn.called, turn.missed) == (["verify_identity", "bash"], ["bash"])
    by_procedure = UsageRollup.objects.filter(grain="hour", calls__gt=0)
    assert list(by_procedure.values_list("procedure", "calls")) == [("p", 2)]


def test_events_of_a_deleted_tenant_are_dropped(tenant, traffic, event):
    tenant.delete()
    assert store_events(traffic.events) == 0
    assert not Call.objects.exists()


def test_traffic_fills_the_catalogue(tenant, event):
    tools = list(tenant.catalogue.all())
    assert [tool.name for tool in tools] == shop.TOOLS
    assert (tools[0].description, tools[0].parameters["type"]) == ("Does one thing.", "object")


def test_nul_characters_do_not_cost_a_call_its_record(tenant, traffic):
    tool = shop.tool("messages", "t", "a\0") | {"input_schema": {"type": "object", "title": "b\0"}}
    traffic.send("messages", shop.body("messages", "c\0", tools=[tool]), Say("d\0"))
    stored = tenant.catalogue.get()
    assert (stored.description, stored.parameters["title"]) == ("a␀", "b␀")


def test_an_outbox_that_cannot_be_written_holds_what_fits_and_catches_up(
    traffic, event, monkeypatch
):
    outbox, before = traffic.outbox, traffic.outbox.backlog().unrecorded
    monkeypatch.setattr("telemetry.outbox.MOST_HELD_BYTES", len(encode_events([event])) * 2)
    outbox.db.execute("PRAGMA query_only=ON")
    outbox.append([event])
    outbox.append([event])
    with pytest.raises(OverflowError):
        outbox.append([event])
    assert (outbox.works, outbox.backlog().unrecorded - before) == (False, 2)
    outbox.db.execute("PRAGMA query_only=OFF")
    until(lambda: outbox.backlog().unrecorded == before)
    assert (outbox.works, counts(outbox)) == (True, (2, 0))
