"""Gets `decide` the one input that is not plain data: the embedding for a semantic map."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

from levers.core.decision import Decision, Situation, decide
from levers.core.events import RefusalEvent, Stamp, refusal
from levers.core.refusals import Kind
from levers.core.rules import Rules
from levers.core.tools import Toolset
from levers.embeddings import VARIABLE, Embedder, EmbeddingError, embedder

logger = logging.getLogger(__name__)

WAIT_SECONDS = 0.25
_THREADS = ThreadPoolExecutor(2, "embedding")


def embedder_for(rules: Rules) -> Embedder | None:
    """None if the rules need none. Raises EmbeddingError."""
    wanted = rules.learned and rules.learned.embedding_model
    if not wanted:
        return None
    if (loaded := embedder()).digest != wanted.digest:
        raise EmbeddingError(
            f"The map was learned with the embedding model {wanted.name}, whose files differ from "
            f"those of {loaded.name} here. Learn again, or set {VARIABLE}."
        )
    return loaded


class Meaning(NamedTuple):
    vector: bytes = b""
    problem: str = ""  # Why there is none, though the rules need one.

    def faults(self, stamp: Stamp) -> list[RefusalEvent]:
        reason = f"Every tool is kept. {self.problem}"
        return [refusal(stamp, Kind.LEVER_FAULT, "no_embedding", reason)] if self.problem else []


NO_MEANING = Meaning()


def meaning_of(rules: Rules, message: str | None) -> Meaning:
    try:
        embed = embedder_for(rules)
        return Meaning(embed(message)) if embed and message is not None else NO_MEANING
    except EmbeddingError as error:
        return Meaning(problem=str(error))


async def meaning_in_time(rules: Rules, message: str | None) -> Meaning:
    """Off the event loop, and never for long."""
    if not rules.is_semantic:
        return NO_MEANING
    work = asyncio.get_running_loop().run_in_executor(_THREADS, meaning_of, rules, message)
    try:
        return await asyncio.wait_for(work, WAIT_SECONDS)
    except TimeoutError:
        return Meaning(problem="The embedding model is still loading, or is overloaded.")


def prepare(rules: Rules) -> None:
    """Do now, and not in a tenant's first turn, whatever its maps need only once."""
    for learned in filter(None, (rules.learned, rules.learned_scope)):
        _ = learned.scorer
        if learned.embedding_model:
            _THREADS.submit(meaning_of, rules, "")


def decide_now(rules: Rules, situation: Situation, toolset: Toolset) -> Decision:
    """For callers that can wait for the embedding model."""
    meaning = _meaning_or_warning(rules, situation.message)
    return decide(rules, situation, toolset, meaning=meaning.vector)


def can_decide(rules: Rules) -> bool:
    return not _meaning_or_warning(rules, None).problem


def _meaning_or_warning(rules: Rules, message: str | None) -> Meaning:
    meaning = meaning_of(rules, message)
    if meaning.problem:
        _warn_once(meaning.problem)
    return meaning


@cache
def _warn_once(problem: str) -> None:
    logger.warning("Every tool is kept. %s", problem)
