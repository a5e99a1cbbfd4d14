"""Checks what an installation has stored against what its clients were told."""

from collections import Counter
from collections.abc import Iterable

from benchmarks.installation import Installation

_USAGE = "sum(output), sum(uncached), sum(output_cost + uncached_cost)"
# What the rows add up to, and the same from a rollup.
_SUMS = {
    "usage": (f"count(*), {_USAGE} FROM telemetry_call", f"sum(calls), {_USAGE}"),
    "routing": ("count(*) FROM telemetry_turn", "sum(turns)"),
    "refusal": ("count(*) FROM telemetry_refusal", "coalesce(sum(refusals), 0)"),
    "selection": ("count(*) FROM telemetry_selection", "coalesce(sum(selections), 0)"),
}
BALANCED = {"lost": 0, "doubled": 0, "wrong rollups": 0}


def audit(installation: Installation, completed: Iterable[str]) -> dict[str, int]:
    """`completed` has the turn of each whole reply, and no turn has a second call."""
    rows = installation.sql("SELECT turn, outcome FROM telemetry_call")
    stored = {turn for turn, outcome in rows if outcome == "completed"}
    pairs = [(_SUMS["usage"][0], f"{_SUMS['usage'][1]} FROM telemetry_usagetotal")]
    for name, (raw, summed) in _SUMS.items():
        table = f"{summed} FROM telemetry_{name}rollup WHERE grain ="
        pairs += [(raw, f"{table} 'hour'"), (raw, f"{table} 'day'")]
    sums = [[installation.sql(f"SELECT {query}") for query in pair] for pair in pairs]
    return {
        "lost": len(set(completed) - stored),
        "doubled": sum(n > 1 for n in Counter(turn for turn, _ in rows).values()),
        "wrong rollups": sum(raw != summed for raw, summed in sums),
    }
