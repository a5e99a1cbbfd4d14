"""Text, rows and events expire on their own schedules, and the sums stay."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

import symfonic_site.celery  # noqa: F401 - a job queues itself again, which must run eagerly
from levers.actors import Actor, Right
from levers.core.composition import RETAINED, Composition
from levers.core.providers import ProviderConfig
from levers.core.validation import CompositionError
from levers.publishing import create_tenant, publish
from levers.tenants import get_tenant
from runtime.simulator import Call
from runtime.tasks import expire_data
from telemetry import replay
from telemetry.evidence import routing_series, routing_totals
from telemetry.forecast.traffic import read_traffic
from telemetry.models import (
    Price,
    RefusalRollup,
    RefusalTotal,
    SelectionRollup,
    UnpricedRollup,
    UsageRollup,
    UsageTotal,
)
from telemetry.report import build_report
from telemetry.retention import expire_records
from telemetry.spans import Span
from telemetry.tasks import catch_up
from tests import shop
from tests.people import OPS

DAY = 24 * 3600
WATCHED = {
    "tool_routing_mode": "observe",
    "procedural_force_tool_choice": "soft",
    "scope_filter_mode": "observe",
    "scope": shop.SCOPE,
}


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr("telemetry.removal.BATCH", 2)


def edit(slug="shop", **settings):
    tenant = get_tenant(slug)
    publish(tenant, tenant.live.composition.changed(**settings), OPS, None)
    return get_tenant(slug)


def talk(traffic, days_ago, slug="shop"):
    """A forced turn, and one that is off topic."""
    traffic.now = timezone.now().timestamp() - days_ago * DAY
    traffic.send("chat", shop.body("chat", shop.REFUND), Call("verify_identity"), slug=slug)
    traffic.send("chat", shop.body("chat", shop.WEATHER), slug=slug)


def kept(slug="shop"):
    tenant = get_tenant(slug)
    texts = tenant.turns.filter(situation__isnull=False)
    rows = texts, tenant.turns, tenant.calls, tenant.selections, tenant.refusals
    return [each.count() for each in rows]


def sums():
    models = UsageRollup, UsageTotal, RefusalRollup, RefusalTotal, SelectionRollup
    return [list(model.objects.order_by("pk").values()) for model in models]


def charted(tenant):
    return routing_series(tenant, Span.last_days(60, [tenant.pk]))


def test_each_kind_expires_on_its_own_schedule_and_only_for_its_tenant(traffic, monkeypatch):
    monkeypatch.setattr("runtime.tasks._TURN_SECONDS", 0)  # It queues again after each batch.
    days = dict(zip(RETAINED, (5, 15, 25, 35), strict=True))
    tenant = edit(**WATCHED, **days)
    create_tenant(shop.composition("other", **WATCHED), OPS)
    for age in (40, 30, 20, 10, 0):
        talk(traffic, age)
    talk(traffic, 40, "other")
    before = sums(), charted(tenant)
    assert kept() == [10, 10, 10, 5, 5]
    expire_data()
    assert (kept(), kept("other")) == ([2, 4, 4, 3, 4], [0, 2, 2, 1, 1])
    assert (sums(), charted(tenant)) == before
    expire_data()
    assert sorted(tenant.audit.filter(actor="retention").values_list("detail", flat=True)) == [
        "Conversation text older than 5 days.",
        "Refusal events older than 35 days.",
        "Selection events older than 25 days.",
        "Turns and calls older than 15 days.",
    ]


@pytest.mark.parametrize("replayed_first", [True, False])
def test_turns_that_are_gone_are_neither_evidence_nor_waiting_for_replay(traffic, replayed_first):
    edit(**WATCHED, row_retention_days=7)
    for age in (9, 8, 0):
        talk(traffic, age)
    tenant = edit(always_include_tools=["bash"])
    if replayed_first:
        sum(replay.replay(tenant))
    expire_data()
    tenant = edit(always_include_tools=["get_order"])
    assert replay.stale_turns(tenant) == routing_totals([tenant])[tenant.pk].stale_turns == 2
    catch_up()
    report = build_report(tenant)
    assert (report.turns, report.gone_turns, report.turns_awaiting_replay) == (2, 4, 0)
    assert (report.tool_turns, report.tool_conversations, report.calls) == (1, 1, 6)
    busy = [(step.turns, step.unreplayable_turns) for step in charted(tenant) if step.turns]
    assert busy == [(2, 2), (2, 2), (2, 0)]


def test_a_file_whose_turns_have_expired_can_be_imported_again_and_counts_once(tenant, load):
    records = [shop.transcript(n, "Restart it", "restart_service") for n in range(3)]
    load(records)
    sum(expire_records(tenant, timezone.now() + timedelta(days=399)))
    assert load(records).new_turns == 0
    sum(expire_records(tenant, timezone.now() + timedelta(days=401)))
    assert (load(records).new_turns, build_report(tenant).tool_turns) == (3, 3)


def test_a_price_that_is_entered_after_the_calls_expired_still_reaches_the_bill(traffic):
    edit(row_retention_days=7)
    create_tenant(shop.composition("other"), OPS)
    traffic.provider = ProviderConfig(name="own", kind="openai-compatible", base_url="http://h")
    usage = {"prompt_tokens": 900, "completion_tokens": 10}
    answer = {"model": "own-1", "choices": [{"message": {"content": "Hi"}}], "usage": usage}
    traffic.now -= 8 * DAY
    for slug in ["shop", "other"] * 3:
        traffic.send("chat", shop.body("chat", "hi", model="own-1"), answer=answer, slug=slug)
    expire_data()
    assert (kept()[2], build_report(get_tenant("shop")).cost_usd) == (0, None)
    Price.objects.create(model="own-1", uncached=2, output=10)
    for job in (catch_up, expire_data, expire_data):
        job()
    reports = [build_report(get_tenant(slug)) for slug in ("shop", "other")]
    assert [(one.cost_usd, one.unpriced_calls) for one in reports] == [(0.0057, 0)] * 2
    assert not UnpricedRollup.objects.exists()


def test_a_forecast_scales_by_the_same_days_once_older_calls_have_expired(traffic, monkeypatch):
    monkeypatch.setattr("telemetry.forecast.traffic.MOST_CALLS", 2)
    tenant, now = edit(row_retention_days=7), timezone.now()
    for age in (20, 10, 5, 1):
        talk(traffic, age)
    before = read_traffic(tenant, tenant.live.rules, now).days
    expire_data()
    assert read_traffic(tenant, tenant.live.rules, now).days == pytest.approx(before, rel=0.01)


def test_taking_a_small_number_back_stops_the_expiry(traffic):
    for age in (9, 8):
        talk(traffic, age)
    batches = expire_records(edit(row_retention_days=7), timezone.now())
    next(batches)
    edit(row_retention_days=30)
    assert (sum(batches), kept()[1:3]) == (0, [2, 4])


def test_events_that_outlast_their_turn_still_have_a_page_and_lists_end_with_their_rows(
    traffic, admin_client
):
    edit(**WATCHED, row_retention_days=7, refusal_retention_days=15, selection_retention_days=15)
    for age in (20, 10):
        talk(traffic, age)
    expire_data()
    for name in ("refusals", "selections"):
        page = admin_client.get(f"/tenants/shop/{name}/?range=30d")
        [event] = page.context["page"]
        assert (page.context["page"].paginator.count, page.context["gone"]) == (1, 1)
        turn = admin_client.get(f"/tenants/shop/turns/{getattr(event, 'turn', event.pk)}/")
        assert "The turn itself has expired" in turn.text
    assert "Every turn so far has expired" in admin_client.get("/tenants/shop/").text


def test_by_default_turns_last_as_long_as_their_text():
    assert list(Composition(slug="a").retention.values()) == [30, 400, 400, 400]
    assert Composition(slug="a", text_retention_days=900).retention["row_retention_days"] == 900
    with pytest.raises(CompositionError, match=r"row_retention_days: .* 7"):
        Composition.parse({"slug": "a", "row_retention_days": 0})


@pytest.mark.parametrize("setting", RETAINED)
def test_retention_is_inherited_and_only_an_owner_changes_it(tenant, setting):
    create_tenant(shop.composition("outlet", extends="shop"), OPS)
    editor = Actor("editor", rights={tenant.pk: {Right.VIEW, Right.EDIT}})
    with pytest.raises(PermissionDenied, match=f"{setting}: only an owner"):
        publish(tenant, tenant.live.composition.changed(**{setting: 9}), editor, None)
    edit(**{setting: 9})
    assert get_tenant("outlet").live.composition.retention[setting] == 9
