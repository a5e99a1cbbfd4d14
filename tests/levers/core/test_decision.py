import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from levers.core.classifier import IntentVerdict
from levers.core.conversation import MAX_MESSAGE_CHARS
from levers.core.decision import Situation, decide
from levers.core.routing import DomainTemplate, Reason, narrow_tools_for_intent
from levers.core.rules import Rules
from levers.core.transcripts import read_transcript
from levers.core.wire.tool_list import read_tools
from tests import shop

CASES = yaml.safe_load(Path(__file__).with_name("routing_cases.yaml").read_bytes())
SCOPE_CASES = yaml.safe_load(Path(__file__).with_name("scope_cases.yaml").read_bytes())


def toolset(entries=None):
    return read_tools(json.dumps(entries or shop.tools("chat")).encode()).toolset


def decision_for(*says, rules=None, tools=None):
    messages, speakers = [], [shop.user, shop.assistant]
    for step in says:
        if isinstance(step, list):
            messages += [m for name in step for m in shop.call_and_result("chat", name)]
        else:
            messages.append(speakers[0](step))
            speakers.reverse()
    situation = read_transcript(json.dumps({"messages": messages}).encode()).last_situation()
    return decide(rules or Rules(shop.composition()), situation, toolset(tools))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_routing_case(case):
    decision = decision_for(*case["says"])
    expected = shop.TOOLS if case["keeps"] == "all" else case["keeps"] + shop.ALWAYS
    assert (decision.verdict.label, list(decision.kept)) == (case["label"], expected)


@pytest.mark.parametrize("text", [shop.QUESTION, shop.RESTART, "hello"])
@pytest.mark.parametrize("keywords", [{}, {"bash": []}])
def test_an_empty_map_keeps_every_tool(text, keywords):
    rules = Rules(shop.composition(tool_trigger_keywords=keywords))
    assert list(decision_for(text, rules=rules).kept) == shop.TOOLS


def test_every_kept_tool_has_its_reason():
    assert decision_for("Look at order 9", "Is it the kettle?", "Yes, refund it").reasons == {
        "issue_refund": Reason.KEYWORD,
        "get_order": Reason.TOPIC,
        "verify_identity": Reason.PREREQUISITE,
        "search_faq": Reason.UNMAPPED,
        "hydrate_context": Reason.PINNED,
    }


def test_the_verdict_names_the_keywords_that_matched():
    verdict = decision_for("Status of my orders").verdict
    assert verdict.matched_tool_keywords == {"get_order": ("order", "status")}


def test_prerequisites_are_followed_through_chains():
    links = [("restart_service", "bash"), ("bash", "mysql_query")]
    procedures = [{"id": a, "action_tool": a, "preconditions": [b]} for a, b in links]
    kept = decision_for(shop.RESTART, rules=Rules(shop.composition(procedures=procedures))).kept
    assert list(kept) == ["restart_service", "mysql_query", "bash", *shop.ALWAYS]


def test_a_match_on_a_tool_that_is_not_offered_rules_nothing_out():
    offered = shop.tools("chat", ["bash", "get_order"])
    assert decision_for(shop.RESTART, tools=offered).kept == ("bash", "get_order")


def test_a_message_too_long_to_judge_keeps_everything_then_and_in_its_follow_up():
    long = "restart " + "x" * MAX_MESSAGE_CHARS
    assert list(decision_for(long).kept) == shop.TOOLS
    assert list(decision_for(long, "Which order?", "Order 12").kept) == shop.TOOLS


def test_a_caller_that_demands_a_call_is_not_left_with_a_knowledge_subset():
    situation = Situation(shop.QUESTION, must_call=True)
    assert list(decide(Rules(shop.composition()), situation, toolset()).kept) == shop.TOOLS


def test_the_saving_counts_whole_schemas():
    entries = [shop.tool("chat", "mysql_query", "word " * 320)]
    entries += shop.tools(
        "chat", [*(f"t{n}" for n in range(15)), "restart_service", "hydrate_context"]
    )
    keywords = {name: [name.split("_")[0]] for name in shop.names(entries)[:-1]}
    rules = Rules(shop.composition(tool_trigger_keywords=keywords))
    sizes = [-(-len(json.dumps(entry, separators=(",", ":"))) // 4) for entry in entries]

    question = decision_for(shop.QUESTION, rules=rules, tools=entries)
    command = decision_for(shop.RESTART, rules=rules, tools=entries)

    assert sizes[0] > 400
    assert (question.kept, question.saved_tokens) == (("hydrate_context",), sum(sizes[:-1]))
    assert command.kept == ("restart_service", "hydrate_context")
    assert command.saved_tokens == sum(sizes[:-2])


def test_only_what_can_change_a_decision_changes_the_rules_digest():
    digest = Rules(shop.composition()).digest
    assert Rules(shop.composition(tool_routing_mode="enforce", name="New")).digest == digest
    for change in (
        {"always_include_tools": []},
        {"procedures": []},
        {"tool_trigger_keywords": {}},
        {"capabilities": shop.CAPABILITIES},
    ):
        assert Rules(shop.composition(**change)).digest != digest


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (None, shop.TOOLS),
        (IntentVerdict("ambiguous", 0.9), shop.TOOLS),
        (IntentVerdict("knowledge", 0.2), shop.TOOLS),
        (IntentVerdict("knowledge", 0.9), shop.ALWAYS),
        (IntentVerdict("action", 0.9, {"bash": ("run",)}), ["bash", *shop.ALWAYS]),
    ],
)
def test_the_narrower_works_on_a_programs_own_tool_objects(verdict, expected):
    tools = [SimpleNamespace(name=name) for name in shop.TOOLS]
    kept = narrow_tools_for_intent(verdict, tools, DomainTemplate(shop.KEYWORDS))
    assert [tool.name for tool in kept] == expected


@pytest.mark.parametrize(
    ("says", "in_scope"),
    [(says, verdict == "passes") for verdict, cases in SCOPE_CASES.items() for says in cases],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_scope_case(says, in_scope):
    decision = decision_for(*says, rules=Rules(shop.composition(scope=shop.SCOPE)))
    assert decision.in_scope == in_scope


def test_with_no_scope_everything_is_in_scope():
    assert decision_for(shop.WEATHER).in_scope
