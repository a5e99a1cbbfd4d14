"""What the keyword editor asks as one types, and its files."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from levers.core.highlighting import highlight
from levers.core.keyword_files import read_keyword_file, write_csv, write_xlsx
from levers.core.validation import CompositionError
from levers.publishing import create_tenant, switch
from levers.references import read_composition
from levers.tenants import get_tenant
from tests import shop
from tests.dashboard.forms import fields_of
from tests.dashboard.test_pages import editor_form
from tests.people import OPS
from tests.telemetry.test_readiness import hits

EDITOR = "/tenants/shop/keywords/"


def ask(client, what, keywords=None, **more):
    edited = {"tool_trigger_keywords": shop.KEYWORDS | (keywords or {}), "always_include_tools": []}
    return client.post(f"{EDITOR}{what}/", {"map": edited} | more, "application/json").json()


@pytest.mark.parametrize(
    ("message", "keywords", "marked"),
    [
        ("The cat's location, Cats!", ["cat"], ["cat", "Cats"]),
        ("I want my MONEY  back", ["money back", "deliver*"], ["MONEY  back"]),
        ("Undelivered; delivered", ["deliver*"], ["delivered"]),
        ("请取消我的订单", ["取消"], ["取消"]),
        ("Die Straße, una gra\u0301fica", ["strasse", "gráfica"], ["Straße", "gráfica"]),
    ],
)
def test_just_what_matched_is_highlighted(message, keywords, marked):
    assert [text for text, is_match in highlight(message, keywords) if is_match] == marked


def test_a_message_is_tried_on_the_unsaved_map_and_nothing_is_recorded(tenant, load, member):
    load([shop.transcript(1, "hi")])
    answer = ask(member("viewer"), "try", {"bash": ["reboot"]}, message="Reboot it")
    reasons = {tool["name"]: (tool["is_kept"], tool["reason"]) for tool in answer["tools"]}
    assert answer["pieces"] == [["Reboot", True], [" it", False]]
    assert reasons["bash"] == (True, "matches reboot")
    assert reasons["get_order"] == (False, "no keyword matches")
    assert (tenant.turns.count(), tenant.drafts.count()) == (1, 0)
    assert ask(member("viewer"), "try", {"bash": ["r*n"]})["problem"].startswith(
        "Keywords of bash:"
    )


def test_each_keyword_has_its_hits_and_misses_and_a_broad_one_is_flagged(load, admin_client):
    said = [("Kindly run it", "bash")] * 6 + [("Kindly run along",)] * 3 + [("Kindly stop",)] * 16
    load([shop.transcript(n, *turn) for n, turn in enumerate([*said, ("Restart it", "bash")])])
    results = ask(admin_client, "results", {"bash": ["run", "kindly", "the", "zsh"]})
    assert results["keywords"]["bash"] == {
        "run": {"hits": 6, "misses": 3, "is_broad": False},
        "kindly": {"hits": 6, "misses": 19, "is_broad": True},
        "the": {"hits": 0, "misses": 0, "is_broad": True},
        "zsh": {"hits": 0, "misses": 0, "is_broad": False},
    }
    assert [message for _, message in results["missed"]["bash"]] == ["Restart it"]


def test_without_the_right_to_text_only_live_keywords_are_counted(load, member):
    load([shop.transcript(1, "Restart zebra", "bash")])
    results = ask(member("editor"), "results", {"restart_service": ["restart", "zebra"]})
    counted = results["keywords"]["restart_service"]
    assert (counted["restart"]["misses"], counted["zebra"]) == (1, {"is_broad": False})
    assert results["missed"] == {}


def test_two_people_see_each_others_drafts_and_lose_no_edit(tenant, member):
    first, second = member("editor"), member("owner")
    first.post(EDITOR, editor_form("draft", bash="first", get_order="parcel"))
    assert "editor also has a draft" in second.get(EDITOR).text
    second.post(EDITOR, editor_form(bash="second", draw_chart="plot"))
    clash = first.post(EDITOR, fields_of(first.get(EDITOR)) | {"action": "publish"})
    assert (clash.status_code, "second" in clash.text) == (409, True)
    first.post(EDITOR, fields_of(clash) | {"action": "publish"})
    merged = {"bash": ["first"], "get_order": ["parcel"], "draw_chart": ["plot"]}
    assert get_tenant("shop").live.composition.tool_trigger_keywords == shop.KEYWORDS | merged


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_uploading_an_export_changes_nothing(tenant, admin_client, kind):
    file = SimpleUploadedFile("map", admin_client.get(f"{EDITOR}export.{kind}").content)
    page = admin_client.post(f"{EDITOR}import/", {"file": file}, follow=True)
    assert ("same keywords as the live map" in page.text, tenant.drafts.count()) == (True, 0)


def test_an_uploaded_file_is_previewed_before_it_is_published(tenant, load, admin_client):
    load([shop.transcript(1, "Restart it", "bash")])
    file = SimpleUploadedFile("map.csv", "Tool;Keywords\r\nbash;restart, é\r\n".encode("utf-16"))
    page = admin_client.post(f"{EDITOR}import/", {"file": file}, follow=True)
    assert ("1 newly fixed" in page.text, get_tenant("shop").live.number) == (True, 1)
    admin_client.post(EDITOR, fields_of(page) | {"action": "publish"})
    assert get_tenant("shop").live.composition.tool_trigger_keywords == {"bash": ["restart", "é"]}


@pytest.mark.parametrize("path", [f"{EDITOR}import/", "/api/v1/tenants/shop/keywords/file"])
def test_a_bad_file_names_its_row(tenant, admin_client, path):
    page = admin_client.post(path, {"file": SimpleUploadedFile("f", b"tool,keyword\nbash,r*n\n")})
    assert (page.status_code, "row 2" in page.text.lower(), tenant.drafts.count()) == (422, True, 0)


def test_an_edit_of_a_base_is_replayed_on_the_followers_that_enforce(
    tenant, load, admin_client, member
):
    child = create_tenant(read_composition({"slug": "zebra", "extends": "shop"}, OPS, None), OPS)
    load(hits(200), slug="zebra")
    switch(child, OPS, tool_routing_mode="enforce")
    breaking = editor_form(restart_service="never", bash="restart")
    page = member("editor").post(EDITOR, breaking, follow=True).text
    assert ("tenants that you cannot see" in page, "zebra" in page) == (True, False)
    page = admin_client.post(EDITOR, breaking, follow=True)
    assert "For zebra: Enforce is unsafe" in page.text
    admin_client.post(EDITOR, fields_of(page) | {"action": "publish"})
    assert get_tenant("zebra").live.number == 2


def test_a_list_as_pandas_saves_it_is_read_and_an_error_value_is_refused():
    file = read_keyword_file(b"tool,keywords\nbash,\"['run', 'cat*']\"\nzsh,['z']\n")
    assert file.keywords == {"bash": ["run", "cat*"], "zsh": ["z"]}
    with pytest.raises(CompositionError, match=r"(?i)row 2: a cell shows the error #NAME"):
        read_keyword_file(b"tool,keyword\nbash,#NAME?\n")
    odd = shop.composition(tool_trigger_keywords={"#N/A": ["['a']", "#NAME?"]})
    for written in (write_csv(odd), write_xlsx(odd)):
        assert read_keyword_file(written).applied_to(odd) == odd


def test_keywords_that_two_people_add_to_one_tool_are_all_kept(tenant, member):
    member("editor").post(EDITOR, editor_form(bash="run, cat, zsh"))
    member("owner").post(EDITOR, editor_form(bash="run, cat, fish"))
    assert get_tenant("shop").live.composition.tool_trigger_keywords["bash"][2:] == ["zsh", "fish"]


def test_a_second_tab_or_a_file_neither_loses_a_draft_nor_publishes_it_unseen(tenant, admin_client):
    admin_client.post(EDITOR, editor_form("draft", bash="zsh"))
    admin_client.post(EDITOR, editor_form("publish", get_order="parcel"))
    for keywords in ({}, {"draw_chart": ["plot"]}):
        content = write_csv(shop.composition(tool_trigger_keywords=shop.KEYWORDS | keywords))
        admin_client.post(f"{EDITOR}import/", {"file": SimpleUploadedFile("map", content)})
    edits = {"bash": ["zsh"], "get_order": ["parcel"], "draw_chart": ["plot"]}
    assert tenant.drafts.get().composition.tool_trigger_keywords == shop.KEYWORDS | edits
    assert get_tenant("shop").live.number == 1


def edited_page(client, tool, text, action="draft"):
    """The editor as it now stands, with one tool's keywords typed over."""
    form = fields_of(client.get(EDITOR)) | {"action": action}
    form["keywords"][form["tool"].index(tool)] = text
    return form


@pytest.mark.parametrize("other_tab", ["draft", "publish"])
def test_a_correction_survives_whatever_another_tab_did_to_the_draft(
    tenant, admin_client, other_tab
):
    admin_client.post(EDITOR, edited_page(admin_client, "bash", "run, tpyo"))
    correction = edited_page(admin_client, "bash", "run, typo")
    admin_client.post(EDITOR, edited_page(admin_client, "get_order", "parcel", other_tab))
    admin_client.post(EDITOR, correction)
    edits = {"bash": ["run", "typo"], "get_order": ["parcel"]}
    assert tenant.drafts.get().composition.tool_trigger_keywords == shop.KEYWORDS | edits


def test_a_clash_between_tabs_does_not_hide_one_with_a_colleague(tenant, admin_client, member):
    old_tab = edited_page(admin_client, "bash", "zsh")
    admin_client.post(EDITOR, editor_form("draft", bash="fish", get_order="mine"))
    member("editor").post(EDITOR, editor_form(get_order="theirs"))
    page = admin_client.post(EDITOR, old_tab).text
    assert ("changed to fish" in page, "changed to theirs" in page) == (True, True)


def test_a_corrected_file_replaces_what_the_first_one_said(tenant, admin_client):
    for word in ("tpyo", "typo"):
        keywords = shop.KEYWORDS | {"bash": ["run", "cat", word]}
        file = SimpleUploadedFile(
            "map", write_csv(shop.composition(tool_trigger_keywords=keywords))
        )
        admin_client.post(f"{EDITOR}import/", {"file": file})
    assert tenant.drafts.get().composition.tool_trigger_keywords == keywords
