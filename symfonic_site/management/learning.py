"""What `learn` and `learn-scope` share."""

from collections.abc import Callable

from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from dashboard.learned import describe
from levers.catalogue import advice_on, suggestions_for
from levers.models import Rollout
from levers.publishing import publish
from symfonic_site.management.base import author
from symfonic_site.management.outcomes import show_changes, show_published, show_unchanged
from telemetry.learning import runs
from telemetry.models import Learning


def learn_here(command: BaseCommand, start: Callable[[], Learning], *, then_publish: bool) -> None:
    with transaction.atomic():  # Claimed before a running worker can see it.
        learning = start()
        Learning.claim(learning.pk)
    tenant = learning.tenant
    base, is_rolling = tenant.live, tenant.pk in Rollout.shares()
    with learning.attended():
        outcome = runs.run(learning)
    if outcome.problem:
        raise CommandError(outcome.problem)
    command.stdout.write(f"{tenant.slug}: {describe(learning.setting, outcome)}")
    if learning.setting == runs.KEYWORDS and not outcome.tools:
        found = suggestions_for(tenant, base.composition).items()
        if lines := [f"{tool}: {', '.join(keywords)}" for tool, keywords in found]:
            show_changes(command, "Until then, the tools' own definitions suggest:", lines)
    if not then_publish:
        command.stderr.write(
            "Nothing has changed. Review it on the tenant's Learn page, or add --publish."
        )
        return
    version = publish(tenant, runs.applied_to(base.composition, learning), author(), base)
    if version == base:
        show_unchanged(command, version)
    else:
        advice = advice_on(tenant.pk, version.composition)
        show_published(command, version, advice, dry_run=False, is_rolling=is_rolling)
