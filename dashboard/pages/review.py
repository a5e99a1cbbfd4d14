"""What an operator is shown before a composition goes live."""

import hashlib
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from dashboard.followers import effect_on_followers
from dashboard.pages.shell import render_page
from dashboard.verdicts import ROUTING, objections, say
from levers.actors import Actor, Right
from levers.catalogue import advice_on
from levers.core.composition import RETAINED, Composition
from levers.models import Tenant
from telemetry.judging import situation_of
from telemetry.models import Preview
from telemetry.previews import comparison_of, replay_key
from telemetry.tasks import preview_now_or_soon


@dataclass(frozen=True)
class Review:
    advice: list[str]  # Only what the live version does not already have.
    objections: list[str]
    preview: Preview | None

    @classmethod
    def of(
        cls, tenant: Tenant, edited: Composition, actor: Actor, *, was_published: bool = False
    ) -> "Review":
        # A replay of words of one's own choosing would tell whether the stored text holds them.
        may_replay = was_published or actor.may(Right.READ_TEXT, tenant)
        known = advice_on(tenant.pk, tenant.live.composition)
        advice = [remark for remark in advice_on(tenant.pk, edited) if remark not in known]
        differs = replay_key(edited) != replay_key(tenant.live.composition)
        is_due = differs and tenant.turns.exists()
        preview = preview_now_or_soon(tenant, edited) if is_due and may_replay else None
        if is_due and not may_replay:
            advice.append("It was not replayed, as that needs the right to read conversation text.")
        for setting, days in edited.kept_shorter_than(tenant.live.composition).items():
            advice.append(f"{RETAINED[setting]} older than {days} days will be erased for good.")
        remarks, doubts = effect_on_followers(tenant, edited, actor)
        return cls(
            advice + remarks, objections(tenant, edited, may_replay=may_replay) + doubts, preview
        )

    @property
    def token(self) -> str:
        """A form that carries this was sent from a page that showed the review."""
        shown = self.advice, bool(self.objections), self.preview and self.preview.settings
        return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]

    def is_passed_by(self, form: QueryDict) -> bool:
        has_content = self.advice or self.objections or self.preview
        is_read = not has_content or form.get("reviewed") == self.token
        return is_read and (not self.objections or bool(reason_in(form)))

    @property
    def is_pending(self) -> bool:
        return self.preview is not None and self.preview.result is None

    @property
    def replay(self) -> dict[str, Any] | None:
        return replay_context(self.preview) if self.preview else None


def reason_in(form: QueryDict) -> str:
    return " ".join(form.get("reason", "").replace("\0", "").split())[:200]


def replay_context(preview: Preview) -> dict[str, Any]:
    comparison = comparison_of(preview)
    if comparison is None:
        return {"preview": preview}
    flipped = {"missed": comparison.newly_missed_examples, "fixed": comparison.newly_fixed_examples}
    turns = preview.tenant.turns.in_bulk([pk for ids in flipped.values() for pk in ids])
    return {
        "preview": preview,
        "comparison": comparison,
        "sides": [comparison.before, comparison.after],
        "said": say(ROUTING, comparison.after.readiness),
        "examples": [
            (change, turn, situation_of(turn))
            for change, ids in flipped.items()
            for turn in filter(None, map(turns.get, reversed(ids)))
        ],
    }


@require_safe
def replay_progress(request: HttpRequest, tenant: Tenant, preview_id: int) -> HttpResponse:
    replay = replay_context(get_object_or_404(tenant.previews, pk=preview_id))
    return render_page(request, "replay", tenant, replay=replay)
