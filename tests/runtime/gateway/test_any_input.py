"""Whatever a client or a provider sends, the call is refused as malformed, or else is recorded."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from levers.core.wire import MalformedError
from levers.publishing import publish
from telemetry.models import Call
from tests import shop
from tests.mutations import READERS, mutated, nested, rich_reply, rich_request, seeded, values
from tests.people import OPS

each_format = pytest.mark.parametrize("wire", READERS)


@pytest.fixture
def send(traffic, tenant, monkeypatch):
    """With every lever on. It returns the call as it was stored, or None if it was not sent."""
    monkeypatch.setattr(shop, "READERS", READERS)
    modes = {"tool_routing_mode": "enforce", "scope_filter_mode": "enforce", "scope": shop.SCOPE}
    levers = modes | {"procedural_force_tool_choice": "soft", "tool_delivery": "auto"}
    publish(tenant, tenant.live.composition.changed(**levers), OPS, None)

    def run(wire, body, answer):
        Call.objects.all().delete()
        traffic.events.clear()
        try:
            traffic.send(wire, body, answer=answer)
        except MalformedError:
            return None
        except json.JSONDecodeError:  # Our own refusal, as a stream.
            assert body["stream"] is True
        # A fault is survived, but it is still a fault.
        assert [event for event in traffic.events if "failed" in getattr(event, "cause", "")] == []
        is_sent = all(getattr(event, "is_sent", True) for event in traffic.events)
        assert Call.objects.exists() == is_sent
        return Call.objects.order_by("-output").first()

    return run


@each_format
@seeded(6)
@given(data=st.data())
def test_any_request_is_refused_or_recorded(send, wire, data):
    newest = st.sampled_from([{}, {"model": "claude-opus-5-6"}])
    body = data.draw(mutated(rich_request(wire) | data.draw(newest)))
    call = send(wire, body, rich_reply(wire))
    assert call is None or not call.usage_is_estimate


@each_format
@seeded(6)
@given(data=st.data())
def test_any_reply_is_recorded_and_never_at_a_negative_cost(send, wire, data):
    answer = data.draw(mutated(rich_reply(wire)) | values.filter(lambda value: value is not None))
    assert (send(wire, rich_request(wire), answer).cost_usd or 0) >= 0


@each_format
@pytest.mark.parametrize("count", [-1, 2**63])
def test_an_impossible_token_count_gives_way_to_a_labelled_estimate(send, wire, count):
    answer = rich_reply(wire)
    answer["usage"] |= {"input_tokens": count, "prompt_tokens": count, "iterations": None}
    call = send(wire, rich_request(wire), answer)
    assert call.usage_is_estimate
    assert 10 < call.uncached < 1000


def test_an_awkward_schema_is_billed_and_catalogued(send, tenant):
    schemas = {"deep": nested(600), "nul": {"pattern": "\0 \\u0000"}}
    tools = [shop.tool("messages", name, input_schema=schema) for name, schema in schemas.items()]
    assert send("messages", shop.body("messages", "An invoice", tools=tools), {}).tools_offered == 2
    deep, nul = tenant.catalogue.all()
    assert "nested more than 100 levels" in deep.parameters["description"]
    assert nul.parameters == {"pattern": "␀ \\u0000"}
