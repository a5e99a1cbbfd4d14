"""How a stored map decides, is explained, and is compared and merged."""

import pytest

from levers.core.changes import describe_changes, merge
from levers.core.composition import Composition
from levers.core.conversation import Exchange
from levers.core.decision import Situation, decide
from levers.core.explanation import explain_tools
from levers.core.learned.fingerprint import Fingerprint, fingerprint_of
from levers.core.learned.striking import Struck
from levers.core.learned.words import terms_in
from levers.core.matching import Text
from levers.core.rules import Rules
from levers.core.suggestions import suggest_keywords
from levers.core.tools import Tool, ToolDefinition, Toolset
from levers.core.validation import CompositionError
from tests import history, shop

TOOLS = {
    "issue_refund": {"message": "money:20 reim*:20 reimburse:5 charge:6", "earlier": "money:40"},
    "verify_identity": {"message": "verify:20"},
    "cancel_order": {"reply": "cancel:30", "last_called": {"get_order": 30}},
    "get_order": {"message": "parcel:20 money:0.5"},
    "bash": {"keywords": ["shell"]},
}
TOOLSET = Toolset(Tool(name, 10) for name in [*TOOLS, "brand_new"])


def rules_with(learned=None, **settings):
    learned = {"map": history.map_of(TOOLS)} | (learned or {})
    return Rules(Composition.parse({"slug": "a", "learned_keywords": learned} | settings))


def decided(message, *earlier, rules=None, **situation):
    return decide(rules or rules_with(), Situation(message, earlier, **situation), TOOLSET)


def kept(*arguments, **options):
    return set(decided(*arguments, **options).kept) - {"brand_new"}


@pytest.mark.parametrize(
    ("message", "earlier", "label", "tools"),
    [
        ("My money!", [], "action", {"issue_refund"}),
        ("REIMBURSEMENT", [], "action", {"issue_refund"}),
        ("thanks", [], "knowledge", set()),
        ("charge", [], "ambiguous", {"issue_refund"}),
        ("thanks for the shell", [], "ambiguous", {"bash"}),
        ("yes", [Exchange("my money", "Sure?")], "action", {"issue_refund"}),
        ("yes", [Exchange("hm", "Cancel it?")], "action", {"cancel_order"}),
        ("yes", [Exchange("hm", "Done.", ("get_order",))], "action", {"cancel_order"}),
    ],
)
def test_it_weighs_the_message_and_the_conversation(message, earlier, label, tools):
    assert decided(message, *earlier).verdict.label == label
    assert kept(message, *earlier) == tools


@pytest.mark.parametrize(
    ("message", "earlier"),
    [
        (None, []),
        ("", []),
        ("", [Exchange("thanks", "Bye.")]),
        ("Wo bleibt meine Sendung?", []),
        ("Wo bleibt denn bloß meine letzte Sendung?", [Exchange("thanks", "Bye.")]),
        ("thanks", [Exchange(None)]),
    ],
)
def test_what_it_cannot_read_keeps_every_tool(message, earlier):
    assert kept(message, *earlier) == set(TOOLS)


def test_a_tool_that_it_has_not_judged_is_kept_whatever_its_keywords():
    rules = rules_with(tool_trigger_keywords={"brand_new": ["new"]})
    assert decided("thanks", rules=rules).kept == ("brand_new",)


def test_own_keywords_pins_and_prerequisites_keep_their_tools():
    own = {"tool_trigger_keywords": {"bash": ["thanks"]}, "always_include_tools": ["get_order"]}
    rules = rules_with(procedures=shop.SETTINGS["procedures"], **own)
    assert kept("thanks", rules=rules) == {"bash", "get_order"}
    assert kept("charge", rules=rules) == {"issue_refund", "verify_identity", "get_order"}


def test_only_a_likely_action_is_forced():
    rules = rules_with(procedures=shop.SETTINGS["procedures"])
    assert decided("money", rules=rules).forced_tool == "verify_identity"
    assert decided("charge", rules=rules).forced_tool is None


def test_a_caller_that_demands_a_call_is_not_left_without_a_likely_tool():
    assert kept("thanks", must_call=True) == set(TOOLS)


def test_the_chance_of_a_tool_that_is_not_offered_goes_to_the_others():
    only = Toolset([Tool("get_order", 10), Tool("bash", 10)])
    assert "get_order" not in kept("money money parcel reimburse")
    assert decide(rules_with(), Situation("money parcel reimburse"), only).kept == ("get_order",)


def test_a_larger_tool_must_be_likelier():
    large = TOOLS | {"issue_refund": TOOLS["issue_refund"] | {"tokens": 15}}
    assert kept("charge", rules=rules_with({"map": history.map_of(large)})) == set()


@pytest.mark.parametrize(
    "rules",
    [
        rules_with({"struck_out": {"issue_refund": ["Reimburse"]}}),
        rules_with(never_learn=["Ann Reimburse"]),
    ],
)
def test_a_struck_term_counts_for_nothing_and_takes_its_prefix_along(rules):
    assert kept("thanks, reimburse", rules=rules) == set()
    assert kept("money", rules=rules) == {"issue_refund"}
    assert rules.digest != rules_with().digest


def test_a_struck_name_takes_its_parts_and_pairs_along():
    struck = Struck(["john smith", "王小明", "my+card"])
    assert all(term in struck for term in ("john", "smit*", "for+john", "小明", "王", "my+card"))
    assert not any(term in struck for term in ("card", "johnny", "#code"))


def test_an_action_that_is_called_with_others_is_still_forced():
    alike = {name: {"message": "money:20", "company": 4} for name in list(TOOLS)[:4]}
    rules = rules_with({"map": history.map_of(alike)}, procedures=shop.SETTINGS["procedures"])
    assert decided("money", rules=rules).forced_tool == "verify_identity"


@pytest.mark.parametrize(
    "tools",
    [
        {"a": {"message": " ".join(f"w{n}:1" for n in range(100_001))}},
        {f"t{t}": {"message": " ".join(f"w{t}x{n}:1" for n in range(30))} for t in range(2000)},
    ],
)
def test_a_map_too_large_for_a_gateway_is_refused(tools):
    with pytest.raises(CompositionError, match="a map"):
        rules_with({"map": history.map_of(tools)})


def test_a_recall_beyond_its_history_keeps_every_tool():
    assert kept("thanks", rules=rules_with({"recall": 0.999})) == set(TOOLS)


def test_each_kept_tool_has_its_terms_but_not_for_those_who_may_not_read():
    decision = decided("yes, the charge", Exchange("my money", "Sure?"))
    reasons = {note.name: note.reason for note in explain_tools(decision, TOOLSET)}
    assert reasons["issue_refund"] == "matches charge"
    follow_up = decided("yes", Exchange("my money", "Sure?"))
    assert explain_tools(follow_up, TOOLSET)[0].reason == "learned from money (said earlier)"
    assert "money" not in repr(explain_tools(follow_up, TOOLSET, quotes=False))


def test_terms_leave_out_function_words_and_identifiers():
    found = terms_in(Text.of("Is the refund for AB12 not 30? 退款的"))
    words = {"refund", "refu*", "退", "款", "退款", "款的"}
    assert found == words | {"#code", "#number", "#negation", "#question-mark"}


@pytest.mark.parametrize(
    "leanings",
    [
        {"message": "money"},
        {"message": "a:1e9"},
        {"message": "a\x1cb:1"},
        {"base": "nan"},
        {"meaning": "AAAA"},
        {"x": 1},
    ],
)
def test_a_damaged_map_is_refused_with_its_place(leanings):
    with pytest.raises(CompositionError, match=r"learned_keywords\.map\.weights"):
        rules_with({"map": history.map_of({"bash": leanings})})


def test_a_map_is_one_change_and_two_maps_are_never_mixed():
    base, mine, theirs = (
        rules_with({"map": history.small_map(tool, "x")}).composition.document() for tool in "abc"
    )
    [change] = describe_changes(base, mine)
    assert change.startswith("learned_keywords.map: learned from 500 examples")
    merged, [clash] = merge(base, mine, theirs)
    assert merged == mine
    assert "learned again" in clash


def test_a_fingerprint_knows_its_keys_and_few_others():
    seen = Fingerprint(fingerprint_of([b"%d" % n for n in range(1000)]))
    assert all(b"%d" % n in seen for n in range(1000))
    assert sum(b"x%d" % n in seen for n in range(1000)) < 25


def test_suggestions_come_from_names_and_from_what_sets_a_description_apart():
    common = "This tool belongs to the shop. "
    tools = [
        ToolDefinition("getInvoice", 1, common + "Returns the invoices or bills of a month."),
        ToolDefinition("track_parcel", 1, common + "Find a specific shipment."),
        ToolDefinition("get", 1, common),
    ]
    expected = {
        "getInvoice": ["invoice", "bills", "month"],
        "track_parcel": ["track", "parcel", "shipment"],
    }
    assert suggest_keywords(tools) == expected
