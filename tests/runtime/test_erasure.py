"""Erasure leaves no trace in any table, and takes nothing else with it."""

import io
import itertools
import json

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from levers.core.changes import ConflictError
from levers.core.providers import ProviderConfig
from levers.drafts import edit_draft
from levers.keys import issue_key
from levers.models import GatewayKey, Tenant
from levers.publishing import create_tenant
from levers.tenants import get_tenant
from runtime import erasure
from runtime.simulator import Call, Say
from runtime.tasks import erase_now_or_soon, finish_erasures
from telemetry import tasks
from telemetry.held_out import Folds
from telemetry.learning import runs
from telemetry.models import RefusalTotal, UsageRollup, UsageTotal
from telemetry.report import build_report
from telemetry.sink import store_events
from tests import history, shop
from tests.people import OPS
from tests.telemetry.test_retention import WATCHED, edit, kept

MARKER = "quokka"
USER, CHAT = f"{MARKER}@example.org", f"{MARKER}-chat"
WAYS = [("conversation", CHAT), ("end_user", USER), ("all", "")]


@pytest.fixture(autouse=True)
def _small_batches_and_the_gateways_secret(monkeypatch, settings):
    settings.SECRET_KEY = "secret"
    for module in ("telemetry.removal", "runtime.erasure"):
        monkeypatch.setattr(f"{module}.BATCH", 2)


def tables_with(word):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            if word in str(cursor.fetchall()).lower():
                found.add(table)
    return found


def erase(kind, subject=""):
    return erase_now_or_soon(get_tenant("shop"), kind, subject, OPS) and finished()


def finished():
    finish_erasures()
    return get_tenant("shop").erasures.latest("pk")


def chat(traffic, word, slug="shop"):
    """Three turns of one conversation. The last names no end user, but repeats the others."""
    said, user = [], {"user": f"{word}@example.org"}
    for text, step, fields in (
        (f"{shop.REFUND} {word}", Call("verify_identity"), user),
        (f"Restart {word}", Say(word), user),
        ("thanks", Say("Bye"), {}),
    ):
        said.append(shop.user(text))
        body = shop.body("chat", said, **fields)
        reply = traffic.send("chat", body, step, slug=slug, conversation_id=f"{word}-chat")
        said += shop.echoed("chat", reply)


def furnish(traffic, word, slug="shop"):
    tenant, user, key = get_tenant(slug), f"{word}@example.org", f"{word}-chat"
    chat(traffic, word, slug)
    turn = tenant.turns.filter(conversation=key).earliest("pk")
    tenant.refusals.create(id=turn.pk, turn=turn.pk, at=turn.at, version=1, reason=word)
    stored = tenant.conversations.create(key=key, end_user=user, head=word)
    stored.turns.create(turn=f"{slug} {word}", messages=word, trace=word)
    tenant.memories.create(text=word, end_user=user, conversation=key, layer="episodic")


@pytest.mark.parametrize(("kind", "subject"), WAYS)
def test_no_table_holds_the_marker_afterwards(traffic, admin_user, kind, subject):
    tenant = edit(**WATCHED)
    create_tenant(shop.composition("other", **WATCHED), OPS)
    for word, slug in ((MARKER, "shop"), ("wombat", "shop"), ("numbat", "other")):
        furnish(traffic, word, slug)
    learned = history.small_map("bash", MARKER)
    folds = Folds(of_conversation={CHAT: 0}, words_of={CHAT: []}).model_dump_json()
    made = {"setting": "learned_keywords", "recall": 0.9}
    tenant.learnings.create(**made, digest="d", map=json.dumps(learned), folds=folds, result={})
    tenant.learnings.create(**made, lines=MARKER)
    changes = {"learned_keywords": {"map": learned}, "recall_target": 0.9}
    draft = edit_draft(tenant, admin_user, OPS, lambda own: own.changed(**changes))
    tasks.preview_now_or_soon(tenant, draft.composition)
    if kind != "conversation":
        tenant.memories.create(text=MARKER, end_user=USER, pinned=True)
    if kind == "all":
        tenant.uploads.create(name=MARKER, result={})
    assert len(tables_with(MARKER)) == 9 + (kind == "all")
    bill, others = list(UsageRollup.objects.order_by("pk").values()), kept("other")

    done = erase(kind, subject)
    assert tables_with(MARKER) == set()
    assert len(tables_with("wombat")) == (0 if kind == "all" else 6)
    assert kept() == ([0] * 5 if kind == "all" else others)
    assert (kept("other"), len(tables_with("numbat"))) == (others, 6)
    assert list(UsageRollup.objects.order_by("pk").values()) == bill
    assert tenant.drafts.get().composition == tenant.live.composition.changed(recall_target=0.9)
    assert done.reference in tenant.audit.get(action="data erased").detail
    report = build_report(tenant)
    assert (report.turns, report.gone_turns) == ((0, 6) if kind == "all" else (3, 3))


@pytest.mark.parametrize(("kind", "subject"), WAYS)
def test_an_interrupted_erasure_is_finished_by_the_worker(traffic, kind, subject):
    for batches in (0, 3, 5):
        traffic.now = timezone.now().timestamp()
        furnish(traffic, MARKER)
        begun = erasure.begin(get_tenant("shop"), kind, subject, OPS)
        list(itertools.islice(erasure.carry_on(begun), batches))
        assert tables_with(MARKER)
        assert (finished().erased["turns"], tables_with(MARKER)) == (3, set())


@pytest.mark.parametrize(("kind", "subject"), WAYS)
def test_events_that_were_waiting_are_billed_and_bring_nothing_back(
    traffic, monkeypatch, kind, subject
):
    edit(**WATCHED)
    waiting = []
    monkeypatch.setattr(traffic.outbox, "append", waiting.append)
    chat(traffic, MARKER)
    erase(kind, subject)
    for events in waiting * 2:
        store_events(events)
    assert (tables_with(MARKER), kept()) == (set(), [0, 0, 3, 0, 0])
    assert build_report(get_tenant("shop")).calls == 3

    traffic.now = timezone.now().timestamp() + 1  # They come back, which is new data.
    chat(traffic, MARKER)
    store_events([event for events in waiting for event in events])
    assert kept()[:3] == [3, 3, 6]


def test_a_published_map_stays_and_is_judged_as_before(load, learn, admin_user):
    unique = shop.transcript(MARKER, f"reboot the server {MARKER}", "restart_service")
    load([*history.conversations(60), unique])
    learn(recall=0.8)
    tenant = get_tenant("shop")
    before, folds = build_report(tenant), Folds.model_validate_json(tenant.learnings.get().folds)
    runs.run(runs.start_keywords(tenant, admin_user, 0.9, semantic=False))
    tenant.learnings.filter(owner=admin_user).update(digest="another")

    assert erase("conversation", "nobody's").erased == {}
    done = erase("conversation", MARKER)
    assert done.erased == {"turns": 1, "learned_maps": 1}
    assert (done.versions_with_maps, get_tenant("shop").live) == ([3], tenant.live)
    left = Folds.model_validate_json(tenant.learnings.get().folds)
    assert (len(folds.of_words) - len(left.of_words), tables_with(MARKER)) == (1, set())
    tenant = edit(always_include_tools=["bash"])
    tasks.replay_tenant(tenant.pk)
    assert build_report(tenant).tool_turns == before.tool_turns - 1


def test_a_run_that_was_learning_during_an_erasure_keeps_no_map(load, admin_user, monkeypatch):
    load([shop.transcript(MARKER, "hi", "bash")])
    learning, fit = (
        runs.start_keywords(get_tenant("shop"), admin_user, 0.9, semantic=False),
        runs._learn,
    )
    monkeypatch.setattr(runs, "_learn", lambda run: (fit(run), erase("conversation", MARKER))[0])
    assert runs.run(learning).problem == runs.STOPPED
    assert (learning.tenant.learnings.get().map, learning.tenant.drafts.count()) == ("", 0)


def test_an_id_that_two_imports_share_is_not_guessed_at(load):
    load([shop.transcript("a", "hi"), shop.transcript("a", "hello"), shop.transcript("A", "hey")])
    with pytest.raises(ConflictError, match=r"Give one of: a \(\w+\), a \(\w+\)$"):
        erase("conversation", "a")
    assert erase("conversation", "A").erased == {"turns": 1}


def test_a_tenant_is_deleted_in_batches_and_only_its_audit_log_stays(traffic):
    def totals():
        return [sorted(m.objects.values_list()) for m in (UsageTotal, RefusalTotal)]

    edit(**WATCHED)
    chat(traffic, "wombat")
    before, tenant = totals(), create_tenant(shop.composition(MARKER, **WATCHED), OPS)
    traffic.send("chat", shop.body("chat", shop.WEATHER), slug=MARKER)
    traffic.provider = ProviderConfig(name="own", kind="openai-compatible", base_url="http://h")
    furnish(traffic, MARKER, MARKER)
    issue_key([tenant], OPS, MARKER)
    shared, _ = issue_key([tenant, get_tenant("shop")], OPS)
    batches = erasure.carry_on(erasure.begin(tenant, "tenant", "", OPS))
    assert (list(GatewayKey.objects.all()), tenant.keys.count()) == ([shared], 0)
    assert max(itertools.islice(batches, 9)) == 2
    finish_erasures()
    assert (tables_with(MARKER), Tenant.objects.count()) == ({"levers_auditentry"}, 1)
    assert totals() == before


def test_the_page_shows_what_would_go_before_it_erases(traffic, admin_client):
    furnish(traffic, MARKER)
    path, form = "/tenants/shop/erasures/", {"kind": "end_user", "subject": USER}
    assert "3 turns, 1 runtime conversation, 1 memory" in admin_client.post(path, form).text
    assert admin_client.post(path, form | {"kind": "all", "confirm": "shop"}).status_code == 422
    assert admin_client.post(path, {"kind": "end_user", "confirm": "shop"}).status_code == 422
    assert "Type shop" in admin_client.post(path, {"kind": "all", "confirm": "sop"}).text
    assert kept()[1] == 3
    admin_client.post(path, form | {"confirm": "shop"})
    finish_erasures()
    assert "3 turns, 3 calls, 1 refusal, 1 runtime conversation" in admin_client.get(path).text
    assert tables_with(MARKER) == set()


def test_the_api_erases_all_only_when_the_tenant_is_named_twice(traffic, admin_client):
    def post(**body):
        return admin_client.post("/api/v1/tenants/shop/erasures", body, "application/json")

    furnish(traffic, MARKER)
    refused = [post(kind="all"), post(kind="end_user"), post(kind="conversation", id="a\0")]
    assert ([one.status_code for one in refused], kept()[1]) == ([422] * 3, 3)
    number = post(kind="all", confirm="shop").json()["id"]
    done = admin_client.get(f"/api/v1/tenants/shop/erasures/{number}").json()
    assert (done["erased"]["turns"], bool(done["finished_at"])) == (3, True)


def test_the_command_erases_only_when_told_to(traffic):
    furnish(traffic, MARKER)
    out = io.StringIO()
    with pytest.raises(CommandError, match="--yes"):
        call_command("erase", "shop", "--end-user", USER, stderr=io.StringIO())
    call_command("erase", "shop", "--end-user", USER, "--yes", stdout=out)
    assert out.getvalue().startswith("Erased 3 turns, 3 calls, 1 refusal")
    assert tables_with(MARKER) == set()
