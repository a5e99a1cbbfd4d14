"""The editors of a learned map and a learned scope: choose the point, and strike out terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from django.http import QueryDict

from dashboard import charts
from dashboard.learned import describe
from dashboard.pages.editing import editor_view, split_list
from levers.actors import Actor
from levers.core.composition import Composition
from levers.core.learned.schema import Leanings, Learned
from levers.core.learned.striking import Strikes
from levers.embeddings import is_installed
from levers.models import Tenant
from telemetry.learning import runs

_STRUCK, _SCHEDULE = "struck:", "learn_every_days"


@dataclass(frozen=True)
class _LearnedForm:
    setting: ClassVar[str]
    most_terms: ClassVar[int]

    settings: dict[str, Any]  # Those that stand beside the map.
    composition: Composition | None = None  # None once posted.
    choices: dict[str, Any] | None = None  # None if the page showed no map.
    is_removed: bool = False

    @classmethod
    def of(cls, composition: Composition) -> Self:
        return cls(
            {name: getattr(composition, name) for name in ("never_learn", _SCHEDULE)}, composition
        )

    @classmethod
    def posted(cls, form: QueryDict) -> Self:
        settings: dict[str, Any] = {"never_learn": split_list(form.get("never_learn", ""))}
        if _SCHEDULE in form:
            settings[_SCHEDULE] = form[_SCHEDULE] or 0
        struck = {k.removeprefix(_STRUCK): v for k, v in form.lists() if k.startswith(_STRUCK)}
        choices = {"recall": form["recall"], "struck_out": struck} if "recall" in form else None
        return cls(settings, None, choices, "remove" in form)

    def applied_to(self, composition: Composition) -> Composition:
        settings = dict(self.settings)
        if (learned := getattr(composition, self.setting)) and self.choices:
            settings[self.setting] = None if self.is_removed else learned.document() | self.choices
        return composition.changed(**settings)

    def context(self, tenant: Tenant, actor: Actor) -> dict[str, object]:
        learned: Learned | None = getattr(self.composition, self.setting, None)
        in_use = filter(None, [learned, getattr(tenant.live.composition, self.setting)])
        context = self.settings | {"has_semantic": is_installed()}
        context |= self._latest_run(tenant, [one.map.weights.digest for one in in_use])
        if self.composition is None or learned is None:
            return context
        tools, weights = tenant.catalogue.values_list("name", flat=True), learned.map.weights
        return context | {
            "learned": learned,
            "summary": describe(self.setting, runs.Outcome.of(learned)),
            "is_from_elsewhere": not tenant.learnings.filter(digest=weights.digest).exists(),
            "rows": list(self._rows(learned, self.composition.strikes_in(learned))),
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

    def _rows(
        self, learned: Learned, strikes: Strikes
    ) -> Iterator[tuple[str, list[tuple[str, bool]]]]:
        """Each tool with its terms, and whether each is struck out."""
        named = dict(
            sorted(
                (dict.fromkeys(learned.struck_out, Leanings()) | learned.map.weights.tools).items()
            )
        )
        for (tool, leanings), gone in zip(named.items(), strikes.for_each(named), strict=True):
            telling = [(term, False) for term in leanings.telling_terms() if term not in gone]
            struck = [(term, True) for term in learned.struck_out.get(tool, ())]
            yield tool, telling[: self.most_terms] + struck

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
