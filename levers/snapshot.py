"""All that the gateway needs from the database, as plain data."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from levers.core.live import LiveTenant
from levers.core.profiles import ModelProfile
from levers.core.providers import ProviderConfig
from levers.deciding import prepare
from levers.models import GatewayKey, Provider, Revision, Version
from levers.models import ModelProfile as ProfileRow
from levers.tenants import steering


@dataclass(frozen=True, slots=True)
class Snapshot:
    revision: int = -1
    by_version_id: dict[int, LiveTenant] = field(default_factory=dict)
    # For each key's digest, its tenants by slug.
    keys: dict[str, dict[str, LiveTenant]] = field(default_factory=dict)
    providers: dict[str, ProviderConfig] = field(default_factory=dict)
    profiles: dict[str, ModelProfile] = field(default_factory=dict)


def refreshed(snapshot: Snapshot) -> Snapshot:
    """The same snapshot if nothing has changed; otherwise only new versions are read."""
    # Read first: a change that lands during the queries below then causes another refresh.
    revision = Revision.current()
    if revision == snapshot.revision:
        return snapshot
    steered = steering()
    live_ids = steered.keys()
    tenants = {pk: tenant for pk, tenant in snapshot.by_version_id.items() if pk in live_ids}
    for pk, version in Version.objects.in_bulk(live_ids - tenants.keys()).items():
        tenants[pk] = version.as_live
        # Its own turns will report the fault, and other tenants must still get their changes.
        with suppress(Exception):
            prepare(version.rules)
    by_id = {tenant.id: tenant.steered(*steered[pk]) for pk, tenant in tenants.items()}
    keys: dict[str, dict[str, LiveTenant]] = defaultdict(dict)
    for digest, pk in GatewayKey.objects.filter(revoked_at=None).values_list("digest", "tenants"):
        if tenant := by_id.get(pk):
            keys[digest][tenant.composition.slug] = tenant
    return Snapshot(
        revision,
        tenants,
        dict(keys),
        {row.name: row.config for row in Provider.objects.all()},
        ProfileRow.added(),
    )
