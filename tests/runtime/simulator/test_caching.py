"""Cache reads and writes by each provider's rules."""

import pytest

from runtime.simulator import Fail, cache

MARKER = {"type": "ephemeral"}
LONG = "word " * 1000
HISTORY = [{"role": "user", "content": LONG}]
ONE, TWO = ({"name": name, "input_schema": {"type": "object"}} for name in ("one", "two"))
SYSTEM = [{"type": "text", "text": LONG, "cache_control": MARKER}]
CACHED = {"tools": [ONE, TWO], "system": SYSTEM, "messages": HISTORY, "cache_control": MARKER}
FUNCTIONS = [{"type": "function", "name": name} for name in ("one", "two")]


@pytest.fixture
def billed(messages):
    """(read, written) for a Messages request."""

    def send(**fields):
        usage = messages(**fields).json["usage"]
        return usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]

    return send


@pytest.fixture
def billed_by_openai(responses):
    def send(**fields):
        reply = responses(**{"input": HISTORY, "tools": FUNCTIONS} | fields)
        details = reply.json["usage"]["input_tokens_details"]
        return details["cached_tokens"], details["cache_write_tokens"]

    return send


def test_a_repeat_reads_what_the_first_request_wrote(billed):
    read, written = billed(**CACHED)
    assert (read, written > 2500) == (0, True)
    assert billed(**CACHED) == (written, 0)


@pytest.mark.parametrize(
    "fields",
    [{"messages": HISTORY}, CACHED | {"model": "claude-haiku-4-5"}],
    ids=["unmarked", "short"],
)
def test_unmarked_or_short_prompts_are_not_cached(billed, fields):
    assert billed(**fields) == billed(**fields) == (0, 0)


@pytest.mark.parametrize(
    "changed", [{"tools": [ONE]}, {"tools": [TWO, ONE]}, {"model": "claude-opus-4-8"}]
)
def test_other_tools_or_another_model_lose_everything(billed, changed):
    billed(**CACHED)
    assert billed(**CACHED | changed)[0] == 0


@pytest.mark.parametrize(
    "changed",
    [
        {"tool_choice": {"type": "any"}},
        {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
        {"thinking": {"type": "adaptive"}},
    ],
)
def test_another_choice_or_thinking_loses_only_the_messages(billed, changed):
    _, tools_and_system = billed(**CACHED | {"cache_control": None})
    billed(**CACHED)
    assert billed(**CACHED | changed)[0] == tools_and_system > 0


def test_deferred_tools_stay_out_of_the_prompt(billed):
    _, written = billed(**CACHED)
    deferred = ONE | {"name": "later", "description": LONG, "defer_loading": True}
    assert billed(**CACHED | {"tools": [ONE, deferred, TWO]}) == (written, 0)


@pytest.mark.parametrize(("added_blocks", "hits"), [(19, True), (20, False)])
def test_a_read_checks_twenty_blocks_counting_the_breakpoint(billed, added_blocks, hits):
    billed(messages=HISTORY, cache_control=MARKER)
    longer = HISTORY + [{"role": "user", "content": "More"}] * added_blocks
    assert (billed(messages=longer, cache_control=MARKER)[0] > 0) is hits


@pytest.mark.parametrize(("ttl", "seconds"), [("5m", 300), ("1h", 3600)])
def test_an_entry_lives_for_its_ttl_after_each_hit(billed, clock, ttl, seconds):
    hits = []
    for wait in (0, seconds - 1, seconds - 1, seconds):
        clock.now += wait
        hits.append(billed(messages=HISTORY, cache_control=MARKER | {"ttl": ttl})[0] > 0)
    assert hits == [False, True, True, False]


def test_writes_are_split_by_ttl(messages):
    system = [SYSTEM[0] | {"cache_control": MARKER | {"ttl": "1h"}}]
    split = messages(system=system, cache_control=MARKER).json["usage"]["cache_creation"]
    assert split["ephemeral_1h_input_tokens"] == pytest.approx(len(LONG) / 4, abs=15)
    assert 0 < split["ephemeral_5m_input_tokens"] < 15


def test_tools_bring_a_hidden_prompt_that_grows_when_forcing(messages):
    def prompt(**fields):
        return messages(model="claude-opus-4-6", **fields).json["usage"]["input_tokens"]

    assert 497 < prompt(tools=[ONE]) - prompt() < 520
    assert prompt(tools=[ONE], tool_choice={"type": "any"}) - prompt(tools=[ONE]) == 589 - 497


def test_max_tokens_zero_only_warms_the_cache(messages, billed):
    assert messages(**CACHED, max_tokens=0).json["content"] == []
    assert billed(**CACHED)[1] == 0


def test_a_failed_request_writes_nothing(simulator, messages, billed):
    simulator.script(Fail(529))
    messages(**CACHED)
    assert billed(**CACHED)[0] == 0


def test_a_full_cache_forgets_its_oldest_entry(billed, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_ENTRIES", 2)
    reads = [billed(system=name + LONG, cache_control=MARKER)[0] > 0 for name in "abcca"]
    assert reads == [False, False, False, True, False]


def test_recent_openai_models_report_writes_and_read_them_back(billed_by_openai):
    _, written = billed_by_openai()
    read, added = billed_by_openai(input=[*HISTORY, {"role": "user", "content": "More"}])
    assert read == written > 1024
    assert 0 < added < 15


def test_older_openai_models_round_reads_and_report_no_writes(chat):
    first, second = (chat(messages=HISTORY).json["usage"] for _ in range(2))
    assert first["prompt_tokens_details"] == {"cached_tokens": 0}
    assert second["prompt_tokens_details"] == {"cached_tokens": 1152}


def test_short_openai_prompts_are_not_cached(billed_by_openai):
    assert billed_by_openai(input="Hello") == billed_by_openai(input="Hello") == (0, 0)


@pytest.mark.parametrize(
    ("changed", "hits"),
    [
        ({"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": FUNCTIONS[:1]}}, True),
        ({"tool_choice": "none"}, True),
        ({"tools": FUNCTIONS[::-1]}, False),
        ({"parallel_tool_calls": False}, False),
        ({"reasoning": {"effort": "high"}}, False),
        ({"model": "gpt-6-sol"}, False),
    ],
)
def test_only_tool_choice_leaves_the_openai_cache_alone(billed_by_openai, changed, hits):
    billed_by_openai()
    assert (billed_by_openai(**changed)[0] > 0) is hits


def test_recent_openai_entries_expire_after_half_an_hour(billed_by_openai, clock):
    hits = []
    for wait in (0, 1799, 1800):
        clock.now += wait
        hits.append(billed_by_openai()[0] > 0)
    assert hits == [False, True, False]
