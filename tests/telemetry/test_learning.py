"""Fitting, calibrating, and judging a map only on what it has not seen."""

import json
import math
import random
from datetime import timedelta

import pytest
from django.utils import timezone

from levers.catalogue import catalogue_toolset
from levers.core.composition_file import load_file
from levers.core.transcripts import read_transcript
from levers.deciding import decide_now
from levers.files import apply_file, export_tenant
from levers.publishing import publish
from levers.tenants import get_tenant
from runtime.simulator import Call, Say
from telemetry import tasks
from telemetry.evidence import recall_sample, routing_totals
from telemetry.learning import runs
from telemetry.learning.calibration import Calibration
from telemetry.learning.vocabulary import without_names
from telemetry.marking import mark_refusal
from tests import history, shop
from tests.people import OPS


def edit(**settings):
    tenant = get_tenant("shop")
    publish(tenant, tenant.live.composition.changed(**settings), OPS, None)
    tasks.replay_tenant(tenant.pk)


def decided(*messages, slug="shop"):
    tenant = get_tenant(slug)
    roles = [(shop.user, shop.assistant)[n % 2](text) for n, text in enumerate(messages)]
    situation = read_transcript(json.dumps({"messages": roles}).encode()).last_situation()
    return decide_now(tenant.live.rules, situation, catalogue_toolset(tenant))


def totals(slug="shop"):
    tenant = get_tenant(slug)
    return routing_totals([tenant])[tenant.pk]


def odd_ones(label):
    """Each has a word that three conversations share, so that only the whole fit can know it."""
    for number in range(60):
        word = "".join(chr(ord("a") + int(digit)) for digit in f"{number // 3:03}") + "word"
        tool = list(history.ASKS)[number // 3 % 5]
        yield shop.transcript(f"{label}{number}", f"now {word} {number}", tool)


def test_it_learns_requests_follow_ups_and_other_scripts(load, learn):
    load(history.conversations())
    outcome = learn()
    assert (outcome.tool_turns, outcome.recall) == (300, 1)
    assert outcome.saved_share > 0.7
    assert decided("Has my parcel left?").kept == ("get_order", "hydrate_context")
    assert "draw_chart" in decided("请画图表").verdict.wanted
    assert decided("the subscription", history.OFFER, "yes").verdict.wanted == {"cancel_order"}
    assert decided("my money", "Done.", "thanks").verdict.label == "knowledge"
    assert decided("I want my money").forced_tool == "verify_identity"


def test_a_tool_that_was_never_called_is_kept_by_its_own_words(load, learn):
    load(history.conversations())
    learn()
    assert "search_faq" in decided("plot the FAQ").kept
    assert "search_faq" not in decided("plot the sales").kept


def test_a_tool_that_was_seldom_offered_is_always_kept(load, learn):
    load(history.conversations())
    load(history.conversations(30, label="later"), [*shop.TOOLS, "late_arrival"])
    learn()
    assert "late_arrival" in decided("plot the sales").kept


def test_replay_gives_the_out_of_fold_figures_and_not_those_of_the_fit(load, learn):
    load([*history.conversations(), *odd_ones("a")])
    outcome, found = learn(0.9), totals()
    assert (found.recall, found.saved_share) == pytest.approx(
        (outcome.recall, outcome.saved_share), abs=1e-4
    )
    asked = [
        (one["messages"][0]["content"], one["messages"][1]["tool_calls"][0])
        for one in odd_ones("a")
    ]
    in_sample = sum(call["function"]["name"] not in decided(text).kept for text, call in asked)
    assert in_sample < found.missed_turns / 2


def test_recall_holds_on_new_conversations(load, learn):
    load(history.conversations(600, noise=0.15))
    learn(0.95)
    before = totals()
    load(history.conversations(600, seed=1, noise=0.15, label="new"))
    assert 0 < totals().missed_turns - before.missed_turns <= 600 * 0.07


def test_turns_that_a_learned_map_fixes_count_but_those_fixed_by_a_keyword_do_not(load, learn):
    edit(
        tool_trigger_keywords={
            tool: ["the"] if tool == "bash" else ["zzz"] for tool in shop.KEYWORDS
        }
    )
    load(history.conversations(noise=0.05))
    assert totals().missed_turns > 100
    edit(tool_trigger_keywords={"bash": ["zzz"]} | {tool: ["today"] for tool in history.ASKS})
    learn(0.9)
    assert totals().prompted_turns < 10
    missed = totals().missed_turns
    edit(tool_trigger_keywords=dict.fromkeys(history.ASKS, history._THINGS))
    assert totals().prompted_turns >= missed - totals().missed_turns > 0


def test_a_map_survives_export_and_is_not_judged_elsewhere_on_what_it_saw(load, learn):
    load(history.conversations())
    learn()
    exported = export_tenant(get_tenant("shop"))
    assert apply_file(load_file(exported), OPS).published == []
    apply_file(
        load_file(exported.replace("slug: shop", "slug: copy").replace("version: 3", "")), OPS
    )
    load(history.conversations(), slug="copy")
    assert decided("my parcel", slug="copy").kept == decided("my parcel").kept
    assert totals("copy").tool_turns == 0
    load(
        [shop.transcript(n, f"my parcel, number {n}", "get_order") for n in range(50)], slug="copy"
    )
    assert recall_sample(get_tenant("copy"), totals("copy")).turns > 45


def test_learning_again_gives_the_same_map(load, learn):
    load(history.conversations(noise=0.1))
    learn()
    version = get_tenant("shop").live.number
    learn()
    assert get_tenant("shop").live.number == version


@pytest.mark.parametrize(("count", "lacking"), [(0, 99), (3, 96), (60, 39)])
def test_with_too_little_history_it_keeps_all_and_says_how_much_it_lacks(
    load, learn, count, lacking
):
    load(history.conversations(count))
    outcome = learn(0.99)
    assert (outcome.recall, outcome.turns_lacking) == (None, lacking)
    assert decided("my parcel").saved_tokens == 0


def test_enforced_turns_teach_it_nothing(traffic, learn):
    edit(tool_routing_mode="enforce")
    traffic.send("chat", shop.body("chat", "my parcel"), Call("get_order"))
    assert learn().turns == 0


def test_a_tenant_that_stores_no_text_is_told_so(learn):
    edit(text_retention_days=0)
    assert "stores no text" in learn().problem


def test_the_map_holds_nothing_personal_and_no_stop_word(load, learn):
    said = "Hi, Zebulon Quackenbush here, at 9 Larkspur Lane, id zq_harrow_77, zeb@fernhill.org"
    named = [shop.transcript(n, f"{said}. My parcel?", "get_order") for n in range(40)]
    ill = [
        shop.transcript(f"i{n}", "parcel of insulin for K48213X", "get_order") for n in range(12)
    ]
    load([*history.conversations(), *named, *ill, shop.transcript("o", "my ocelot", "bash")])
    learn()
    weights = json.dumps(get_tenant("shop").live.document["learned_keywords"]["map"]["weights"])
    assert "parcel:" in weights
    for word in (
        "zebul",
        "quack",
        "larks",
        "harro",
        "fernh",
        "insul",
        "k482",
        "ocelo",
        " the:",
        " my:",
    ):
        assert word not in weights


@pytest.mark.parametrize(
    ("text", "gone", "left"),
    [
        ("Book it for Élodie Durand", "élodie durand", "book"),
        ("my name is john smith, refund it", "john smith", "refund"),
        ("Maria, your flight left", "maria", "flight"),
        (
            "Kowalczyk here. Cancel my booking HXDUBJ. Regards,\nOkonkwo",
            "kowal hxdubj okon",
            "cancel",
        ),
        ("Zebulon wants seats for JOHN McKAY", "zebulon john kay", "seats"),
        ("Wie ist das Wetter in Kassel", "kassel", "wetter"),
        ("open /home/jdoe/taxes.pdf or jdoe.example.com", "jdoe taxes", "open"),
    ],
)
def test_names_and_identifiers_cast_no_vote(text, gone, left):
    plain = without_names(text).casefold()
    assert left in plain
    assert not any(word in plain for word in gone.split())


def test_one_end_user_is_one_voice_also_among_few(load, learn, tenant):
    load(history.conversations(120))
    load([shop.transcript(f"i{n}", f"my insulin parcel {n}", "get_order") for n in range(5)])
    for turn in tenant.turns.all():
        tenant.turns.filter(pk=turn.pk).update(
            end_user=turn.conversation[:2] if turn.conversation[0] == "c" else "i"
        )
    learn(0.8)
    assert (
        "insu"
        not in get_tenant("shop").live.composition.learned_keywords.map.weights.model_dump_json()
    )


def test_a_history_that_was_imported_twice_does_not_vouch_for_itself(load, learn):
    load([*history.conversations(), *odd_ones("a")])
    once = learn(0.9)
    missed = totals().missed_turns
    load(odd_ones("b"))
    assert totals().missed_turns > 1.5 * missed
    load(odd_ones("c"))
    assert learn(0.9).saved_share < once.saved_share


def test_a_fix_to_a_capability_is_not_the_learned_maps_to_claim(load, learn):
    groups = {
        "a": {"keywords": ["the"], "tools": ["bash"]},
        "b": {"keywords": ["zzz"], "tools": ["draw_chart"]},
    }
    load(history.conversations())
    learn()
    edit(capabilities=groups)
    missed = totals().missed_turns
    edit(capabilities=groups | {"b": groups["b"] | {"keywords": ["plot"]}})
    assert totals().prompted_turns == missed - totals().missed_turns > 0


def test_two_requests_in_one_message_keep_both_tools(load, learn):
    load(history.conversations())
    learn()
    kept = decided("select from the table, count the rows, then reboot").kept
    assert {"mysql_query", "restart_service"} <= set(kept)


def test_a_map_that_works_is_not_replaced_by_one_from_too_little(learn):
    learn(scope=history.scope_lines())
    assert "the live map stays" in learn(scope=[]).problem
    assert get_tenant("shop").live.composition.has_scope


def test_a_higher_recall_than_the_history_allows_can_still_be_published(load, learn):
    load(history.conversations(120))
    learn(0.9)
    assert learn(0.999).turns_lacking
    assert decided("my parcel").saved_tokens == 0


def test_a_run_that_keeps_being_cut_short_is_given_up(tenant):
    runs.start_keywords(tenant, None, None, semantic=False).note(attempts=3)
    assert "cut short" in runs.run(tenant.learnings.get()).problem


def test_struck_terms_stay_out_of_the_next_map(load, learn):
    load(history.conversations())
    learn()
    learned = get_tenant("shop").live.document["learned_keywords"]
    edit(learned_keywords=learned | {"struck_out": {"bash": ["plot"]}}, never_learn=["parcel"])
    learn()
    stored = get_tenant("shop").live.composition.learned_keywords
    assert stored.struck_out == {"bash": ["plot"]}
    assert "parc" not in stored.map.model_dump_json(exclude={"fitted_to"})


@pytest.mark.parametrize("together", [1, 4])
def test_a_cut_off_gives_its_recall_on_average_also_where_misses_come_together(together):
    chance, recalls = random.Random(0), []
    for _ in range(200):
        calibration = Calibration()
        for source in range(200 // together):
            worth = math.log(chance.random())
            for _ in range(together):
                calibration.note_need(worth, source)
        calibration.note_costs([-step / 100 for step in range(800)], [1] * 800, 800)
        [point] = calibration.curve([0.95])
        recalls.append(1 - math.exp(point.cutoff))
    assert 0.947 < sum(recalls) / len(recalls) < 0.975


def test_a_history_that_the_provider_holds_is_weighed_as_one_that_is_sent(load, learn, traffic):
    load(history.conversations())
    learn()
    edit(tool_routing_mode="enforce")
    first = traffic.send(
        "responses", shop.body("responses", "the subscription"), Say(history.OFFER)
    )
    traffic.send("responses", shop.body("responses", "yes", previous_response_id=first["id"]))
    assert list(traffic.sent) == ["cancel_order", "hydrate_context"]


def test_the_schedule_is_opt_in_and_proposes_without_publishing(load, tenant):
    load(history.conversations(120))
    tasks.catch_up()
    assert not tenant.learnings.exists()
    edit(learn_every_days=7)
    tasks.catch_up()
    tasks.catch_up()
    assert runs.has_proposal(get_tenant("shop"))
    assert get_tenant("shop").live.composition.learned_keywords is None
    next_week = timezone.now() + timedelta(days=8)
    runs.start_if_due(get_tenant("shop"), next_week)
    assert tenant.learnings.count() == 1  # There is nothing new to learn from.
    load(history.conversations(1, label="new"))
    runs.start_if_due(get_tenant("shop"), next_week)
    assert tenant.learnings.count() == 2


def test_a_run_that_crashes_is_not_tried_for_ever(tenant, monkeypatch):
    monkeypatch.setattr(runs, "_learn", lambda learning: 1 / 0)
    runs.start_keywords(tenant, None, None, semantic=False)
    tasks.catch_up()
    assert "failed" in runs.outcome_of(tenant.learnings.get()).problem


def test_old_runs_go_but_not_the_one_behind_the_live_map(load, learn, tenant):
    load(history.conversations(120))
    learn()
    live = tenant.learnings.get().pk
    load(history.conversations(5, label="more"))
    for _ in range(7):
        runs.run(runs.start_keywords(tenant, None, None, semantic=False))
    assert tenant.learnings.count() == 6
    assert tenant.learnings.filter(pk=live).exists()


def test_a_follower_inherits_the_map_but_not_the_schedule(load, learn):
    load(history.conversations(120))
    learn()
    edit(learn_every_days=1)
    apply_file(load_file("tenants: [{slug: outlet, extends: shop}]"), OPS)
    follower = get_tenant("outlet").live
    assert follower.rules.digest == get_tenant("shop").live.rules.digest
    assert follower.composition.learn_every_days == 0


class TestScope:
    def test_it_refuses_what_is_like_the_off_topic_examples(self, learn, traffic):
        outcome = learn(scope=history.scope_lines())
        assert (outcome.recall, outcome.saved_share) == (1, 1)
        edit(scope_filter_mode="enforce")
        assert decided("please reboot the server").in_scope
        assert decided("thanks").in_scope
        assert decided("reboot the server", "Which one?", "the blue one").in_scope
        reply = traffic.send("chat", shop.body("chat", "a poem about tigers"))
        assert reply["choices"][0]["message"]["content"].startswith("Sorry")

    def test_own_keywords_still_pass(self, learn):
        learn(scope=history.scope_lines())
        edit(scope={"keywords": ["poem"]})
        assert decided("a poem about tigers").in_scope

    def test_with_too_few_examples_it_refuses_nothing(self, learn):
        outcome = learn(scope=history.scope_lines(40))
        assert (outcome.recall, outcome.turns_lacking) == (None, 102)
        assert decided("a poem about tigers").in_scope

    def test_it_learns_from_marks_and_from_turns_that_used_a_tool(self, load, learn):
        edit(scope={"keywords": ["parcel"]})
        asides = [line["text"] for line in history.scope_lines(30) if not line["in_scope"]]
        gifts = [f"wrap a gift, number {n}" for n in range(30)]
        load([*history.conversations(), *(shop.transcript(t, t) for t in asides + gifts)])
        tenant = get_tenant("shop")
        for turn in tenant.turns.filter(called=[], is_opening=True, off_topic=True):
            if (text := turn.situation["message"]) in asides + gifts:
                mark_refusal(tenant, turn.pk, is_right=text in asides)
        assert not decided("wrap this gift").in_scope
        assert learn(scope=[]).turns > 250
        assert decided("wrap a gift, number 99").in_scope
        assert not decided("a joke about rivers").in_scope

    def test_without_its_folds_it_gets_no_credit_for_what_it_saw(self, load, learn, tenant):
        load(history.conversations())
        learn(scope=history.scope_lines())
        assert totals().taught_scope_turns == 0
        tenant.learnings.all().delete()
        edit(scope={"keywords": ["gift"]})
        assert totals().taught_scope_turns > 200

    def test_the_file_is_not_kept(self, learn, tenant):
        learn(scope=history.scope_lines())
        assert tenant.learnings.get().lines == ""
