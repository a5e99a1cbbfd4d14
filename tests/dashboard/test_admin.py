from django.contrib import admin
from django.urls import reverse

from levers.models import Provider
from levers.publishing import publish
from tests.people import OPS


def test_every_list_and_record_opens(admin_client):
    admin.autodiscover()
    assert admin.site.check(None) == []
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        paths = [reverse(f"{name}_changelist") + query for query in ("", "?q=x")]
        paths += [reverse(f"{name}_change", args=[row.pk]) for row in model.objects.all()[:1]]
        assert {admin_client.get(path, follow=True).status_code for path in paths} == {200}, name


def test_only_an_administrator_defines_providers(tenant, member, admin_client):
    form = {"name": "own", "kind": "openai-compatible", "base_url": "http://127.0.0.1:1/v1/"}
    assert member("owner").post("/admin/levers/provider/add/", form).status_code == 403
    assert (
        "needs one"
        in admin_client.post("/admin/levers/provider/add/", form | {"base_url": ""}).text
    )
    admin_client.post("/admin/levers/provider/add/", form)
    assert Provider.objects.get(name="own").base_url == "http://127.0.0.1:1/v1"


def test_a_provider_in_use_cannot_be_deleted(tenant, admin_client):
    provider = Provider.objects.create(name="own", kind="simulator")
    publish(tenant, tenant.live.composition.changed(default_provider="own"), OPS, None)
    page = admin_client.post(f"/admin/levers/provider/{provider.pk}/delete/", {"post": "yes"})
    assert "tenant shop sends calls to it" in page.text
    assert Provider.objects.filter(name="own").exists()


def test_the_provider_list_says_which_key_is_missing_and_never_shows_one(admin_client, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hush")
    page = admin_client.get("/admin/levers/provider/").text
    assert "or set OPENAI_API_KEY" in page
    assert "hush" not in page
