"""Learning through the pages and the API."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from levers.tenants import get_tenant
from telemetry.learning import runs
from tests import history, shop
from tests.dashboard.forms import fields_of

PAGE, API = "/tenants/shop/learn/", "/api/v1/tenants/shop"


def live():
    return get_tenant("shop").live.composition


def publish(client, page=PAGE, **changes):
    """Twice, since the first shows the review."""
    client.post(page, fields_of(client.get(page)) | changes | {"action": "draft"})
    return client.post(page, fields_of(client.get(page)) | {"action": "publish"})


def upload(content):
    return {"examples": SimpleUploadedFile("scope.jsonl", content)}


@pytest.fixture
def editor(member, load):
    load(history.conversations(200, noise=0.05))
    return member("editor", text=True)


def test_the_button_makes_a_draft_that_is_published_at_the_chosen_point(editor):
    page = editor.post(PAGE + "start/", follow=True)
    assert "This is your draft" in page.text
    assert "On conversations that it had not seen" in page.text
    assert live().learned_keywords is None
    publish(
        editor,
        recall="0.9",
        learn_every_days="7",
        never_learn="Soon",
        **{"struck:get_order": "parcel"},
    )
    learned = live().learned_keywords
    assert (learned.recall, live().learn_every_days) == (0.9, 7)
    assert learned.struck_out == {"get_order": ["parcel"]}
    assert live().never_learn == ["soon"]


def test_other_editors_and_an_untouched_page_leave_the_map_alone(editor, learn):
    learn(0.955)
    before = live()
    for page in ("learn", "learn-scope", "keywords", "levers", "settings"):
        publish(editor, f"/tenants/shop/{page}/")
        assert live().learned_keywords == before.learned_keywords, page


def test_a_map_can_be_removed(editor, learn):
    learn()
    publish(editor, remove="on", never_learn="acme")
    assert (live().learned_keywords, live().never_learn) == (None, ["acme"])


def test_a_commands_map_waits_for_any_editor(editor, member, tenant):
    runs.run(learning := runs.start_keywords(tenant, None, 0.9, semantic=False))
    assert "waits for review" in editor.get("/tenants/shop/").text
    other = member("editor")
    assert "Put it in my draft" in other.get(PAGE).text
    page = other.post(f"/tenants/shop/learnings/{learning.pk}/draft/", follow=True)
    assert "This is your draft" in page.text
    assert "Put it in my draft" not in page.text


def test_learning_needs_the_right_to_read_text(editor, member, tenant):
    for path in (PAGE + "start/", "/tenants/shop/learn-scope/start/", f"{API}/learn"):
        assert member("editor").post(path, {}, "application/json").status_code == 403
    assert not tenant.learnings.exists()
    schedule = {"slug": "shop", "learn_every_days": 1}
    assert member("editor").put(API, schedule, "application/json").status_code == 403


def test_the_api_learns_into_the_draft(editor):
    started = editor.post(f"{API}/learn", {"recall": 0.9}, "application/json")
    assert started.status_code == 202
    result = editor.get(f"{API}/learnings/{started.json()['id']}").json()["result"]
    assert result["recall"] >= 0.9
    assert editor.post(f"{API}/draft/publish").status_code == 200
    decision = editor.post(f"{API}/decide", {"text": "my parcel"}, "application/json").json()
    assert decision["learned_terms"]["get_order"][0] == "parcel"


@pytest.mark.parametrize("recall", [0.2, 1, 99])
def test_a_recall_out_of_range_is_refused(editor, recall):
    refused = editor.post(f"{API}/learn", {"recall": recall}, "application/json")
    assert (refused.status_code, "such as 0.99" in refused.text) == (422, True)


def test_a_tenant_learns_one_thing_at_a_time(editor, tenant):
    runs.start_keywords(tenant, None, None, semantic=False)
    assert editor.post(f"{API}/learn", {}, "application/json").status_code == 409
    assert "already learning" in editor.post(PAGE + "start/", follow=True).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_scope_is_learned_from_a_file_however_it_was_saved(member, tenant, encoding):
    editor = member("editor", text=True)
    content = shop.json_lines(history.scope_lines()).replace("\n", "\r\n").encode(encoding)
    page = editor.post("/tenants/shop/learn-scope/start/", upload(content), follow=True)
    assert "200 examples in scope and 200 off topic" in page.text
    publish(editor, "/tenants/shop/learn-scope/")
    assert live().has_scope


def test_a_bad_line_of_a_scope_file_is_named(member, tenant):
    content = b'{"text": "a", "in_scope": true}\n{"text": "b"}\n'
    refused = member("editor", text=True).post(f"{API}/learn-scope", upload(content))
    assert refused.status_code == 422
    assert "line 2" in refused.text
    assert "in_scope" in refused.text


def test_suggestions_go_only_to_tools_without_keywords_or_a_pin(editor):
    assert editor.get(f"{API}/keywords/suggestions").json() == {"search_faq": ["faq"]}
    editor.post("/tenants/shop/keywords/suggest/")
    drafted = editor.get(f"{API}/draft").json()["composition"]["tool_trigger_keywords"]
    assert drafted == shop.KEYWORDS | {"search_faq": ["faq"]}
