"""The text that the runtime adds: a system prompt that never changes, and each turn's context."""

import html
from collections.abc import Collection, Iterable, Iterator, Sequence

from levers.core.composition import Composition
from levers.core.procedures import Procedure
from levers.core.tools import ToolDefinition
from runtime.agent.memory import Memory
from runtime.providers.messages import HumanMessage, Message

_SUMMARY_CHARS = 100
_LAYER_NAMES = {"semantic": "note", "episodic": "episode", "procedural": "procedure"}


def system_prompt(composition: Composition, tools: Sequence[ToolDefinition]) -> str:
    with_order = composition.procedural_render_preflight_in_l1
    rules = [rule for p in composition.procedures for rule in _rules(p, with_order=with_order)]
    manifest = [f"- {tool.name}: {_summary(tool.description)}".rstrip(": ") for tool in tools]
    sections = [composition.system_prompt, _tagged("procedures", rules), _tagged("tools", manifest)]
    return "\n\n".join(filter(None, sections))


def _rules(procedure: Procedure, *, with_order: bool) -> Iterator[str]:
    """Prose is always shown, because nothing else could make it count."""
    opening = f"- Before calling {procedure.action_tool}"
    if procedure.applies_when:
        opening += f" (when {' and '.join(procedure.applies_when)})"
    if with_order and procedure.prerequisites:
        yield f"{opening}, get a successful result from {', then '.join(procedure.prerequisites)}."
    if with_order and procedure.requires:
        yield f"{opening}, this must hold: {' and '.join(procedure.requires)}."
    yield from (f"{opening}: {text}" for text in procedure.prose)


def _summary(description: str) -> str:
    return " ".join(description[: 4 * _SUMMARY_CHARS].split()).partition(". ")[0][:_SUMMARY_CHARS]


def turn_context(
    composition: Composition,
    memories: Iterable[Memory],
    offered: Collection[str] | None,
    history: Iterable[Message],
) -> str:
    # What an earlier turn was given is still in the history.
    contexts = (message.context for message in history if isinstance(message, HumanMessage))
    given = {line for context in contexts for line in context.splitlines()}
    sections = [_tagged("memory", [line for line in memory_lines(memories) if line not in given])]
    if composition.manifest_cache_position == "volatile":
        names = "All of them." if offered is None else ", ".join(offered) or "None."
        sections.append(_tagged("tools_for_this_turn", [names]))
    return "\n".join(filter(None, sections))


def memory_lines(memories: Iterable[Memory]) -> list[str]:
    # An episode comes from what a user said, so it must not be able to close its tag.
    texts = ((m.layer, html.escape(" ".join(m.text.split()), quote=False)) for m in memories)
    return [f"- ({_LAYER_NAMES[layer]}) {text}" for layer, text in texts]


def _tagged(tag: str, lines: list[str]) -> str:
    return "\n".join([f"<{tag}>", *lines, f"</{tag}>"]) if lines else ""
