import json

import pytest

from levers.core.wire import MalformedError
from telemetry.models import Turn
from telemetry.report import build_report
from tests import shop

RECORDS = [
    shop.transcript("a", "Una gráfica 请", "bash"),
    shop.transcript("b", "Order 4", "get_order"),
]
LINES = shop.json_lines(RECORDS)


def stored():
    return sorted((turn.situation["message"], turn.called) for turn in Turn.objects.all())


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.replace("\n", "\r\n\r\n").encode(),
        LINES.replace("\n", "\r").strip().encode(),
        json.dumps(RECORDS).encode(),
        json.dumps(RECORDS, indent=2).encode("utf-8-sig"),
        ("[" + ",\n".join(map(json.dumps, RECORDS)) + "]").encode(),
    ],
)
def test_a_file_gives_the_same_turns_however_it_was_saved(load, content):
    assert load(content).problems == []
    assert stored() == [("Order 4", ["get_order"]), ("Una gráfica 请", ["bash"])]


def test_anthropic_shaped_messages_are_read(load):
    messages = [
        shop.user([{"type": "text", "text": "Run it"}]),
        *shop.call_and_result("messages", "bash"),
    ]
    load([{"messages": messages}])
    assert stored() == [("Run it", ["bash"])]


def test_bad_lines_are_reported_by_number_and_good_ones_load(load):
    bad = [b"[1]", b"{oops", b'{"id": 1}', b'{"messages": [{"role": "usr"}]}', b'{"text": "\xe9"}']
    result = load(b"\n".join([*bad, b"", LINES.encode(), b'{"messages": []}']))
    assert [problem.split(":")[0] for problem in result.problems] == [
        f"line {number}" for number in (1, 2, 3, 4, 5, 10)
    ]
    assert "unknown role 'usr'; the nearest valid one is 'user'" in result.problems[3]
    assert result.new_turns == 2


def test_a_broken_array_loads_nothing(load):
    with pytest.raises(MalformedError, match="Not valid JSON"):
        load(json.dumps(RECORDS, indent=1)[:-5].encode())
    assert not Turn.objects.exists()


@pytest.mark.parametrize("identifier", ["a", None])
def test_importing_twice_adds_nothing(load, identifier):
    records = [record | {"id": identifier} for record in RECORDS]
    assert [load(records).new_turns, load(records).new_turns] == [2, 0]


def test_a_conversation_that_has_grown_adds_only_its_new_turn(load):
    load(RECORDS)
    assert (
        load([{"id": "a", "messages": [*RECORDS[0]["messages"], shop.user("more")]}]).new_turns == 1
    )


def test_files_that_reuse_an_id_and_an_opening_do_not_mix_their_calls(load):
    load([shop.transcript(1, "hello", "bash"), shop.transcript(1, "hello", "get_order")])
    assert stored() == [("hello", ["bash"]), ("hello", ["get_order"])]


def test_the_catalogue_gains_the_given_tools_and_any_other_that_was_called(tenant, load):
    assert load(RECORDS, tools=["get_order", "draw_chart"]).tools_without_schema == ["bash"]
    assert [tool.name for tool in tenant.catalogue.all()] == ["get_order", "draw_chart", "bash"]
    assert Turn.objects.filter(missed__isnull=False).get().missed == ["bash"]


def test_a_conversation_is_judged_on_its_own_tools_when_it_lists_them(load):
    load([RECORDS[1] | {"tools": shop.tools("messages", ["get_order"])}])
    assert Turn.objects.get().saved_tokens == 0


def test_importing_again_with_the_tools_repairs_an_import_without_them(tenant, load):
    load(RECORDS, tools=())
    assert build_report(tenant).schema_tokens_saved_share is None
    assert load(RECORDS).new_turns == 0
    report = build_report(tenant)
    assert (report.turns, report.missed_turns) == (2, 1)
    assert report.schema_tokens_saved_share == pytest.approx(0.7, abs=0.02)
