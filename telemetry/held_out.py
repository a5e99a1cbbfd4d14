"""Keeps a learned map from being judged on the turns that it was fitted to."""

import hashlib
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import msgspec

from levers.core.decision import Situation
from levers.core.learned.fingerprint import Fingerprint
from levers.core.learned.schema import Learned, Weights
from levers.core.rules import Rules
from levers.core.validation import Schema
from telemetry.models import Learning, Turn


class Folds(Schema):
    """Maps that were each fitted without some examples, and which of them lacks each one."""

    maps: list[Weights] = []
    of_conversation: dict[str, int] = {}
    of_words: dict[str, int] = {}  # For the same turn under another id.
    words_of: dict[str, list[str]] = {}  # By conversation, so that erasing one can find its words.

    def without(self, conversations: Collection[str]) -> "Folds":
        words_of = {one: keys for one, keys in self.words_of.items() if one not in conversations}
        erased = {key for one in conversations for key in self.words_of.get(one, ())}
        erased.difference_update(*words_of.values())
        return Folds(
            maps=self.maps,
            of_conversation={one: self.of_conversation[one] for one in words_of},
            of_words={key: fold for key, fold in self.of_words.items() if key not in erased},
            words_of=words_of,
        )


def _said(situation: Situation) -> list[str | None]:
    return [situation.message, *(past.user for past in situation.history)]


def words_key(situation: Situation) -> str:
    return hashlib.blake2b(msgspec.json.encode(_said(situation)), digest_size=8).hexdigest()


def fitted_key(turn: Turn, situation: Situation) -> bytes:
    """An imported turn is known by its words, since another installation may import it too.

    The reply is among them, so that the fingerprint cannot confirm a guess at a message alone.
    """
    if turn.mode != "import":
        return turn.id.encode()
    return msgspec.json.encode([turn.reply, _said(situation)])


class HeldOut(NamedTuple):
    rules: Rules  # With a fold's map in place of any that saw the turn.
    unfair: Collection[str] = ()  # The settings whose map saw it, and has no folds here.


def held_out_for(turn: Turn, situation: Situation, rules: Rules) -> HeldOut:
    if not (rules.learned or rules.learned_scope):
        return HeldOut(rules)
    return _variants_of(turn.tenant_id, rules).for_turn(turn, situation)


class _Variants:
    def __init__(self, tenant_id: int, rules: Rules) -> None:
        maps = {"learned_keywords": rules.learned, "learned_scope": rules.learned_scope}
        self._composition = rules.composition
        self._rules: dict[tuple[tuple[str, int], ...], Rules] = {(): rules}
        self._folds: dict[str, Folds] = {}
        self._fingerprints: dict[str, Fingerprint] = {}
        for setting in filter(maps.get, maps):
            learned: Learned = getattr(rules.composition, setting)
            runs = Learning.objects.filter(tenant=tenant_id, digest=learned.map.weights.digest)
            if stored := runs.values_list("folds", flat=True).last():
                self._folds[setting] = Folds.model_validate_json(stored)
            else:
                self._fingerprints[setting] = Fingerprint(learned.map.fitted_to)

    def for_turn(self, turn: Turn, situation: Situation) -> HeldOut:
        words = words_key(situation)
        chosen = tuple(
            (setting, fold)
            for setting, folds in self._folds.items()
            if (fold := folds.of_conversation.get(turn.conversation, folds.of_words.get(words)))
            is not None
        )
        if chosen not in self._rules:
            composition = self._composition
            swapped = {
                setting: getattr(composition, setting).with_weights(self._folds[setting].maps[fold])
                for setting, fold in chosen
            }
            self._rules[chosen] = Rules(composition.model_copy(update=swapped))
        prints = self._fingerprints.items()
        unfair = [setting for setting, seen in prints if fitted_key(turn, situation) in seen]
        return HeldOut(self._rules[chosen], unfair)


_variants_of = lru_cache(maxsize=4)(_Variants)
