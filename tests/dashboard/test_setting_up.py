"""Providers, new tenants, their settings, and uploads."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from levers.files import export_tenant
from levers.models import AuditEntry, Provider, Tenant
from levers.publishing import create_tenant, publish, switch
from levers.tenants import get_tenant
from runtime.keys import has_key
from telemetry import tasks
from telemetry.models import UploadPart
from tests import shop
from tests.dashboard.forms import fields_of
from tests.dashboard.test_api import caller
from tests.people import OPS

SETTINGS = "/tenants/shop/settings/"
NEW = {"name": "Acme Café", "default_provider": "simulator", "text_retention_days": "0"}


def live(slug="shop"):
    return get_tenant(slug).live.composition


def follow(client, **form):
    preview = client.post(f"{SETTINGS}follow/", form)
    assert "Publish this change?" in preview.text
    client.post(f"{SETTINGS}follow/", fields_of(preview))


def test_a_new_tenant_starts_on_observe_and_shows_the_choice_about_text(admin_client):
    assert "Enter 0 to store no text" in admin_client.get("/start/tenant/").text
    assert admin_client.post("/start/tenant/", NEW).url == "/tenants/acme-cafe/keys/"
    made = live("acme-cafe")
    assert (made.name, made.tool_routing_mode, made.text_retention_days) == (
        NEW["name"],
        "observe",
        0,
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"slug": "shop"}, "already exists"),
        ({"slug": "A"}, "lower-case"),
        ({"name": "店"}, "Latin"),
    ],
)
def test_a_bad_tenant_is_explained_and_not_saved(tenant, admin_client, change, message):
    assert message in admin_client.post("/start/tenant/", NEW | change).text
    assert Tenant.objects.count() == 1


def test_saving_settings_keeps_the_map_and_a_switch_made_meanwhile(tenant, admin_client):
    form = fields_of(admin_client.get(SETTINGS)) | {"action": "publish", "name": "Acme"}
    switch(tenant, OPS, tool_routing_mode="off")
    admin_client.post(SETTINGS, form | {"route_prefix": "gpt-", "route_provider": "openai"})
    assert live() == shop.composition(name="Acme", routes={"gpt-": "openai"})


def test_a_tenant_starts_to_follow_gives_up_an_override_and_stops(tenant, admin_client):
    theirs = {"bash": ["zsh"], "other": ["theirs"]}
    base = create_tenant(shop.composition("base", tool_trigger_keywords=theirs, max_steps=3), OPS)
    follow(admin_client, extends="base")
    assert (live().tool_trigger_keywords, live().max_steps) == (theirs | shop.KEYWORDS, 3)
    follow(admin_client, path='["tool_trigger_keywords", "bash"]')
    publish(base, live("base").changed(tool_trigger_keywords={"bash": ["fish"]}), OPS, None)
    expected = shop.KEYWORDS | {"bash": ["fish"]}
    assert (live().tool_trigger_keywords, live().tool_routing_mode) == (expected, "observe")
    follow(admin_client, extends="")
    assert (live().tool_trigger_keywords, get_tenant("shop").extends) == (expected, None)


def test_a_follower_read_from_the_api_can_be_put_back_unchanged(tenant, admin_client):
    api, own = caller(admin_client), {"bash": None, "mine": ["own"]}
    made = api("post", "/tenants", {"slug": "b", "extends": "shop", "tool_trigger_keywords": own})
    assert made.json()["resolved"]["tool_trigger_keywords"]["get_order"] == ["order", "status"]
    assert api("put", "/tenants/b", made.json()["composition"]).json()["number"] == 1


def test_a_tenant_is_deleted_only_by_naming_it(tenant, traffic, member):
    traffic.send("chat", shop.body("chat", "hi"))
    left = []
    for word in ("yes", "shop"):
        member("owner").post(f"{SETTINGS}delete/", {"confirm": word})
        left.append(Tenant.objects.count())
    assert left == [1, 0]


def test_a_stored_key_is_never_shown_and_never_follows_a_change_of_address(tenant, admin_client):
    form = {"name": "own", "kind": "openai", "base_url": "http://127.0.0.1:1/v1"}
    admin_client.post("/admin/levers/provider/add/", form | {"api_key": "sk-hush"})
    provider = Provider.objects.get(name="own")
    publish(tenant, shop.composition(default_provider="own"), OPS, None)
    edit = f"/admin/levers/provider/{provider.pk}/change/"
    shown = [
        admin_client.get(p).text for p in (edit, "/admin/levers/provider/", "/api/v1/providers")
    ]
    shown += [export_tenant(tenant), repr(provider.config), str(vars(provider))]
    assert "hush" not in str([*shown, *AuditEntry.objects.values()])
    admin_client.post(edit, form)
    assert Provider.objects.get(name="own").config.stored_key == "sk-hush"
    admin_client.post(edit, form | {"base_url": "http://127.0.0.1:2/v1"})
    assert not has_key(Provider.objects.get(name="own").config)


def test_an_upload_is_imported_by_the_worker_and_its_file_is_not_kept(
    tenant, admin_client, settings, monkeypatch
):
    monkeypatch.setattr(tasks.import_upload, "delay", lambda pk: None)  # As if it had been lost.
    lines = shop.json_lines([shop.transcript(1, "Restart it", "bash")]) + "{oops\n"
    files = {"conversations": SimpleUploadedFile("log.jsonl", lines.encode("utf-16"))}
    assert "being read" in admin_client.post("/tenants/shop/import/", files, follow=True).text
    tasks.catch_up()
    page = admin_client.get("/tenants/shop/import/").text
    assert ("1 new, of 1" in page, "line 2: " in page, tenant.turns.count()) == (True, True, 1)
    assert not UploadPart.objects.exists()


def test_an_upload_that_is_no_conversations_says_so(tenant, admin_client):
    files = {
        "conversations": SimpleUploadedFile("a", b"[1, 2"),
        "tools": SimpleUploadedFile("b", b"{}"),
    }
    assert "not one JSON array of tools" in admin_client.post("/tenants/shop/import/", files).text
    files = {"conversations": SimpleUploadedFile("a", b"[1, 2")}
    started = admin_client.post("/api/v1/tenants/shop/imports", files).json()
    result = admin_client.get(f"/api/v1/tenants/shop/imports/{started['id']}").json()["result"]
    assert (result["conversations"], len(result["problems"])) == (0, 1)


def test_a_second_key_for_the_same_provider_does_not_replace_the_first(admin_client, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    for key in ("first", "second", "second"):
        admin_client.post("/start/", {"kind": "anthropic", "api_key": key, "untested": "1"})
    rows = Provider.objects.filter(kind="anthropic")
    assert {row.name: row.config.stored_key for row in rows} == {
        "anthropic": "first",
        "anthropic-2": "second",
    }


def test_an_override_that_its_base_has_come_to_agree_with_can_still_be_given_up(
    tenant, admin_client
):
    api = caller(admin_client)
    api("post", "/tenants", {"slug": "b", "extends": "shop", "max_steps": 12})
    assert "Model calls in a turn" in admin_client.get("/tenants/b/settings/").text
    admin_client.post("/tenants/b/settings/follow/", {"path": '["max_steps"]'})
    publish(tenant, live().changed(max_steps=3), OPS, None)
    assert live("b").max_steps == 3
