"""What a base's new version makes of the tenants that follow it."""

from collections.abc import Collection, Iterator

from levers.actors import Actor, Right
from levers.core import inheritance
from levers.core.changes import Document
from levers.core.composition import Composition
from levers.core.validation import CompositionError
from levers.models import Tenant
from levers.tenants import descendant_ids, with_live_versions


def followers_after(
    base: Tenant, edited: Composition, actor: Actor, skipped: Collection[str] = ()
) -> Iterator[tuple[Tenant, Composition]]:
    """Each follower that the edit changes, after any that it follows in turn."""
    if inheritance.inherited(edited.document()) == inheritance.inherited(base.live.document):
        return
    family: dict[int | None, list[Tenant]] = {}
    for tenant in with_live_versions().filter(pk__in=descendant_ids(base)):
        family.setdefault(tenant.extends_id, []).append(tenant)
    changed: list[tuple[Tenant, Document]] = [(base, edited.document())]
    for parent, document in changed:
        for follower in family.get(parent.pk, ()):
            if follower.slug in skipped:
                continue
            composition = _resolved(document, follower, actor)
            if (whole := composition.document()) != follower.live.document:
                changed.append((follower, whole))
                yield follower, composition


def called_by(actor: Actor, follower: Tenant) -> str:
    return follower.slug if actor.may(Right.VIEW, follower) else "a tenant that follows this one"


def _resolved(base: Document, follower: Tenant, actor: Actor) -> Composition:
    try:
        return Composition.parse(inheritance.resolve(base, follower.live.as_written))
    except CompositionError as error:
        why = f": {error}" if actor.may(Right.VIEW, follower) else ". Ask an administrator."
        raise CompositionError(f"This would break {called_by(actor, follower)}{why}") from None
