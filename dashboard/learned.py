"""What a run of learning found, in a sentence, for pages and commands alike."""

from dashboard.formats import count, percent
from telemetry.learning.runs import SCOPE, Outcome


def describe(setting: str, outcome: Outcome) -> str:
    return _scope(outcome) if setting == SCOPE else _keywords(outcome)


def _keywords(outcome: Outcome) -> str:
    source = (
        f"Learned from {count(outcome.turns)} turns, of which {count(outcome.tool_turns)} used a "
        "tool."
    )
    if outcome.recall is None:
        return (
            f"{source} That is too few to calibrate a recall of {percent(outcome.target)}, so "
            f"every tool is kept. It needs about {count(outcome.turns_lacking)} more tool-using "
            "turns, or a lower recall."
        )
    return (
        f"{source} On conversations that it had not seen, recall is {percent(outcome.recall)}, "
        f"and {percent(outcome.saved_share)} of schema tokens are saved."
    )


def _scope(outcome: Outcome) -> str:
    source = (
        f"Learned from {count(outcome.tool_turns)} examples in scope and "
        f"{count(outcome.turns - outcome.tool_turns)} off topic."
    )
    if outcome.recall is None:
        return (
            f"{source} That is too few to keep false refusals under 1%, so it is not used. It "
            f"needs about {count(outcome.turns_lacking)} more in scope."
        )
    return (
        f"{source} Of examples that it had not seen, it refuses {percent(outcome.saved_share)} of "
        f"those off topic and {percent(1 - outcome.recall)} of those in scope."
    )
