import json

import pytest
from django.core.exceptions import PermissionDenied

from levers.actors import Actor, Right
from levers.core.changes import ConflictError
from levers.core.composition_file import load_file
from levers.core.validation import CompositionError
from levers.drafts import as_written, draft_of, save_draft
from levers.files import apply_file, export_tenant
from levers.models import Provider, Version
from levers.publishing import publish, restore, switch
from levers.references import take_back_grants
from levers.tenants import delete_tenant, get_tenant
from tests import shop
from tests.people import OPS

BASE = {"slug": "base", "name": "Base", "tool_routing_mode": "enforce", "scope": shop.SCOPE}
BASE |= shop.SETTINGS | {"capabilities": shop.CAPABILITIES}

pytestmark = pytest.mark.django_db


def apply(*tenants):
    return apply_file(load_file(json.dumps({"tenants": tenants})), OPS)


def follower(slug="child", extends="base", **settings):
    return {"slug": slug, "extends": extends} | settings


def live(slug="child"):
    return get_tenant(slug).live.composition


def edit(slug, actor=OPS, keywords=None, **settings):
    tenant = get_tenant(slug)
    keywords = live(slug).tool_trigger_keywords | (keywords or {})
    edited = live(slug).changed(tool_trigger_keywords=keywords, **settings)
    return publish(tenant, edited, actor, tenant.live)


def test_a_follower_takes_all_but_the_name_and_the_modes():
    apply(follower(scope_filter_mode="enforce"), BASE)  # In either order.
    child = live()
    assert (child.tool_trigger_keywords, child.scope) == (shop.KEYWORDS, live("base").scope)
    assert (child.name, child.tool_routing_mode, child.withholds_tools) == (None, "off", False)
    assert child.capabilities["ops"].tools == shop.CAPABILITIES["ops"]["tools"]


def test_a_keyword_is_edited_once_and_overrides_stay():
    own = {"bash": ["shell"], "draw_chart": None, "mine": ["own"]}
    apply(BASE, follower(tool_trigger_keywords=own), follower("grandchild", "child"))
    edit("base", keywords={"get_order": ["parcel"], "bash": ["zsh"], "draw_chart": ["plot"]})
    expected = shop.KEYWORDS | {"get_order": ["parcel"], "bash": ["shell"], "mine": ["own"]}
    del expected["draw_chart"]
    assert live().tool_trigger_keywords == live("grandchild").tool_trigger_keywords == expected
    assert get_tenant("child").live.changes == [
        "tool_trigger_keywords.get_order: +parcel, -order, -status"
    ]


def test_switching_a_base_publishes_nothing_for_its_followers():
    apply(BASE, follower(capabilities={"ops": {"mode": "enforce"}}))
    switch(get_tenant("base"), OPS, tool_routing_mode="off")
    edit("base", capabilities={n: g | {"mode": "off"} for n, g in shop.CAPABILITIES.items()})
    assert get_tenant("child").live.number == 1
    assert [live().capabilities[name].mode for name in ("orders", "ops")] == ["observe", "enforce"]


def test_an_edit_of_a_follower_is_its_own_until_it_is_set_back():
    apply(BASE, follower())
    edit("child", keywords={"bash": ["shell"]})
    edit("base", keywords={"bash": ["zsh"]})
    assert live().tool_trigger_keywords["bash"] == ["shell"]
    edit("child", keywords={"bash": ["zsh"]})
    edit("base", keywords={"bash": ["fish"]})
    assert live().tool_trigger_keywords["bash"] == ["fish"]


def test_what_a_file_states_stays_even_while_the_base_agrees():
    apply(BASE, follower(recall_target=0.98))
    switch(get_tenant("child"), OPS, tool_routing_mode="observe")
    edit("base", recall_target=0.5, max_steps=3)
    assert (live().recall_target, live().max_steps) == (0.98, 3)


def test_an_export_holds_the_overrides_alone_and_outlives_an_edit_of_the_base():
    apply(BASE, follower(scope=None, tool_trigger_keywords={"bash": [], "mine": ["no"]}))
    exported = export_tenant(get_tenant("child"))
    assert ("refund" in exported, live().scope) == (False, None)
    edit("base", keywords={"get_order": ["parcel"]})
    assert apply_file(load_file(exported), OPS).unchanged == [get_tenant("child").live]
    edit("child", keywords={"mine": ["yes"]})
    with pytest.raises(ConflictError, match="exported from version 1"):
        apply_file(load_file(exported), OPS)


def test_a_file_with_both_gives_each_one_version():
    apply(BASE, follower(scope_filter_mode="enforce"))
    apply(BASE | {"scope": None}, follower())
    assert (Version.objects.count(), live().scope) == (4, None)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (
            [follower(extends="bse")],
            "extends: unknown tenant 'bse'; the nearest valid one is 'base'",
        ),
        ([BASE | {"extends": "child"}], "in a circle"),
        ([follower(extends="child")], "in a circle"),
        ([follower(rutes={})], "nearest valid one is 'routes'"),
        ([follower(rutes=None)], "nearest valid one is 'routes'"),
        ([follower(tool_trigger_keywords={"bsh": None})], "nearest valid one is 'bash'"),
        ([follower(capabilities={"opps": {"mode": "off"}})], "nearest valid one is 'ops'"),
        ([BASE | {"scope": None}], "This would break child: scope_filter_mode"),
    ],
)
def test_a_bad_family_is_refused_whole(entries, message):
    apply(BASE, follower(scope_filter_mode="enforce"))
    with pytest.raises(CompositionError, match=message):
        apply(*entries)
    assert Version.objects.count() == 2


def test_a_circle_cannot_be_published_either():
    apply(BASE, follower(), follower("grandchild", "child"))
    with pytest.raises(CompositionError, match="would follow itself"):
        edit("base", extends="grandchild")


def test_a_bases_owner_can_neither_name_nor_erase_a_follower_that_is_not_theirs():
    apply(BASE, follower(scope_filter_mode="enforce"))
    owner = Actor("owner", rights={get_tenant("base").pk: set(Right)})
    for change in ({"scope": None}, {"text_retention_days": 0}):
        with pytest.raises(Exception, match="a tenant that follows this one") as refusal:
            edit("base", owner, **change)
        assert "child" not in str(refusal.value)
    assert Version.objects.count() == 2


def test_a_follower_that_is_rolled_back_goes_on_following():
    apply(BASE, follower())
    edit("child", keywords={"bash": ["mine"]})
    edit("base", keywords={"bash": ["zsh"], "new": ["tool"]})
    child = get_tenant("child")
    restore(child, child.versions.get(number=1), OPS)
    edit("base", keywords={"bash": ["fish"], "new": ["later"]})
    assert live().tool_trigger_keywords == live("base").tool_trigger_keywords


def test_a_base_is_deleted_only_once_nobody_follows_it():
    apply(BASE, follower())
    with pytest.raises(ConflictError, match="follow this one"):
        delete_tenant(get_tenant("base"), OPS)
    edit("child", extends=None)
    delete_tenant(get_tenant("base"), OPS)
    assert live().tool_trigger_keywords == shop.KEYWORDS


def editor_of(slug):
    return Actor("editor", rights={get_tenant(slug).pk: {Right.VIEW, Right.EDIT}})


def test_a_bases_editor_cannot_send_a_followers_calls_elsewhere_and_is_not_named_to_it():
    apply(BASE, follower())
    with pytest.raises(PermissionDenied, match="its providers"):
        edit("base", editor_of("base"), routes={"c": "simulator"})
    edit("base", editor_of("base"), keywords={"bash": ["zsh"]})
    assert (live().routes, get_tenant("child").live.author) == ({}, "inheritance")


def test_an_editor_makes_no_change_that_only_an_administrator_could_undo():
    Provider.objects.create(name="own", kind="simulator")
    apply(BASE, follower(default_provider="own"))
    for name in ("simulator", "own"):
        edit("child", editor_of("child"), default_provider=name)
    with pytest.raises(PermissionDenied, match="stop it following"):
        edit("child", editor_of("child"), extends=None)
    edit("child", default_provider=None)
    with pytest.raises(CompositionError, match="unknown provider"):
        edit("child", editor_of("child"), default_provider="own")


def test_a_capability_that_leaves_the_base_takes_its_followers_mode_with_it():
    apply(BASE, follower(capabilities={"ops": {"mode": "enforce"}}))
    edit("base", capabilities={})
    apply_file(load_file(export_tenant(get_tenant("child"))), OPS)
    assert live().capabilities == {}


def test_a_draft_does_not_take_later_edits_of_the_base_for_its_own(admin_user):
    apply(BASE, follower())
    child = get_tenant("child")
    save_draft(child, admin_user, OPS, live().changed(max_steps=3), child.live)
    edit("base", keywords={"bash": ["zsh"], "new": ["tool"]})
    written = as_written(draft_of(get_tenant("child"), admin_user))
    assert (written["max_steps"], "tool_trigger_keywords" in written) == (3, False)


def test_a_capability_that_returns_to_the_base_returns_to_its_follower_in_its_mode():
    apply(BASE, follower(capabilities={"ops": {"mode": "enforce"}}))
    edit("base", capabilities={})
    switch(get_tenant("child"), OPS, tool_routing_mode="observe")
    assert "ops" not in export_tenant(get_tenant("child"))
    edit("base", capabilities=shop.CAPABILITIES)
    assert live().capabilities["ops"].mode == "enforce"


def test_a_provider_that_is_taken_back_is_lost_to_the_tenant_and_to_its_followers():
    Provider.objects.create(name="paid", kind="simulator")
    apply(BASE | {"default_provider": "paid"}, follower())
    both = Actor("editor", rights={get_tenant(s).pk: set(Right) for s in ("base", "child")})
    edit("base", both, default_provider="simulator")
    take_back_grants(get_tenant("base"), OPS)
    for slug in ("base", "child"):
        with pytest.raises(CompositionError, match="unknown provider"):
            edit(slug, both, default_provider="paid")
