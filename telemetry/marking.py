"""The turns that the scope filter would refuse, and the operator's word on each."""

from django.db import transaction
from django.db.models import F, QuerySet, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from levers.models import Tenant
from levers.tenants import lock_tenants
from telemetry.bulk import save_all
from telemetry.models import Turn
from telemetry.rollups import routing_tally

_MOST_REPEATS = 5000


def off_topic_turns(tenant: Tenant) -> QuerySet[Turn]:
    """Those still to be marked come first."""
    return tenant.turns.filter(off_topic=True).order_by(
        F("refusal_is_right").asc(nulls_first=True), "-at"
    )


@transaction.atomic
def mark_refusal(tenant: Tenant, turn_id: str, is_right: bool | None) -> Turn:
    """The mark also goes to other turns with the same words. Raises Turn.DoesNotExist."""
    lock_tenants([tenant.pk])
    turn, tally = tenant.turns.get(pk=turn_id), routing_tally()
    marked = [turn, *_repeats_of(turn)]
    for each in marked:
        tally.remove(each)
        each.refusal_is_right = is_right
        each.mark_is_copied = each is not turn and is_right is not None
        tally.add(each)
    save_all(Turn, marked)
    tally.save()
    return turn


def _repeats_of(turn: Turn) -> list[Turn]:
    """Only opening messages, since later words may mean something else in each conversation."""
    message = turn.situation["message"] if turn.situation and turn.is_opening else None
    if not message:
        return []
    alike = Turn.objects.filter(tenant=turn.tenant_id, off_topic=True, is_opening=True)
    # Changing a mark takes along those that it was first given to.
    alike = alike.filter(refusal_is_right=turn.refusal_is_right).exclude(pk=turn.pk)
    same = alike.alias(said=Cast(KT("situation__message"), TextField())).filter(said=message)
    return [other for other in same[:_MOST_REPEATS] if other.called == turn.called]
