"""The only way in which a tenant's composition changes."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from levers.actors import Actor, Right
from levers.core.changes import ConflictError, Document, describe_changes, merge
from levers.core.composition import MODE_SETTINGS, RETAINED, Composition
from levers.core.inheritance import overrides_of, resolve
from levers.core.validation import CompositionError
from levers.following import called_by, followers_after
from levers.models import Rollout, Tenant, Version
from levers.references import base_named, check_references, note_grants, read_composition, wiring_of
from levers.tenants import descendant_ids, lock_family, lock_tenant

# The base's own log names the person, whom a follower's members need not know.
_INHERITANCE = Actor("inheritance")


@transaction.atomic
def create_tenant(composition: Composition, actor: Actor, stated: Document | None = None) -> Tenant:
    if base := _base_of(composition, actor, None):
        base = lock_family(base)  # It may have been edited since the composition was read.
        composition = read_composition(stated, actor, None) if stated else composition
    check_references(composition, actor, None)
    tenant, created = Tenant.objects.get_or_create(slug=composition.slug)
    if not created:
        raise ConflictError(f"slug: a tenant {composition.slug!r} already exists")
    tenant.extends = base
    _add_version(tenant, composition, _overrides(tenant, composition, stated or {}), actor)
    return tenant


@transaction.atomic
def publish(
    tenant: Tenant,
    edited: Composition,
    actor: Actor,
    base: Version | None,
    reason: str = "",
    *,
    stated: Document | None = None,
    skipped_followers: Collection[str] = (),
) -> Version:
    """Publish an edit of `base`, keeping what others have published since.

    With no `base`, it replaces whatever is live. An edit that changes nothing adds no version.
    `stated` is what a file spelt out, which stays the tenant's own even where it is inherited.
    """
    current = lock_family(tenant, edited.extends)
    if base is not None:
        edited, clashes = rebase(edited, base, current.live)
        if clashes:
            raise ConflictError(*clashes)
    return _publish_locked(tenant, current, edited, actor, reason, stated, skipped_followers)


def _publish_locked(
    tenant: Tenant,
    current: Tenant,
    edited: Composition,
    actor: Actor,
    reason: str,
    stated: Document | None = None,
    skipped_followers: Collection[str] = (),
) -> Version:
    """`current` is the locked row. The caller's `tenant` is brought up to date with it."""
    current.extends = check_edit(current, edited, actor)
    overrides = _overrides(current, edited, stated)
    if (edited, overrides) != (current.live.composition, current.live.overrides):
        followers = list(followers_after(current, edited, actor, skipped_followers))
        _add_version(current, edited, overrides, actor, reason)
        for follower, composition in followers:
            _check_inherited(follower, composition, actor)
            _add_version(follower, composition, follower.live.overrides, _INHERITANCE)
    tenant.refresh_from_db()
    tenant.live_version = current.live
    return current.live


def rebase(edited: Composition, base: Version, live: Version) -> tuple[Composition, list[str]]:
    """An edit of `base` as an edit of `live`, and the settings that both have changed."""
    if base == live:
        return edited, []
    return combine(base.composition, edited, live.composition)


def combine(
    base: Composition, mine: Composition, theirs: Composition
) -> tuple[Composition, list[str]]:
    merged, clashes = merge(base.document(), mine.document(), theirs.document())
    return Composition.parse(merged), clashes


@transaction.atomic
def switch(tenant: Tenant, actor: Actor, reason: str = "", **modes: str) -> Version:
    """Setting tool routing by hand, to Enforce too, ends a guarded rollout."""
    current = lock_tenant(tenant)  # Modes are never inherited, so its family is not touched.
    if mode := modes.get("tool_routing_mode"):
        outcome = f"Tool routing was set to {mode} for every conversation."
        end_rollout(tenant, actor, outcome, reason)
    return _publish_locked(
        tenant, current, current.live.composition.changed(**modes), actor, reason
    )


def as_restored(tenant: Tenant, version: Version, actor: Actor) -> Composition:
    """A follower gets back what was its own, and goes on following its base as that now is."""
    if version.overrides is None:
        return version.composition
    base = base_named(version.overrides["extends"], actor, tenant)
    return Composition.parse(resolve(base.live.document, version.overrides))


def restore(tenant: Tenant, version: Version, actor: Actor, reason: str = "") -> Version:
    """Publish an old version again. Refused if the live one is no longer the one that was read."""
    with transaction.atomic():
        if lock_family(tenant).live != tenant.live:
            raise ConflictError("Someone has just published. Look at their version first.")
        reason = reason or f"Back to version {version.number}."
        restored = as_restored(tenant, version, actor)
        return publish(tenant, restored, actor, None, reason, stated=version.overrides)


def end_rollout(
    tenant: Tenant, actor: Actor, outcome: str, reason: str = "", *, is_rollback: bool = False
) -> None:
    for rollout in Rollout.running(tenant=tenant):
        rollout.ended_at, rollout.outcome = timezone.now(), outcome
        rollout.rollback_stands = is_rollback
        rollout.save()
        action = "rollout rolled back" if is_rollback else "rollout ended"
        actor.did(action, tenant, outcome, reason, alert=is_rollback)


def rollback_undone_by(tenant: Tenant, edited: Composition) -> str:
    """A rollout's version says plain Enforce, so publishing it again would cover everyone."""
    standing = tenant.rollouts.filter(rollback_stands=True)
    if edited.tool_routing_mode != "enforce" or not (rollout := standing.first()):
        return ""
    return f"This enforces every conversation, after a rollout was rolled back: {rollout.outcome}"


def check_edit(tenant: Tenant, edited: Composition, actor: Actor) -> Tenant | None:
    """Refuse what the actor may not make of the tenant. Returns the tenant that it would extend."""
    if edited.slug != tenant.slug:
        raise CompositionError(f"slug: must stay {tenant.slug!r}")
    check_references(edited, actor, tenant)
    _check_retention(tenant, edited, actor)
    if edited.learn_every_days and not tenant.live.composition.learn_every_days:
        actor.require(tenant, Right.READ_TEXT)
    if tenant.extends_id and not edited.extends and not actor.is_administrator:
        raise PermissionDenied("extends: only an administrator can stop it following its base.")
    return _base_of(edited, actor, tenant)


def _check_retention(tenant: Tenant, edited: Composition, actor: Actor) -> None:
    # From the document, as a base can have too many followers to parse each one's version.
    live = tenant.live.document
    changed = [name for name in RETAINED if getattr(edited, name) != live.get(name)]
    if changed and not actor.may(Right.OWN, tenant):
        who = called_by(actor, tenant)
        raise PermissionDenied(f"{changed[0]}: only an owner of {who} can change it.")


def _check_inherited(follower: Tenant, composition: Composition, actor: Actor) -> None:
    """To edit a base is not to choose where its followers' conversations are sent."""
    _check_retention(follower, composition, actor)
    is_rewired = wiring_of(composition.document()) != wiring_of(follower.live.document)
    if is_rewired and not actor.may(Right.EDIT, follower):
        who = called_by(actor, follower)
        raise PermissionDenied(f"Only an editor of {who} can change its providers or MCP servers.")


def _base_of(composition: Composition, actor: Actor, tenant: Tenant | None) -> Tenant | None:
    if composition.extends is None:
        return None
    base = base_named(composition.extends, actor, tenant)
    if tenant and base.pk != tenant.extends_id and base.pk in (tenant.pk, *descendant_ids(tenant)):
        raise CompositionError(f"extends: {tenant.slug} would follow itself, through {base.slug}")
    return base


def _overrides(tenant: Tenant, edited: Composition, stated: Document | None) -> Document | None:
    if tenant.extends is None:
        return None
    whole = earlier = edited.document()
    if stated is None:
        stated, earlier = tenant.live.overrides or {}, tenant.live.document
    known = {key: value for key, value in stated.items() if key in Composition.model_fields}
    return overrides_of(tenant.extends.live.document, whole, known, earlier)


def _add_version(
    tenant: Tenant,
    composition: Composition,
    overrides: Document | None,
    actor: Actor,
    reason: str = "",
) -> None:
    previous, document = tenant.live_version, composition.document()
    before = previous.document if previous else Composition(slug=tenant.slug).document()
    version = tenant.live_version = Version.objects.create(
        tenant=tenant,
        number=previous.number + 1 if previous else 1,
        document=document,
        has_ever_withheld=composition.withholds_tools
        or bool(previous and previous.has_ever_withheld),
        overrides=overrides,
        changes=list(describe_changes(before, document)),
        author=actor.name,
        reason=reason,
    )
    tenant.name = composition.name or composition.slug
    tenant.routing_mode = composition.tool_routing_mode
    tenant.withholds_tools = composition.withholds_tools
    tenant.save()
    was_wired = wiring_of(previous.as_written if previous else before)
    if actor.is_administrator and wiring_of(version.as_written) != was_wired:
        note_grants(tenant)
    changed = {key for key in before | document if before.get(key) != document.get(key)}
    is_switch = previous and changed and changed.issubset(MODE_SETTINGS)
    what = "; ".join(version.changes)[:2000] if previous else "The tenant was made."
    actor.did(
        "switched" if is_switch else "published",
        tenant,
        f"Version {version.number}. {what}",
        reason,
    )
    if composition.tool_routing_mode != "enforce":
        end_rollout(tenant, actor, f"Version {version.number} does not enforce tool routing.")
    else:
        tenant.rollouts.filter(rollback_stands=True).update(rollback_stands=False)
