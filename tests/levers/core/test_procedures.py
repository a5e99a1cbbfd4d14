import pytest

from levers.core.advice import advise
from levers.core.procedures import Predicate
from levers.core.profiles import ModelProfile
from tests import shop

SOFT = {"procedural_force_tool_choice": "soft"}
THINKER = {"model_name": "claude-opus-4-6", "thinking": shop.THINKING}


@pytest.mark.parametrize(
    ("text", "state", "holds"),
    [
        ("verified", {"verified": True}, True),
        ("verified", {"verified": False}, False),
        ("verified", {"verified": "false"}, None),
        ("verified", {"verified": 1}, None),
        ("verified == false", {"verified": None}, None),
        ("total<=100", {"total": 99.5}, True),
        ("total <= 100", {"total": float("nan")}, None),
        ("total > 0", {"total": True}, None),
        ("order.total > 100", {"order": {"total": 101}}, True),
        ("order.total > 100", {"order.total": 100}, False),
        ("order.total > 100", {"order": 5}, None),
        ('region in ["eu", "uk"]', {"region": "uk"}, True),
        ('region in ["eu", "uk"]', {"region": "u"}, False),
        ('plan != "free"', {}, None),
        ('domain == "a in b"', {"domain": "a in b"}, True),
    ],
)
def test_a_predicate_holds_fails_or_cannot_tell(text, state, holds):
    assert Predicate.parse(text).holds(state) is holds


@pytest.mark.parametrize(
    ("settings", "remark"),
    [
        ({"procedures": []}, "can never force: no procedure has a tool's name"),
        ({"tool_trigger_keywords": {}}, "can never force: issue_refund has no keywords"),
        ({"model": THINKER}, "can never force in the runtime: claude-opus-4-6 rejects"),
        ({"role_models": {"action": {"model_name": "llama"}}}, "llama has no profile"),
        (
            {"procedures": [{"id": "p", "action_tool": "bash", "preconditions": ["get_ordr"]}]},
            "procedure p: not in the catalogue: unknown tool 'get_ordr'; the nearest valid one is",
        ),
    ],
)
def test_advice_says_what_will_not_work(settings, remark):
    [said] = advise(shop.composition(**SOFT, **settings), set(shop.TOOLS), {})
    assert remark in said


@pytest.mark.parametrize(
    "settings",
    [
        SOFT,
        {"model": THINKER},
        SOFT | {"model": THINKER, "role_models": {"action": {"model_name": "gpt-6-luna"}}},
        SOFT | {"model": {"model_name": "llama"}},
    ],
)
def test_a_sound_composition_gets_no_advice(settings):
    profiles = {"llama": ModelProfile(forcing="always")}
    assert advise(shop.composition(**settings), set(shop.TOOLS), profiles) == []
