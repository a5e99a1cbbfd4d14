"""Which tools a call carries, and how, so that the provider goes on accepting its conversation.

This works on names alone. The gateway, the runtime and the cost forecast all plan with it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from levers.core.profiles import ModelProfile, profile_for
from levers.core.tools import Toolset

DELIVERIES = ("defer", "filter", "grow", "restrict")
WITH_NO_HISTORY = ("defer", "filter")
HELD = -1  # The place of an addition that is in a history which the provider stores.


class Obstacle(StrEnum):
    """Why a call must carry every tool, whatever the decision."""

    BOUND_THINKING = "bound_thinking"
    UNKNOWN_MODEL = "unknown_model"
    THREAD = "thread"
    UNSUPPORTED = "unsupported"
    REJECTED = "rejected"
    TOOLS_CHANGED = "tools_changed"
    ONLY_DEFERRED = "only_deferred"
    OTHER_TOOLS = "other_tools"
    FAULT = "fault"


class Abilities(NamedTuple):
    """What a model, on its provider and in its format, can be sent."""

    obstacle: Obstacle | None = None  # To a list of tools that changes.
    defers: bool | None = False  # None if the model is not known.
    restricts: bool = False
    is_messages: bool = False

    def allows(self, delivery: str) -> bool:
        special = {"defer": bool(self.defers), "restrict": self.restricts}
        return special.get(delivery, self.obstacle is None)


def abilities_of(
    models: Sequence[str], format_name: str, provider_kind: str, added: Mapping[str, ModelProfile]
) -> Abilities:
    """`models` are all that may answer. This never depends on the turn."""
    profiles, is_messages = (
        [profile_for(model, added) for model in models],
        format_name == "messages",
    )
    # OpenAI's formats have no signed thinking, unless a proxy serves Claude through them.
    may_bind = is_messages or "claude" in models[0].lower()
    obstacle = Obstacle.UNKNOWN_MODEL if may_bind and None in profiles else None
    if any(profile and profile.binds_tools for profile in profiles):
        obstacle = Obstacle.BOUND_THINKING
    # A compatible server may answer 200 and ignore what it does not know.
    is_official = provider_kind != "openai-compatible"
    defers: bool | None = is_official and format_name != "chat"
    if defers and all(profile.tool_changes for profile in profiles if profile):
        defers = None if None in profiles else True
    else:
        defers = False
    return Abilities(obstacle, defers, is_official, is_messages)


class Addition(Struct, frozen=True, array_like=True):
    place: int  # How many of the model's replies come before it.
    tools: tuple[str, ...]


class Rewrite(Struct, frozen=True, omit_defaults=True):
    """What has been done to a conversation so far. Its delivery, once chosen, stays."""

    delivery: str = ""
    tools: tuple[str, ...] = ()  # Under `grow`, those chosen so far; under `defer`, the deferred.
    additions: tuple[Addition, ...] = ()

    @property
    def added(self) -> tuple[str, ...]:
        return tuple(name for addition in self.additions for name in addition.tools)

    @property
    def held(self) -> tuple[Addition, ...]:
        return tuple(addition for addition in self.additions if addition.place == HELD)

    def gathered_at(self, place: int) -> "Rewrite":
        """For a history in which places mean nothing from there on: trimmed, or held elsewhere."""
        staying = [addition for addition in self.additions if HELD < addition.place < place]
        moving = tuple(name for a in self.additions if a not in staying for name in a.tools)
        return replace(self, additions=(*staying, Addition(place, moving))) if moving else self


UNTOUCHED = Rewrite()


class Form(Struct, frozen=True):
    """How one call carries its tools."""

    delivery: str = ""
    listed: Set[str] | None = None  # None for all of them.
    deferred: frozenset[str] = frozenset()
    additions: tuple[Addition, ...] = ()
    allowed: Set[str] | None = None  # Empty forbids every call. None leaves `tool_choice` alone.
    obstacle: Obstacle | None = None

    @property
    def changes_anything(self) -> bool:
        return bool(self.deferred) or self.listed is not None or self.allowed is not None

    def because(self, obstacle: Obstacle) -> "Form":
        return replace(self, obstacle=obstacle)

    def in_prompt(self, toolset: Toolset) -> Set[str]:
        if self.deferred:
            added = {name for addition in self.additions for name in addition.tools}
            return toolset.names - (self.deferred - added)
        return toolset.names if self.listed is None else self.listed


WHOLE = Form()


class Occasion(NamedTuple):
    """What is known of one call."""

    abilities: Abilities
    toolset: Toolset
    called: Set[str]  # By the history.
    place: int | None  # Where tools can be added now, if they can.
    must_call: bool = False


def begin(
    choices: Iterable[str], occasion: Occasion, deferrable: Set[str]
) -> tuple[Rewrite, Obstacle | None]:
    """Give a conversation the first of the deliveries that is safe for it."""
    abilities, toolset = occasion.abilities, occasion.toolset
    delivery = next(filter(abilities.allows, choices), None)
    if delivery is None:
        return UNTOUCHED, abilities.obstacle or Obstacle.UNSUPPORTED
    if delivery != "defer":
        return Rewrite(delivery), None
    deferred = _deferrable(deferrable - occasion.called, toolset)
    return Rewrite(delivery, toolset.in_order(deferred)), None


def _deferrable(names: Iterable[str], toolset: Toolset) -> frozenset[str]:
    deferred = toolset.names.intersection(names) - toolset.unroutable
    if not deferred or any(tool.tokens and tool.name not in deferred for tool in toolset.tools):
        return deferred
    # Providers want one tool that is not deferred.
    return deferred - {min(toolset.tools, key=lambda t: (t.name not in deferred, t.tokens)).name}


def advance(rewrite: Rewrite, wanted: Set[str] | None, occasion: Occasion) -> tuple[Rewrite, Form]:
    """The form of one call. `wanted` is what the model may call, or None for every tool."""
    abilities, names, delivery = occasion.abilities, occasion.toolset.names, rewrite.delivery
    if not delivery or not names:
        return rewrite, WHOLE
    wanted = names if wanted is None else wanted & names
    if delivery == "defer":
        rewrite, form = _deferred(rewrite, wanted, occasion)
        return rewrite, _without_withdrawn(form, rewrite, occasion)
    if not abilities.allows(delivery):
        return rewrite, _unsupported(abilities)
    if delivery == "restrict":
        # Messages has no "only these": it can forbid every call, or none.
        is_open = wanted == names or (bool(wanted) and abilities.is_messages)
        return rewrite, Form(delivery, allowed=None if is_open else wanted)
    if delivery == "grow":
        wanted = names & {*wanted, *rewrite.tools}
        rewrite = Rewrite(delivery, occasion.toolset.in_order(wanted))
    return rewrite, _filtered(delivery, wanted, occasion)


def retreats(
    before: Rewrite, occasion: Occasion, force: str, *, is_signed: bool
) -> Iterator[tuple[Rewrite, Form]]:
    """What to try after a rejection: the last form that was accepted, then the caller's own."""
    if before.delivery == "defer":
        accepted = advance(before, None, occasion._replace(place=None))[1]
        if not force or force in accepted.in_prompt(occasion.toolset):
            yield before, accepted.because(Obstacle.REJECTED)
        if is_signed:
            return  # The caller's own would fail for its signatures, and hide the true error.
    yield UNTOUCHED, Form(obstacle=Obstacle.REJECTED)


def _unsupported(abilities: Abilities) -> Form:
    return Form(obstacle=abilities.obstacle or Obstacle.UNSUPPORTED)


def _filtered(delivery: str, wanted: Set[str], occasion: Occasion) -> Form:
    names, listed = occasion.toolset.names, set(wanted)
    # Anthropic does not promise to accept a past call to an unlisted tool, and some servers
    # refuse past calls when no tool is listed at all.
    if occasion.abilities.is_messages or not listed:
        listed |= occasion.called & names
    if not listed and (occasion.called or occasion.must_call):
        listed = set(names)
    forbids = bool(listed) and not wanted and not occasion.must_call
    return Form(delivery, None if listed == names else listed, allowed=wanted if forbids else None)


def _deferred(rewrite: Rewrite, wanted: Set[str], occasion: Occasion) -> tuple[Rewrite, Form]:
    abilities, toolset = occasion.abilities, occasion.toolset
    if not abilities.is_messages and not abilities.defers:
        # The provider may store this history as it is sent, without the additions.
        return replace(rewrite, additions=rewrite.held), _unsupported(abilities)
    # An unknown Claude goes on deferring, as it may check signatures that allow no other form.
    if abilities.defers is False:
        return rewrite, _unsupported(abilities)
    deferred = _deferrable(rewrite.tools, toolset)  # The caller's list may have changed.
    needed = deferred.intersection(wanted).difference(rewrite.added)
    if needed and occasion.place is not None:
        addition = Addition(occasion.place, toolset.in_order(needed))
        rewrite = replace(rewrite, additions=(*rewrite.additions, addition))
    # With nothing added yet, only the tool that had to stay undeferred could be called.
    forbids = not wanted and not rewrite.additions and not occasion.must_call
    allowed = wanted if forbids else None
    return rewrite, Form("defer", None, deferred, rewrite.additions, allowed)


def _without_withdrawn(form: Form, rewrite: Rewrite, occasion: Occasion) -> Form:
    """An addition that the provider holds outlives the tool's place in the caller's list."""
    toolset = occasion.toolset
    is_stale = any(not toolset.names.issuperset(addition.tools) for addition in rewrite.held)
    if is_stale and occasion.abilities.restricts:
        return replace(form, allowed=form.in_prompt(toolset))
    return form
