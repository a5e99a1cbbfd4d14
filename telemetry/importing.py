"""Turns past conversations into the same events that live traffic produces."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

import msgspec

from levers.catalogue import catalogue_toolset
from levers.core.conversation import REMEMBERED_TURNS, readable
from levers.core.decision import Situation
from levers.core.events import Event, ToolsSeenEvent, TurnProgressEvent, decision_event
from levers.core.tools import ToolDefinition, Toolset
from levers.core.transcripts import Transcript
from levers.core.wire.decoding import as_name
from levers.deciding import decide_now
from levers.models import Tenant
from telemetry.pacing import paced
from telemetry.sink import store_events
from telemetry.transcript_file import read_transcripts

BATCH_EVENTS = 2000


@dataclass
class ImportResult:
    conversations: int = 0
    turns: int = 0
    new_turns: int = 0
    problems: list[str] = field(default_factory=list)
    tools_without_schema: list[str] = field(default_factory=list)


def import_conversations(
    tenant: Tenant,
    file: BinaryIO,
    tools: Sequence[ToolDefinition] = (),
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> ImportResult:
    """A conversation that lists no tools of its own had `tools`, or else the whole catalogue."""
    result, total, called = ImportResult(), 0, set[str]()
    for _, transcript in read_transcripts(file, result.problems.append):
        total += 1
        if not transcript.tools.entries:
            called.update(name for turn in transcript.turns for name in turn.called)
    catalogue = catalogue_toolset(tenant)
    offered = Toolset.of(tools) if tools else catalogue
    # The model was evidently offered these too.
    result.tools_without_schema = sorted(called - offered.names)
    strangers = [ToolDefinition(name, tokens=0) for name in result.tools_without_schema]
    offered = Toolset([*offered.tools, *Toolset.of(strangers).tools])
    definitions = (*tools, *(tool for tool in strangers if tool.name not in catalogue.names))
    importer = _Importer(tenant, offered, definitions, result)
    transcripts = (transcript for _, transcript in read_transcripts(file, lambda problem: None))
    for events in paced(importer.batches(transcripts)):
        result.new_turns += store_events(events)
        on_progress(result.conversations, total)
    return result


def _conversation_id(transcript: Transcript, first_turn_id: str) -> str:
    """It starts with the file's own id, to be found by, though another file may use that too."""
    own = "" if transcript.id is None else as_name(str(transcript.id))[:160]
    return f"{own} ({first_turn_id[:16]})" if own else first_turn_id


class _Importer:
    def __init__(
        self,
        tenant: Tenant,
        offered: Toolset,
        definitions: tuple[ToolDefinition, ...],
        result: ImportResult,
    ) -> None:
        self._tenant, self._result, self._now = tenant.live.as_live, result, time.time()
        self._usual_tools = offered, definitions
        self._announced: set[str] = set()

    def batches(self, transcripts: Iterable[Transcript]) -> Iterator[list[Event]]:
        events: list[Event] = []
        for transcript in transcripts:
            events += self._events(transcript)
            self._result.conversations += 1
            self._result.turns += len(transcript.turns)
            if len(events) >= BATCH_EVENTS:
                yield events
                events = []
        yield events

    def _events(self, transcript: Transcript) -> Iterator[Event]:
        tenant, own = self._tenant, transcript.tools
        toolset, definitions = (own.toolset, own.definitions) if own.entries else self._usual_tools
        if toolset.digest not in self._announced:
            self._announced.add(toolset.digest)
            yield ToolsSeenEvent(tenant.id, self._now, toolset.digest, toolset.tools, definitions)
        keeps_text = tenant.composition.text_retention_days > 0
        history = [turn.remembered() for turn in transcript.turns]
        conversation_id, steps = "", transcript.steps()
        for position, turn_id in enumerate(self._turn_ids(transcript)):
            conversation_id = conversation_id or _conversation_id(transcript, turn_id)
            exchange = history[position]
            self._now += 1e-5  # So that their times keep them in order.
            situation = Situation(
                readable(transcript.turns[position].user),
                tuple(history[max(0, position - REMEMBERED_TURNS) : position]),
            )
            stamp = tenant.stamp(self._now, conversation_id, turn_id)
            decision = decide_now(tenant.rules, situation, toolset)
            yield decision_event(stamp, tenant.rules, situation, decision, toolset, is_import=True)
            reply = exchange.reply if keeps_text else ""
            yield TurnProgressEvent(
                tenant.id, self._now, turn_id, exchange.called, reply, tuple(steps[position])
            )

    def _turn_ids(self, transcript: Transcript) -> Iterator[str]:
        """Ids follow from content, so importing again adds only the turns that differ."""
        # Different files reuse ids, and conversations with no id often open alike.
        identity = transcript.turns if transcript.id is None else str(transcript.id)
        so_far = hashlib.sha256(msgspec.json.encode([self._tenant.composition.slug, identity]))
        for turn in transcript.turns:
            so_far.update(msgspec.json.encode([turn.user, turn.called]))
            yield so_far.hexdigest()[:32]
