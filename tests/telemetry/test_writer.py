import sqlite3
from contextlib import closing

import pytest
from django.db import OperationalError
from msgspec.structs import replace

from levers.core.events import CallEvent
from runtime.simulator import Say
from telemetry.models import Call
from telemetry.sink import store_events
from telemetry.writer import drain
from tests import shop


@pytest.fixture
def event(traffic):
    traffic.send("chat", shop.body("chat", "hi"))
    return next(event for event in traffic.events if isinstance(event, CallEvent))


def test_one_bad_event_is_set_aside_and_the_rest_are_stored(traffic, event):
    for number, duration in enumerate([1, 1, -1, 1]):
        traffic.outbox.append([replace(event, call_id=str(number), duration_ms=duration)])
    drain(traffic.outbox, store_events)
    assert set(Call.objects.values_list("pk", flat=True)) == {event.call_id, "0", "1", "3"}
    assert traffic.outbox.counts() == {"waiting": 0, "rejected": 1}


def test_what_is_set_aside_holds_no_text(traffic, tmp_path):
    traffic.send("chat", shop.body("chat", "zebra"), Say("zebra"))
    traffic.outbox.append(traffic.events)
    drain(traffic.outbox, lambda events: 1 / 0)
    with closing(sqlite3.connect(tmp_path / "o.db")) as db:
        [(kept, cause)] = db.execute("SELECT events, cause FROM rejected").fetchall()
    assert (b"gpt-5.4" in kept, b"zebra" in kept, cause) == (True, False, "ZeroDivisionError")


def test_events_wait_while_the_database_is_away(traffic, event):
    def away(events):
        raise OperationalError

    traffic.outbox.append([event])
    with pytest.raises(OperationalError):
        drain(traffic.outbox, away)
    assert traffic.outbox.counts() == {"waiting": 1, "rejected": 0}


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
