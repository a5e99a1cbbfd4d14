"""The pipeline for callers with no event loop, such as the demo."""

import time
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar, cast

from runtime.gateway.pipeline import Pipeline
from runtime.gateway.recorder import Recorder
from runtime.ledger import Ledger
from runtime.ledger.file_store import FileStore

P = ParamSpec("P")
T = TypeVar("T")


class OfflinePipeline:
    def __init__(
        self,
        store: FileStore,
        recorder: Recorder,
        secret: str,
        clock: Callable[[], float] = time.time,
    ) -> None:
        pipeline = Pipeline(Ledger(store), recorder, secret, clock)
        self.begin, self.finish = _at_once(pipeline.begin), _at_once(pipeline.finish)
        self.as_last_sent = _at_once(pipeline.as_last_sent)


def _at_once(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            method(*args, **kwargs).send(None)
        except StopIteration as done:
            return cast(T, done.value)
        raise AssertionError("A ledger in a file never waits")

    return run
