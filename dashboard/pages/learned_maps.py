"""The editors of a learned map and a learned scope: choose the point, and strike out terms."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from django.http import QueryDict

from dashboard import charts
from dashboard.learned import describe
from dashboard.pages.editing import editor_view, split_list
from levers.actors import Actor
from levers.core.composition import Composition
from levers.core.learned.schema import EVERY_TOOL, Leanings, Learned, struck_for
from levers.embeddings import is_installed
from levers.models import Tenant
from telemetry.learning import runs

_STRUCK = "struck:"


@dataclass(frozen=True)
class _LearnedForm:
    setting: ClassVar[str]
    most_terms: ClassVar[int]

    learned: Learned | None = None
    every_days: object = None
    edits: dict[str, Any] | None = None  # None if the page showed no map.
    is_removed: bool = False

    @classmethod
    def of(cls, composition: Composition) -> Self:
        return cls(getattr(composition, cls.setting), composition.learn_every_days)

    @classmethod
    def posted(cls, form: QueryDict) -> Self:
        struck = {k.removeprefix(_STRUCK): v for k, v in form.lists() if k.startswith(_STRUCK)}
        struck[EVERY_TOOL] = split_list(form.get("never", ""))
        edits = {"recall": form["recall"], "struck_out": struck} if "recall" in form else None
        return cls(None, form.get("learn_every_days"), edits, "remove" in form)

    def applied_to(self, composition: Composition) -> Composition:
        settings = {} if self.every_days is None else {"learn_every_days": self.every_days or 0}
        if (learned := getattr(composition, self.setting)) and self.edits:
            settings[self.setting] = None if self.is_removed else learned.document() | self.edits
        return composition.changed(**settings)

    def context(self, tenant: Tenant, actor: Actor) -> dict[str, object]:
        learned, live = self.learned, getattr(tenant.live.composition, self.setting)
        context = {"every_days": self.every_days, "has_semantic": is_installed()}
        context |= self._latest_run(
            tenant, [one.map.weights.digest for one in (learned, live) if one]
        )
        if learned is None:
            return context
        tools, weights = tenant.catalogue.values_list("name", flat=True), learned.map.weights
        named = dict.fromkeys(learned.struck_out, Leanings()) | weights.tools
        return context | {
            "learned": learned,
            "summary": describe(self.setting, runs.Outcome.of(learned)),
            "is_from_elsewhere": not tenant.learnings.filter(digest=weights.digest).exists(),
            "rows": [
                (tool, self._terms(leanings, learned, tool))
                for tool, leanings in sorted(named.items())
                if tool != EVERY_TOOL
            ],
            "never": ", ".join(learned.struck_out.get(EVERY_TOOL, ())),
            "unjudged": [tool for tool in tools if tool not in weights.tools],
            "is_off_the_curve": all(one.target != learned.recall for one in learned.map.curve),
            "charts": self._charts(learned),
        }

    def _latest_run(self, tenant: Tenant, shown: list[str]) -> dict[str, object]:
        learning = runs.latest(tenant, self.setting)
        outcome = learning and runs.outcome_of(learning)
        is_news = learning and learning.digest and learning.digest not in shown
        return {
            "learning": learning,
            "failure": outcome and outcome.problem,
            "proposal": describe(self.setting, outcome) if outcome and is_news else "",
        }

    def _terms(self, leanings: Leanings, learned: Learned, tool: str) -> list[tuple[str, bool]]:
        """Each with whether it is struck out."""
        struck, gone = learned.struck_out.get(tool, []), struck_for(tool, learned.struck_out)
        telling = [
            term for term in leanings.telling_terms(self.most_terms + len(gone)) if term not in gone
        ]
        return [(term, term in struck) for term in (*telling[: self.most_terms], *struck)]

    def _charts(self, learned: Learned) -> dict[str, charts.Figure]:
        return {}


class KeywordsForm(_LearnedForm):
    setting, most_terms = runs.KEYWORDS, 10

    def _charts(self, learned: Learned) -> dict[str, charts.Figure]:
        return {"curve": charts.trade_off(learned.map.curve, learned.point)}


class ScopeForm(_LearnedForm):
    setting, most_terms = runs.SCOPE, 80


learned_keywords = editor_view(KeywordsForm, "learn", then="routing")
learned_scope = editor_view(ScopeForm, "learn-scope", then="filters")
