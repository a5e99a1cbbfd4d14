"""Python callables as tools."""

import asyncio
import inspect
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from typing import Any

from pydantic import ValidationError

from levers.core.validation import problems_in
from runtime.tools.base import Tool, ToolContext, ToolResult
from runtime.tools.definitions import is_valid_name
from runtime.tools.signatures import ToolSignature, innermost

_MOST_PROBLEMS = 20


def function_tool(
    function: Callable[..., object], *, name: str | None = None, description: str | None = None
) -> Tool:
    """A tool named and described by a function, whose annotations say what it accepts."""
    if not callable(function):
        raise TypeError(f"A tool must be callable, and {function!r:.80} is not")
    inner = innermost(function)
    name = getattr(inner, "__name__", type(inner).__name__) if name is None else name
    if not is_valid_name(name):
        raise ValueError(
            f"Providers would refuse the tool name {name!r}. Give it one of up to 64 letters, "
            'digits, _ and -, with function_tool(function, name="...")'
        )
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise ValueError(f"The tool {name!r} must return its result, not yield it")
    signature = ToolSignature(function, name)

    async def call(arguments: dict[str, Any], context: ToolContext) -> object:
        try:
            bound = signature.bind(json.dumps(arguments), context)
        except ValidationError as error:
            problems = "\n".join(problems_in(error)[:_MOST_PROBLEMS])
            return ToolResult(f"The tool was not run. Correct its arguments:\n{problems}", True)
        work = partial(function, *bound.args, **bound.kwargs)
        value = work() if inspect.iscoroutinefunction(function) else await _on_a_thread(work, name)
        # An object with an async __call__, or a sync decorator, also gives a coroutine.
        return await value if inspect.isawaitable(value) else value

    return Tool(
        name, _docstring(inner) if description is None else description, signature.schema, call
    )


def _docstring(function: Callable[..., object]) -> str:
    method = type(function).__call__
    own = method.__doc__ if inspect.isfunction(method) else None
    return inspect.cleandoc(own or function.__doc__ or "")


async def _on_a_thread(work: Callable[[], object], name: str) -> object:
    """Not in an executor, where a hung call would hold a worker and be waited for at exit."""
    # The error travels as a value, because an asyncio future refuses to carry StopIteration.
    outcome: Future[tuple[object, BaseException | None]] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result((work(), None))
        except BaseException as error:
            outcome.set_result((None, error))

    threading.Thread(
        target=partial(copy_context().run, run), name=f"tool-{name}", daemon=True
    ).start()
    value, error = await asyncio.wrap_future(outcome)
    if error is not None:
        raise error
    return value
