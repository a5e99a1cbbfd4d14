"""A conversation that the provider accepts untouched is accepted with the levers on."""

from contextlib import closing

import pytest

from levers.core.delivery import DELIVERIES, UNTOUCHED, Rewrite
from runtime.gateway import marks, pipeline
from runtime.ledger.file_store import FileStore
from runtime.simulator.models import CLAUDE_MODELS, GPT_MODELS
from tests.runtime.gateway.conversations import STYLES, BrokenError, World

HAPPENINGS = """
    publish switch_mode roll_back roll_out restart switch_model switch_model_back change_tools
    regenerate edit trim_start trim_middle strip_some_thinking toggle_thinking no_thinking retry
    forced scope_refusal mark_for_caching tool_choice system_message clear_at count_tokens
    leave_history_with_provider
"""


@pytest.fixture
def world(tmp_path):
    with (
        closing(FileStore(tmp_path / "l.db")) as one,
        closing(FileStore(tmp_path / "l.db")) as other,
    ):
        yield World([one, other])


def test_no_call_is_rejected_or_lacks_a_tool_that_was_kept(world):
    seen = world.play(range(1000))
    assert world.faults == []
    assert seen["conversations"] == 1000
    assert seen["ended_in_observe"] > 900
    rare = [w for w in (*HAPPENINGS.split(), *STYLES, *CLAUDE_MODELS, *GPT_MODELS) if seen[w] < 15]
    assert rare == []
    for delivery in DELIVERIES:
        assert seen["narrowed", delivery] > max(100, 0.15 * seen["calls", delivery])
    assert seen["narrowed_under_signatures"] > 200


def forget_the_rewrite(patch):
    patch.setattr(pipeline, "rewrite_so_far", lambda request, previous: UNTOUCHED)


def forget_that_it_was_bound(patch):
    occasion_of = pipeline.occasion_of
    patch.setattr(pipeline, "occasion_of", lambda *given, **_: occasion_of(*given, was_bound=False))


def know_a_reply_by_its_words_alone(patch):
    patch.setattr(marks, "_message_keys", lambda before, reply, _: [marks.key_of(reply.text)])


def take_every_tool_as_added(patch):
    patch.setattr(Rewrite, "added", property(lambda rewrite: rewrite.tools))


@pytest.mark.parametrize(
    ("sabotage", "symptom"),
    [
        (forget_the_rewrite, "bound to a different conversation|more than the caller allows"),
        (forget_that_it_was_bound, "bound to a different conversation"),
        (know_a_reply_by_its_words_alone, "bound to a different conversation|could not call"),
        (take_every_tool_as_added, "could not call|deferred or removed"),
    ],
)
def test_a_broken_gateway_is_caught(world, monkeypatch, sabotage, symptom):
    sabotage(monkeypatch)
    with pytest.raises(BrokenError, match=symptom):
        world.play(range(1000))
