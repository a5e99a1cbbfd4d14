from __future__ import annotations

import asyncio
import subprocess
import sys
import threading
from contextvars import ContextVar
from datetime import date
from enum import Enum
from functools import partial, wraps
from typing import TYPE_CHECKING, Annotated

import pytest
from pydantic import BaseModel, Field

from runtime.tools.base import ToolContext
from runtime.tools.execution import run_tool
from runtime.tools.functions import function_tool
from tests.runtime.tools.helpers import CONTEXT, ROOT, run

if TYPE_CHECKING:
    from sqlite3 import Connection


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


class Parcel(BaseModel, strict=True):
    title: str
    due: date


def ship(
    parcel: Parcel,
    count: Annotated[int, Field(description="How many.", gt=0)],
    speed: Speed = Speed.SLOW,
    note=None,
    tags: list[str] = Field(default_factory=list, description="Labels."),  # noqa: B008
):
    """Ship a parcel.

    It leaves today.
    """
    return [parcel.due.year, count, speed.name, note, tags]


def test_the_definition_comes_from_the_function():
    tool = function_tool(ship)
    assert (tool.name, tool.description) == ("ship", "Ship a parcel.\n\nIt leaves today.")
    assert tool.parameters == {
        "type": "object",
        "additionalProperties": False,
        "required": ["parcel", "count"],
        "properties": {
            "parcel": {"$ref": "#/$defs/Parcel"},
            "count": {"type": "integer", "description": "How many.", "exclusiveMinimum": 0},
            "speed": {"$ref": "#/$defs/Speed", "default": "slow"},
            "note": {"default": None},
            "tags": {"type": "array", "items": {"type": "string"}, "description": "Labels."},
        },
        "$defs": {
            "Speed": {"type": "string", "enum": ["slow", "fast"]},
            "Parcel": {
                "type": "object",
                "required": ["title", "due"],
                "properties": {
                    "title": {"type": "string"},
                    "due": {"type": "string", "format": "date"},
                },
            },
        },
    }


def test_arguments_arrive_as_their_annotated_types():
    arguments = {"parcel": {"title": "Boots", "due": "2031-05-04"}, "count": "2"}
    assert run(function_tool(ship), arguments) == ('[2031,2,"SLOW",null,[]]', False)


def test_each_bad_argument_is_named():
    result = run(function_tool(ship), {"parcel": {"title": "Boots"}, "count": 0, "sped": "fast"})
    assert result.is_error
    assert set(result.content.splitlines()) == {
        "The tool was not run. Correct its arguments:",
        "parcel.due: Field required",
        "count: Input should be greater than 0 (got 0)",
        "sped: Extra inputs are not permitted (got 'fast')",
    }


def test_any_parameter_name_and_kind_works():
    def clash(schema: int, copy: int = 2, /, _id: int = 0, *rest, model_config: int, self: int):
        return [schema, copy, _id, model_config, self]

    arguments = {"schema": 1, "_id": 3, "model_config": 4, "self": 5}
    assert run(function_tool(clash), arguments).content == "[1,2,3,4,5]"


def test_a_default_that_json_cannot_hold_is_kept_but_not_shown():
    unset = object()
    tool = function_tool(lambda value=unset: value is unset, name="is_unset")
    assert (tool.parameters["properties"], run(tool).content) == ({"value": {}}, "true")


def logged(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


async def pace(prefix: str, speed: Speed) -> Connection:
    """Name a speed."""
    return prefix + speed.name


class Pacer:
    """Name a speed."""

    async def __call__(self, speed: Speed):
        return speed.name

    def method(self, speed: Speed):
        """Name a speed."""
        return speed.name


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (Pacer(), "Pacer"),
        (Pacer().method, "method"),
        (partial(Pacer()), "Pacer"),
        (partial(pace, ""), "pace"),
        (partial(pace, prefix=""), "pace"),
        (partial(logged(pace), ""), "pace"),
    ],
)
def test_every_kind_of_callable_is_a_tool(function, name):
    tool = function_tool(function)
    assert (tool.name, tool.description) == (name, "Name a speed.")
    assert list(tool.parameters["properties"]) == ["speed"]
    assert run(tool, {"speed": "fast"}) == ("FAST", False)


def plain(context: ToolContext):
    return context.end_user


def optional(context: Annotated[ToolContext | None, "the caller"] = None):
    return context.end_user


@pytest.mark.parametrize("function", [plain, optional])
def test_the_context_is_filled_in_and_the_model_cannot_supply_it(function):
    tool = function_tool(function)
    assert tool.parameters["properties"] == {}
    assert run(tool) == ("ana", False)
    assert run(tool, {"context": {"tenant": "a", "end_user": "b", "conversation_id": "c"}}).is_error


def test_open_keywords_replace_neither_the_context_nor_what_a_partial_fixed():
    def search(context: ToolContext, database: Connection, **filters: int):
        return [context.end_user, database, filters]

    tool = function_tool(partial(search, database="ours", limit=5))
    assert "ours" not in str(tool.parameters)
    result = run(tool, {"context": 1, "database": 2, "limit": 3, "filters": "4"})
    assert result.content == '["ana","ours",{"limit":5,"filters":4}]'
    assert run(tool, {"size": "large"}).is_error


@pytest.mark.parametrize("name", [None, "", "a.b", "x" * 65, "señal", "a\n"])
def test_a_name_that_providers_refuse_is_refused_with_the_way_out(name):
    with pytest.raises(ValueError, match=r"function_tool\(function, name="):
        function_tool(lambda: 1, name=name)


def test_a_name_and_description_can_be_given():
    tool = function_tool(ship, name="send", description="")
    assert (tool.name, tool.description) == ("send", "")


def unresolved(database: Connection): ...
def opaque(thread: threading.Thread): ...
def generator():
    yield 1


@pytest.mark.parametrize(
    ("function", "cause"), [(unresolved, "Connection"), (opaque, "Thread"), (generator, "yield")]
)
def test_a_function_that_cannot_be_a_tool_is_refused_at_once(function, cause):
    with pytest.raises(ValueError, match=f"'{function.__name__}'.*{cause}"):
        function_tool(function)


def test_sync_calls_each_get_a_thread_with_the_callers_variables():
    request, everyone = ContextVar("request"), threading.Barrier(50)

    def meet():
        everyone.wait(20)
        return request.get()

    async def calls():
        request.set("r-1")
        tool = function_tool(meet)
        return await asyncio.gather(*(run_tool(tool, {}, CONTEXT, 30) for _ in range(50)))

    assert asyncio.run(calls()) == [("r-1", False)] * 50


def test_a_hung_function_does_not_stop_the_process_from_exiting():
    script = """
import threading
from runtime.tools.functions import function_tool
from tests.runtime.tools.helpers import run
print(run(function_tool(lambda: threading.Event().wait(), name="hang"), timeout=0.01).content)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, timeout=30)
    assert b"may still have acted" in output
