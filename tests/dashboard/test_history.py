"""Versions and the audit log."""

import csv
import io
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from levers.models import AuditEntry, Tenant
from levers.publishing import create_tenant, publish, switch
from levers.tenants import get_tenant
from telemetry.retention import expire_records
from tests import shop
from tests.dashboard.test_api import caller
from tests.people import OPS
from tests.telemetry.test_readiness import hits


def test_a_version_reads_as_what_it_changed(tenant, admin_client):
    settings = {
        "tool_trigger_keywords": shop.KEYWORDS | {"bash": ["run", "shell"]},
        "procedures": [shop.SETTINGS["procedures"][0] | {"requires": ["total < 9"]}],
        "lazy_tooling": False,
        "system_prompt": "One.\nTwo.",
    }
    publish(tenant, shop.composition(**settings), OPS, None)
    page = admin_client.get("/tenants/shop/versions/")
    assert {change.path: change[1:3] for change in page.context["diffs"][0][1]} == {
        ("tool_routing_mode",): (["observe"], ["off"]),
        ("lazy_tooling",): (["true"], ["false"]),
        ("procedures", "p", "requires"): ([], ["total < 9"]),
        ("system_prompt",): ([], ["One.", "Two."]),
        ("tool_trigger_keywords", "bash"): (["cat"], ["shell"]),
    }


def test_one_click_rolls_back_unless_someone_has_published_since(tenant, load, admin_client):
    load(hits(3))
    first = tenant.live.composition
    publish(tenant, shop.composition(tool_trigger_keywords={"bash": ["zsh"]}), OPS, None)
    admin_client.post("/tenants/shop/versions/1/", {"base": 1})
    assert get_tenant("shop").live.number == 2
    admin_client.post("/tenants/shop/versions/1/", {"base": 2})
    assert get_tenant("shop").live.composition == first


def test_a_rollback_that_would_erase_text_asks_first(tenant, admin_client):
    publish(tenant, shop.composition(text_retention_days=90), OPS, None)
    page = admin_client.post("/tenants/shop/versions/1/", {"base": 2}, follow=True)
    assert ("erased for good" in page.text, get_tenant("shop").live.number) == (True, 2)


def test_the_log_says_who_did_what_by_which_way(tenant, load, admin_client, member, monkeypatch):
    monkeypatch.setattr("getpass.getuser", lambda: "deploy")
    api, outsider = caller(admin_client), member().user
    load([shop.transcript(1, "hi")])
    admin_client.post("/tenants/shop/mode/", {"setting": "tool_routing_mode", "mode": "off"})
    api("patch", "/tenants/shop/keywords", {"tool_trigger_keywords": {"bash": ["zsh"]}})
    api("put", "/tenants/shop/members/outsider", {"role": "viewer"})
    call_command("key", "shop", stdout=io.StringIO())
    admin_client.post(f"/tenants/shop/keys/{tenant.keys.get().pk}/revoke/")
    list(expire_records(get_tenant("shop"), timezone.now() + timedelta(days=31)))
    api("delete", f"/tenants/shop/memories/{tenant.memories.create(text='a').pk}")
    rights = {"username": "outsider", "is_active": "on", "is_superuser": "on"}
    admin_client.post(f"/admin/auth/user/{outsider.pk}/change/", rights)
    admin_client.post(f"/admin/auth/user/{outsider.pk}/delete/", {"post": "yes"})
    admin_client.post("/admin/telemetry/price/add/", {"model": "m", "uncached": 1, "output": 1})
    call_command("createsuperuser", "--noinput", "--username=second", "--email=", verbosity=0)
    admin_client.post("/tenants/shop/settings/delete/", {"confirm": "shop"})

    text = admin_client.get("/audit/?export=csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))[::-1]
    assert [(row["tenant"], row["actor"], row["via"], row["action"]) for row in rows] == [
        ("shop", "ops", "automation", "published"),
        ("shop", "admin", "page", "switched"),
        ("shop", "admin", "api", "published"),
        ("shop", "admin", "api", "access granted"),
        ("shop", "deploy", "command", "key made"),
        ("shop", "admin", "page", "key revoked"),
        ("shop", "retention", "automation", "data erased"),
        ("shop", "admin", "api", "data erased"),
        ("", "admin", "page", "account saved"),
        ("shop", "admin", "page", "access removed"),
        ("", "admin", "page", "access removed"),
        ("", "admin", "page", "installation changed"),
        ("", "deploy", "command", "access granted"),
        ("shop", "admin", "page", "data erased"),
    ]
    assert ("is an administrator" in rows[8]["detail"], Tenant.objects.count()) == (True, 0)
    assert len(admin_client.get("/audit/?action=key&via=command&q=DEPLOY").context["page"]) == 1


def test_the_log_is_append_only(tenant):
    switch(tenant, OPS, tool_routing_mode="off")
    entries = AuditEntry.objects.all()
    for change in (
        entries.delete,
        entries[0].delete,
        entries[0].save,
        lambda: entries.update(actor="x"),
    ):
        with pytest.raises(ValueError, match="append-only"):
            change()


def test_a_rollback_that_would_stop_following_or_start_withholding_asks_first(tenant, admin_client):
    create_tenant(shop.composition("base"), OPS)
    publish(tenant, shop.composition(capabilities=shop.CAPABILITIES), OPS, None)
    for number, settings in ((2, {}), (1, {"extends": "base"})):
        live = publish(tenant, shop.composition(**settings), OPS, None)
        admin_client.post(f"/tenants/shop/versions/{number}/", {"base": live.number})
        assert get_tenant("shop").live == live
