"""The runtime through the API and the admin."""

import json
import sys

import pytest
from asgiref.sync import async_to_sync

from levers.models import McpServer
from runtime.simulator import Call, Fail, Say
from tests import shop
from tests.dashboard.test_api import caller
from tests.runtime.tools import server as mcp_server

TURNS, MEMORIES = "/tenants/shop/turns", "/tenants/shop/memories"
SERVER = {"name": "shop", "command": [sys.executable, mcp_server.__file__]}


@pytest.fixture
def api(admin_client):
    return caller(admin_client)


@async_to_sync
async def events_in(response):
    frames = b"".join([chunk async for chunk in response]).decode().split("\n\n")[:-1]
    return [json.loads(frame.partition("\ndata: ")[2]) for frame in frames]


def test_a_conversation_runs_on_an_mcp_server_and_can_be_read_and_deleted(hosted, api, tenant):
    api("put", "/mcp-servers", SERVER)
    hosted.publish(mcp_servers=["shop"], procedural_force_tool_choice="soft")
    assert "issue_refund" in api("post", "/tenants/shop/catalogue/refresh").json()
    first = api("post", TURNS, {"message": shop.REFUND, "conversation_id": "a/b"}).json()
    assert first["tools_called"] == ["verify_identity"]

    hosted.script(Call("issue_refund"), Say("All done."))
    turn = {"message": "Yes, refund it", "conversation_id": "a/b", "stream": True}
    events = events_in(api("post", TURNS, turn))
    assert "".join(event["text"] for event in events if event["event"] == "text") == "All done."
    assert [e["is_error"] for e in events if e["event"] == "tool_result"] == [False]
    assert (events[-1]["event"], events[-1]["outcome"]) == ("turn_ended", "completed")

    stored = api("get", "/tenants/shop/conversations/a/b").json()
    assert [trace[0]["message"] for trace in stored["turns"]] == [shop.REFUND, "Yes, refund it"]
    assert api("delete", "/mcp-servers/shop").status_code == 409
    api("delete", "/tenants/shop/conversations/a/b")
    assert api("get", "/tenants/shop/conversations").json()["count"] == 0


@pytest.mark.parametrize(
    ("settings", "turn", "status", "cause"),
    [
        ({}, {}, 502, "provider_error"),
        ({"model": None}, {}, 422, "misconfigured"),
        ({"text_retention_days": 0}, {"conversation_id": "c"}, 422, "misconfigured"),
    ],
)
def test_a_failed_turn_names_its_cause_streamed_or_not(hosted, api, settings, turn, status, cause):
    hosted.publish(**settings)
    hosted.script(Fail(400), Fail(400))
    answer = api("post", TURNS, turn | {"message": "hello"})
    assert (answer.status_code, answer.json()["cause"]) == (status, cause)
    events = events_in(api("post", TURNS, turn | {"message": "hello", "stream": True}))
    assert [(e["outcome"], e["text"]) for e in events if e["event"] == "turn_ended"] == [
        (cause, answer.json()["detail"])
    ]


@pytest.mark.parametrize(
    "turn", [{"message": " "}, {"message": "hi", "end_user": "\0"}, {"message": "hi", "user": "a"}]
)
def test_a_bad_turn_is_refused_before_any_call(hosted, api, turn):
    assert (api("post", TURNS, turn).status_code, hosted.received) == (422, [])


def test_memories_are_added_searched_edited_and_deleted(tenant, api):
    note = api("post", MEMORIES, {"text": "Likes kettles", "end_user": "ada"}).json()
    api("post", MEMORIES, {"text": "Teapots are fragile", "layer": "procedural"})
    edited = api("put", f"{MEMORIES}/{note['id']}", {"text": "Likes teapots"}).json()
    assert edited["end_user"] == "ada"
    counts = [
        api("get", f"{MEMORIES}?{query}").json()["count"]
        for query in ("q=teapot", "q=kettle", "end_user=ada", "end_user=", "layer=episodic")
    ]
    assert counts == [2, 0, 1, 1, 0]
    api("delete", f"{MEMORIES}/{note['id']}")
    assert tenant.memories.count() == 1


def test_a_memory_written_in_the_admin_reaches_the_model(hosted, admin_client, api, tenant):
    form = {"layer": "semantic", "text": "Zebras are welcome"}
    admin_client.post("/tenants/shop/memories/", form)
    api("post", TURNS, {"message": "hello"})
    assert b"Zebras are welcome" in hosted.received[0].body
    assert "Zebras" in admin_client.get("/tenants/shop/memories/?q=zebra").text


def test_only_an_administrator_defines_an_mcp_server(tenant, admin_client, member):
    editor = member("owner")
    form = {"name": "files", "command": "npx 'my server' --ro", "pass_env": "A_KEY, B_KEY"}
    assert editor.post("/admin/levers/mcpserver/add/", form).status_code == 403
    assert caller(editor)("put", "/mcp-servers", SERVER).status_code == 403
    assert "either a `command` or a `url`" in (
        admin_client.post("/admin/levers/mcpserver/add/", {"name": "files"}).text
    )
    admin_client.post("/admin/levers/mcpserver/add/", form)
    config = McpServer.objects.get().config
    assert (config.command, config.pass_env) == (("npx", "my server", "--ro"), ("A_KEY", "B_KEY"))


def test_reading_someone_elses_conversation_is_a_right_of_its_own(hosted, api, member):
    api("post", TURNS, {"message": "My secret", "conversation_id": "c", "end_user": "ada"})
    path = "/tenants/shop/playground/"
    assert member("viewer").get(path).status_code == 403
    reader = member("viewer", text=True)
    assert "My secret" in reader.get(f"{path}?conversation=c").text
    assert member("owner").get(f"{path}?conversation=c").status_code == 403
    assert caller(reader)("post", TURNS, {"message": "hi"}).status_code == 403
