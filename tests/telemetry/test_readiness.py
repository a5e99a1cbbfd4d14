import pytest

from levers.publishing import publish, switch
from runtime.simulator import Call, Say
from telemetry import previews, tasks
from telemetry.forecast.stored import current_forecast, remake_forecast
from telemetry.marking import mark_refusal, off_topic_turns
from telemetry.readiness import readiness_by_lever, routing_readiness
from tests import shop
from tests.people import OPS

SHELL = shop.KEYWORDS | {"bash": ["run", "shell"]}


def hits(count, start=0):
    return [shop.transcript(start + n, shop.RESTART, "restart_service") for n in range(count)]


def misses(count):
    return [shop.transcript(f"m{n}", "Restart it from the shell", "bash") for n in range(count)]


def readiness(tenant, setting="tool_routing_mode"):
    tasks.catch_up()
    return readiness_by_lever(tenant, current_forecast(tenant))[setting]


def edit(tenant, **settings):
    publish(tenant, tenant.live.composition.changed(**settings), OPS, None)


@pytest.mark.parametrize(
    ("records", "verdict"),
    [
        ([], "not_enough_data"),
        (hits(50), "not_enough_data"),
        (hits(200), "ready"),
        (hits(197) + misses(3), "not_enough_data"),
        (hits(180) + misses(20), "unsafe"),
        ([shop.transcript(n, "hello", "bash") for n in range(200)], "no_effect"),
    ],
    ids=["nothing", "thin", "proven", "near", "under", "all kept"],
)
def test_the_routing_verdict(tenant, load, records, verdict):
    load(records)
    assert readiness(tenant).verdict == verdict


def test_with_no_map_nothing_would_be_withheld(tenant):
    edit(tenant, tool_trigger_keywords={})
    assert readiness(tenant).verdict == "no_effect"


def test_the_turns_that_are_asked_for_do_settle_it(tenant, load):
    load(hits(50))
    load(hits(readiness(tenant).turns_needed, start=50))
    assert readiness(tenant).verdict == "ready"


def test_turns_whose_misses_prompted_an_edit_do_not_count_toward_ready(tenant, load):
    load(hits(100) + misses(150))
    edit(tenant, tool_trigger_keywords=SHELL)
    found = readiness(tenant)
    assert (found.verdict, found.problems, found.sample.turns) == ("not_enough_data", 0, 100)


@pytest.mark.parametrize(("words", "verdict"), [(1, "ready"), (20, "not_enough_data")])
def test_one_off_keywords_do_not_prove_a_map_but_one_that_many_needed_can(
    tenant, load, words, verdict
):
    names = [f"job{n % words}" for n in range(20)]
    odd = [shop.transcript(f"m{n}", f"Restart {name}", "bash") for n, name in enumerate(names)]
    load(hits(300) + odd)
    edited = tenant.live.composition.changed(tool_trigger_keywords=shop.KEYWORDS | {"bash": names})
    previewed = previews.compare(tenant, edited).after.readiness
    publish(tenant, edited, OPS, None)
    found = readiness(tenant)
    assert (found.verdict, found.problems, previewed.sample) == (verdict, 0, found.sample)
    load(hits(found.turns_needed, start=300))
    assert readiness(tenant).verdict == "ready"


def test_undoing_a_bad_edit_gives_the_evidence_back(tenant, load):
    load(hits(200))
    bad, verdicts = SHELL | {"restart_service": ["x"], "bash": ["restart"]}, []
    for keywords in (SHELL, bad, SHELL, bad, shop.KEYWORDS):
        edit(tenant, tool_trigger_keywords=keywords)
        verdicts.append(readiness(tenant).verdict)
    assert verdicts == ["ready", "unsafe", "ready", "unsafe", "ready"]


def test_a_first_map_is_not_proven_by_the_misses_that_its_drafts_showed(tenant, load):
    edit(tenant, tool_trigger_keywords={})
    names = [f"job{n}" for n in range(20)]
    load(hits(300) + [shop.transcript(name, f"Restart {name}", "bash") for name in names])
    draft = tenant.live.composition.changed(tool_trigger_keywords=shop.KEYWORDS)
    assert previews.comparison_of(tasks.preview_now_or_soon(tenant, draft)).newly_missed == 20
    edit(tenant, tool_trigger_keywords=shop.KEYWORDS | {"bash": names})
    found = readiness(tenant)
    assert (found.verdict, found.sample.doubted) == ("not_enough_data", 20)


@pytest.mark.parametrize("model", [None, {"model_name": "gpt-5.4"}])
def test_a_first_live_call_does_not_outweigh_the_imports(tenant, load, traffic, model):
    edit(tenant, model=model)
    load(hits(200))
    saving = readiness(tenant).net_saving
    traffic.send("chat", shop.body("chat", "hello"), Say("Hi."))
    found = routing_readiness(tenant, remake_forecast(tenant))
    assert (found.verdict, found.net_saving) == ("ready", saving or 0)


def test_a_delivery_that_the_model_cannot_take_has_no_effect(tenant, load):
    load(hits(200))
    edit(tenant, model={"model_name": "claude-opus-5-6"})
    assert readiness(tenant).verdict == "no_effect"
    edit(tenant, tool_delivery="auto")
    assert readiness(tenant).verdict in ("ready", "costs_more")


def test_a_would_be_refusal_that_used_a_tool_is_wrong_until_it_is_marked(tenant, load):
    edit(tenant, scope=shop.SCOPE)
    load(hits(500) + [shop.transcript(f"w{n}", shop.WEATHER, "bash") for n in range(15)])
    found = readiness(tenant, "scope_filter_mode")
    assert (found.verdict, found.problems) == ("unsafe", 15)
    for turn in list(off_topic_turns(tenant)):
        mark_refusal(tenant, turn.pk, is_right=True)
    assert readiness(tenant, "scope_filter_mode").verdict == "ready"


def test_a_mark_covers_repeats_of_a_message_but_vouches_for_no_other(tenant, load):
    edit(tenant, scope=shop.SCOPE)
    others = [shop.transcript(f"o{n}", f"Who won game {n}?") for n in range(15)]
    load(hits(1000) + others + [shop.transcript(f"w{n}", shop.WEATHER) for n in range(25)])
    mark_refusal(tenant, off_topic_turns(tenant)[0].pk, is_right=True)
    found = readiness(tenant, "scope_filter_mode")
    assert (found.verdict, found.unmarked) == ("not_enough_data", 15)


def test_unmarked_refusals_hold_the_scope_back_until_enough_are_marked(tenant, load):
    edit(tenant, scope=shop.SCOPE)
    load(hits(1000) + [shop.transcript(f"w{n}", f"{shop.WEATHER} {n}") for n in range(40)])
    assert readiness(tenant, "scope_filter_mode").verdict == "not_enough_data"
    for turn in off_topic_turns(tenant)[:25]:
        mark_refusal(tenant, turn.pk, is_right=True)
    found = readiness(tenant, "scope_filter_mode")
    assert (found.verdict, found.unmarked) == ("ready", 15)
    edit(tenant, scope={"keywords": ["weather"]})
    assert readiness(tenant, "scope_filter_mode").verdict == "no_effect"


def test_forcing_is_ready_for_hard_until_soft_lets_something_through(tenant, traffic):
    setting, verdicts = "procedural_force_tool_choice", []
    switch(tenant, OPS, **{setting: "soft"})
    for step in (Call("verify_identity"), Say("No need.")):
        verdicts.append(readiness(tenant, setting).verdict)
        traffic.send("chat", shop.body("chat", shop.REFUND), step)
    assert [*verdicts, readiness(tenant, setting).verdict] == ["not_enough_data", "ready", "unsafe"]


def test_a_replay_shows_both_sides_and_changes_nothing(tenant, load):
    load([*hits(3), *misses(2), shop.transcript("o", "Restart order 4", "get_order")])
    stored = list(tenant.turns.order_by("pk").values())
    draft = shop.composition(tool_trigger_keywords=SHELL | {"get_order": ["status"]})
    found = previews.compare(tenant, draft)
    assert (found.newly_fixed, found.newly_missed, found.changed_turns) == (2, 1, 3)
    assert (found.before.totals.recall, found.after.totals.recall) == pytest.approx((4 / 6, 5 / 6))
    assert list(tenant.turns.order_by("pk").values()) == stored

    publish(tenant, draft, OPS, None)
    assert readiness(tenant) == found.after.readiness


@pytest.mark.parametrize("wire", shop.FORMATS)
def test_replaying_the_live_version_reproduces_the_recorded_decisions(tenant, traffic, wire):
    edit(tenant, capabilities=shop.CAPABILITIES, scope=shop.SCOPE, tool_routing_mode="enforce")
    history = []
    for text in [
        "Cancel it",
        "Order 12",
        shop.QUESTION,
        shop.REFUND,
        "yes",
        shop.RESTART,
        "hi",
    ] * 2:
        history.append(shop.user(text))
        reply = traffic.send(wire, shop.body(wire, history), Say("Shall I run the query?"))
        history += shop.echoed(wire, reply)
    found = previews.compare(tenant, tenant.live.composition)
    assert (found.changed_turns, found.after.totals) == (0, found.before.totals)

    tenant.turns.update(kept=["bash"])
    assert previews.compare(tenant, tenant.live.composition).changed_turns == 14


def test_a_large_replay_is_a_job_with_progress_that_outlives_a_lost_message(
    tenant, load, monkeypatch
):
    monkeypatch.setattr(previews, "AT_ONCE", 2)
    monkeypatch.setattr(tasks.preview, "delay", lambda pk: None)
    load(misses(3))
    draft = shop.composition(tool_trigger_keywords=SHELL)
    started = tasks.preview_now_or_soon(tenant, draft)
    assert (started.done, started.total, started.result) == (0, 3, None)
    tasks.catch_up()
    finished = tasks.preview_now_or_soon(tenant, draft)
    assert (finished.pk, finished.done) == (started.pk, 3)
    assert previews.comparison_of(finished).newly_fixed == 3
