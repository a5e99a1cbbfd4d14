"""Takes erased conversations out of what has been learned and not yet published."""

from collections import Counter

import msgspec
from django.db.models import JSONField
from django.db.models.functions import Cast

from levers.core.changes import Document
from levers.core.composition import Composition
from levers.core.learned.schema import LearnedMap
from levers.core.validation import CompositionError
from levers.models import Draft, Tenant
from telemetry.held_out import Folds
from telemetry.learning.runs import STOPPED, Outcome, summaries
from telemetry.models import Erasure, Learning
from telemetry.tombstones import erased_among


def forget_erased(tenant: Tenant, erasure: Erasure) -> Counter[str]:
    """The tenant must be locked. A map is not unlearned: one that saw an erased turn goes whole.

    Where nothing says what a map was fitted to, any erased turn may be among it.
    """
    erased_turns, everything = "turns" in erasure.erased, erasure.kind == Erasure.Kind.ALL
    live = {one.map.weights.digest for one in tenant.live.composition.learned_maps if one}
    clean, tainted, gone = set[str](), set[str](), Counter[str]()
    for run in summaries(tenant).exclude(digest=""):
        stored = tenant.learnings.values_list("folds", flat=True).get(pk=run.pk)
        folds = Folds.model_validate_json(stored or "{}")
        erased = erased_among(tenant.pk, folds.of_conversation, min(run.created_at, erasure.at))
        if not (everything or erased or (erased_turns and not stored)):
            clean.add(run.digest)
            continue
        tainted.add(run.digest)
        if run.digest in live and not everything:  # Replay needs its folds to judge it fairly.
            run.note(folds=folds.without(erased).model_dump_json() if stored else "")
        else:
            gone["learned_maps"] += tenant.learnings.filter(pk=run.pk).delete()[0]
    if everything:
        tenant.learnings.all().delete()
    elif erased_turns:  # One that is under way may have read them.
        under_way = tenant.learnings.filter(result__isnull=True, digest="")
        under_way.update(result=msgspec.to_builtins(Outcome(STOPPED)), lines="")
    for draft in tenant.drafts.select_for_update():
        stale = [
            setting
            for setting, digest in _own_maps(draft, tenant).items()
            if digest in tainted or ((everything or erased_turns) and digest not in clean)
        ]
        if stale:
            _take_out(draft, stale)
            gone["drafts"] += 1
    return gone


def _own_maps(draft: Draft, tenant: Tenant) -> dict[str, str]:
    """By setting, the digest of each map that is not just a copy of a published one."""
    published = draft.base.document, tenant.live.document
    return {
        setting: LearnedMap.parse(learned).weights.digest
        for setting in Learning.Setting.values
        if (learned := _map_in(draft.document, setting))
        and all(learned != _map_in(document, setting) for document in published)
    }


def _map_in(document: Document, setting: str) -> Document | None:
    learned: Document | None = document.get(setting, {}).get("map")
    return learned


def _take_out(draft: Draft, settings: list[str]) -> None:
    """They go back to what was published, and the rest of the draft stays."""
    document = draft.document | {setting: draft.base.document.get(setting) for setting in settings}
    try:
        draft.document = Composition.parse(document).document()
    except CompositionError:  # The map was all the scope that it had.
        draft.document = Composition.parse(document | {"scope_filter_mode": "observe"}).document()
    draft.save()


def versions_with_maps(tenant: Tenant) -> list[int]:
    versions = tenant.versions.alias(settings=Cast("document", JSONField()))
    with_maps = versions.filter(settings__has_any_keys=Learning.Setting.values)
    return list(with_maps.order_by("number").values_list("number", flat=True))
