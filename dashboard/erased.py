"""An erasure in words, for its page and its command."""

from collections.abc import Mapping

from telemetry.models import Erasure

_THINGS = {
    "turns": ("turn", "turns"),
    "calls": ("call", "calls"),
    "refusals": ("refusal", "refusals"),
    "selections": ("selection event", "selection events"),
    "runtime_conversations": ("runtime conversation", "runtime conversations"),
    "memories": ("memory", "memories"),
    "uploads": ("upload", "uploads"),
    "learned_maps": ("learned map", "learned maps"),
    "drafts": ("draft's map", "drafts' maps"),
}
_MOST_VERSIONS = 10


def listed(counts: Mapping[str, int]) -> str:
    found = ((counts.get(name), words) for name, words in _THINGS.items())
    return ", ".join(f"{count:,} {words[count != 1]}" for count, words in found if count)


def what_stays(erasure: Erasure) -> str:
    if not (numbers := erasure.versions_with_maps):
        return ""
    shown = ", ".join(map(str, numbers[-_MOST_VERSIONS:]))
    more = f" and {len(numbers) - _MOST_VERSIONS:,} earlier" * (len(numbers) > _MOST_VERSIONS)
    return (
        f"Published versions keep their learned maps ({shown}{more}). "
        "Learn again and publish to replace a live one."
    )
