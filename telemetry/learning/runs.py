"""Starts and records runs of learning, and puts their maps into compositions."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from msgspec import Struct

from levers.actors import Actor, Right
from levers.core.composition import Composition
from levers.core.learned.schema import DEFAULT_RECALL, SCOPE_RECALL, Learned, LearnedMap
from levers.core.validation import CompositionError
from levers.drafts import edit_draft, working_composition
from levers.models import Draft, Tenant, Via
from levers.tenants import lock_tenants, with_live_versions
from telemetry.held_out import Folds
from telemetry.models import Learning
from telemetry.scope_file import ScopeLine

KEYWORDS, SCOPE = Learning.Setting.KEYWORDS, Learning.Setting.SCOPE
_KEPT_RUNS, _MOST_ATTEMPTS = 5, 3
STOPPED = "Some data was erased while it was learning. Learn again."
_SCHEDULE = Actor("schedule")


class Outcome(Struct):
    """A map's figures at one recall, on turns that it had not seen."""

    problem: str = ""  # Why there is no map.
    target: float = 0
    turns: int = 0
    tool_turns: int = 0
    tools: int = 0
    recall: float | None = None  # None if the history is too short, so that all is kept.
    saved_share: float = 0
    turns_lacking: int = 0

    @classmethod
    def of(cls, learned: Learned) -> "Outcome":
        found, point = learned.map, learned.point
        counts = learned.recall, found.turns, found.tool_turns, len(found.weights.tools)
        if point is None:
            return cls("", *counts, turns_lacking=found.turns_lacking_for(learned.recall))
        return cls("", *counts, point.recall, point.saved)


def start_keywords(
    tenant: Tenant, owner: User | None, recall: float | None, *, semantic: bool
) -> Learning:
    """With no recall, the point that was chosen before is kept."""
    if recall is None:
        earlier = working_composition(tenant, owner).learned_keywords
        recall = earlier.recall if earlier else DEFAULT_RECALL
    if not 0.5 <= recall < 1:
        raise CompositionError(f"recall: must be from 0.5 to under 1, such as 0.99 (got {recall})")
    return tenant.learnings.create(setting=KEYWORDS, owner=owner, recall=recall, semantic=semantic)


def start_scope(tenant: Tenant, owner: User | None, lines: Sequence[ScopeLine]) -> Learning:
    encoded = msgspec.json.encode(lines).decode()
    return tenant.learnings.create(setting=SCOPE, owner=owner, recall=SCOPE_RECALL, lines=encoded)


def run(learning: Learning) -> Outcome:
    """It ends with a result whatever happens, or a failing run would be tried for ever."""
    outcome = Outcome("Learning failed. The server's log says why.")
    try:
        if learning.attempts >= _MOST_ATTEMPTS:
            raise CompositionError(
                "It was cut short again and again. Has the server enough memory?"
            )
        learning.note(attempts=learning.attempts + 1)
        found, folds = _learn(learning)
        learned = Learned(recall=learning.recall, map=found)
        _check_not_a_loss(learning, learned)
        _keep(learning, found, folds)
        outcome = Outcome.of(learned)
    except CompositionError as error:
        outcome = Outcome(str(error))
    finally:
        learning.note(result=msgspec.to_builtins(outcome), lines="", done=learning.total)
    _forget_old_runs(learning)
    return outcome


def _keep(learning: Learning, found: LearnedMap, folds: Folds) -> None:
    """Under the lock that an erasure takes, which thus either finds the map or stops the run."""
    made = {"map": found.model_dump_json(), "folds": folds.model_dump_json()}
    with transaction.atomic():
        lock_tenants([learning.tenant_id])
        if not Learning.objects.filter(pk=learning.pk, result__isnull=True).exists():
            raise CompositionError(STOPPED)
        learning.note(digest=found.weights.digest, **made)
        if learning.owner:
            # If they have lost the right since, any editor can still take it.
            with suppress(PermissionDenied):
                add_to_draft(learning, learning.owner, Actor.of(learning.owner, Via.AUTOMATION))


def _learn(learning: Learning) -> tuple[LearnedMap, Folds]:
    # SciPy is for the process that learns, and never for the gateway's.
    from telemetry.learning.folds import STEPS
    from telemetry.learning.keywords import learn_keywords
    from telemetry.learning.scope import learn_scope

    def on_progress(done: int) -> None:
        learning.note(done=done, total=STEPS)

    tenant, composition = learning.tenant, working_composition(learning.tenant, learning.owner)
    if learning.setting == SCOPE:
        lines = msgspec.json.decode(learning.lines, type=list[ScopeLine])
        return learn_scope(tenant, composition, lines, on_progress)
    return learn_keywords(tenant, composition, learning.recall, learning.semantic, on_progress)


def _check_not_a_loss(learning: Learning, learned: Learned) -> None:
    """A forgotten file, or text that has expired, must not cost a map that works."""
    live: Learned | None = getattr(learning.tenant.live.composition, learning.setting)
    if live and live.point and not (learned.point or learned.map.point_for(live.recall)):
        raise CompositionError(
            f"{learned.map.turns:,} examples are too few for this recall, so the live map stays. "
            f"It needs about {learned.map.turns_lacking_for(learned.recall):,} more "
            + ("in scope." if learning.setting == SCOPE else "tool-using turns.")
        )


def applied_to(composition: Composition, learning: Learning) -> Composition:
    """Terms that were struck out stay so."""
    earlier: Learned | None = getattr(composition, learning.setting)
    learned = Learned(
        recall=learning.recall,
        struck_out=earlier.struck_out if earlier else {},
        map=LearnedMap.model_validate_json(learning.map),
    )
    return composition.changed(**{learning.setting: learned.document()})


def add_to_draft(learning: Learning, owner: User, actor: Actor) -> Draft:
    actor.require(learning.tenant, Right.EDIT)
    tenant = with_live_versions().get(pk=learning.tenant_id)  # It may have been edited meanwhile.
    return edit_draft(tenant, owner, actor, lambda own: applied_to(own, learning))


def summaries(tenant: Tenant) -> QuerySet[Learning]:
    return tenant.learnings.defer("lines", "map", "folds")


def with_maps(tenant: Tenant) -> QuerySet[Learning]:
    return tenant.learnings.defer("lines", "folds").exclude(digest="")


def latest(tenant: Tenant, setting: str) -> Learning | None:
    return summaries(tenant).filter(setting=setting).last()


def has_proposal(tenant: Tenant) -> bool:
    """Whether a command or the schedule has made a map since anything was last published."""
    last, live = latest(tenant, KEYWORDS), tenant.live
    if not (last and last.digest) or last.owner_id or last.created_at < live.published_at:
        return False
    learned = live.composition.learned_keywords
    return not learned or learned.map.weights.digest != last.digest


def outcome_of(learning: Learning) -> Outcome | None:
    return None if learning.result is None else msgspec.convert(learning.result, Outcome)


def _forget_old_runs(learning: Learning) -> None:
    """The run behind the live map stays, for its folds."""
    for tenant in with_live_versions().filter(pk=learning.tenant_id):
        live = [one.map.weights.digest for one in tenant.live.composition.learned_maps if one]
        runs = tenant.learnings.filter(setting=learning.setting).order_by("-pk")
        made = runs.exclude(digest="").values_list("pk", flat=True)[:_KEPT_RUNS]
        stale = runs.filter(pk__lt=learning.pk, result__isnull=False).exclude(digest__in=live)
        stale.exclude(pk__in=list(made)).only("pk").delete()


def start_if_due(tenant: Tenant, now: datetime) -> None:
    if not tenant.live.composition.learn_every_days:
        return
    with transaction.atomic():
        if lock_tenants([tenant.pk]):  # Or two workers could both find it due.
            _start_if_due(tenant, now)


def _start_if_due(tenant: Tenant, now: datetime) -> None:
    composition, last = tenant.live.composition, latest(tenant, KEYWORDS)
    if last and now - last.created_at < timedelta(days=composition.learn_every_days):
        return
    news = tenant.turns.filter(at__gt=last.created_at) if last else tenant.turns.all()
    if news.filter(is_enforced=False).exists():
        learned = composition.learned_keywords
        semantic = bool(learned and learned.map.weights.embedding_model)
        start_keywords(tenant, None, None, semantic=semantic)
        _SCHEDULE.did("learning started", tenant, "Its map will wait for review under Learn.")
