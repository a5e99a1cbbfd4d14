"""Keeps a learned map from being judged on the turns that it was fitted to."""

from functools import lru_cache

import msgspec

from levers.core.decision import Situation
from levers.core.learned.fingerprint import Fingerprint
from levers.core.learned.schema import Learned, Weights
from levers.core.rules import Rules
from levers.core.validation import Schema
from telemetry.models import Learning, Turn


class Folds(Schema):
    """Maps that were each fitted without some conversations, and which lacks each one."""

    maps: list[Weights]
    of: dict[str, int]


def fitted_key(turn: Turn, situation: Situation) -> bytes:
    """An imported turn is known by its words, since another installation may import it too."""
    if turn.mode != "import":
        return turn.id.encode()
    return msgspec.json.encode([situation.message, [past.user for past in situation.history]])


def rules_to_judge_by(turn: Turn, situation: Situation, rules: Rules) -> Rules | None:
    """The rules, with a fold's map in place of any that saw the turn. None if there is no fold."""
    if not (rules.learned or rules.learned_scope):
        return rules
    return _held_out(turn.tenant_id, rules).rules_for(turn, situation)


class _HeldOut:
    def __init__(self, tenant_id: int, rules: Rules) -> None:
        maps = {"learned_keywords": rules.learned, "learned_scope": rules.learned_scope}
        self._composition = rules.composition
        self._variants: dict[tuple[tuple[str, int], ...], Rules] = {(): rules}
        self._folds: dict[str, Folds] = {}
        self._seen_elsewhere: list[Fingerprint] = []
        for setting in filter(maps.get, maps):
            learned: Learned = getattr(rules.composition, setting)
            runs = Learning.objects.filter(tenant=tenant_id, digest=learned.map.weights.digest)
            if stored := runs.values_list("folds", flat=True).last():
                self._folds[setting] = Folds.model_validate_json(stored)
            elif setting == "learned_keywords":
                self._seen_elsewhere.append(Fingerprint(learned.map.fitted_to))

    def rules_for(self, turn: Turn, situation: Situation) -> Rules | None:
        if any(fitted_key(turn, situation) in seen for seen in self._seen_elsewhere):
            return None
        chosen = tuple(
            (setting, folds.of[turn.conversation])
            for setting, folds in self._folds.items()
            if turn.conversation in folds.of
        )
        if chosen not in self._variants:
            composition = self._composition
            swapped = {
                setting: getattr(composition, setting).with_weights(self._folds[setting].maps[fold])
                for setting, fold in chosen
            }
            self._variants[chosen] = Rules(composition.model_copy(update=swapped))
        return self._variants[chosen]


_held_out = lru_cache(maxsize=4)(_HeldOut)
