"""A client that invents tools fills the catalogue, and nothing worse."""

import json
import time

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from levers import catalogue
from levers.core.events import ToolsSeenEvent
from telemetry import toolsets
from telemetry.models import Call, StoredToolset, Turn
from tests import shop
from tests.mutations import nested

PAGE, API = "/tenants/shop/tools/", "/api/v1/tenants/shop/catalogue"


@pytest.fixture
def full(traffic, monkeypatch):
    monkeypatch.setattr(catalogue, "MOST_TOOLS", 4)
    for number in range(5):
        tools = [
            shop.tool("chat", "bash", "Runs." * (number + 1)),
            shop.tool("chat", f"tmp_{number}"),
        ]
        traffic.send("chat", shop.body("chat", "Run it", tools=tools))


def names_in(tenant):
    return [tool.name for tool in tenant.catalogue.all()]


def test_calls_are_still_routed_and_billed_and_known_tools_stay_current(full, tenant):
    assert names_in(tenant) == ["bash", "tmp_0", "tmp_1", "tmp_2"]
    assert tenant.catalogue.get(name="bash").description == "Runs." * 5
    assert Call.objects.filter(priced=True, uncached_cost__gt=0).count() == 5
    assert Turn.objects.filter(judged_label="action").count() == 5


def test_the_page_says_that_it_is_full_until_an_editor_makes_room(full, tenant, member):
    viewer, editor = member("viewer"), member("editor")
    assert "The catalogue is full" in viewer.get(PAGE).text
    assert "Forget these 3 tools" in editor.get(PAGE, {"q": "tmp_"}).text
    assert viewer.post(PAGE + "?q=tmp_", {"forget": ""}).status_code == 403
    page = editor.post(PAGE + "?q=tmp_", {"forget": ""}, follow=True).text
    assert "The catalogue is full" not in page
    assert names_in(tenant) == ["bash"]


def test_an_upload_that_does_not_fit_changes_nothing(full, tenant, admin_client):
    tools = shop.tools("chat", ["bash", "another"])
    file = SimpleUploadedFile("tools.json", json.dumps(tools).encode())
    for answer in (
        admin_client.post(PAGE, {"tools": file}),
        admin_client.post(API, {"tools": tools}, "application/json"),
    ):
        assert answer.status_code == 422
        assert "1 past its limit of 4 tools" in answer.text
    assert tenant.catalogue.get(name="bash").description == "Runs." * 5


def test_a_huge_definition_is_listed_with_its_true_size_and_no_schema(tenant, admin_client):
    tool = shop.tool("messages", "huge", "\ud83d" + "x" * 200_000)
    admin_client.post(API, json.dumps({"tools": [tool]}), "application/json")
    kept = tenant.catalogue.get()
    assert (len(kept.description), kept.tokens // 1000) == (2000, 50)
    assert "left out" in kept.parameters["description"]


def test_the_api_names_the_limit_on_nesting(tenant, admin_client):
    answer = admin_client.post(API, {"tools": [nested(300)]}, "application/json")
    assert (answer.status_code, "more than 100 levels" in answer.text) == (422, True)


def test_invented_lists_push_out_one_another_and_not_the_list_in_use(traffic, tenant, monkeypatch):
    monkeypatch.setattr(toolsets, "MOST_TOOLSETS", 10)
    traffic.send("chat", shop.body("chat", "Run it"))
    for number in range(30):
        toolsets.store_tools(ToolsSeenEvent(tenant.pk, time.time(), f"list{number}", (), ()))
    kept = set(StoredToolset.objects.values_list("digest", flat=True))
    assert kept == {Turn.objects.get().toolset, *(f"list{number}" for number in range(21, 30))}
