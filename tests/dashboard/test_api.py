import pytest
from django.test import Client

from dashboard.models import ApiToken
from levers.core.providers import ProviderConfig
from runtime.simulator import Call, Say, Tokens
from tests import shop


def caller(client):
    def call(method, path, body=None):
        return getattr(client, method)("/api/v1" + path, body, content_type="application/json")

    return call


@pytest.fixture
def api(admin_client):
    return caller(admin_client)


def test_a_token_acts_as_its_owner_until_it_is_revoked(admin_user):
    token = ApiToken(owner=admin_user)
    api = caller(
        Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token.issue()}"})
    )
    assert api("post", "/tenants", {"slug": "new"}).json()["author"] == "admin"
    token.revoke()
    assert api("get", "/tenants").status_code in (401, 403)


def test_a_session_needs_its_csrf_token(admin_user):
    forger = Client(enforce_csrf_checks=True)
    forger.force_login(admin_user)
    assert caller(forger)("post", "/tenants", {"slug": "new"}).status_code == 403


def test_the_main_job(api):
    assert api("post", "/tenants", {"slug": "a", "tool_routing_mode": "observe"}).status_code == 201
    api("post", "/tenants/a/catalogue", {"tools": shop.tools("messages", ["bash", "get_order"])})
    api("patch", "/tenants/a/keywords", {"tool_trigger_keywords": {"bash": ["run"]}})
    api("patch", "/tenants/a/keywords", {"tool_trigger_keywords": {"get_order": ["order"]}})
    api("patch", "/tenants/a/modes", {"tool_routing_mode": "enforce"})

    decision = api("post", "/tenants/a/decide", {"text": "Run it"}).json()

    assert (decision["reasons"], decision["withheld"]) == ({"bash": "keyword"}, ["get_order"])
    assert api("get", "/tenants").json()["items"] == [
        {"slug": "a", "name": "a", "version": 4, "tool_routing_mode": "enforce"}
    ]
    assert [v["number"] for v in api("get", "/tenants/a/versions").json()["items"]] == [4, 3, 2, 1]
    assert api("get", "/tenants/a/catalogue").json()["count"] == 2


def test_an_old_version_can_be_published_again(tenant, api):
    api("put", "/tenants/shop", {"slug": "shop"})
    first = api("get", "/tenants/shop/versions/1").json()["composition"]
    restored = api("put", "/tenants/shop", first).json()
    assert (restored["number"], restored["composition"]) == (3, first)


def test_a_draft_goes_live_only_when_published(tenant, api):
    assert (
        api("put", "/tenants/shop/draft", {"slug": "shop", "name": "B"}).json()["base_version"] == 1
    )
    assert api("get", "/tenants/shop").json()["number"] == 1
    assert api("post", "/tenants/shop/draft/publish").json()["composition"]["name"] == "B"
    assert api("get", "/tenants/shop/draft").status_code == 404


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("post", "/tenants", {"slug": "shop"}, 409, "already exists"),
        (
            "put",
            "/tenants/shop",
            {"slug": "shop", "rutes": {}},
            422,
            "nearest valid one is 'routes'",
        ),
        (
            "put",
            "/tenants/shop",
            {"slug": "shop", "default_provider": "x"},
            422,
            "unknown provider",
        ),
        ("put", "/tenants/shop", {"slug": "other"}, 422, "must stay 'shop'"),
        ("put", "/tenants/shop?base_version=9", {"slug": "shop"}, 404, "Not Found"),
        ("get", "/tenants/shpo", None, 404, "nearest valid one is 'shop'"),
        ("post", "/tenants/shop/decide", {}, 422, "`messages` or a `text`"),
        ("post", "/tenants/shop/catalogue", {"tools": [{}]}, 422, "each with a name"),
        ("put", "/prices", {"model": "m", "uncached": -1, "output": 1}, 422, "uncached"),
        ("delete", "/providers/openai", None, 409, "built in"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(tenant, api, method, path, body, status, message):
    response = api(method, path, body)
    assert (response.status_code, message in response.text) == (status, True), response.text
    assert tenant.versions.count() == 1


def test_evidence_and_costs(traffic, api):
    traffic.send("chat", shop.body("chat", shop.RESTART), Call("bash"))
    report = api("get", "/tenants/shop/report").json()
    [miss] = api("get", "/tenants/shop/missed-turns").json()
    assert (report["recall"], miss["message"], miss["missed"]) == (0, shop.RESTART, ["bash"])
    for grouping in ("day", "hour", "model", "provider", "tenant"):
        [group] = api("get", f"/costs?by={grouping}&tenant=shop").json()
        assert (group["calls"], group["cost_usd"]) == (1, report["cost_usd"])


def test_entering_a_price_fills_in_past_calls(traffic, api, django_capture_on_commit_callbacks):
    traffic.provider = ProviderConfig(name="own", kind="openai-compatible", base_url="http://h")
    traffic.send("chat", shop.body("chat", "hi"), Say("ok", usage=Tokens(uncached=500_000)))
    with django_capture_on_commit_callbacks(execute=True):
        api("put", "/prices", {"model": "gpt-5.4", "uncached": 0.3, "output": 1})
    assert api("get", "/tenants/shop/report").json()["cost_usd"] == 0.15


def test_a_key_is_returned_once_and_listed_by_its_hint(tenant, api):
    made = api("post", "/keys", {"tenants": ["shop"], "label": "agent"}).json()
    api("delete", f"/keys/{made['id']}")
    [listed] = api("get", "/keys").json()["items"]
    assert (listed["hint"], listed["tenants"]) == (made["key"][:10], ["shop"])
    assert listed["revoked_at"]


@pytest.mark.parametrize(
    ("path", "body", "name"),
    [
        ("/providers", {"name": "own", "kind": "simulator"}, "own"),
        ("/model-profiles", {"model": "org/m", "binds_tools": False}, "org/m"),
        ("/prices", {"model": "org/m", "uncached": 1, "output": 2}, "org/m"),
    ],
)
def test_shared_settings_are_saved_once_and_deleted(api, path, body, name):
    before = len(api("get", path).json())
    assert [api("put", path, body).status_code for _ in range(2)] == [200, 200]
    assert len(api("get", path).json()) == before + 1
    assert api("delete", f"{path}/{name}").status_code == 204
    assert len(api("get", path).json()) == before


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("delete", "/providers/a%00", None),
        ("post", "/providers/a%00/test", None),
        ("put", "/providers/a%00/key", {"api_key": "key"}),
        ("delete", "/mcp-servers/a%00", None),
        ("delete", "/prices/a%00", None),
        ("delete", "/model-profiles/a%00", None),
        ("put", "/prices", {"model": "a\0", "uncached": 1, "output": 1}),
        ("put", "/prices", {"model": "\ud83d", "uncached": 1, "output": 1}),
        ("put", "/model-profiles", {"model": "a\0"}),
        ("put", "/model-profiles", {"model": "\ud83d"}),
    ],
)
def test_a_name_that_a_database_cannot_hold_is_refused(api, method, path, body):
    response = api(method, path, body)
    assert response.status_code == 422
    assert response.json()["detail"][0]["loc"][-1] in ("name", "model")


@pytest.mark.parametrize("slug", ["sh\0op", "shop\ud83d"])
def test_a_slug_with_a_stray_character_names_no_tenant(tenant, api, slug):
    response = api("post", "/keys", {"tenants": [slug]})
    assert (response.status_code, "unknown tenant" in response.text) == (404, True)
