import re

import pytest
from django.contrib import admin
from django.urls import reverse

from levers.models import GatewayKey, Provider, Tenant
from levers.publishing import publish, switch
from levers.tenants import get_tenant, issue_key
from levers.tokens import digest_of
from telemetry.models import Call
from tests import shop

FORM = {
    "name": "Acme",
    "slug": "acme",
    "default_provider": "simulator",
    "routes": "gpt- = openai\n\n",
    "tool_delivery": "filter",
    "recall_target": "0.98",
    "text_retention_days": "0",
}


def test_every_list_and_record_opens(tenant, traffic, admin_client):
    traffic.send("chat", shop.body("chat", "hi"))
    issue_key([tenant])
    admin.autodiscover()
    assert admin.site.check(None) == []
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        paths = [reverse(f"{name}_changelist") + query for query in ("", "?q=x")]
        paths += [reverse(f"{name}_change", args=[row.pk]) for row in model.objects.all()[:1]]
        assert {admin_client.get(path, follow=True).status_code for path in paths} == {200}, name


def test_adding_a_tenant_publishes_its_first_version(admin_client):
    assert "Enter 0 to store no text" in admin_client.get("/admin/levers/tenant/add/").text
    assert admin_client.post("/admin/levers/tenant/add/", FORM).url == "/tenants/acme/"
    live = get_tenant("acme").live.composition
    assert (live.name, live.routes, live.text_retention_days) == ("Acme", {"gpt-": "openai"}, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"slug": "shop"}, "already exists"),
        ({"slug": "Acme"}, "lower-case"),
        ({"routes": "gpt- = opnai"}, "unknown provider"),
        ({"routes": "openai"}, "prefix = provider"),
        ({"recall_target": "98"}, "less than 1"),
    ],
)
def test_a_bad_tenant_is_explained_and_not_saved(tenant, admin_client, change, message):
    assert message in admin_client.post("/admin/levers/tenant/add/", FORM | change).text
    assert Tenant.objects.count() == 1


def test_saving_settings_keeps_the_map_and_a_switch_made_meanwhile(tenant, admin_client):
    switch(tenant, "other", tool_routing_mode="enforce")
    admin_client.post(f"/admin/levers/tenant/{tenant.pk}/change/", FORM | {"base": 1})
    saved = get_tenant("shop")
    assert (saved.name, saved.live.composition.tool_routing_mode) == ("Acme", "enforce")
    assert saved.live.composition.tool_trigger_keywords == shop.KEYWORDS


def test_a_viewer_can_open_settings_but_not_save_them(tenant, staff):
    viewer, path = staff("view_tenant"), f"/admin/levers/tenant/{tenant.pk}/change/"
    assert (viewer.get(path).status_code, viewer.post(path, FORM).status_code) == (200, 403)


def test_deleting_a_tenant_takes_its_records_with_it(tenant, traffic, admin_client):
    traffic.send("chat", shop.body("chat", "hi"))
    admin_client.post(f"/admin/levers/tenant/{tenant.pk}/delete/", {"post": "yes"})
    assert (Tenant.objects.count(), Call.objects.count()) == (0, 0)


def test_a_key_is_shown_once_and_can_be_revoked(tenant, admin_client):
    page = admin_client.post("/admin/levers/gatewaykey/add/", {"tenants": [tenant.pk]})
    secret, key = re.search(r"slg_\w{48}", page.text)[0], GatewayKey.objects.get()
    assert (key.digest, key.tenants.get()) == (digest_of(secret), tenant)
    assert secret not in admin_client.get(f"/admin/levers/gatewaykey/{key.pk}/change/").text
    admin_client.post("/admin/levers/gatewaykey/", {"action": "revoke", "_selected_action": key.pk})
    assert GatewayKey.objects.get().revoked_at


def test_only_a_superuser_defines_providers(staff, admin_client):
    form = {"name": "own", "kind": "openai-compatible", "base_url": "http://127.0.0.1:1/v1/"}
    assert staff("add_provider").post("/admin/levers/provider/add/", form).status_code == 403
    assert (
        "needs one"
        in admin_client.post("/admin/levers/provider/add/", form | {"base_url": ""}).text
    )
    admin_client.post("/admin/levers/provider/add/", form)
    assert Provider.objects.get(name="own").base_url == "http://127.0.0.1:1/v1"


def test_a_provider_in_use_cannot_be_deleted(tenant, admin_client):
    provider = Provider.objects.create(name="own", kind="simulator")
    publish(tenant, tenant.live.composition.changed(default_provider="own"), "test", None)
    page = admin_client.post(f"/admin/levers/provider/{provider.pk}/delete/", {"post": "yes"})
    assert "tenant shop sends calls to it" in page.text
    assert Provider.objects.filter(name="own").exists()


def test_the_provider_list_says_which_key_is_missing_and_never_shows_one(admin_client, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hush")
    page = admin_client.get("/admin/levers/provider/").text
    assert "set the environment variable OPENAI_API_KEY" in page
    assert "hush" not in page
