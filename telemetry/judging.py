"""Says what the live rules make of a stored turn."""

import zlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec

from levers.core.decision import Situation
from levers.core.matching import Matches
from levers.core.rules import Rules
from levers.core.tools import Tool, Toolset
from levers.deciding import decide_now
from telemetry.held_out import held_out_for
from telemetry.models import StoredToolset, Turn


class Ruling(NamedTuple):
    label: str
    kept: Collection[str]
    in_scope: bool
    matches: Matches = {}
    learned: Collection[str] = ()  # Kept by a learned map that had not seen the turn.
    outside: Collection[str] = ()  # Of other capabilities than the turn matches.
    unfair: Collection[str] = ()  # See `HeldOut`.


def load_toolsets(turns: Iterable[Turn]) -> dict[str, Toolset]:
    wanted = {(turn.tenant_id, turn.toolset) for turn in turns}
    rows = StoredToolset.objects.filter(
        tenant__in={tenant for tenant, _ in wanted}, digest__in={digest for _, digest in wanted}
    )
    return {row.digest: Toolset(msgspec.convert(row.tools, list[Tool])) for row in rows}


def situation_of(turn: Turn) -> Situation | None:
    return None if turn.situation is None else msgspec.convert(turn.situation, Situation)


def rule_on(turn: Turn, rules: Rules, toolset: Toolset | None) -> Ruling | None:
    """The decision that `rules` give for a turn, or None if it can no longer be worked out."""
    if toolset is None:
        return None
    if turn.rules != rules.digest or (turn.situation and _needs_more_than_its_record(turn, rules)):
        return decide_again(turn, rules, toolset)
    return Ruling(turn.label, toolset.names if turn.kept is None else turn.kept, turn.in_scope)


def _needs_more_than_its_record(turn: Turn, rules: Rules) -> bool:
    """An import may repeat words that a map has seen, and a miss may be a capability's."""
    if turn.mode == "import" and (rules.learned or rules.learned_scope):
        return True
    return (
        bool(rules.capabilities)
        and turn.kept is not None
        and not set(turn.called) <= set(turn.kept)
    )


def decide_again(turn: Turn, rules: Rules, toolset: Toolset) -> Ruling | None:
    situation = situation_of(turn)
    if situation is None:
        return None
    held_out = held_out_for(turn, situation, rules)
    decision = decide_now(held_out.rules, situation, toolset)
    if decision.lacks_meaning:
        return None
    verdict = decision.verdict
    return Ruling(
        verdict.label,
        decision.kept,
        decision.in_scope,
        verdict.matched_tool_keywords,
        verdict.possible_tools or (),
        decision.outside,
        held_out.unfair,
    )


def judge(turn: Turn, rules: Rules, toolset: Toolset | None) -> None:
    apply_ruling(turn, rules, toolset, rule_on(turn, rules, toolset))


def apply_ruling(turn: Turn, rules: Rules, toolset: Toolset | None, ruling: Ruling | None) -> None:
    was_missed, earlier_rules = turn.missed, turn.judged_rules
    turn.judged_rules, turn.off_topic = rules.digest, bool(ruling and not ruling.in_scope)
    turn.taught_scope = bool(ruling and ruling.in_scope and "learned_scope" in ruling.unfair)
    if ruling is None or toolset is None:
        turn.judged_label, turn.schema_tokens, turn.saved_tokens = "", 0, 0
        turn.counts_for_recall, turn.missed = False, None
        return
    turn.judged_label = ruling.label
    turn.schema_tokens = toolset.tokens if turn.is_sent else 0
    turn.saved_tokens = toolset.tokens_outside(ruling.kept) if turn.is_sent else 0
    # A model cannot be seen to want a tool that it was not shown.
    turn.counts_for_recall = "learned_keywords" not in ruling.unfair and not (
        toolset.names.isdisjoint(turn.called) or turn.is_enforced
    )
    missed = [name for name in turn.called if name in toolset.names and name not in ruling.kept]
    turn.missed = missed if missed and turn.counts_for_recall else None
    if earlier_rules != rules.digest or turn.missed:
        _note_edit(turn, rules, ruling, was_missed, earlier_rules)


def _note_edit(
    turn: Turn, rules: Rules, ruling: Ruling, was_missed: list[str] | None, earlier_rules: str
) -> None:
    """Keeps track of whether the map was fitted to this turn."""
    if turn.missed and not was_missed and not turn.fixed_by:
        turn.fair_under = earlier_rules
    if turn.shown_as_miss and not was_missed:
        was_missed = [name for name in turn.called if name in rules.mapped]
    if not set(turn.missed or ()).isdisjoint(ruling.outside):
        turn.missed_by_capability = True
    # A learned map earns its fixes, as it had not seen the turn. But it overrules no capability.
    is_learned = (
        rules.learned
        and not turn.missed_by_capability
        and all(name in ruling.learned or name not in rules.mapped for name in turn.called)
    )
    # Going back to rules from before the turn was missed is no fix.
    if turn.missed or is_learned or rules.digest in (turn.rules, turn.fair_under):
        turn.fixed_by = ""
    elif was_missed:
        fix = [(name, ruling.matches.get(name)) for name in was_missed]
        turn.fixed_by = f"{zlib.crc32(msgspec.json.encode(fix)):08x}"
