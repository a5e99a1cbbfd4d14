from datetime import timedelta

import pytest
from django.utils import timezone

from levers.publishing import publish, switch
from runtime.simulator import Call
from telemetry import replay
from telemetry.bounds import lower_bound
from telemetry.misses import explain, missed_turns
from telemetry.models import RoutingRollup, Turn
from telemetry.report import build_report
from telemetry.retention import expire_records
from telemetry.tasks import catch_up
from tests import shop
from tests.people import OPS

RECORDS = [
    shop.transcript(1, shop.RESTART, "restart_service"),
    shop.transcript(2, "Restart it from the shell", "restart_service", "bash"),
    shop.transcript(3, "hello", "bash"),
    shop.transcript(4, "Order 4", "get_order"),
    shop.transcript(5, shop.QUESTION),
]


def add_shell_keyword(tenant):
    keywords = shop.KEYWORDS | {"bash": ["shell"]}
    publish(tenant, tenant.live.composition.changed(tool_trigger_keywords=keywords), OPS, None)


def test_recall_is_the_share_of_tool_using_turns_that_kept_all_their_tools(tenant, load):
    load(RECORDS)
    report = build_report(tenant)
    assert (report.turns, report.tool_turns, report.missed_turns, report.recall) == (5, 4, 1, 0.75)
    [miss] = explain(tenant, missed_turns(tenant))
    assert (miss.message, miss.missed) == ("Restart it from the shell", ["bash"])


def test_with_no_evidence_nothing_is_claimed(tenant):
    report = build_report(tenant)
    assert (report.recall, report.recall_lower, report.schema_tokens_saved_share) == (None,) * 3


def test_evidence_follows_an_edit_and_its_reversal(tenant, load, monkeypatch):
    monkeypatch.setattr(replay, "BATCH", 2)
    load(RECORDS)
    original, before = tenant.live.composition, build_report(tenant)
    add_shell_keyword(tenant)
    assert build_report(tenant).turns_awaiting_replay == 5

    assert list(replay.replay(tenant)) == [2, 2, 1]
    edited = build_report(tenant)
    assert (edited.turns, edited.recall, edited.turns_awaiting_replay) == (5, 1, 0)
    assert edited.schema_tokens_saved < before.schema_tokens_saved
    assert set(RoutingRollup.objects.values_list("rules", flat=True)) == {tenant.live.rules.digest}

    publish(tenant, original, OPS, None)
    catch_up()
    assert vars(build_report(tenant)) == vars(before) | {"version": 3}


def test_switching_mode_needs_no_replay(tenant, load):
    load(RECORDS)
    switch(tenant, OPS, tool_routing_mode="enforce")
    assert replay.stale_turns(tenant) == 0


@pytest.mark.parametrize(("mode", "evidence"), [("off", 1), ("observe", 1), ("enforce", 0)])
def test_only_turns_in_which_the_model_saw_every_tool_are_evidence(tenant, traffic, mode, evidence):
    switch(tenant, OPS, tool_routing_mode=mode)
    traffic.send("chat", shop.body("chat", shop.RESTART), Call("restart_service"))
    assert build_report(tenant).tool_turns == evidence


def test_a_call_to_a_tool_that_was_never_offered_is_not_a_miss(tenant, traffic):
    traffic.send("chat", shop.body("chat", shop.RESTART), Call("made_up"))
    assert build_report(tenant).missed_turns == 0


def test_the_bound_counts_conversations_and_not_their_turns(tenant, load):
    turn = shop.transcript(0, shop.RESTART, "restart_service")["messages"]
    load([{"id": n, "messages": turn * 20} for n in range(10)])
    report = build_report(tenant)
    assert (report.tool_turns, report.tool_conversations) == (200, 10)
    assert report.recall_lower == lower_bound(1, 10) < 0.75


def test_the_wilson_bound_matches_a_worked_value():
    assert lower_bound(0.905, 100) == pytest.approx(0.8396, abs=1e-4)  # Less half an observation.


def test_numbers_outlive_text_but_cannot_be_replayed(tenant, load):
    load(RECORDS)
    before = build_report(tenant)
    assert sum(expire_records(tenant, timezone.now() + timedelta(days=29))) == 0
    assert sum(expire_records(tenant, timezone.now() + timedelta(days=31))) == 5
    assert set(Turn.objects.values_list("situation", "reply")) == {(None, "")}
    assert build_report(tenant) == before

    add_shell_keyword(tenant)
    catch_up()
    after = build_report(tenant)
    assert (after.turns, after.unreplayable_turns, after.recall) == (5, 5, None)
