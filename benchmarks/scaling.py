"""CPU time and peak memory for each limited input, at its usual size and at ten times that.

Usage: python -m benchmarks.scaling
"""

import gc
import io
import json
import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import count
from statistics import median
from typing import TYPE_CHECKING

import yaml

from benchmarks import workload
from benchmarks.tables import print_table
from benchmarks.workload import Size
from levers.core.changes import describe_changes
from levers.core.composition import Composition
from levers.core.composition_file import load_file
from levers.core.decision import Situation, decide
from levers.core.delivery import Form
from levers.core.keyword_files import read_keyword_file, write_csv, write_xlsx
from levers.core.rules import Rules
from levers.core.wire import CHAT, MESSAGES, Reply
from levers.core.wire.stream import StreamReader
from levers.core.wire.writing import write
from symfonic_site.embedding import open_installation

if TYPE_CHECKING:
    from levers.models import Tenant

Work = Callable[[], object]
RUNS = 5
_serials = count()


def _narrow(body: bytes) -> bytes:
    request = MESSAGES.read_request(body)
    rules = Rules(Composition(slug="a", tool_trigger_keywords=workload.keyword_map(3)))
    decision = decide(rules, Situation(request.messages[-1].text), request.tools.toolset)
    return write(request, Form("filter", listed=frozenset(decision.kept))).body


def messages(count: int) -> Work:
    return partial(_narrow, *workload.requests("messages", Size(18, 18, count // 2, 150), 1))


def tools(count: int) -> Work:
    return partial(_narrow, *workload.requests("messages", Size(count, 70, 0, 20), 1))


def _with(**fields: object) -> Work:
    [body] = workload.requests("messages", Size(3, 18, 0, 20), 1)
    return partial(_narrow, json.dumps(json.loads(body) | fields).encode())


def image(megabytes: int) -> Work:
    block = {"type": "image", "source": {"data": "A" * megabytes * 1_000_000}}
    return _with(messages=[{"role": "user", "content": [block]}])


def nesting(levels: int) -> Work:
    schema: object = {}
    for _ in range(levels):
        schema = {"type": "array", "items": schema}
    listed = [{"name": f"tool_{next(_serials)}", "input_schema": schema} for _ in range(100)]
    return _with(tools=listed)


def _follow(chunks: list[bytes]) -> None:
    reader = StreamReader(CHAT, Reply())
    for chunk in chunks:
        reader.feed(chunk)


def _event(text: str) -> bytes:
    return b"data: %b\n\n" % json.dumps({"choices": [{"delta": {"content": text}}]}).encode()


def events(count: int) -> Work:
    return partial(_follow, [_event(" word")] * count)


def long_event(megabytes: int) -> Work:
    event = _event("A" * megabytes * 1_000_000)
    return partial(_follow, [event[at : at + 16_384] for at in range(0, len(event), 16_384)])


def _mapping(tools: int) -> Composition:
    return Composition(slug="a", tool_trigger_keywords=workload.keyword_map(tools))


def composition_file(tools: int) -> Work:
    return partial(load_file, yaml.safe_dump({"tenants": [_mapping(tools).document()]}))


def keywords_of_one_tool(count: int) -> Work:
    def edit() -> object:
        old = _mapping(0).changed(tool_trigger_keywords={"a": [f"old{n}" for n in range(count)]})
        new = old.changed(tool_trigger_keywords={"a": [f"new{n}" for n in range(count)]})
        return list(describe_changes(old.document(), new.document())), Rules(new).unscoped_matchers

    return edit


def keyword_file(writer: Callable[[Composition], bytes], keywords: int) -> Work:
    return partial(read_keyword_file, writer(_mapping(keywords // 3)))


def _new_tenant() -> "Tenant":
    from levers.actors import Actor
    from levers.publishing import create_tenant

    return create_tenant(_mapping(18).changed(slug=f"t{next(_serials)}"), Actor("benchmark"))


def tools_file(count: int) -> Work:
    from django.utils import timezone

    from levers.catalogue import add_all_tools, read_catalogue_file

    file = io.BytesIO(json.dumps(workload.tools("chat", Size(count, 70, 0, 0))).encode())
    tenant = _new_tenant()
    return lambda: add_all_tools(tenant.pk, read_catalogue_file(file), timezone.now())


def _import(lines: int, turns: int) -> Work:
    from telemetry.importing import import_conversations

    content = b"\n".join(workload.requests("chat", Size(18, 18, turns - 1, 20), lines))
    return partial(import_conversations, _new_tenant(), io.BytesIO(content))


CASES: dict[str, tuple[int, Callable[[int], Work]]] = {
    "Request: messages": (40, messages),
    "Request: tools": (100, tools),
    "Request: MB of image": (2, image),
    "Request: levels in each of 100 schemas": (8, nesting),
    "Stream: events": (1000, events),
    "Stream: MB in one event": (2, long_event),
    "Composition file: tools": (200, composition_file),
    "Edit: keywords of one tool": (500, keywords_of_one_tool),
    "CSV file: keywords": (1500, partial(keyword_file, write_csv)),
    "Workbook: keywords": (1500, partial(keyword_file, write_xlsx)),
    "Tools file into the catalogue: tools": (200, tools_file),
    "Import: lines of 5 turns": (100, lambda lines: _import(lines, 5)),
    "Import: turns in one line": (50, partial(_import, 1)),
}


def _milliseconds(work: Work) -> float:
    gc.collect()
    started = time.process_time()
    work()
    return (time.process_time() - started) * 1000


def _megabytes(work: Work) -> float:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def _row(name: str, usual: int, prepare: Callable[[int], Work]) -> list[str]:
    row, sizes = [name, f"{usual:,}"], (usual, usual * 10)
    runs = [[_milliseconds(prepare(size)) for size in sizes] for _ in range(RUNS)]
    times = [median(column) for column in zip(*runs, strict=True)]
    for small, large in (times, [_megabytes(prepare(size)) for size in sizes]):
        row += [f"{small:,.2f}", f"{large:,.2f}", f"{large / small:.1f}"]
    return row


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LEVERS_DATA_DIR"] = scratch
        os.environ.pop("LEVERS_DATABASE_URL", None)
        open_installation()
        print_table(
            ["Input", "Usual", "CPU, ms", "At 10×", "Ratio", "Memory, MB", "At 10×", "Ratio"],
            (_row(name, *case) for name, case in CASES.items()),
        )


if __name__ == "__main__":
    main()
