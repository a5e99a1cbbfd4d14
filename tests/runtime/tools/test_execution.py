import asyncio
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel

from runtime.tools.base import Tool, ToolResult
from runtime.tools.execution import MAX_RESULT_CHARS, run_tool
from runtime.tools.functions import function_tool
from tests.runtime.tools.helpers import CONTEXT, run


class Order(BaseModel):
    total: Decimal


@dataclass
class Parcel:
    due: date


class Opaque:
    def __str__(self):
        return "opaque"


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError


def returning(value):
    return function_tool(lambda: value, name="tool")


@pytest.mark.parametrize(
    ("value", "result"),
    [
        ('\ufeffsay "sí" 🙂', ('\ufeffsay "sí" 🙂', False)),
        ("", ("", False)),
        (None, ("null", False)),
        (ToolResult("no stock", True), ("no stock", True)),
        (ToolResult("", True), ("The tool failed, and gave no reason.", True)),
        (("a", True), ('["a",true]', False)),
        (Order(total=Decimal("1.10")), ('{"total":"1.10"}', False)),
        ({"día": Parcel(date(2031, 5, 4))}, ('{"día":{"due":"2031-05-04"}}', False)),
        ([Opaque()], ('["opaque"]', False)),
        ([float("nan"), float("inf")], ('["NaN","Infinity"]', False)),
        ("a\udc80", ("a\ufffd", False)),
        ({"file": "a\udc80"}, ('{"file":"a\ufffd"}', False)),
    ],
)
def test_a_value_becomes_text(value, result):
    assert run(returning(value)) == result


def test_a_value_that_cannot_be_written_says_that_the_tool_ran():
    loop = []
    loop.append(loop)
    result = run(returning(loop))
    assert result.is_error
    assert result.content.startswith("The tool ran, but")


def test_a_result_over_the_limit_gives_its_size_and_beginning():
    assert run(returning("x" * MAX_RESULT_CHARS)) == ("x" * MAX_RESULT_CHARS, False)
    result = run(returning("y" * 2_000 + "z" * 98_001))
    assert result.is_error
    assert result.content.startswith("The tool ran, but its result has 100,001 characters")
    assert result.content.endswith("\n" + "y" * 2_000)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("error", "words"),
    [
        (LookupError("no order 7"), "LookupError: no order 7"),
        (ValueError("x" * 10**6), "ValueError: xxx"),
        (TimeoutError("the bank"), "TimeoutError: the bank"),
        (SystemExit(3), "SystemExit: 3"),
        (StopIteration(), "StopIteration"),
        (UnprintableError(), "UnprintableError"),
        (asyncio.CancelledError(), "was cancelled"),
    ],
)
def test_an_exception_becomes_a_short_logged_error(error, words, is_async, caplog):
    def fail():
        raise error

    async def fail_async():
        raise error

    result = run(function_tool(fail_async if is_async else fail, name="fail"))
    assert result.is_error
    assert words in result.content
    assert len(result.content) < 2_100
    assert caplog.messages[0].startswith("Tool fail of tenant shop")


def test_a_tool_that_ignores_cancellation_still_times_out():
    async def stubborn():
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.Event().wait()

    result = run(function_tool(stubborn), timeout=0.01)
    assert result.is_error
    assert "within 0.01 seconds. It may still have acted" in result.content


def test_the_callers_cancellation_is_raised_and_reaches_the_tool():
    async def scenario():
        started, stopped = asyncio.Event(), asyncio.Event()

        async def wait():
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                stopped.set()

        call = asyncio.create_task(run_tool(function_tool(wait), {}, CONTEXT, 30))
        await started.wait()
        call.cancel()
        await asyncio.wait_for(stopped.wait(), 10)
        return call.cancelled()

    assert asyncio.run(scenario())


def test_arguments_that_are_text_do_not_run_the_tool():
    calls = []
    result = run(function_tool(lambda: calls.append(1), name="tool"), '{"order": ')
    assert (result.is_error, calls) == (True, [])
    assert "JSON" in result.content


def test_a_tool_cannot_change_the_models_arguments():
    async def call(arguments, context):
        return arguments["items"].pop()

    arguments = {"items": ["boots"]}
    assert run(Tool("take", "", {}, call), arguments).content == "boots"
    assert arguments == {"items": ["boots"]}


def test_half_a_surrogate_pair_in_an_error_is_mended(caplog):
    caplog.set_level("ERROR", "runtime.tools")  # xdist cannot carry that log in a report.

    def fail():
        raise LookupError("no file \udc80")

    assert run(function_tool(fail)).content.endswith("no file \ufffd")
