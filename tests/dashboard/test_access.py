"""Who may see and do what, over every route that there is."""

import json
import re
from urllib.parse import unquote

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from dashboard.models import ApiToken
from levers.keys import issue_key
from levers.models import GatewayKey, McpServer, Provider
from levers.publishing import create_tenant, publish
from levers.tenants import get_tenant
from tests import shop
from tests.dashboard.forms import fields_of
from tests.dashboard.site import furnish, routes
from tests.dashboard.test_api import caller
from tests.people import OPS

# Valid, so that it is the lack of a right that refuses them.
BODIES = {
    "providers": {"name": "p", "kind": "simulator"},
    "key": {"api_key": "k"},
    "keys": {"tenants": ["zebra"]},
    "prices": {"model": "m", "uncached": 1, "output": 1},
    "model-profiles": {"model": "m"},
    "mcp-servers": {"name": "m", "command": ["true"]},
    "modes": {"tool_routing_mode": "off"},
    "replays": {"composition": {"slug": "zebra"}},
    "rollout": {},
    "learn": {},
    "erasures": {"kind": "all", "confirm": "zebra"},
    "advance": {"from_share": 0.1},
    "{turn_id}": {"is_right": True},
    "{username}": {"role": "owner"},
    "turns": {"message": "hi"},
    "decide": {"text": "hi"},
    "memories": {"text": "a"},
    "{memory_id}": {"text": "a"},
    "keywords": {"tool_trigger_keywords": {"bash": ["x"]}},
    "catalogue": {"tools": [{"name": "new"}]},
}
FORM = {
    "action": "publish",
    "base": 3,
    "setting": "tool_routing_mode",
    "mode": "off",
    "step": "roll back",
    "mark": "right",
    "confirm": "zebra",
    "text": "a",
    "layer": "semantic",
    "username": "viewer",
    "role": "owner",
    "name": "n",
    "kind": "simulator",
    "post": "yes",
    "change": "tool_routing_mode:off",
    "tenants": "zebra",
    "all": "on",
    "confirmed": "1",
}
QUERIES = ("", "?q=zebra", "?q=hush&s=zebra", "?tenant=zebra", "?export=groups&by=tenant&range=7d")
# What they only work out from the rest, and what is a person's own.
UNWATCHED = {"Preview", "Standing", "StoredForecast", "Session", "ApiToken", "User", "AuditEntry"}
READ_ONLY_POSTS = (
    "/try/",
    "/results/",
    "/decide",
    "/tokens/",
    "/password_change/",
    "/login/",
    "/openapi.json",
    "/docs",
    "/jsi18n/",
    "/search/",
    "/done/",
)


def stored():
    models = (model for model in apps.get_models() if model.__name__ not in UNWATCHED)
    return {model: list(model.objects.order_by("pk").values()) for model in models}


def visit(client, route, parameters):
    """Every method, and for GET every kind of search. Yields the method and the response."""
    path, is_api = route.format(**parameters), route.startswith("/api/")
    for query in QUERIES:
        yield "get", (response := client.get(path + query))
        if response.status_code != 200:
            break
    if route.endswith(("/file", "/imports")):
        files = {name: SimpleUploadedFile("f", b"bash,x") for name in ("file", "conversations")}
        yield "post", client.post(path, files)
    elif not is_api:
        yield "post", client.post(path, FORM)
    else:
        body = json.dumps(BODIES.get(route.rpartition("/")[2], {"slug": parameters["slug"]}))
        for method in ("post", "put", "patch", "delete"):
            yield method, client.generic(method, path, body, "application/json")


def told(response):
    """What a response says, without what it only repeats of the request."""
    text = unquote(response.text + str(response.headers))
    text = re.sub(r"[\w-]{43,}", "", text)  # A random token can spell any short word.
    echoes = r"""\b(q|s|tenant)=\w+|value="\w+"|“\w+”|unknown tenant '\w+'"""
    asked = response.request["QUERY_STRING"] or response.request["REQUEST_METHOD"] != "GET"
    text = text.replace(response.request["PATH_INFO"], "")
    return re.sub(echoes, "", text) if asked else text.replace("unknown tenant 'zebra'", "")


def test_every_route_as_a_stranger_a_viewer_and_another_tenants_editor(
    traffic, member, admin_client, django_user_model
):
    zebra = furnish(traffic, django_user_model, "zebra", "zebra", "hush").parameters
    viewer, editor = member("viewer", of="zebra"), member("editor", text=True)
    every = [route for route in dict.fromkeys(routes()) if "logout" not in route]
    before = stored()
    assert len(every) > 130

    for route in every:
        for method, response in visit(Client(), route, zebra):
            where = "stranger", method, route
            assert not re.search("zebra|hush", told(response)), where
            if route != "/admin/login/":
                assert response.status_code in (301, 302, 401, 403, 404, 405), where

        for method, response in visit(viewer, route, zebra):
            where = "viewer", method, route
            assert response.status_code < 500, where
            assert "hush" not in told(response), where
            if method != "get" and not route.endswith(READ_ONLY_POSTS):
                assert response.status_code in (302, 403, 404, 405), where

        for method, response in visit(editor, route, zebra):
            where = "editor", method, route
            assert response.status_code < 500, where
            assert not re.search("zebra|hush", told(response)), where
            if "{slug}" in route:  # Just as if there were no such tenant.
                assert response.status_code in (404, 405), where
        # Their own tenant, with the ids of the other's things.
        if "{slug}" in route:
            for query in QUERIES[::2]:
                response = editor.get(route.format(**zebra | {"slug": "shop"}) + query)
                assert not re.search("zebra|hush", told(response)), route

    after = stored()
    changed = [model for model in before if before[model] != after[model]]
    # All that happened is that the editor switched their own tenant, with all that they could.
    assert {model.__name__ for model in changed} == {"Tenant", "Version", "Revision"}
    assert (get_tenant("zebra").live.number, get_tenant("shop").live.number) == (3, 2)

    # The walk would have seen a leak: an administrator is shown both on many of the same routes.
    pages = [admin_client.get(route.format(**zebra)).text for route in every]
    assert sum("hush" in page for page in pages) >= 12
    assert sum("zebra name" in page for page in pages) >= 25


def test_an_owner_cannot_reach_anothers_things_through_their_own_tenant(
    traffic, member, django_user_model
):
    zebra = furnish(traffic, django_user_model, "zebra", "zebra", "hush").parameters
    owner, before = member("owner", text=True), stored()
    for route in routes():
        if re.search(r"{slug}.*{(\w+_id|key)}|keys/{key_id}|{token_id}", route):
            for _, response in visit(owner, route, zebra | {"slug": "shop"}):
                assert response.status_code in (404, 405), route
    assert stored() == before


@pytest.mark.parametrize(
    ("role", "text", "allowed"),
    [
        ("viewer", False, "view"),
        ("viewer", True, "view read"),
        ("editor", False, "view edit"),
        ("owner", False, "view edit own"),
    ],
)
def test_a_token_has_just_its_owners_rights(tenant, member, role, text, allowed):
    secret = re.search(r"slt_\w{48}", member(role, text=text).post("/tokens/").text)[0]
    api = caller(Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"}))
    answers = {
        "view": api("get", "/tenants/shop"),
        "read": api("get", "/tenants/shop/missed-turns"),
        "edit": api("patch", "/tenants/shop/modes", {"tool_routing_mode": "off"}),
        "own": api("post", "/keys", {"tenants": ["shop"]}),
        "administer": api("get", "/providers"),
    }
    assert {name for name, r in answers.items() if r.status_code != 403} == set(allowed.split())
    tenant.members.all().delete()
    assert api("get", "/tenants/shop").status_code == 404


def test_a_token_is_revoked_by_its_owner(tenant, member):
    viewer = member("viewer")
    viewer.post("/tokens/")
    viewer.post(f"/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert ApiToken.objects.get().revoked_at


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"default_provider": "zebras"}, 422),
        ({"default_provider": "zebra"}, 422),
        ({"routes": {"gpt": "zebras"}}, 422),
        ({"mcp_servers": ["zebras"]}, 422),
        ({"extends": "zebras"}, 403),
        ({"extends": "zebra"}, 403),
        ({"text_retention_days": 0}, 403),
        ({"default_provider": "simulator"}, 200),
    ],
)
def test_an_editor_cannot_borrow_what_may_be_anothers(tenant, member, settings, status):
    Provider.objects.create(name="zebras", kind="simulator")
    McpServer.objects.create(name="zebras", document={"name": "zebras", "command": ["true"]})
    create_tenant(shop.composition("zebras"), OPS)
    for path in ("/tenants/shop/draft", "/tenants/shop"):
        response = caller(member("editor"))("put", path, {"slug": "shop"} | settings)
        assert response.status_code == status
        assert ("zebras" in response.text) <= ("zebras" in str(settings))


def test_an_editor_keeps_what_an_administrator_gave_the_tenant(tenant, member):
    Provider.objects.create(name="own", kind="simulator")
    publish(tenant, shop.composition(default_provider="own"), OPS, None)
    editor, path = member("editor"), "/tenants/shop/settings/"
    editor.post(path, fields_of(editor.get(path)) | {"name": "New", "action": "publish"})
    live = get_tenant("shop").live.composition
    assert (live.name, live.default_provider) == ("New", "own")


def test_a_shared_key_tells_nothing_of_its_other_tenants_and_goes_on_serving_them(tenant, member):
    other = create_tenant(shop.composition("zebra"), OPS)
    key, _ = issue_key([tenant, other], OPS, "For shop and zebra")
    owner = member("owner")
    for path in ("/tenants/shop/keys/", "/api/v1/keys"):
        assert (key.hint in owner.get(path).text, "zebra" in owner.get(path).text) == (True, False)
    owner.post(f"/tenants/shop/keys/{key.pk}/revoke/")
    assert (list(key.tenants.all()), GatewayKey.objects.get().revoked_at) == ([other], None)


def test_an_owner_adds_changes_and_removes_a_member(tenant, member):
    owner, outsider, path = member("owner"), member(), "/tenants/shop/members/"
    assert "Nobody has that name" in owner.post(path, {"username": "x", "role": "viewer"}).text
    statuses = []
    for form in ({"role": "viewer"}, {"role": "viewer", "reads_text": "on"}):
        owner.post(path, form | {"username": "outsider"})
        statuses.append(outsider.get("/tenants/shop/memories/").status_code)
    owner.post(f"{path}{tenant.members.get(user=outsider.user).pk}/remove/")
    assert [*statuses, outsider.get("/tenants/shop/").status_code] == [403, 200, 404]


def test_someone_with_no_role_can_sign_in_and_is_told_whom_to_ask(client, django_user_model):
    django_user_model.objects.create_user("new", password="a long password")
    form = {"username": "new", "password": "a long password", "next": "/"}
    assert "Ask an owner" in client.post("/admin/login/", form, follow=True).text
