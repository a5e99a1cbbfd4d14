"""Guarded rollouts, on conversations that go through the gateway's pipeline."""

import json
import random
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count

import pytest
from django.utils import timezone

from levers.core.changes import ConflictError
from levers.models import Rollout
from levers.publishing import create_tenant, publish, switch
from levers.tenants import get_tenant
from runtime.simulator import Call, Fail, Say, Simulator, Tokens
from telemetry import alerts, rollouts, tasks
from tests import shop
from tests.people import OPS

ids = count()


@pytest.fixture
def converse(traffic):
    def run(how_many, *, is_holdout, step=None):
        """One call in each of that many conversations of one arm."""
        live = get_tenant("shop").as_live
        names = (f"c{n}" for n in ids if live.holds_out(f"c{n}") == is_holdout)
        for _ in range(how_many):
            traffic.now = time.time()
            body = shop.body("chat", shop.RESTART)
            traffic.send("chat", body, step or Call("restart_service"), conversation_id=next(names))

    return run


@pytest.fixture
def proven(tenant, load, monkeypatch):
    monkeypatch.setattr(rollouts, "CONVERSATIONS_PER_STAGE", 3)
    load([shop.transcript(n, shop.RESTART, "restart_service") for n in range(200)])


def state():
    tenant = get_tenant("shop")
    return tenant.live.composition.tool_routing_mode, tenant.as_live.enforced_share


@pytest.mark.parametrize("share", Rollout.STAGES)
def test_the_share_is_of_conversations_and_a_later_stage_keeps_the_enforced_ones(tenant, share):
    rollouts.start(tenant, OPS)
    first = get_tenant("shop").as_live
    Rollout.objects.update(share=share)
    live = get_tenant("shop").as_live
    enforced = {n for n in range(4000) if not live.holds_out(str(n))}
    assert len(enforced) / 4000 == pytest.approx(share, abs=0.02)
    assert enforced >= {n for n in range(4000) if not first.holds_out(str(n))}


def test_a_holdout_gets_every_tool_and_is_evidence_but_is_still_forced(tenant, traffic, converse):
    switch(tenant, OPS, procedural_force_tool_choice="soft")
    rollouts.start(tenant, OPS)
    converse(1, is_holdout=False)
    assert len(traffic.sent) == 3
    converse(1, is_holdout=True)
    assert traffic.sent == shop.TOOLS
    turns = tenant.turns.order_by("at").values_list("is_holdout", "counts_for_recall")
    assert list(turns) == [(False, False), (True, True)]
    held_out = tenant.turns.get(is_holdout=True).conversation
    traffic.send("chat", shop.body("chat", shop.REFUND), conversation_id=held_out)
    assert tenant.selections.count() == 1


def test_it_advances_on_evidence_and_keeps_a_holdout_at_the_end(tenant, proven, converse):
    rollouts.start(tenant, OPS)
    shares = []
    for _ in range(3):
        converse(3, is_holdout=False)
        tasks.watch()
        shares.append(state()[1])
        converse(3, is_holdout=True)
        tasks.watch()
    assert (shares, state()) == ([0.1, 0.5, 0.95], ("enforce", 0.95))


def test_it_does_not_advance_while_recall_is_unproven(tenant, converse, monkeypatch):
    monkeypatch.setattr(rollouts, "CONVERSATIONS_PER_STAGE", 3)
    rollouts.start(tenant, OPS)
    converse(3, is_holdout=False)
    converse(3, is_holdout=True)
    tasks.watch()
    assert state() == ("enforce", 0.1)


def test_it_waits_for_approval_if_asked_to_and_one_approval_is_one_step(tenant, proven, converse):
    rollouts.start(tenant, OPS, needs_approval=True)
    converse(3, is_holdout=False)
    converse(3, is_holdout=True)
    tasks.watch()
    tasks.watch()
    assert (state()[1], tenant.audit.filter(action="rollout awaits approval").count()) == (0.1, 1)
    rollouts.advance(tenant, OPS, 0.1)
    with pytest.raises(ConflictError):
        rollouts.advance(tenant, OPS, 0.1)
    assert state()[1] == 0.5


@pytest.fixture
def webhook(settings):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.received = 200, received
        settings.LEVERS_ALERT_URLS = [f"json://127.0.0.1:{server.server_port}/"]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


DEAR = Call("restart_service", usage=Tokens(uncached=5000))


@pytest.mark.parametrize(
    ("enforced", "holdout", "cause"),
    [
        (None, Call("bash"), "Holdout recall fell"),
        (Fail(500), None, "failed more often"),
        (DEAR, None, "cost more than the holdout"),
    ],
)
def test_it_returns_to_observe_by_itself_with_an_audit_entry_and_an_alert(
    tenant, converse, webhook, enforced, holdout, cause
):
    rollouts.start(tenant, OPS)
    converse(30, is_holdout=False, step=enforced)
    converse(30, is_holdout=True, step=holdout)
    tasks.watch()
    tasks.watch()
    assert state() == ("observe", 1)
    entry = tenant.audit.get(action="rollout rolled back")
    assert (entry.actor, cause in entry.detail) == ("guarded rollout", True)
    assert [alert["message"] for alert in webhook.received] == [entry.detail]


def test_an_alarm_also_stops_the_capabilities_that_may_have_caused_it(tenant, traffic, converse):
    publish(tenant, tenant.live.composition.changed(capabilities=shop.CAPABILITIES), OPS, None)
    rollouts.start(tenant, OPS)
    converse(30, is_holdout=True, step=Call("get_order"))
    tasks.watch()
    traffic.send("chat", shop.body("chat", shop.RESTART))
    assert traffic.sent == shop.TOOLS
    assert "So are the capabilities" in Rollout.objects.get().outcome


def test_a_small_arm_is_not_blamed_for_finding_the_cache_cold(tenant, traffic):
    publish(tenant, tenant.live.composition.changed(tool_delivery="auto"), OPS, None)
    system = {"type": "text", "text": "Be brief. " * 1200, "cache_control": {"type": "ephemeral"}}
    tools = [shop.tool("messages", name, "It does one thing well. " * 60) for name in shop.TOOLS]
    traffic.now, chance = time.time() - 2 * 86400, random.Random(1)
    traffic.simulator = Simulator(keep_requests=True, clock=lambda: traffic.now)
    rollouts.start(tenant, OPS)
    began = datetime.fromtimestamp(traffic.now, UTC)
    Rollout.objects.update(started_at=began, stage_started_at=began)
    for number in range(500):
        traffic.now += chance.expovariate(1 / 180)
        text, model = f"{shop.RESTART} {number}", "claude-opus-5-6"
        body = shop.body("messages", text, tools=tools, system=[system], model=model)
        traffic.send("messages", body, Call("restart_service"), conversation_id=str(number))
    tasks.watch()
    assert state() == ("enforce", 0.1)
    health = rollouts.last_look(Rollout.objects.get())
    assert health.enforced.conversations > 30
    assert health.enforced.mean_cost > 1.5 * health.holdout.mean_cost


@pytest.mark.parametrize(("verdict", "is_guarded"), [("costs_more", False), ("unsafe", True)])
def test_the_cost_guard_is_off_only_if_the_cost_was_accepted(
    tenant, monkeypatch, verdict, is_guarded
):
    monkeypatch.setattr(rollouts, "_verdict", lambda tenant: verdict)
    assert rollouts.start(tenant, OPS, "For compliance").guards_cost == is_guarded


def test_one_tenants_fault_does_not_leave_the_others_unguarded(tenant, converse, monkeypatch):
    for one in (create_tenant(shop.composition("a"), OPS), tenant):
        rollouts.start(one, OPS)
    converse(30, is_holdout=True, step=Call("bash"))
    look = rollouts.look_at
    monkeypatch.setattr(rollouts, "look_at", lambda r: look(r if r.tenant == tenant else None))
    tasks.watch()
    assert (state(), Rollout.running().get().tenant.slug) == (("observe", 1), "a")


def test_a_bad_address_neither_repeats_nor_holds_up_alerts(tenant, webhook, settings, caplog):
    settings.LEVERS_ALERT_URLS += ["jsno://127.0.0.1/SECRET"]
    for text in ("one", "two"):
        OPS.did("test", tenant, text, alert=True)
    assert [alerts.send_due_alerts(timezone.now()) for _ in range(2)] == [2, 0]
    assert [alert["message"] for alert in webhook.received] == ["one", "two"]
    assert (alerts.unusable_addresses(), "SECRET" in caplog.text) == ([2], False)


def test_an_alert_that_was_not_taken_is_sent_again(tenant, webhook):
    OPS.did("test", tenant, "Look at this", alert=True)
    webhook.status = 500
    assert alerts.send_due_alerts(timezone.now()) == 0
    webhook.status = 200
    assert [alerts.send_due_alerts(timezone.now()) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(("mode", "after"), [("observe", "observe"), ("enforce", "enforce")])
def test_a_switch_by_hand_ends_it(tenant, mode, after):
    rollouts.start(tenant, OPS)
    switch(tenant, OPS, tool_routing_mode=mode)
    assert (state(), Rollout.running().exists()) == ((after, 1), False)


def test_an_edit_leaves_it_running_unless_it_stops_enforcing(tenant):
    rollouts.start(tenant, OPS)
    publish(tenant, tenant.live.composition.changed(name="Renamed"), OPS, None)
    assert state() == ("enforce", 0.1)
    with pytest.raises(ConflictError, match="already running"):
        rollouts.start(tenant, OPS)
    publish(tenant, shop.composition(), OPS, None)
    assert state() == ("off", 1)


@pytest.mark.parametrize(("usual_refusals", "alerted"), [(0, 1), (10, 0)])
def test_a_refusal_spike_is_alerted_once_and_a_usual_rate_is_not(
    tenant, traffic, usual_refusals, alerted
):
    publish(tenant, shop.composition(scope=shop.SCOPE, scope_filter_mode="enforce"), OPS, None)
    traffic.now -= timedelta(days=1).total_seconds()
    for text in [shop.WEATHER] * usual_refusals + [shop.RESTART] * 5:
        traffic.send("chat", shop.body("chat", text), Say("Done."))
    traffic.now = time.time()
    for _ in range(25):
        traffic.send("chat", shop.body("chat", shop.WEATHER))
    tasks.watch()
    tasks.watch()
    assert tenant.audit.filter(action="refusal spike").count() == alerted
