"""A person's unpublished edit of a tenant."""

from collections.abc import Callable
from contextlib import suppress

from django.contrib.auth.models import User
from django.db import transaction

from levers.actors import Actor
from levers.core.changes import Document
from levers.core.composition import Composition
from levers.core.inheritance import overrides_of
from levers.core.keyword_files import KeywordFile
from levers.core.validation import CompositionError
from levers.models import Draft, Tenant, Version
from levers.publishing import check_edit, publish, rebase


def draft_of(tenant: Tenant, owner: User, onto: Version | None = None) -> Draft | None:
    """As an edit of the live version, or of `onto`, unless it clashes with that."""
    draft, onto = tenant.drafts.filter(owner=owner).first(), onto or tenant.live
    if draft and draft.base.number < onto.number:
        with suppress(CompositionError):
            merged, clashes = rebase(draft.composition, draft.base, onto)
            if not clashes:
                draft.base, draft.document = onto, merged.document()
    return draft


def working_composition(tenant: Tenant, owner: User | None) -> Composition:
    """The person's draft if they have one, and otherwise what is live."""
    return ((owner and draft_of(tenant, owner)) or tenant.live).composition


def as_written(draft: Draft) -> Document:
    tenant = draft.tenant
    whole = merged_if_possible(draft.composition, draft.base, tenant.live).document()
    if tenant.extends is None or whole.get("extends") != tenant.extends.slug:
        return whole
    return overrides_of(
        tenant.extends.live.document, whole, tenant.live.as_written, tenant.live.document
    )


def add_keywords_to_draft(tenant: Tenant, owner: User, actor: Actor, file: KeywordFile) -> Draft:
    """The tools that the file changes get its keywords, and the rest of the draft stays."""
    live = tenant.live
    before, after = (
        live.composition.tool_trigger_keywords,
        file.applied_to(live.composition).tool_trigger_keywords,
    )
    changes = {
        tool: after.get(tool) for tool in before | after if before.get(tool) != after.get(tool)
    }
    return edit_draft(
        tenant,
        owner,
        actor,
        lambda own: own.changed(tool_trigger_keywords=own.tool_trigger_keywords | changes),
    )


def edit_draft(
    tenant: Tenant, owner: User, actor: Actor, edit: Callable[[Composition], Composition]
) -> Draft:
    """Edit the person's draft, or start one from the live version."""
    live, draft = tenant.live, draft_of(tenant, owner)
    edited = edit((draft or live).composition)
    return save_draft(tenant, owner, actor, edited, draft.base if draft else live)


def save_draft(
    tenant: Tenant, owner: User, actor: Actor, edited: Composition, base: Version
) -> Draft:
    check_edit(tenant, merged_if_possible(edited, base, tenant.live), actor)
    values = {"base": base, "document": edited.document()}
    return Draft.objects.update_or_create(values, tenant=tenant, owner=owner)[0]


def merged_if_possible(edited: Composition, base: Version, live: Version) -> Composition:
    try:
        return rebase(edited, base, live)[0]
    except CompositionError:  # Publishing will say what cannot be merged.
        return edited


@transaction.atomic
def publish_draft(draft: Draft, actor: Actor, reason: str = "") -> Version:
    version = publish(draft.tenant, draft.composition, actor, draft.base, reason)
    draft.delete()
    return version
