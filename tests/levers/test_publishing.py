import pytest

from levers.catalogue import advice_on
from levers.core.changes import ConflictError
from levers.core.composition_file import load_file
from levers.core.validation import CompositionError
from levers.drafts import publish_draft, save_draft
from levers.files import apply_file, export_tenant
from levers.keys import issue_key
from levers.models import GatewayKey, Provider, Tenant
from levers.publishing import publish, switch
from levers.snapshot import Snapshot, refreshed
from levers.tenants import get_tenant
from levers.tokens import digest_of
from tests import shop
from tests.people import OPS


def with_keywords(version, **keywords):
    return version.composition.changed(tool_trigger_keywords=shop.KEYWORDS | keywords)


def test_each_change_is_a_numbered_version_that_says_who_and_what(tenant):
    version = switch(tenant, OPS, tool_routing_mode="enforce")
    assert (version.number, version.author) == (2, "ops")
    assert version.changes == ["tool_routing_mode: observe → enforce"]
    assert tenant.versions.get(number=1).composition.tool_routing_mode == "observe"


def test_publishing_no_change_adds_no_version(tenant):
    assert switch(tenant, OPS, tool_routing_mode="observe").number == 1


def test_a_version_cannot_be_altered(tenant):
    with pytest.raises(ValueError, match="cannot be changed"):
        tenant.live.save()


def test_a_draft_is_not_live_and_does_not_undo_a_switch_made_meanwhile(tenant, admin_user):
    draft = save_draft(
        tenant, admin_user, OPS, with_keywords(tenant.live, bash=["shell"]), tenant.live
    )
    assert (
        switch(tenant, OPS, tool_routing_mode="enforce").composition.tool_trigger_keywords
        == shop.KEYWORDS
    )
    live = publish_draft(draft, OPS).composition
    assert (live.tool_routing_mode, live.tool_trigger_keywords["bash"]) == ("enforce", ["shell"])
    assert not tenant.drafts.exists()


def test_two_edits_of_one_tool_never_overwrite_each_other(tenant):
    base = tenant.live
    publish(tenant, with_keywords(base, bash=["first"]), OPS, base)
    with pytest.raises(ConflictError, match=r"tool_trigger_keywords.bash: .*first"):
        publish(tenant, with_keywords(base, bash=["second"]), OPS, base)


def test_a_file_with_one_bad_tenant_changes_nothing(db):
    file = load_file(
        "providers: [{name: claude, kind: anthropic}]\n"
        "tenants: [{slug: good}, {slug: bad, default_provider: claud}]"
    )
    message = "tenant bad: default_provider: unknown provider 'claud'; .* is 'claude'"
    with pytest.raises(CompositionError, match=message):
        apply_file(file, OPS)
    assert not Tenant.objects.exists()
    assert not Provider.objects.filter(name="claude").exists()


def test_applying_an_export_changes_nothing(tenant):
    publish(tenant, tenant.live.composition.changed(routes={"gpt-": "openai"}), OPS, None)
    applied = apply_file(load_file(export_tenant(tenant)), OPS)
    assert (applied.published, applied.shared_changes) == ([], {})


def test_an_export_is_refused_once_someone_has_published_over_it(tenant):
    exported = export_tenant(tenant)
    switch(tenant, OPS, tool_routing_mode="enforce")
    with pytest.raises(ConflictError, match="from version 1, but version 2 by ops is live"):
        apply_file(load_file(exported), OPS)
    assert get_tenant("shop").live.number == 2


def test_a_key_is_stored_only_as_a_hash(tenant):
    _, secret = issue_key([tenant], OPS)
    assert secret[10:] not in str(list(GatewayKey.objects.values()))


def test_the_snapshot_follows_keys_and_versions_and_is_one_query_when_idle(
    tenant, django_assert_num_queries
):
    key, secret = issue_key([tenant], OPS)
    first = refreshed(Snapshot())
    with django_assert_num_queries(1):
        assert refreshed(first) is first
    switch(tenant, OPS, tool_routing_mode="enforce")
    second = refreshed(first)
    assert second.keys[digest_of(secret)].tenants["shop"].composition.tool_routing_mode == "enforce"
    key.revoke()
    assert refreshed(second).keys == {}


def test_every_unknown_tool_is_named_but_only_the_first_get_a_suggestion(tenant, load):
    load([shop.transcript(1, "hi")])
    typos = {f"typo{n:02}": ["x"] for n in range(5)}
    remarks = advice_on(tenant.pk, with_keywords(tenant.live, **typos))
    assert all("nearest valid" in remark for remark in remarks[:3])
    assert remarks[3:] == ["also not in the catalogue: typo03, typo04"]
