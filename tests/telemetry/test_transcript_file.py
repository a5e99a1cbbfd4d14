import io
import json

import pytest

from telemetry.transcript_file import read_transcripts

MESSAGES = [
    {"role": "user", "content": "退款 é 😀 \\u00e9"},
    {"role": "assistant", "content": [{"type": "text", "text": "Done"}]},
]
RECORD = {"id": 3, "messages": MESSAGES}
LINE = json.dumps(RECORD, ensure_ascii=False, separators=(",", ":"))


def read(text):
    found = read_transcripts(io.BytesIO(text.encode()), pytest.fail)
    return [(repr(one.id), one.turns, one.steps()) for _, one in found]


@pytest.mark.parametrize(
    "text",
    [
        f"[{LINE},\n{LINE}]",
        f"\ufeff{LINE}\n" * 2,
        json.dumps([RECORD, RECORD], indent=4),
        f"{json.dumps(RECORD | {'id': 3.0})}\n" * 2,
        f"{json.dumps(RECORD | {'messages': [m | {'sent_at': 'noon'} for m in MESSAGES]})}\n" * 2,
    ],
    ids=["an item to a line", "joined", "indented and escaped", "id from pandas", "extra keys"],
)
def test_ids_turns_and_sizes_do_not_depend_on_how_the_file_was_written(text):
    assert read(text) == read(LINE) * 2


def test_a_system_prompt_beside_the_messages_counts_toward_each_call():
    [(_, _, [[(_, bare, _, _)]])] = read(LINE)
    [(_, _, [[(_, prompt, system, _)]])] = read(json.dumps(RECORD | {"system": "x" * 398}))
    assert (prompt, system) == (bare + 100, 100)
