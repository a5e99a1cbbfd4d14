"""The turns that the scope filter would refuse, and the operator's word on each."""

from django.db import transaction
from django.db.models import F, QuerySet

from levers.models import Tenant
from levers.tenants import lock_tenants
from telemetry.models import Turn
from telemetry.rollups import routing_tally


def off_topic_turns(tenant: Tenant) -> QuerySet[Turn]:
    """Those still to be marked come first."""
    return tenant.turns.filter(off_topic=True).order_by(
        F("refusal_is_right").asc(nulls_first=True), "-at"
    )


@transaction.atomic
def mark_refusal(tenant: Tenant, turn_id: str, is_right: bool | None) -> Turn:
    """Raises Turn.DoesNotExist."""
    lock_tenants([tenant.pk])
    turn, tally = tenant.turns.get(pk=turn_id), routing_tally()
    tally.remove(turn)
    turn.refusal_is_right = is_right
    turn.save(update_fields=["refusal_is_right"])
    tally.add(turn)
    tally.save()
    return turn
