"""A tenant's switches, and what they act on: procedures, capabilities and scope."""

from collections import Counter
from dataclasses import dataclass

from django.http import QueryDict

from dashboard.pages.editing import editor_view, posted_rows, posted_text, split_lines, split_list
from dashboard.pages.first_steps import first_steps
from dashboard.wording import LEVERS
from levers.actors import Actor
from levers.core.composition import Composition, Scope
from levers.core.validation import CompositionError
from levers.models import Tenant

_PROCEDURE_NAMES, _PROCEDURE_LISTS = (
    ("id", "action_tool"),
    ("preconditions", "applies_when", "requires"),
)
Row = dict[str, str]


@dataclass(frozen=True)
class LeverForm:
    procedures: list[Row]
    capabilities: list[Row]
    lazy_tooling: bool
    scope_keywords: str
    refusal_message: str

    @classmethod
    def of(cls, composition: Composition) -> "LeverForm":
        procedures = [
            {name: getattr(procedure, name) for name in _PROCEDURE_NAMES}
            | {name: "\n".join(getattr(procedure, name)) for name in _PROCEDURE_LISTS}
            for procedure in composition.procedures
        ]
        capabilities = [
            {"name": name, "mode": group.mode}
            | {"keywords": ", ".join(group.keywords), "tools": ", ".join(group.tools)}
            for name, group in composition.capabilities.items()
        ]
        scope = composition.scope
        keywords, message = (
            (", ".join(scope.keywords), scope.refusal_message) if scope else ("", "")
        )
        return cls(procedures, capabilities, composition.lazy_tooling, keywords, message)

    @classmethod
    def posted(cls, form: QueryDict) -> "LeverForm":
        procedures = posted_rows(form, "procedure", *_PROCEDURE_NAMES, *_PROCEDURE_LISTS)
        capabilities = posted_rows(form, "capability", "name", "mode", "keywords", "tools")
        return cls(
            [row for row in procedures if "".join(row.values()).strip()],
            [row for row in capabilities if (row["name"] + row["keywords"] + row["tools"]).strip()],
            "lazy_tooling" in form,
            posted_text(form, "scope_keywords"),
            posted_text(form, "refusal_message").strip(),
        )

    def applied_to(self, composition: Composition) -> Composition:
        for name, count in Counter(row["name"].strip() for row in self.capabilities).items():
            if count > 1 or not name:
                raise CompositionError("capabilities: give each one a name of its own")
        keywords = [word for line in self.scope_keywords.splitlines() for word in split_list(line)]
        scope = {"keywords": keywords, "refusal_message": self.refusal_message or None}
        return composition.changed(
            procedures=[
                row | {name: split_lines(row[name]) for name in _PROCEDURE_LISTS}
                for row in self.procedures
            ],
            capabilities={
                row["name"]: {"mode": row["mode"]}
                | {name: split_list(row[name]) for name in ("keywords", "tools")}
                for row in self.capabilities
            },
            lazy_tooling=self.lazy_tooling,
            scope=scope if any(scope.values()) else None,
        )

    def context(self, tenant: Tenant, actor: Actor) -> dict[str, object]:
        live = tenant.live.composition
        modes = {setting: getattr(live, setting) for setting in LEVERS}
        return {
            "switches": [
                (setting, lever, modes[setting], lever.effects[modes[setting]])
                for setting, lever in LEVERS.items()
            ],
            "steps": first_steps(tenant),
            "procedures": [*self.procedures, {}],
            "capabilities": [*self.capabilities, {"mode": "observe"}],
            "form": self,
            "default_refusal": Scope().refusal_message,
            "tool_names": tenant.catalogue.values_list("name", flat=True),
        }


levers = editor_view(LeverForm, "levers")
