"""All that the gateway needs from the database, as plain data."""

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
class LiveKey:
    digest: str
    requests_per_minute: int
    tenants: dict[str, LiveTenant]  # By slug.


@dataclass(frozen=True, slots=True)
class Snapshot:
    revision: int = -1
    by_version_id: dict[int, LiveTenant] = field(default_factory=dict)
    keys: dict[str, LiveKey] = field(default_factory=dict)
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
    keys: dict[str, LiveKey] = {}
    usable = GatewayKey.objects.filter(revoked_at=None)
    for digest, rate, pk in usable.values_list("digest", "requests_per_minute", "tenants"):
        if tenant := by_id.get(pk):
            key = keys.setdefault(digest, LiveKey(digest, rate, {}))
            key.tenants[tenant.composition.slug] = tenant
    return Snapshot(
        revision,
        tenants,
        keys,
        {row.name: row.config for row in Provider.objects.all()},
        ProfileRow.added(),
    )
